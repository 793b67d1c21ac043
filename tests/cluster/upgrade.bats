# SPDX-License-Identifier: GPL-2.0-or-later
# From the released version to this one, with pilots in the queue.
load ../harness/bats
load ../harness/outage
load ../harness/released

setup() {
    need_released
    cluster_create 1
    guard_on_released
    mint_token "$WORK/good/idtoken"
    echo '{"state": "Locked", "lock_count": 1}' >"$WORK/state"
    guard_conf <<END
ClaimDir=$CLUSTER/claims
Profile=gateway MatchName=pilot-{dir} Token=$WORK/{dir}/idtoken
Profile=file MatchName=file MatchUser=$JOB_USER State=file StateSource=$WORK/state
END
    pilotguard check --init
}

teardown() {
    report_on_failure
    cluster_stop
    undo_upgrade
}

assert_checks_hold() {
    assert_contains "$(job_comment "$(run_job -J pilot-good --wrap 'srun true')")" launch=started
    assert_contains "$(job_comment "$(run_job -J pilot-bad --wrap true)")" reason=token-missing
    run -0 as_user srun -Q echo script ran
    wait_until counted_are 1 1
}

@test "queued and running pilots, claims, back-off and counters are all taken over" {
    cluster_start
    good=$(submit --hold -J pilot-good --wrap true)
    bad=$(submit --hold -J pilot-absent --wrap true)
    running=$(submit -J file --wrap 'touch running; until [ -e go ]; do sleep 0.1; done; srun echo step')
    for _ in 1 2 3; do run_job -J pilot-bad --wrap true; done
    wait_until counted_are 1 3

    upgrade_package
    daemon_stop slurmctld
    controller_start
    assert_contains "$(submit --test-only -J pilot-bad --wrap true 2>&1)" "because the last 3"
    wait_until node_is_up c1
    touch "$WORK/go"
    scontrol release "$good,$bad"
    wait_until queue_is_empty
    assert_equal "$(job_output "$running")" step
    assert_equal "$(job_comment "$good")" pilotguard:profile=gateway,dir=good,launch=started,node=c1
    assert_contains "$(job_comment "$bad")" launch=refused,reason=token-missing
    assert_contains "$(job_comment "$(run_job -J file --wrap true)")" reason=already-claimed
    wait_until counted_are 2 5
}

@test "the released node plugin works with the new worker, which names the mismatch" {
    cluster_start
    upgrade_workers
    assert_checks_hold
    log_has c1 "the plugin speaks protocol 1 and pilotguard-launch 2"
}

@test "the new node plugin works with the released worker, and names the mismatch" {
    slurm_conf "PluginDir=$(slurm_plugin_folder):$PREFIX/lib/slurm"
    guard_on
    downgrade_workers
    cluster_start
    assert_checks_hold
    log_has c1 "pilotguard-launch speaks protocol 1 and the plugin 2"
}

@test "new nodes work with a controller that still runs the released plugin" {
    cluster_start
    upgrade_package
    assert_checks_hold
}

@test "released nodes work with the new controller" {
    slurm_conf "PluginDir=$(slurm_plugin_folder):$PREFIX/lib/slurm"
    cluster_start
    assert_checks_hold
}
