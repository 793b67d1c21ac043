#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Claims and `why`, when a cold start has given an earlier job's id to a later one.

load ../harness/bats

setup_file() {
    cluster_create 1
    echo Locked >"$WORK/record"
    guard_on
    guard_conf <<END
ClaimDir=$CLUSTER/claims
Profile=DEFAULT BackoffAfter=0
Profile=locked MatchName=locked-* MatchUser=$JOB_USER State=file StateSource=$WORK/record
Profile=bad MatchName=bad-* Token=$WORK/none
Profile=good MatchName=good-*
END
    cluster_start
    pilotguard check --init
}

# Each test has ids of its own, which begin again at every cold start.
cold_start() {
    cancel_all_jobs
    daemon_stop slurmctld
    daemon_crash c1
    rm -rf "$CLUSTER"/state/{job_state*,hash.*} "$CLUSTER"/spool/c1/*
    slurm_conf "FirstJobId=${BATS_TEST_NUMBER}00"
    controller_start -c
    node_start c1
    wait_until node_is_up c1
}

setup() {
    cold_start
}

# story JOB
story() {
    pilotguard why "$1" --json | jq -r '[.events[] | select(.event != "left") | "\(.event):\(.outcome)"] | join(" ")'
}

await_line() {
    wait_until grep -q "\"event\":\"$1\".*\"job_id\":$2," "$CLUSTER/data/journal.jsonl"
}

@test "a claim does not hold against a later job that has its holder's id" {
    old=$(run_job -J locked-1 --wrap true)
    cold_start
    assert_equal "$(run_job -J locked-1 --wrap true)" "$old"
    job_is "$old" COMPLETED
}

@test "a later pilot with the holder's id keeps a claim neither from being taken nor from being pruned" {
    old=$(run_job -J locked-2 --wrap true)
    run_job -J locked-3 --wrap true
    cold_start
    assert_equal "$(submit -J good-1 --hold --wrap true)" "$old"
    submit -J good-2 --hold --wrap true
    holder=$(submit -J locked-2 --wrap 'touch holding; sleep 600')
    wait_until test -e "$WORK/holding"

    pilotguard claims --prune --older-than 0
    run -0 pilotguard claims --json
    assert_equal "$(jq -r '.claims[].job_id' <<<"$output")" "$holder"
    assert_contains "$(whole_comment "$holder")" "submit-id=$(jq -r '.claims[].submission' <<<"$output")"
}

@test "why tells nothing of the earlier job, though the later one waits, is ordinary or was requeued" {
    first=$(run_job -J bad-1 --wrap true)
    second=$(run_job -J bad-2 --wrap true)
    await_line launch "$second"
    cold_start
    assert_equal "$(submit -J good-3 --hold --wrap true)" "$first"
    run ! as_user scontrol update "JobId=$first" Requeue=1
    await_line update "$first"
    assert_equal "$(story "$first")" "submit:allowed update:refused"

    assert_equal "$(run_job -J ordinary --wrap true)" "$second"
    assert_contains "$(pilotguard why "$second")" "is not a pilot"
    scontrol requeuehold "$second"
    assert_contains "$(pilotguard why "$second")" "is not a pilot"
}

@test "why keeps a pilot from srun apart from a batch pilot with its id, in the queue and after" {
    run ! as_user srun -J bad-3 true
    job=${BATS_TEST_NUMBER}00
    await_line launch "$job"
    cold_start
    assert_equal "$(run_job -J good-4 --wrap true)" "$job"
    wait_until grep -q "\"allowed\".*\"job_id\":$job," "$CLUSTER/data/journal.jsonl"
    assert_equal "$(story "$job")" "submit:allowed launch:allowed"
    cold_start
    assert_equal "$(story "$job")" "submit:allowed launch:allowed"
}
