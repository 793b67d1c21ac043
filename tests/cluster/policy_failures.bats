#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Whom a failing policy costs: one job, one source, or everybody.

load ../harness/bats
load ../harness/policy

teardown() {
    report_on_failure
    cluster_stop
}

# start SETTING...: a job's comment says how the policy fails for it.
start() {
    cluster_create
    slurm_conf MessageTimeout=30
    guard_on
    guard_conf <<<"PolicyTimeout=10s $*"$'\nProfile=gateway MatchName=pilot-{site}-*'
    guard_policy <<'LUA'
function pilot_classify(job)
    if job.comment == "greedy-classify" then local _ = ("x"):rep(1e9) end
    return job.comment == "chosen" and "gateway" or nil
end
function pilot_submit(job)
    if job.comment == "error" then error("a mistake") end
    if job.comment == "greedy" then local _ = ("x"):rep(1e9) end
    if job.comment == "loop" then while true do end end
    if job.comment == "banned" then return pilot.refuse("banned by the site") end
    job.time_limit = 7
end
LUA
    munge_start
    controller_start
    wait_until policy_workers_are
}

# pilot SITE [COMMENT]
pilot() {
    submit -H -J "pilot-$1-1" --comment "${2-good}" --wrap true
}

# fail_thrice SITE COMMENT
fail_thrice() {
    for _ in 1 2 3; do
        run pilot "$@"
    done
}

is_judged() {
    [[ $(job_field "$(pilot "$1")" TimeLimit) == 00:07:00 &&
        $(pilot "$1" banned 2>&1) == *"banned by the site"* ]]
}

is_skipped() {
    [[ $(pilot "$@" 2>&1) == *"is being skipped"* ]]
}

# skipped_metric_is VALUE [SITE COMMENT]: the job keeps its source skipped meanwhile.
skipped_metric_is() {
    (($# == 1)) || pilot "${@:2}" || :
    pilotguard metrics | grep -x "pilotguard_policy_skipped $1"
}

errors_cost_only_their_own_jobs() {
    for _ in 1 2 3 4; do
        fail_thrice BAD error
        assert_contains "$output" "a mistake"
        is_judged GOOD
    done
    fail_thrice BAD error
    is_judged BAD
    run ! log_has slurmctld "in a row"
}

runaways_trip_only_their_source() {
    fail_thrice BAD "$1"
    log_has slurmctld "pilot_submit failed three times in a row for profile gateway, uid [0-9]+, site=BAD"
    for _ in 1 2 3 4; do
        is_judged GOOD
        fail_thrice BAD "$1"
    done
    wait_until is_skipped BAD "$1"
    wait_until skipped_metric_is 1 BAD "$1"
    run ! log_has slurmctld "for every job"
    wait_until is_judged BAD
    wait_until skipped_metric_is 0
}

@test "with OnPolicyError=allow, one source's errors let no banned pilot through" {
    start OnPolicyError=allow
    errors_cost_only_their_own_jobs
}

@test "with OnPolicyError=refuse, one source's errors reject no good pilot" {
    start OnPolicyError=refuse
    errors_cost_only_their_own_jobs
    run -1 pilot BAD error
}

@test "with OnPolicyError=allow, one source's runaways let no other's banned pilot through" {
    start OnPolicyError=allow
    runaways_trip_only_their_source greedy
}

@test "with OnPolicyError=refuse, one source's runaways reject no other's good pilot" {
    start OnPolicyError=refuse
    runaways_trip_only_their_source greedy
}

@test "timeouts trip only their source too" {
    start OnPolicyError=refuse PolicyTimeout=1s
    fail_thrice BAD loop
    log_has slurmctld "three times in a row for .*site=BAD"
    is_judged GOOD
}

@test "runaways of pilot_classify trip only their user" {
    need_root
    start
    for name in A B C; do
        run pilot "$name" greedy-classify
    done
    log_has slurmctld "pilot_classify failed three times in a row for uid $(id -u alice),"
    assert_contains "$(job_comment "$(as bob sbatch --parsable -H --comment chosen --wrap true)")" gateway
}

@test "by default a pilot that the policy fails on is refused, and other jobs are not" {
    start
    run -1 pilot BAD error
    assert_contains "$output" "policy-error: "
    submit -H --comment greedy-classify --wrap true
    has_failures() {
        pilotguard status | grep -E 'policy +warn.* failed calls: 2, last'
    }
    wait_until has_failures
}

@test "a pilot that only waited behind another is told to try again, and is then judged" {
    start PolicyTimeout=5s
    policy_workers | xargs kill -STOP
    pilot BAD loop &>"$WORK/first" 3>&- &
    # The spare stays stopped, for Slurm's locks may keep the next call waiting until this has ended.
    continue_asked_worker() {
        kill -CONT "$(a_worker_has_a_question)"
    }
    wait_until continue_asked_worker
    run -0 pilot GOOD
    assert_contains "$output" retrying
    assert_equal "$(job_field "${lines[-1]}" TimeLimit)" 00:07:00
    wait $! || :
    assert_contains "$(<"$WORK/first")" "policy-error: "

    # The metric has every call without a verdict, and status only the one that failed.
    has_both() {
        pilotguard metrics | awk '/^pilotguard_policy_failures_total/ { n = $2 } END { exit n < 2 }'
    }
    wait_until has_both
    assert_matches "$(pilotguard status)" 'policy +warn +failed calls: 1, last'
}

@test "a good pilot is not rejected because the policy's workers got no processor" {
    start PolicyTimeout=1s
    policy_workers | xargs kill -STOP
    run -0 pilot GOOD
    assert_contains "$output" retrying
    assert_equal "$(job_field "${lines[-1]}" TimeLimit)" 00:07:00
    wait_until sh -c 'pilotguard status | grep "failed calls"'
}

@test "nor is another job told to try again" {
    start PolicyTimeout=1s
    policy_workers | xargs kill -STOP
    run -0 submit -H --wrap true
    assert_lacks "$output" retrying
}
