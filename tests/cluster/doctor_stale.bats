#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Dead nodes that the doctor may only sometimes touch.

load ../harness/bats
load ../harness/doctor

@test "a dead dynamic node is deleted only by name, and only once nothing needs it" {
    doctor_cluster 0
    cluster_start
    join_dynamic_node d1
    job=$(submit --hold -J pilot-STFC -w d1 --wrap true)
    scontrol create reservation ReservationName=later Nodes=d1 Users=root StartTime=now+1day Duration=60
    daemon_crash d1
    notice_dead_nodes d1
    wait_until is_due stale-node

    run -0 doctor --fix=stale-node
    assert_equal "$(finding stale-node .held)" "job $job requires it"
    scancel "$job"
    run -0 doctor --fix=stale-node
    assert_equal "$(finding stale-node .held)" "reservation later holds it"
    scontrol delete ReservationName=later
    run -0 doctor --fix
    assert_equal "$(finding stale-node '[.held, .fixed]')" '[null,false]'
    no_action_was_taken

    run -0 doctor --fix=stale-node
    assert_equal "$(finding stale-node .fixed)" true
    assert_equal "$(sinfo -h -N -o %N)" ""
    join_dynamic_node d1
    a_pilot_runs_on d1
}

@test "many zombies stop the doctor, repairs are capped, and an administrator's drain stays" {
    doctor_cluster 5
    cluster_start
    job=$(start_pilot 'c[1-5]' -N 5)
    scontrol update NodeName=c5 State=DRAIN Reason="bad disk"
    for node in c{1..5}; do
        daemon_crash "$node"
    done
    scancel "$job"
    notice_dead_nodes c{1..5}
    wait_until is_due zombie-node

    run -1 doctor --fix
    assert_contains "$(finding network-suspect .message)" "4 nodes look dead at once"
    no_action_was_taken

    run -1 doctor --fix --max-dead 4 --max-repairs 3
    assert_equal "$(finding zombie-node 'select(.fixed).node')" 'c[1-3]'
    assert_contains "$(finding zombie-node 'select(.node == "c4").held')" --max-repairs

    run -1 doctor --fix --max-dead 4
    assert_equal "$(finding zombie-node 'select(.fixed).node')" c4
    assert_contains "$(finding zombie-node 'select(.node == "c5").held')" '"bad disk"'
    node_is c5 'IDLE+COMPLETING+DRAIN*'
    assert_matches "$(sinfo -h -n c5 -o %E)" '^bad disk'
}

@test "dynamic nodes that have left cleanly are no network fault, and the zombie is freed" {
    doctor_cluster 1
    cluster_start
    for node in d{1..4}; do
        join_dynamic_node "$node"
        daemon_stop "$node"
    done
    job=$(make_zombie c1)
    for node in d{1..4}; do
        wait_until -t 120 node_is "$node" '*NOT_RESPONDING*'
    done
    wait_until is_due zombie-node
    wait_until is_due stale-node

    run doctor --fix --fix=stale-node
    assert_equal "$(finding network-suspect .message)" ""
    assert_equal "$(finding zombie-node '[.node, .fixed]')" '["c1",true]'
    assert_equal "$(job_field "$job" JobState)" CANCELLED
    assert_equal "$(sinfo -h -N -o %N)" c1
}
