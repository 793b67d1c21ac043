#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The zombie-node incident, and the dead nodes that are its kin.

load ../harness/bats
load ../harness/doctor
load ../harness/manual

@test "a pilot stuck on a dead dynamic node is found, repaired, and followed by a new one" {
    doctor_cluster 0
    cluster_start
    join_dynamic_node d1
    job=$(make_zombie d1)
    scancel "$job"
    node_is d1 IDLE+COMPLETING+DYNAMIC_NORM+NOT_RESPONDING

    run -0 as_user pilotguard list
    assert_matches "$output" "$job +gateway +site=STFC +COMPLETING +d1 +no \(zombie\)"
    run -1 as_user pilotguard list --alive --capture site=STFC
    assert_matches "$(as_user pilotguard why "$job")" 'Its node d1 looks dead: .*It is a zombie'

    run -0 doctor --fix
    assert_equal "$(finding zombie-node '[.severity, .watching, .fixed]')" '["info",true,false]'
    run -0 run_example operating-doctor
    assert_contains "$output" "zombie-node: d1"
    wait_until is_due zombie-node
    run -1 doctor --save "$WORK/look.json"
    assert_equal "$(finding zombie-node '[.node, .jobs, .profiles]')" "[\"d1\",[\"$job\"],[\"gateway\"]]"
    job_is "$job" COMPLETING
    no_action_was_taken
    seen=$output

    run -0 doctor --fix
    assert_equal "$(finding zombie-node .fixed)" true
    job_is "$job" CANCELLED
    assert_equal "$(sinfo -h -N -o %N)" ""
    assert_equal "$(jq -r '.command // .outcome' "$CLUSTER/data/doctor-actions.jsonl")" \
        "scontrol update NodeName=d1 State=DOWN Reason='pilotguard: zombie-node'
scontrol delete NodeName=d1
fixed"
    assert_matches "$(tail -n 1 "$CLUSTER/data/doctor-actions.jsonl")" \
        '^\{"version":1,"time":[0-9]+,"uid":[0-9]+,"reason":"zombie-node","node":"d1","state":"[^"]+","outcome":"fixed"\}$'
    assert_matches "$(<"$CLUSTER/data/doctor-summary.json")" \
        '^\{"version":1,"time":[0-9]+,"nodes":\{"zombie-node":0(,"[a-z-]+":[0-9]+)+\}\}$'
    join_dynamic_node d1
    a_pilot_runs_on d1

    SLURM_CONF=/nonexistent run -1 pilotguard doctor --json --from "$WORK/look.json"
    assert_equal "$output" "$seen"
    assert_lacks "$(<"$WORK/look.json")" STFC
}

@test "a zombie is found while another node answers at its address" {
    doctor_cluster 1
    use_epilog
    # Otherwise the next ping that c2 answers would bring c1 back before the test has seen it down.
    slurm_conf ReturnToService=0 "NodeName=c2 NodeAddr=$CLUSTER_HOST NodeHostname=c2 Port=$(cluster_port 1) CPUs=4"
    cluster_start
    job=$(start_pilot c1)
    daemon_crash c1
    wait_for_a_new_second
    node_start c2
    wait_until node_is_up c2
    scancel "$job"

    wait_until is_due zombie-node
    run -0 doctor --fix
    assert_contains "$(finding zombie-node .message)" "c1: it has a job stuck in COMPLETING, and another node answers"
    assert_equal "$(finding shared-address '[.node, .command]')" '["c[1-2]",null]'
    job_is "$job" CANCELLED
    node_is c1 'DOWN*'
    a_pilot_runs_on c2
}
