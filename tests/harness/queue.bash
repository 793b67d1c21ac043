# SPDX-License-Identifier: GPL-2.0-or-later
# A deep queue of pilots on nodes with few slots.

# create_with_slots NODES SLOTS: as cluster_create, with the guard on.
create_with_slots() {
    local n
    cluster_create 0
    for ((n = 1; n <= $1; n++)); do
        cluster_add_node "c$n" "$n"
    done
    sed -i "s/CPUs=64/CPUs=$2/" "$SLURM_CONF"
    slurm_conf "PartitionName=main Nodes=ALL Default=YES"
    guard_on
}

# A program for Check=, which fails on the nodes that break_node has named.
install_probe() {
    # shellcheck disable=SC2016 # the probe expands it
    printf '#!/bin/sh\ntest ! -e %s/broken.$SLURMD_NODENAME\n' "$WORK" |
        install /dev/stdin "$CLUSTER/etc/probe"
}

break_node() {
    touch "$WORK/broken.$1"
}

repair_node() {
    rm "$WORK/broken.$1"
}

close_partition() {
    scontrol update PartitionName=main State=DOWN
}

open_partition() {
    scontrol update PartitionName=main State=UP
}

# submit_many COUNT SBATCH_ARGUMENT...
submit_many() {
    seq "$1" | as_user xargs -P 2 -I {} sbatch -Q -o /dev/null "${@:2}"
}

# count_jobs STATE [SQUEUE_OPTION...]: each task of an array counts.
count_jobs() {
    squeue -h -r -t "$1" -o %i "${@:2}" | wc -l
}

# jobs_are COUNT STATE [SQUEUE_OPTION...]
jobs_are() {
    [[ $(count_jobs "${@:2}") == "$1" ]]
}

begin_of() {
    SLURM_TIME_FORMAT=%s job_field "$1" EligibleTime
}

# is_put_off JOB: its begin time lies ahead.
is_put_off() {
    (($(begin_of "$1") > EPOCHSECONDS + 1))
}

excludes() {
    [[ $(job_field "$1" ExcNodeList) == "$2" ]]
}

queue_worker() {
    pgrep -P "$(daemon_pid slurmctld)" -x pilotguard-queu
}
