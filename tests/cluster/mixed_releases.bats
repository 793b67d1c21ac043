# SPDX-License-Identifier: GPL-2.0-or-later
# Hosts of e0519c2 beside hosts of this version, as while a cluster is upgraded.
load ../harness/bats
load ../harness/job_submit_lua
load ../harness/outage
load ../harness/policy
load ../harness/released

setup() {
    need_released e0519c2
    cluster_create 2
    guard_on_released
    mint_token "$WORK/good/idtoken"
    echo '{"state": "Locked", "lock_count": 1}' >"$WORK/state"
    guard_conf <<END
PolicyTimeout=5s OnPolicyError=refuse
Profile=DEFAULT BackoffAfter=0
Profile=gateway MatchName=pilot-{dir} Token=$WORK/{dir}/idtoken
Profile=file MatchName=file MatchUser=$JOB_USER State=file StateSource=$WORK/state StateKey=work
END
}

teardown() {
    report_on_failure
    undo_upgrade
    cluster_stop
}

use_new_controller() {
    slurm_conf "PluginDir=$(slurm_plugin_folder):$PREFIX/lib/slurm"
}

assert_checks_hold() {
    local job
    job=$(run_job -J pilot-good -N2 --wrap 'srun echo ran')
    assert_equal "$(job_output "$job")" $'ran\nran'
    assert_equal "$(job_comment "$job")" pilotguard:profile=gateway,dir=good,launch=started,node=c1
    assert_contains "$(job_comment "$(run_job -J pilot-bad -w c2 --wrap true)")" reason=token-missing

    run -0 as_user srun -Q -J pilot-good -N2 echo ran
    assert_equal "$output" $'ran\nran'
    run ! as_user srun -Q -J pilot-bad -N2 echo script ran
    assert_contains "$output" token-missing
    assert_lacks "$output" "script ran"

    # The first node takes the lock, and the second goes by its verdict.
    run -0 as_user srun -Q -J file -N2 echo ran
    assert_equal "$output" $'ran\nran'
    run ! as_user srun -Q -J file -N2 echo script ran
    assert_contains "$output" already-claimed
    assert_lacks "$output" "script ran"

    run -0 as_user srun -Q -N2 echo ran
    assert_equal "$output" $'ran\nran'
    wait_until counted_are 3 3
    assert_lacks "$(pilotguard metrics | grep -v ' 0$')" config-differs
}

@test "released nodes work with the new controller" {
    use_new_controller
    cluster_start
    runs_this_build slurmctld job_submit_pilotguard.so
    assert_checks_hold

    # They take a field of the tag that they do not know for a capture.
    job=$(run_job -J pilot-bad --signal B:TERM@90 --wrap true)
    assert_matches "$(job_comment "$job")" 'dir=bad,signal-before=90,.*launch=refused'
    wait_until journal_has 1 ".job_id == $job and .outcome == \"refused\" and .captures == {dir: \"bad\"}"
}

@test "new nodes work with the released controller" {
    cluster_start
    upgrade_node c1
    upgrade_node c2
    assert_checks_hold
}

@test "one pilot spans a released first node and a new one" {
    use_new_controller
    cluster_start
    upgrade_node c2
    assert_checks_hold
}

@test "one pilot spans a new first node and a released one" {
    cluster_start
    upgrade_node c1
    assert_checks_hold
}

# upgrade_controller NODES_UPGRADED: e0519c2 loses what it has yet to save when it is stopped.
upgrade_controller() {
    wait_until counted_are $((3 + 3 * $1)) "$1"
    daemon_stop slurmctld
    use_new_controller
    controller_start
    runs_this_build slurmctld job_submit_pilotguard.so
}

# start_and_queue_pilots STAGE: one runs on each node until the end, and two wait for the next stage.
start_and_queue_pilots() {
    local node
    for node in c1 c2; do
        submit -J pilot-good -w "$node" -o "running-$1-$node" --wrap \
            'echo started; until [ -e go ]; do sleep 0.2; done; srun echo step'
        wait_until grep -qs started "$WORK/running-$1-$node"
    done
    good=$(submit -H -J pilot-good -N2 --wrap 'srun echo ran')
    bad=$(submit -H -J pilot-bad --wrap 'echo script ran')
}

assert_queued_pilots_are_judged() {
    run ! as_user scontrol update JobId="$good" Requeue=1
    scontrol release "$good,$bad"
    wait_until job_has_ended "$good"
    wait_until job_has_ended "$bad"
    assert_equal "$(job_output "$good")" $'ran\nran'
    assert_contains "$(job_comment "$bad")" launch=refused,reason=token-missing
    assert_lacks "$(job_output "$bad")" "script ran"
}

# roll HOST...: upgrades them in this order, under pilots that wait and run.
roll() {
    local host output stages=0
    cluster_start
    job_is "$(run_job -J file --wrap true)" COMPLETED
    for host; do
        start_and_queue_pilots "$host"
        if [[ $host == slurmctld ]]; then upgrade_controller $stages; else upgrade_node "$host"; fi
        assert_queued_pilots_are_judged
        stages=$((stages + 1))
    done
    assert_contains "$(job_comment "$(run_job -J file --wrap true)")" reason=already-claimed
    touch "$WORK/go"
    wait_until queue_is_empty
    for output in "$WORK"/running-*; do
        assert_equal "$(<"$output")" $'started\nstep'
    done
    wait_until counted_are 10 4
    wait_until node_is c1 IDLE
    wait_until node_is c2 IDLE
}

@test "a rolling upgrade, controller first, keeps the queued and running pilots and the locks" {
    roll slurmctld c1 c2
}

@test "a rolling upgrade, nodes first, keeps the queued and running pilots and the locks" {
    roll c1 c2 slurmctld
}

site_worker_is_new() {
    [[ /proc/$(site_worker)/exe -ef $PREFIX/libexec/pilotguard/pilotguard-job-submit-lua ]]
}

@test "released daemons that have yet to be restarted keep their checks, policy and job_submit.lua" {
    banning_policy | guard_policy
    submit_script <<<'job_desc.comment = job_desc.comment or "first"' | put_file "$CLUSTER/etc/site.lua"
    echo JobSubmitLua=site.lua JobSubmitLuaTimeout=30s >>"$GUARD_CONF"
    cluster_start
    wait_until policy_workers_are "$RELEASED_PREFIX/libexec/pilotguard/pilotguard-policy"
    upgrade_package
    kill_policy_workers
    wait_until policy_workers_are
    submit_script <<<'job_desc.comment = job_desc.comment or "edited"' | put_file "$CLUSTER/etc/site.lua"
    wait_until jobs_get_comment edited
    wait_until site_worker_is_new
    banning_policy_is_in_force
    assert_checks_hold
}
