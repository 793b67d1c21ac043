# SPDX-License-Identifier: GPL-2.0-or-later
# For the tests of the doctor and the restart: ways to break nodes, and to read the findings.

# A cluster for each test, since each leaves nodes broken.
teardown() {
    report_on_failure
    cluster_stop
}

# doctor_cluster [NODES]: a cluster that guards the jobs named pilot-SITE, and has room for d1.
doctor_cluster() {
    cluster_create "$@"
    slurm_conf MaxNodeCount=16 SlurmdTimeout=0 "PartitionName=main Nodes=ALL Default=YES"
    guard_on
    guard_conf <<<'Profile=gateway MatchName=pilot-{site}'
}

# An Epilog that lasts for as long as $WORK/stall exists.
use_epilog() {
    install -m 755 /dev/stdin "$CLUSTER/etc/epilog" <<END
#!/bin/sh
while [ -e "$WORK/stall" ]; do /bin/sleep 0.2; done
END
    slurm_conf "Epilog=$CLUSTER/etc/epilog"
}

# Power saving whose programs do nothing: a test starts and stops each slurmd itself.
use_power_saving() {
    slurm_conf ResumeProgram=/bin/true SuspendProgram=/bin/true SuspendTime=3600 \
        SuspendTimeout=2 ResumeTimeout=300
    if slurm_at_least 23.02; then
        slurm_conf SlurmctldParameters=power_save_interval=1,power_save_min_interval=1
    else
        slurm_conf PrivateData=cloud SlurmctldParameters=power_save_interval=1
    fi
}

# add_cloud_node NAME PORT_NUMBER
add_cloud_node() {
    slurm_conf "NodeName=$1 NodeAddr=$CLUSTER_HOST Port=$(cluster_port "$2") CPUs=4 State=CLOUD"
}

power_up() {
    scontrol update NodeName="$1" State=POWER_UP
    wait_until node_is "$1" '*POWERING_UP*'
    scontrol update NodeName="$1" NodeAddr="$CLUSTER_HOST"
    wait_for_a_new_second # or its boot may seem older than the request
    node_start "$1" -b
    wait_until node_is "$1" IDLE+CLOUD
}

join_dynamic_node() {
    node_start "$1" -Z
    wait_until node_is_up "$1"
}

# start_pilot NODE [SBATCH_ARGUMENT...]: prints its id once its script runs.
start_pilot() {
    local job
    job=$(submit -J pilot-STFC -w "$@" --wrap 'echo up; sleep 600') &&
        wait_until grep -q up "$WORK/slurm-$job.out" && echo "$job"
}

# a_pilot_runs_on NODE
a_pilot_runs_on() {
    local job
    job=$(run_job -J pilot-STFC -w "$1" --wrap true)
    assert_equal "$(job_field "$job" JobState)" COMPLETED
}

# A controller that has just started asks every node, and so notices the dead ones soonest.
notice_dead_nodes() {
    local node
    daemon_stop slurmctld
    controller_start
    for node; do
        wait_until -t 120 node_is "$node" '*NOT_RESPONDING*'
    done
}

# make_zombie NODE: prints the id of the pilot that is stuck there.
make_zombie() {
    local job
    job=$(start_pilot "$1") && daemon_crash "$1" && scancel "$job" &&
        notice_dead_nodes "$1" && echo "$job"
}

# Slurm's start times are whole seconds.
wait_for_a_new_second() {
    wait_until is_later_than "$EPOCHSECONDS"
}

is_later_than() {
    ((EPOCHSECONDS > $1))
}

# doctor [OPTION...]: for bats' run.
doctor() {
    pilotguard doctor --json --grace 1s "$@"
}

# is_due REASON: a read-only doctor has watched for long enough.
is_due() {
    jq -e --arg reason "$1" 'any(.findings[]; .reason == $reason and (.watching | not))' \
        < <(doctor)
}

# finding REASON JQ_FILTER: from the $output of a doctor.
finding() {
    # shellcheck disable=SC2154 # bats sets it
    jq -r -c --arg reason "$1" ".findings[] | select(.reason == \$reason) | $2" <<<"$output"
}

no_action_was_taken() {
    [[ ! -e $CLUSTER/data/doctor-actions.jsonl ]] || fail "$(<"$CLUSTER/data/doctor-actions.jsonl")"
}
