# SPDX-License-Identifier: GPL-2.0-or-later
# A pass of the doctor over 10,000 healthy nodes, with an empty queue, a long one and a busy journal;
# then with half of them lost. They are CLOUD nodes, which need no slurmd.
set -eu
source "$TOP/tests/harness/cluster.bash"
source "$TOP/tests/harness/doctor.bash"
: "${QUEUED:=50000}"

# measure LABEL EXPECTED_TEXT OPTION...
measure() {
    local round
    for round in 1 2 3; do
        command time -q -f "$1, run $round: %e s (%U user, %S system), %M KB" \
            pilotguard doctor "${@:3}" >"$WORK/output" || (($? == 1))
        grep -qF "$2" "$WORK/output"
    done
}

trap cluster_stop EXIT
cluster_create 0
use_power_saving
slurm_conf "NodeName=n[1-10000] CPUs=4 State=CLOUD" "PartitionName=main Nodes=ALL Default=YES" \
    MaxArraySize=$((QUEUED + 2)) MaxJobCount=$((QUEUED * 2))
guard_conf </dev/null
cluster_start
measure "empty queue" "Nothing is stuck on 10000 nodes"

# An update of part of an array gives each of those tasks a record of its own.
job=$(submit --hold --array "0-$QUEUED" --wrap true)
scontrol update JobId="${job}_[1-$QUEUED]" Comment=split
measure "$(squeue -h -o %A | wc -l) queued jobs" "Nothing is stuck on 10000 nodes"

awk -v now="$EPOCHSECONDS" 'BEGIN {
    for (job = 1; job <= 50000; job++)
        printf "{\"v\":1,\"time\":%d,\"event\":\"launch\",\"outcome\":\"allowed\",\"job_id\":%d," \
            "\"node\":\"n%d\",\"profile\":\"gateway\",\"uid\":1000,\"mode\":\"enforce\"}\n",
            now, job, job % 10000 + 1
}' >"$CLUSTER/data/journal.jsonl"
measure "and 50,000 launches in the last hour" "Nothing is stuck on 10000 nodes"

scontrol update NodeName='n[1-5000]' State=NoResp
measure "5,000 nodes lost" "n[1-5000]" --grace 0
