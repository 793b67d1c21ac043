# SPDX-License-Identifier: GPL-2.0-or-later
# What a launch costs: the time inside the node plugin, and the time from allocation to the script's
# first line, beside a Prolog that makes the same tests.
set -eu
source "$TOP/tests/bench/stopwatch.bash"

JOBS=40

cluster_create 1
trap cluster_stop EXIT
build_stopwatch stopwatch_spank.c "$CLUSTER/"
mint_token "$WORK/idtoken"
mkdir "$WORK"/{a,b,c}
guard_conf <<<"Profile=p MatchName=pilot Token=$WORK/idtoken TokenIssuer=pool.example.org Bind=$WORK/a,$WORK/b,$WORK/c"
install /dev/stdin "$CLUSTER/prolog" <<END
#!/bin/bash
PATH=/usr/bin:/bin
as_owner() { setpriv --reuid "\$SLURM_JOB_UID" --regid "\$SLURM_JOB_GID" --keep-groups "\$@"; }
claims=\$(as_owner cut -d. -f2 $WORK/idtoken | basenc -d --base64url 2>/dev/null)
[[ \$claims == *'"iss":"pool.example.org"'* && \$claims =~ \"exp\":([0-9]+) ]] || exit 1
((BASH_REMATCH[1] > EPOCHSECONDS)) && as_owner test -r $WORK/a -a -r $WORK/b -a -r $WORK/c
END

allocated_at() {
    date +%s%N -d "$(sed -n "s/^\[\([^]]*\)\] .*\(Allocate\|Started\) JobId=$1 .*/\1/p" "$CLUSTER/log/slurmctld.log")"
}

# measure TITLE JOB_NAME
measure() {
    local n job
    sed -i "1i required $CLUSTER/start.so" "$CLUSTER/etc/plugstack.conf"
    echo "required $CLUSTER/stop.so $WORK/hooks" >>"$CLUSTER/etc/plugstack.conf"
    rm -f "$WORK/hooks" "$WORK/waits"
    cluster_start
    for ((n = 0; n < JOBS; n++)); do
        # Polling would take one of the cores that the launch needs.
        job=$(submit -J "$2" --wrap 'date +%s%N >started')
        echo $(($(timeout 60 cat "$WORK/started") - $(allocated_at "$job"))) >>"$WORK/waits"
        wait_until job_is "$job" COMPLETED
    done
    daemon_stop c1
    daemon_stop slurmctld
    printf '%-32s %14s %22s\n' "$1" "$(percentile 50 1e6 "$WORK/hooks")" "$(percentile 50 1e6 "$WORK/waits")"
}

no_guard() {
    guard_off
    echo "# no plugin between the stopwatches" >"$CLUSTER/etc/plugstack.conf"
}

as_user mkfifo started
printf '%-32s %14s %22s\n' "Median milliseconds" "in the plugin" "allocation to script"
no_guard
measure "no plugin" analysis
guard_on
measure "pilotguard, ordinary job" analysis
guard_on
measure "pilotguard, token and 3 binds" pilot
no_guard
slurm_conf "Prolog=$CLUSTER/prolog"
measure "Prolog, token and 3 binds" pilot
