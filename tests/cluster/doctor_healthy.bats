#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Live nodes that look like dead ones, and must be left alone under --fix.

load ../harness/bats
load ../harness/doctor

@test "a slow epilog is reported, and left to finish" {
    doctor_cluster 1
    use_epilog
    cluster_start
    touch "$WORK/stall"
    job=$(submit -J pilot-STFC --wrap true)
    wait_until is_due slow-epilog

    run -0 doctor --fix
    assert_equal "$(jq -c '[.findings[] | .reason, .node, .jobs[]]' <<<"$output")" "[\"slow-epilog\",\"c1\",\"$job\"]"
    no_action_was_taken
    rm "$WORK/stall"
    wait_until job_is "$job" COMPLETED
    run -0 pilotguard doctor
    assert_equal "$output" "Nothing is stuck on 1 node."
}

@test "a paused slurmd is left alone, with a running job and without, and carries on" {
    doctor_cluster 2
    slurm_conf MessageTimeout=5
    cluster_start
    survivor=$(start_pilot c1)
    first=$(start_pilot c1)
    second=$(start_pilot c2)
    daemon_signal c1 STOP
    daemon_signal c2 STOP
    scancel "$first" "$second"
    notice_dead_nodes c1 c2
    wait_until is_due zombie-node

    run -1 doctor --fix
    assert_equal "$(finding zombie-node 'select(.node == "c1").held')" "it has a running job"
    assert_contains "$(finding zombie-node 'select(.node == "c2").held')" "may only be paused"
    no_action_was_taken
    run -0 pilotguard list --json
    assert_equal "$(jq -r ".pilots[] | select(.job_id == $survivor).health" <<<"$output")" unreachable

    daemon_signal c1 CONT
    daemon_signal c2 CONT
    wait_until job_is "$second" CANCELLED
    job_is "$survivor" RUNNING
    assert_equal "$(job_field "$survivor" Restarts)" 0
}
