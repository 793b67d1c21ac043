# SPDX-License-Identifier: GPL-2.0-or-later
# `pilotguard discover` over a million rows of accounting. awk stands in for sacct, whose own time
# and memory are Slurm's. The second set has a shape of name for each job, the worst for memory.
set -eu
source "$TOP/tests/harness/cluster.bash"

trap cluster_stop EXIT
cluster_create 1
cluster_start
install /dev/stdin "$WORK/sacct" <<'END'
#!/bin/bash
[[ $* =~ --delimiter=([^ ]*) ]]
exec awk -v OFS="${BASH_REMATCH[1]}" -v start=$((EPOCHSECONDS - 600000)) '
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
    BEGIN {
        users = ENVIRON["NAMES"] == "random" ? 1000 : 40
        for (job = 1; job <= 1000000; job++) {
            at = start + int(job * 0.6)
            print job, job, 70000 + job % users, "COMPLETED", at, at, at + job % 600, "c1", name(job), ""
        }
    }'
END

# measure LABEL NAMES EXPECTED_TEXT
measure() {
    NAMES=$2 PATH=$WORK:$PATH command time -f "$1: %e s (with awk, %U user, %S system), %M KB" \
        pilotguard discover >"$WORK/output"
    grep -qF "saw 1000000 jobs" "$WORK/output"
    grep -qF "$3" "$WORK/output"
}

measure "usual names" usual "MatchName=glidein-RAL-[0-9]*"
measure "a million shapes of name" random "No pilots were found"
