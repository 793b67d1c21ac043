#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The reservation-loop incident. The test makes the calls that ParallelCluster's daemon would.

load ../harness/bats
load ../harness/doctor

setup() {
    doctor_cluster 0
    # Or a dead slurmd's last answer, which slurmctld handles late, could undo a DOWN.
    slurm_conf ReturnToService=0
    use_power_saving
    add_cloud_node q-st-cr-1 1
    add_cloud_node q-st-cr-2 2
    add_cloud_node q-dy-cr-1 3
    cluster_start
}

# reserve NAME NODES [START [FLAGS]]
reserve() {
    scontrol create reservation ReservationName="$1" Nodes="$2" Users="$JOB_USER" \
        Flags="${4-MAINT}" StartTime="${3-now}" Duration=60
}

# replace_instance ADDRESS
replace_instance() {
    scontrol update NodeName=q-st-cr-1 State=DOWN \
        Reason="Static node maintenance: unhealthy node is being replaced"
    scontrol update NodeName=q-st-cr-1 NodeAddr="$1"
}

start_loop() {
    local address
    for address in 127.0.0.11 127.0.0.12 127.0.0.13; do
        replace_instance "$address"
        doctor >/dev/null || :
    done
    wait_until node_is q-st-cr-1 'DOWN+CLOUD+MAINTENANCE+RESERVED*'
}

reasons_and_fixed() {
    jq -c '[.findings[] | .reason, .fixed]' <<<"$output"
}

# runs_in RESERVATION NODE
runs_in() {
    job_is "$(run_job --reservation "$1" -w "$2" --wrap true)" COMPLETED
}

@test "a person's reservation of a static node is a hazard beforehand, and no other is" {
    reserve pcluster-block q-st-cr-2
    reserve cloud-work q-dy-cr-1
    reserve tomorrow q-st-cr-1 now+1day

    run -0 doctor --fix
    assert_equal "$(jq -c '[.findings[] | .reason, .severity, .node]' <<<"$output")" \
        '["maint-reservation","warning","q-st-cr-1"]'
    no_action_was_taken

    run -0 doctor --fix=maint-reservation,replacement-loop
    assert_equal "$(finding maint-reservation .fixed)" true
    assert_lacks "$(scontrol show reservation tomorrow)" MAINT
    assert_contains "$(scontrol show reservation pcluster-block)" MAINT
    assert_contains "$(scontrol show reservation cloud-work)" MAINT
}

@test "the loop is known by its new addresses, and ended by name" {
    power_up q-st-cr-1
    reserve work q-st-cr-1
    daemon_crash q-st-cr-1
    for address in 127.0.0.11 127.0.0.12; do
        replace_instance "$address"
        run -0 doctor --fix=replacement-loop
        assert_equal "$(finding replacement-loop .watching)" true
    done
    replace_instance 127.0.0.13
    wait_until node_is q-st-cr-1 'DOWN+CLOUD+MAINTENANCE+RESERVED*'
    run -1 doctor --fix
    no_action_was_taken

    run -0 doctor --fix=replacement-loop
    assert_equal "$(finding replacement-loop .fixed)" true
    wait_until node_is q-st-cr-1 'DOWN+CLOUD+RESERVED*'

    scontrol update NodeName=q-st-cr-1 NodeAddr="$CLUSTER_HOST" State=RESUME
    scontrol delete ReservationName=work
    node_start q-st-cr-1
    a_pilot_runs_on q-st-cr-1
}

@test "the loop ends beside an ordinary reservation, whose jobs keep their nodes and gain none" {
    power_up q-st-cr-1
    power_up q-st-cr-2
    reserve course 'q-st-cr-[1-2]' now IGNORE_JOBS
    running=$(start_pilot q-st-cr-2 --reservation course)
    reserve work q-st-cr-1
    start_loop

    run -0 doctor --fix=replacement-loop
    assert_equal "$(reasons_and_fixed)" '["replacement-loop",true]'
    node_is q-st-cr-1 'DOWN+CLOUD+RESERVED*'

    scontrol update NodeName=q-st-cr-1 NodeAddr="$CLUSTER_HOST" State=RESUME
    daemon_stop q-st-cr-1
    node_start q-st-cr-1
    runs_in work q-st-cr-1
    runs_in course q-st-cr-2
    job_is "$running" RUNNING
    run -1 submit --reservation course -w q-st-cr-1 --wrap true
    assert_contains "$output" "not available"
}

@test "MAINT reservations that overlap lose the flag together, and each still runs its jobs" {
    power_up q-st-cr-1
    power_up q-dy-cr-1
    reserve first q-st-cr-1
    reserve second q-st-cr-1,q-dy-cr-1
    reserve third q-dy-cr-1
    reserve tomorrow q-st-cr-1 now+1day
    start_loop

    run -0 doctor --fix=replacement-loop
    assert_equal "$(reasons_and_fixed)" '["replacement-loop",true,"maint-reservation",false]'
    node_is q-st-cr-1 'DOWN+CLOUD+RESERVED*'
    runs_in second q-dy-cr-1
    runs_in third q-dy-cr-1

    advised=$(finding maint-reservation .command)
    assert_equal "$advised" "scontrol update ReservationName=tomorrow Flags=+OVERLAP,-MAINT"
    sh -c "$advised"
    assert_lacks "$(scontrol show reservation)" MAINT
    assert_contains "$(scontrol show reservation tomorrow)" OVERLAP
}

@test "MAINT stays where it alone keeps other jobs off, or where the node would keep the flag" {
    reserve guests q-dy-cr-1 now OVERLAP
    reserve work q-st-cr-1,q-dy-cr-1
    reserve pcluster-block q-st-cr-2
    reserve more-work q-st-cr-2

    run -0 doctor --fix=maint-reservation
    assert_contains "$(finding maint-reservation 'select(.node == "q-st-cr-1").held')" guests
    assert_contains "$(finding maint-reservation 'select(.node == "q-st-cr-2").held')" pcluster-block
    no_action_was_taken
}

@test "beside OVERLAP the finding names the step after which the loop can end, and no guest gets in" {
    power_up q-st-cr-1
    power_up q-st-cr-2
    reserve guests 'q-st-cr-[1-2],q-dy-cr-1' now OVERLAP
    reserve visitors q-st-cr-1 now OVERLAP
    running=$(start_pilot q-st-cr-2 --reservation guests)
    reserve work q-st-cr-1
    start_loop

    run -1 doctor --fix=replacement-loop
    steps=$(finding replacement-loop .held | cut -d '`' -f 2)
    assert_equal "$steps" "scontrol update ReservationName=guests Nodes=q-dy-cr-1,q-st-cr-2; \
scontrol delete ReservationName=visitors"
    sh -ec "$steps"
    run -0 doctor --fix=replacement-loop
    node_is q-st-cr-1 'DOWN+CLOUD+RESERVED*'

    scontrol update NodeName=q-st-cr-1 NodeAddr="$CLUSTER_HOST" State=RESUME
    daemon_stop q-st-cr-1
    node_start q-st-cr-1
    runs_in work q-st-cr-1
    job_is "$running" RUNNING
    run -1 submit --reservation guests -w q-st-cr-1 --wrap true
}
