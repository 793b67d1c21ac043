# SPDX-License-Identifier: GPL-2.0-or-later
# A cluster whose accounting has a million jobs of the last week. awk stands in for sacct, whose own
# time and memory are Slurm's.
source "$TOP/tests/harness/cluster.bash"

trap cluster_stop EXIT
cluster_create 1
cluster_start
PATH=$WORK:$PATH

# With NAMES=random each job has a shape of name of its own. SOURCES is how many the tags name.
install /dev/stdin "$WORK/sacct" <<'END'
#!/bin/bash
for word; do
    case $word in
    --delimiter=*) separator=${word#*=} ;;
    --starttime=*) from=$(date -d "${word#*=}" +%s) ;;
    --endtime=*) to=$(date -d "${word#*=}" +%s) ;;
    --jobs=*) jobs=${word#*=} ;;
    esac
done
awk -v OFS="$separator" -v from="$from" -v to="$to" -v jobs="$jobs" '
    function name(job, word) {
        if (ENVIRON["NAMES"] == "random") {
            for (word = "x"; job; job = int(job / 26))
                word = word sprintf("%c", 97 + job % 26)
            return word "-a-long-name-that-says-what-this-job-is-for-and-who-asked-for-it"
        }
        if (job % 4 == 0) return sprintf("pilot-dynamic-slurm-site%d-%08x", job % 200, job)
        if (job % 4 == 1) return sprintf("glidein-RAL-%d", job)
        return job % 4 == 2 ? "dask-worker" : "wrap"
    }
    function row(job, at, tag) {
        at = start + int(job * 0.6)
        tag = sources ? sprintf("pilotguard:profile=gateway,site=site%d,launch=started,node=c%d," \
            "submit-id=%016x", job % sources, job % 5000, job) : ""
        print job, job, sources ? 1000 : 70000 + job % users, job % 10 ? "COMPLETED" : "FAILED", "0:0",
            at, at, at, at + job % 600, job % 600, job % 7 ? "04:00" : "00:00.120",
            "billing=8,cpu=8,mem=16000M,node=1", "c1", tag, "", name(job), ""
    }
    BEGIN {
        start = ENVIRON["START"]
        sources = ENVIRON["SOURCES"] + 0
        users = ENVIRON["NAMES"] == "random" ? 1000 : 40
        for (i = split(jobs, ids, ","); i; i--)
            row(ids[i] + 0)
        job = int((from - start - 600) / 0.6)
        for (job = job < 1 ? 1 : job; to && job <= 1000000 && start + job * 0.6 <= to + 1; job++)
            row(job)
    }'
times >>"$WORK/sacct-times"
END
export START=$((EPOCHSECONDS - 601000))

# measure LABEL EXPECTED_TEXT ARGUMENT...
measure() {
    : >"$WORK/sacct-times"
    command time -q -o "$WORK/time" -f "%e %U %S %M" pilotguard "${@:3}" >"$WORK/output"
    grep -qF "$2" "$WORK/output"
    awk -v label="$1" -F '[ ms]+' '
        FILENAME ~ /sacct/ { sacct += 60 * ($1 + $3) + $2 + $4; next }
        { printf "%s: %.1f s; processor %.1f s, and %.1f s for sacct; %d MB\n",
            label, $1, $2 + $3 - sacct, sacct, $4 / 1024 }' "$WORK/sacct-times" "$WORK/time"
}

# From here on, each job that might have been idle is asked for a second time.
measure_idleness() {
    echo JobAcctGatherType=jobacct_gather/cgroup | cat "$SLURM_CONF" - >"$CLUSTER/etc/cgroup-slurm.conf"
    SLURM_CONF=$CLUSTER/etc/cgroup-slurm.conf
}
