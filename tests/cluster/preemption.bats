#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The site of docs/preemption.md, with that page's own files and commands.

load ../harness/bats
load ../harness/manual
load ../harness/outage
load ../harness/queue
load ../harness/retiring

setup_file() {
    local lines
    create_with_slots 2 8
    mapfile -t lines < <(example preempt-partitions)
    slurm_conf "${lines[@]}" "$(grep ^SchedulerParameters= "$SLURM_CONF"),bf_interval=1"
    # The doctor heeds the scripts of a named account.
    example preempt-profile | sed "s|/etc/slurm|$CLUSTER/etc|; /^Profile/s/$/ MatchUser=$JOB_USER/" | guard_conf
    example preempt-policy | guard_policy
    cluster_start
}

teardown() {
    report_on_failure
    cancel_all_jobs
    scontrol delete Reservation=outage || :
}

PILOT=pilot-dynamic-slurm

are_ready() {
    (($(compgen -G "$WORK/ready.*" | wc -l) == $1))
}

waits_for_reservation() {
    assert_matches "$(run_example maintenance-list)" "$1 .*(ReqNodeNotAvail|Reservation).*yes .waiting."
}

@test "a storm of preemptions is told as that everywhere, whatever the pilots exit with" {
    for code in 0 1 2 255; do
        submit_many 4 -J "$PILOT-storm-$code" --wrap "$(retiring "$code")"
    done
    wait_until are_ready 16
    failed=$(squeue -h -n "$PILOT-storm-1" -o %i | head -n 1)
    run_job -N 2 -n 16 --wrap true

    await_ends 16 PREEMPTED '.captures.site == "storm"'
    assert_blameless '.captures.site == "storm"'
    assert_lacks "$(sdiag)" REQUEST_JOB_WILL_RUN
    assert_equal "$(pilotguard backoff)" "No source is failing."
    assert_contains "$(pilotguard why "$failed")" "It ended PREEMPTED"
    assert_matches "$(run_example preempt-report)" $'gateway +PREEMPTED +16 .*IDLE +PREEMPTED\n'
    pilotguard report --json | jq -e '.cost.core_hours | .preempted == .held and .held > 0'
    wait_until sh -c "pilotguard metrics | grep -qxF 'pilotguard_ends_total{profile=\"gateway\",state=\"PREEMPTED\"} 16'"

    echo "DataDir=$WORK/elsewhere" | put_file "$WORK/login.conf"
    assert_matches "$(as_user pilotguard why "$failed" --config "$WORK/login.conf")" \
        'Slurm has it as (PREEMPTED|FAILED.*after a preemption)'
}

@test "a pilot fills the gap before a reservation, and may fail once it is warned of its limit" {
    run_example maintenance-reservation 's/2026-03-10T08:00:00/now+90minutes/'
    job=$(start_retiring 1 -J "$PILOT-gap-1" --time 2-0)
    assert_matches "$(job_field "$job" TimeLimit)" '^01:[0-3][0-9]:00$'
    scontrol update Reservation=outage StartTime=now+30minutes
    waiter=$(submit -J "$PILOT-gap-2" --time 2-0 --wrap true)
    wait_until waits_for_reservation "$waiter"
    assert_equal "$(pilotguard why "$waiter" --json | jq -c '.resubmit | [.action, .reason]')" '["no","waiting"]'

    scontrol update "JobId=$job" EndTime=now+120
    await_ends 1 FAILED ".job_id == $job"
    assert_blameless ".job_id == $job"
    scontrol delete Reservation=outage
    wait_until job_is "$waiter" COMPLETED
}

@test "failures on a draining node are recorded, but only one on a node in service counts" {
    for code in 0 1 1 2; do
        start_retiring "$code" -J "$PILOT-drained-$code" -w c1
    done
    job=$(start_retiring 1 -J "$PILOT-serving-1" -w c2)
    run_example maintenance-retire s/c7/c1/
    await_departures 4 '.captures.site == "drained"'
    scontrol update NodeName=c1 State=RESUME
    assert_equal "$(journalled '.captures.site == "drained" and .reason == "script-failed"')" 3
    assert_equal "$(journalled '.captures.site == "drained" and (.failures or .blames_node)')" 0
    scancel --full --signal TERM "$job"
    wait_until journal_has 1 ".job_id == $job and .reason == \"script-failed\" and .failures == 1 and .blames_node"
}

@test "pilots that die during a pause are recorded, and those after it start at once" {
    for _ in 1 2 3 4; do
        start_retiring 1 -J "$PILOT-paused-1"
    done
    assert_contains "$(run_example maintenance-pause)" "gateway (any user): paused by"
    waiter=$(submit -J "$PILOT-paused-2" --wrap true)
    scancel --full --signal TERM -n "$PILOT-paused-1"
    wait_until journal_has 4 '.captures.site == "paused" and .reason == "script-failed"'
    assert_equal "$(journalled '.captures.site == "paused" and (.failures or .blames_node)')" 0
    job_is "$waiter" PENDING
    pilotguard resume gateway
    wait_until job_is "$waiter" COMPLETED
}
