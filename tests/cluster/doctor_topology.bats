#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A node that registers after slurmctld has read the topology.

load ../harness/bats
load ../harness/doctor

# topology_cluster NODES: with a switch that names these, and d1 joining after the start.
topology_cluster() {
    doctor_cluster 1
    slurm_conf TopologyPlugin=topology/tree "PartitionName=other Nodes=c1"
    echo "SwitchName=s1 Nodes=$1" >"$CLUSTER/etc/topology.conf"
    cluster_start
    join_dynamic_node d1
    run ! submit -J pilot-STFC -w d1 --wrap true
    assert_contains "$output" "configuration is not available"
    wait_until is_due topology-missing
}

@test "one reconfigure brings the node in, once that undoes no partition's state" {
    need_slurm 23.02
    topology_cluster c1,d1
    scontrol update PartitionName=other State=DOWN
    run -1 doctor --fix
    assert_contains "$(finding topology-missing .held)" "partition other, which is DOWN by hand"
    no_action_was_taken

    scontrol update PartitionName=other State=UP
    run -0 doctor --fix
    assert_equal "$(finding topology-missing '[.node, .command, .fixed]')" '["d1","scontrol reconfigure",true]'
    a_pilot_runs_on d1
}

@test "a node that topology.conf does not name costs one reconfigure, not one a pass" {
    need_slurm 23.02
    topology_cluster c1
    run -1 doctor --fix --cooldown 0
    assert_contains "$(finding topology-missing .remedy)" "The repair failed: the topology still lacks it"
    wait_until is_due topology-missing
    run -1 doctor --fix --cooldown 0
    assert_contains "$(finding topology-missing .held)" "a reconfigure has not helped"
    assert_equal "$(grep -c reconfigure "$CLUSTER/data/doctor-actions.jsonl")" 1
}

probes_are() {
    assert_equal "$(sdiag | grep -oP 'REQUEST_JOB_WILL_RUN.* count:\K\d+')" "$1"
}

@test "a node in the topology is probed once, and again after another is deleted" {
    need_slurm 23.02
    doctor_cluster 0
    slurm_conf TopologyPlugin=topology/tree
    echo "SwitchName=s1 Nodes=d[1-2]" >"$CLUSTER/etc/topology.conf"
    cluster_start
    join_dynamic_node d1
    node_start d2 -Z --conf "Port=$(cluster_port 2)"
    wait_until node_is_up d2
    daemon_crash d1
    notice_dead_nodes d1
    wait_until node_is_up d2
    wait_until is_due stale-node
    probes_are 1

    run -0 doctor --fix=stale-node
    assert_equal "$(jq -c '[.findings[] | .reason, .fixed]' <<<"$output")" '["stale-node",true]'
    wait_until probes_are 2 # slurmctld counts a request after it has answered
}

@test "on Slurm 22.05 the doctor says that there is no cure" {
    need_slurm_before 23.02
    topology_cluster c1,d1
    run -1 doctor --fix
    assert_contains "$(finding topology-missing .held)" "only an upgrade helps"
    no_action_was_taken
}
