#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# With slurmdbd on MariaDB, and with slurmrestd.

load ../harness/bats
load ../harness/accounting
load ../harness/outage

setup_file() {
    # slurmdbd cannot be kept to loopback, so it needs the sandbox's network.
    need_root
    need_tool mariadbd slurmdbd slurmrestd curl
    cluster_create 1
    accounting_on
    guard_on
    guard_conf <<<"Profile=gateway MatchName=pilot-{site}-* Token=$WORK/{site}/idtoken"
    mint_token "$WORK/good/idtoken"
    add_gate
    munge_start
    accounting_start
    cluster_start
}

teardown() {
    report_on_failure
    rm -f "$CLUSTER/gate"
    daemon_signal slurmdbd CONT
}

# Slurm 22.05 has a placeholder for a short job at first, with neither its name nor its user.
accounted_as() {
    [[ $(as_user sacct -nPX -j "$1" -o User,State,ExitCode,AdminComment | without_submit_id) == \
        "$JOB_USER|$2" ]]
}

accounted_are() {
    (($(sacct -nX -u "$JOB_USER" -S now-1hour | wc -l) == $1))
}

# rest PATH [CURL_OPTION...]
rest() {
    as_user curl -sS --unix-socket "$WORK/rest.socket" "http://localhost$1" "${@:2}"
}

@test "a pilot submitted through slurmrestd is guarded like any other" {
    daemon_start slurmrestd setpriv --reuid "$JOB_USER" --regid "$JOB_USER" --clear-groups \
        slurmrestd -a rest_auth/local "unix:$WORK/rest.socket"
    daemon_await slurmrestd test -S "$WORK/rest.socket"
    path=$(rest /openapi/v3 | jq -r '[.paths | keys[] | select(test("v0.*/job/submit$"))] | max')
    environment='["PATH=/usr/bin"]'
    slurm_at_least 23.02 || environment='{"PATH": "/usr/bin"}'

    for site in good bad; do
        answer=$(rest "$path" --json "{\"script\": \"#!/bin/sh\ntrue\", \"job\": {
            \"name\": \"pilot-$site-1\", \"requeue\": true, \"environment\": $environment,
            \"current_working_directory\": \"$WORK\"}}")
        job=$(jq -e .job_id <<<"$answer") || fail "$answer"
        wait_until job_has_ended "$job"
        assert_equal "$(job_field "$job" Requeue)" 0
        ends+="$(job_field "$job" ExitCode) "
    done
    assert_equal "$ends" "0:0 78:0 "
}

# Up to 24.05 they are, from when slurmctld asks slurmdbd for the job's index. It may have asked
# for the first job's alone, and then waits for that answer.
updates_are_refused() {
    ! scontrol update JobId="$1" Comment=probe || ! scontrol update JobId="$2" Comment=probe
}

@test "while slurmdbd is frozen pilots are still judged, and each verdict gets into its tag and counts once" {
    wait_until counted_are 1 1
    # Else slurmctld may wait for the earlier jobs' indexes, and never ask for these.
    wait_until accounted_are 2
    close_gate
    daemon_signal slurmdbd STOP
    good=$(submit -J pilot-good-2 --wrap 'echo script ran')
    bad=$(submit -J pilot-frozen-2 --wrap 'echo script ran')
    wait_until launches_wait 2
    slurm_at_least 24.11 || wait_until updates_are_refused "$bad" "$good"
    open_gate
    wait_until grep -q "script ran" "$WORK/slurm-$good.out"
    wait_until journal_has 1 ".job_id == $bad and .failures == 1"
    daemon_signal slurmdbd CONT
    wait_until queue_is_empty
    assert_contains "$(job_comment "$good")" launch=started
    assert_contains "$(job_comment "$bad")" launch=refused,reason=token-missing
    wait_until outbox_is_empty
    wait_until counted_are 2 2
}

@test "sacct keeps the tag, and the owner's why works from it after the job has left the queue" {
    job=$(run_job -J 'pilot-STFC-a|b' --wrap true)
    wait_until accounted_as "$job" \
        'FAILED|78:0|pilotguard:profile=gateway,site=STFC,launch=refused,reason=token-missing,node=c1'
    daemon_stop slurmctld
    controller_start -c
    run ! scontrol show job "$job"
    rm -r "$CLUSTER/data/users" # as on a login node

    run -1 as_user pilotguard why "$job"
    assert_contains "$output" "Job $job (pilot-STFC-a|b) is $JOB_USER's pilot of profile \"gateway\""
    assert_matches "$output" 'c1: Refused.*token-missing.*Write it where.*FAILED, with exit code 78'
    run -1 as_user pilotguard why "$job" --json
    assert_equal "$(jq -c .sources <<<"$output")" '["accounting"]'
    run -1 pilotguard why "$job" --json
    assert_equal "$(jq -c .sources <<<"$output")" '["accounting","journal"]'
}

@test "why takes a SLUID, from the queue and then from accounting" {
    need_slurm 26.05
    job=$(run_job -J pilot-RAL-sluid --wrap true)
    sluid=$(squeue -h -t all -j "$job" -o %s)
    run -1 as_user pilotguard why "$sluid"
    assert_matches "$output" "Job $sluid \(pilot-RAL-sluid\).*token-missing"

    array=$(submit -J pilot-good-array -a 1-2 --wrap true)
    wait_until queue_is_empty
    for task in 1 2; do
        run -0 pilotguard why "$(squeue -h -t all -j "${array}_$task" -o %s)" --json
        assert_equal "$(jq .events <<<"$output")" "$(pilotguard why "${array}_$task" --json | jq .events)"
    done

    wait_until accounted_as "$job" \
        'FAILED|78:0|pilotguard:profile=gateway,site=RAL,launch=refused,reason=token-missing,node=c1'
    daemon_stop slurmctld
    controller_start -c
    run -1 as_user pilotguard why "${sluid,,}"
    assert_matches "$output" "\(pilot-RAL-sluid\).*token-missing"
    run -2 as_user pilotguard why s0000000000001
    assert_contains "$output" "neither the queue nor accounting has the SLUID s0000000000001"
}

@test "why says so where Slurm cannot look a SLUID up" {
    need_slurm_before 25.11
    run -2 pilotguard why s8FT6C2V1QRM00
    assert_contains "$output" "only from 25.11 on"
}
