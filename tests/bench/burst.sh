# SPDX-License-Identifier: GPL-2.0-or-later
# Slurm's throughput for a burst of short pilots, with and without the plugins, and the requests that
# each pilot adds to slurmctld's load.
set -euo pipefail
source "$TOP/tests/harness/cluster.bash"

PILOTS=1000 CLIENTS=4 NODES=4
# Each goes first as often as the other, so that a machine that is slowing down favours neither.
ORDER=(without with with without)
RESULTS=$TMPDIR/results

all_have_ended() {
    (($(log_count slurmctld '_job_complete: JobId=[0-9]* done') >= PILOTS))
}

last_end_ns() {
    date +%s%N -d "$(sed -n 's/^\[\([^]]*\)\] _job_complete: .* done/\1/p' "$CLUSTER/log/slurmctld.log" |
        tail -n 1)"
}

# Prints "TYPE COUNT" for each kind of request since the last reset.
requests() {
    sdiag | sed -n '/by message type/,/by user/s/^\s*\([A-Z_]*\) .*count:\([0-9]*\) .*/\1 \2/p'
}

# run_burst with|without: on a new cluster, from the first sbatch to the last job's end.
run_burst() {
    local began tagged=0
    cluster_create $NODES
    mint_token "$WORK/idtoken"
    mkdir "$WORK"/{a,b,c}
    guard_conf <<<"Profile=p MatchName=pilot Token=$WORK/idtoken TokenIssuer=pool.example.org Bind=$WORK/a,$WORK/b,$WORK/c"
    [[ $1 == without ]] || { guard_on && tagged=$PILOTS; }
    cluster_start
    run_job --wrap true >/dev/null # slurmctld schedules nothing in its first seconds
    : >"$CLUSTER/log/slurmctld.log"
    sdiag --reset >/dev/null

    began=$(date +%s%N)
    seq $PILOTS | as_user xargs -P $CLIENTS -I {} sbatch -Q -J pilot -o /dev/null --wrap 'echo >>runs'
    # The log is read in place of the queue, which would add requests.
    wait_until -t 600 all_have_ended
    echo $((PILOTS * 10 ** 12 / ($(last_end_ns) - began))) >>"$RESULTS/rates.$1"
    requests | sed "s/^/$1 /" >>"$RESULTS/requests"

    if [[ $(wc -l <"$WORK/runs") != "$PILOTS" ||
        $(squeue -h -t all -O admin_comment:200 | grep -c launch=started) != "$tagged" ]]; then
        echo "$1 the plugins, not every pilot ran once and got the right tag" >&2
        return 1
    fi
    cluster_stop
}

mkdir "$RESULTS"
trap cluster_stop EXIT
for side in "${ORDER[@]}"; do
    run_burst "$side"
done

echo "Pilots a second, in bursts of $PILOTS"
awk '{ side = FILENAME; sub(/.*\./, "", side); sum[side] += $1; each[side] = each[side] sprintf(" %.1f", $1 / 1000) }
     END { printf "  without the plugins:%s\n  with them:          %s\n", each["without"], each["with"]
           printf "  ratio of the means:  %.2f (target: at least 0.85)\n", sum["with"] / sum["without"] }
' "$RESULTS"/rates.*

echo "Requests that a pilot adds (target: 2, one of them a write)"
awk -v pilots=$((PILOTS * ${#ORDER[@]} / 2)) '
    { more = ($1 == "with" ? $3 : -$3) / pilots; added[$2] += more; total += more }
    END { for (type in added)
              if (added[type] >= 0.005 || added[type] <= -0.005) printf "  %-32s %5.2f\n", type, added[type]
          printf "  %-32s %5.2f\n", "all", total }
' "$RESULTS/requests"
