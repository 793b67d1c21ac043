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

# reserve NAME NODE [START]
reserve() {
    scontrol create reservation ReservationName="$1" Nodes="$2" Users=root Flags=MAINT \
        StartTime="${3-now}" Duration=60
}

# replace_instance ADDRESS
replace_instance() {
    scontrol update NodeName=q-st-cr-1 State=DOWN \
        Reason="Static node maintenance: unhealthy node is being replaced"
    scontrol update NodeName=q-st-cr-1 NodeAddr="$1"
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
