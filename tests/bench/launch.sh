# SPDX-License-Identifier: GPL-2.0-or-later
# What a launch costs: the time inside the node plugin, and the time from allocation to the script's
# first line, beside a Prolog that makes the same tests. Then the same for srun.
set -eu
source "$TOP/tests/bench/stopwatch.bash"

JOBS=40

cluster_create 1
trap cluster_stop EXIT
build_stopwatch stopwatch_spank.c "$CLUSTER/"
mint_token "$WORK/idtoken"
mkdir "$WORK"/{a,b,c}
guard_conf <<END
Profile=DEFAULT Token=$WORK/idtoken TokenIssuer=pool.example.org Bind=$WORK/a,$WORK/b,$WORK/c
Profile=p MatchName=pilot
Profile=needy MatchName=needy Space=$WORK:1M Mount=/proc Reach=localhost:$(cluster_port 21)
END
daemon_start server socat -u "TCP-LISTEN:$(cluster_port 21),bind=127.0.0.1,fork" /dev/null
install /dev/stdin "$CLUSTER/prolog" <<END
#!/bin/bash
PATH=/usr/bin:/bin
as_owner() { setpriv --reuid "\$SLURM_JOB_UID" --regid "\$SLURM_JOB_GID" --keep-groups "\$@"; }
claims=\$(as_owner cut -d. -f2 $WORK/idtoken | basenc -d --base64url 2>/dev/null)
[[ \$claims == *'"iss":"pool.example.org"'* && \$claims =~ \"exp\":([0-9]+) ]] || exit 1
((BASH_REMATCH[1] > EPOCHSECONDS)) && as_owner test -r $WORK/a -a -r $WORK/b -a -r $WORK/c
END

# The job's own launch has been timed by now, and is left out.
install /dev/stdin "$WORK/time-sruns" <<END
#!/bin/bash
rm -f hooks
for _ in {1..$JOBS}; do
    called=\$(date +%s%N)
    ran=\$(srun -J analysis date +%s%N) || exit
    echo \$((ran - called)) >>waits
done
END

allocated_at() {
    date +%s%N -d "$(sed -n "s/^\[\([^]]*\)\] .*\(Allocate\|Started\) JobId=$1 .*/\1/p" "$CLUSTER/log/slurmctld.log")"
}

# batch_jobs JOB_NAME
batch_jobs() {
    local n job
    for ((n = 0; n < JOBS; n++)); do
        # Polling would take one of the cores that the launch needs.
        job=$(submit -J "$1" --wrap 'date +%s%N >started')
        echo $(($(timeout 60 cat "$WORK/started") - $(allocated_at "$job"))) >>"$WORK/waits"
        wait_until job_is "$job" COMPLETED
    done
}

bare_sruns() {
    as_user ./time-sruns
}

steps_of_pilot() {
    submit --wait -J pilot time-sruns >/dev/null
}

# measure TITLE COMMAND...: the command writes WORK/waits.
measure() {
    sed -i "1i required $CLUSTER/start.so" "$CLUSTER/etc/plugstack.conf"
    echo "required $CLUSTER/stop.so $WORK/hooks" >>"$CLUSTER/etc/plugstack.conf"
    rm -f "$WORK/hooks" "$WORK/waits"
    cluster_start
    "${@:2}"
    daemon_stop c1
    daemon_stop slurmctld
    row "$1" "$(percentile 50 1e6 "$WORK/hooks")" "$(percentile 50 1e6 "$WORK/waits")"
}

row() {
    printf '%-32s %14s %22s\n' "$@"
}

no_guard() {
    guard_off
    echo "# no plugin between the stopwatches" >"$CLUSTER/etc/plugstack.conf"
}

as_user mkfifo started
row "Median milliseconds" "in the plugin" "allocation to script"
no_guard
measure "no plugin" batch_jobs analysis
guard_on
measure "pilotguard, ordinary job" batch_jobs analysis
guard_on
measure "pilotguard, token and 3 binds" batch_jobs pilot
guard_on
measure "and Space, Mount and Reach" batch_jobs needy
no_guard
slurm_conf "Prolog=$CLUSTER/prolog"
measure "Prolog, token and 3 binds" batch_jobs pilot
sed -i /^Prolog=/d "$SLURM_CONF"

echo
row "Median milliseconds" "in the plugin" "srun to task"
no_guard
measure "no plugin, bare srun" bare_sruns
guard_on
measure "pilotguard, bare srun" bare_sruns
no_guard
measure "no plugin, step" steps_of_pilot
guard_on
measure "pilotguard, step of a pilot" steps_of_pilot
