#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The stuck-power-down incident, and other states of power saving.

load ../harness/bats
load ../harness/doctor

setup() {
    doctor_cluster 0
    use_power_saving
    use_epilog
    slurm_conf SlurmdTimeout=300
}

@test "a forced power-down that another node answers for is forced again" {
    add_cloud_node n1 1
    slurm_conf "NodeName=n2 NodeAddr=$CLUSTER_HOST NodeHostname=n2 Port=$(cluster_port 1) CPUs=4 State=CLOUD"
    cluster_start
    power_up n1
    job=$(start_pilot n1)
    daemon_crash n1
    power_up n2
    neighbour=$(start_pilot n2)
    scontrol update NodeName=n1 State=POWER_DOWN_FORCE Reason="instance is gone"
    wait_until is_due stuck-power-down
    holds_for 3 node_is n1 'IDLE+CLOUD+COMPLETING+POWER_DOWN*'

    run -0 doctor --fix
    assert_equal "$(finding stuck-power-down '[.node, .jobs, .fixed]')" "[\"n1\",[\"$job\"],true]"
    job_is "$job" NODE_FAIL
    job_is "$neighbour" RUNNING
    assert_matches "$(sinfo -h -n n1 -o %E)" '^instance is gone'
    wait_until node_is n1 '*POWERED_DOWN*'

    daemon_crash n2
    power_up n1
    a_pilot_runs_on n1
}

@test "a normal power-down waits for its job, and is left alone at every stage" {
    add_cloud_node n1 1
    cluster_start
    power_up n1
    job=$(start_pilot n1)
    scontrol update NodeName=n1 State=POWER_DOWN
    run -0 doctor --fix --grace 0
    assert_equal "$(jq -c .findings <<<"$output")" '[]'

    touch "$WORK/stall"
    scancel "$job"
    wait_until node_is n1 'IDLE+CLOUD+COMPLETING+POWER_DOWN'
    holds_for 2 pilotguard doctor --fix
    rm "$WORK/stall"
    wait_until node_is n1 '*POWER@(ING|ED)_DOWN*'
    run -0 doctor --fix --grace 0
    assert_equal "$(jq -c .findings <<<"$output")" '[]'
    no_action_was_taken
}

@test "a powered-down node that keeps NOT_RESPONDING is cleared by name, and takes a pilot" {
    add_cloud_node n1 1
    add_cloud_node n2 2
    cluster_start
    scontrol update NodeName='n[1-2]' State=NoResp
    scontrol update NodeName=n2 State=DRAIN Reason="retired"
    wait_until is_due unresponsive-powered-down
    run -1 doctor --fix
    assert_equal "$(finding unresponsive-powered-down '[.node, .fixed]')" '["n1",false]'

    run -0 doctor --fix=unresponsive-powered-down
    assert_equal "$(finding unresponsive-powered-down '[.node, .fixed]')" '["n1",true]'
    wait_until node_is n1 IDLE+CLOUD+POWERED_DOWN
    node_is n2 '*DRAIN*NOT_RESPONDING*'
    power_up n1
    a_pilot_runs_on n1
}
