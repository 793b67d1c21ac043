# SPDX-License-Identifier: GPL-2.0-or-later
# The queue worker at scale: how soon a deep queue is safe, and what watching one costs slurmctld.
# Each part adds to the last one's queue, since submitting takes most of the time.
set -euo pipefail
source "$TOP/tests/harness/cluster.bash"
source "$TOP/tests/harness/queue.bash"

: "${PILOTS:=10000}" "${OTHER_JOBS:=50000}" "${MOST_PILOTS:=100000}" "${WINDOW_S:=60}"
SLOTS=4
IDLE_S=11 # two of the worker's longest pauses between looks
LATENCIES=$TMPDIR/latencies

# The log is read in place of the queue, which would add requests.
log_lines() {
    grep -E "$1" "$CLUSTER/log/slurmctld.log" || :
}

updates() {
    log_lines '_slurm_rpc_update_job: complete'
}

starts() {
    log_lines 'Allocate JobId|Started JobId'
}

ms_of_line() {
    date +%s%3N -d "$(sed 's/^\[\([^]]*\)\].*/\1/')"
}

# are_updated COUNT: also times one sinfo.
are_updated() {
    local began=${EPOCHREALTIME/./}
    sinfo >/dev/null
    echo $(((${EPOCHREALTIME/./} - began) / 1000)) >>"$LATENCIES"
    (($(updates | wc -l) + $(starts | wc -l) >= $1))
}

all_avoid_c1() {
    [[ $(squeue -h -t PENDING -o %x | sort -u) == c1 ]]
}

# But for the probe.
all_are_put_off() {
    (($(SLURM_TIME_FORMAT=%s squeue -h -t PENDING -O EligibleTime:20 |
        awk -v now="$EPOCHSECONDS" '$1 <= now' | wc -l) <= 1))
}

# time_rescue TITLE CHECK COMMAND...: from the first doomed start to the last update.
time_rescue() {
    local waiting
    waiting=$(count_jobs PENDING)
    : >"$CLUSTER/log/slurmctld.log"
    : >"$LATENCIES"
    "${@:3}"
    wait_until -t 300 are_updated "$waiting"
    wait_until "$2"
    printf '%s: %d waiting pilots are safe after %d ms (target: 15,000), and %d were lost\n' "$1" \
        "$waiting" $(($(updates | tail -n 1 | ms_of_line) - $(starts | sed -n 1p | ms_of_line))) \
        "$(starts | wc -l)"
    sort -n "$LATENCIES" | awk '{ ms[NR] = $1 } END {
        printf "  sinfo meanwhile: median %d ms, worst %d ms (target: under 100)\n", ms[int((NR + 1) / 2)], ms[NR] }'
}

# requests_in SECONDS: prints the count and the microseconds of all but sdiag's and the nodes' own.
requests_in() {
    sdiag --reset >/dev/null
    sleep "$1"
    sdiag | sed -n '/by message type/,/by user/{/STATS_INFO\|MESSAGE_/d; s/.*count:\([0-9]*\) .*total_time:\([0-9]*\).*/\1 \2/p}' |
        awk '{ count += $1; time += $2 } END { print count + 0, time + 0 }'
}

worker_knows() {
    (($(cat "$CLUSTER"/state/pilotguard/queue/* | grep -zcx pilot) >= $1))
}

worker_rests() {
    grep -qs '^State:.S' "/proc/$(queue_worker)/status"
}

# peak_memory [PID]
peak_memory() {
    awk '/^VmHWM/ { printf "%.0f MB", $2 / 1000 }' "/proc/${1-$(queue_worker)}/status"
}

# It has loaded the jobs once it prints, and then waits for the pipe.
squeue_memory() {
    { read -r _ && peak_memory $!; } < <(exec squeue -u "$JOB_USER")
}

trap cluster_stop EXIT
create_with_slots 2 $SLOTS
install_probe
mint_token "$WORK/idtoken"
slurm_conf "MaxJobCount=$((OTHER_JOBS + MOST_PILOTS + 1000))"
guard_conf <<<"Profile=p MatchName=pilot Token=$WORK/idtoken Check=$CLUSTER/etc/probe"
cluster_start

run_job -J pilot --wrap true >/dev/null
sleep $IDLE_S
read -r count _ < <(requests_in $IDLE_S)
echo "With no pilot queued: $count requests in $IDLE_S s (target: none)"

blocker=$(submit -w c2 -n $SLOTS -t 60 --wrap 'sleep 3600')
wait_until job_is "$blocker" RUNNING
close_partition
as_user submitter "$PILOTS" pilot 1 1 ready
break_node c1
time_rescue "A bad node" all_avoid_c1 open_partition
echo garbage >"$WORK/idtoken"
time_rescue "A dead token" all_are_put_off scancel "$blocker"
echo "  the worker's peak memory: $(peak_memory)"

close_partition
waiting=$(count_jobs PENDING)
: >"$CLUSTER/log/slurmctld.log"
pilotguard backoff --clear all >/dev/null
wait_until -t 300 are_updated "$waiting"
submitter "$OTHER_JOBS" other 1 1
read -r count time < <(requests_in "$WINDOW_S")
printf 'With %d healthy pilots and %d other jobs: %d requests in %d s took %s%% of it (target: under 1%%)\n' \
    "$waiting" "$OTHER_JOBS" "$count" "$WINDOW_S" "$(awk "BEGIN { printf \"%.2f\", $time / $WINDOW_S / 10000 }")"

as_user submitter $((MOST_PILOTS - waiting)) pilot 1 1
# A new worker looks at once, and the old one only when its share of the time allows.
worker_knows "$MOST_PILOTS" || kill "$(queue_worker)"
wait_until -t 600 worker_knows "$MOST_PILOTS"
wait_until worker_rests
echo "With $MOST_PILOTS pilots of one user: the worker's peak memory is $(peak_memory) (target: under 200 MB)"
echo "  squeue needs $(squeue_memory) for them"
