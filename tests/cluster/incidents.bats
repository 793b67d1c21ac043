# SPDX-License-Identifier: GPL-2.0-or-later
# The double-run and token-path incidents: each happens without the plugins, and not with them.
# shellcheck disable=SC2030,SC2031 # a test shares its job with the functions that it calls

load ../harness/bats

setup() {
    cluster_create 2
    # A requeued job waits until its old credential has expired.
    slurm_conf RequeueExit=42 ReturnToService=0 "AuthInfo=socket=$CLUSTER/munge/socket,cred_expire=5"
    guard_conf <<END
Profile=container MatchName=container-*
Profile=gateway MatchName=pilot-dynamic-slurm-{site}-* Token=$WORK/storage/slurm-pilot/{site}/idtoken
END
}

teardown() {
    report_on_failure
    cluster_stop
}

start_container() {
    job=$(submit -J container-1 "$@" --wrap 'echo run >>runs; sleep 600')
    wait_until runs_are 1
}

runs_are() {
    [[ $(wc -l <"$WORK/runs") -ge $1 ]]
}

assert_ran_once() {
    assert_equal "$(cat "$WORK/runs")" run
}

fail_its_node() {
    local node
    node=$(job_field "$job" NodeList)
    daemon_crash "$node"
    scontrol update NodeName="$node" State=DOWN Reason=failed
}

@test "double-run: without the guard, a node failure runs the container again" {
    cluster_start
    start_container
    fail_its_node
    wait_until runs_are 2
}

@test "double-run: with the guard, a node failure ends the job" {
    guard_on
    cluster_start
    start_container --requeue
    fail_its_node
    wait_until job_is "$job" NODE_FAIL
    assert_ran_once
}

@test "double-run: without the guard, the owner undoes --no-requeue" {
    cluster_start
    start_container --no-requeue
    as_user scontrol update JobId="$job" Requeue=1
    as_user scontrol requeue "$job"
    wait_until runs_are 2
}

@test "double-run: with the guard, the owner cannot" {
    guard_on
    cluster_start
    start_container
    run ! as_user scontrol update JobId="$job" Requeue=1
    run ! as_user scontrol requeue "$job"
    job_is "$job" RUNNING
    assert_ran_once
}

@test "double-run: without the guard, RequeueExit runs it again" {
    cluster_start
    # Before 23.11.5 even --no-requeue does not stop this.
    slurm_at_least 23.11.5 || option=--no-requeue
    job=$(submit -J container-1 ${option:+"$option"} --wrap 'echo run >>runs; exit 42')
    wait_until runs_are 2
}

@test "double-run: with the guard, RequeueExit does not" {
    guard_on
    cluster_start
    job=$(submit -J container-1 --wrap 'echo run >>runs; exit 42')
    wait_until job_is "$job" FAILED
    assert_ran_once
    if ! slurm_at_least 23.11.5; then
        assert_equal "$(job_field "$job" ExitCode)" 77:0
        assert_matches "$(job_comment "$job")" "launch=refused,reason=already-started,node=c.,started=c"
    fi
}

@test "double-run: the start mark holds even if requeue was turned on while the guard was off" {
    guard_on
    cluster_start
    start_container
    cp "$GUARD_CONF" "$WORK/enforcing"
    echo Mode=off >>"$GUARD_CONF"
    wait_until scontrol update JobId="$job" Requeue=1
    put_file "$GUARD_CONF" <"$WORK/enforcing"
    scontrol requeue "$job"
    wait_until job_is "$job" FAILED
    assert_ran_once
    assert_contains "$(job_output "$job")" "pilotguard: already-started: job $job has started once"
}

gateway_pilot() {
    mint_token "$WORK/storage/site-scratch-1/slurm-pilot/STFC/idtoken"
    run_job -J pilot-dynamic-slurm-STFC-7f3a \
        --wrap 'echo run >>runs; cat storage/slurm-pilot/STFC/idtoken'
}

@test "token-path: without the guard, the pilot starts and dies with no clue" {
    cluster_start
    job=$(gateway_pilot)
    assert_ran_once
    assert_equal "$(job_field "$job" ExitCode)" 1:0
    assert_lacks "$(job_output "$job")" site-scratch-1
}

@test "token-path: with the guard, it never starts, and the message says where the token is" {
    guard_on
    cluster_start
    job=$(gateway_pilot)
    [[ ! -e $WORK/runs ]]
    assert_equal "$(job_field "$job" ExitCode)" 78:0
    assert_contains "$(job_output "$job")" "$WORK/storage/site-scratch-1/slurm-pilot/STFC/idtoken"
    wait_until node_is "$(job_field "$job" NodeList)" IDLE
}
