#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Pilots in the last minutes before a reservation, and on a node that is set down or rebooted.

load ../harness/bats
load ../harness/backoff
load ../harness/outage
load ../harness/queue
load ../harness/retiring

setup_file() {
    create_with_slots 1 4
    slurm_conf ReturnToService=1 "$(grep ^SchedulerParameters= "$SLURM_CONF"),bf_interval=1"
    guard_conf <<END
Profile=lasting MatchName=lasting-{kind} MinRunTime=1h
Profile=tokens MatchName=token-{kind} Token=$WORK/{kind}.token BackoffMax=10s
END
    cluster_start
}

teardown() {
    report_on_failure
    cancel_all_jobs
    scontrol delete Reservation=outage || :
}

reserve() {
    scontrol create reservation Reservation=outage StartTime=now+20minutes Duration=60 Nodes=ALL \
        "Users=$(id -un)" Flags=MAINT
}

@test "a gap that is shorter than MinRunTime makes no short run, but a script can still fail in it" {
    reserve
    job=$(run_job -J lasting-gap --time 2-0 --time-min 5 --wrap true)
    await_ends 1 COMPLETED ".job_id == $job"
    assert_blameless ".job_id == $job"
    job=$(run_job -J lasting-gap --time 2-0 --time-min 5 --wrap 'exit 3')
    wait_until journal_has 1 ".job_id == $job and .reason == \"script-failed\""
}

@test "a token need only outlast the gap, and a pause changes neither limit nor priority" {
    reserve
    mint_token "$WORK/short.token" pool.example.org 3600
    job=$(submit -J token-short --begin now+600 --time 2-0 --time-min 5 --wrap true)
    before=$(squeue -h -j "$job" -o '%l %Q')
    pilotguard pause tokens
    scontrol update "JobId=$job" StartTime=now+5
    wait_until sh -c "scontrol show job $job | grep -q paused-by"
    assert_equal "$(squeue -h -j "$job" -o '%l %Q') $(job_field "$job" TimeMin)" "$before 00:05:00"
    pilotguard resume tokens
    let_go "$job"
    job_is "$job" COMPLETED
    assert_lacks "$(job_comment "$job")" warn=
    scontrol delete Reservation=outage
    assert_contains "$(job_comment "$(run_job -J token-short --time 2-0 --wrap true)")" warn=
}

@test "a probe that must wait for the reservation is joined by one that fits the gap" {
    echo garbage | install -o "$JOB_USER" -m 600 /dev/stdin "$WORK/dead.token"
    fail_pilots 3 -J token-dead
    wait_until source_is tokens kind=dead '.state == "probing"'
    mint_token "$WORK/dead.token"
    reserve
    pilotguard pause tokens
    long=$(submit -J token-dead --time 60 --wrap true)
    fitting=$(submit -J token-dead --time 60 --time-min 5 --wrap true)
    pilotguard resume tokens
    wait_until job_is "$fitting" COMPLETED
    job_is "$long" PENDING
}

set_down() {
    scontrol update NodeName=c1 State=DOWN Reason=maintenance
}

# Slurm knows a reboot by a boot time that is later than the node's last answer.
reboot_node() {
    daemon_crash c1
    holds_for 2 jobs_are 4 RUNNING
    node_start c1 -b
}

@test "pilots that are lost with their node leave nothing against it, or their source" {
    for loss in set_down reboot_node; do
        for _ in 1 2 3 4; do
            start_retiring 1 -J "lasting-$loss"
        done
        "$loss"
        await_ends 4 NODE_FAIL ".reason == \"node-failed\" and .captures.kind == \"$loss\""
        scontrol update NodeName=c1 State=RESUME
        job=$(start_retiring 0 -J "lasting-$loss")
        assert_equal "$(delay_of "$job")" 0
        assert_blameless ".captures.kind == \"$loss\""
        assert_lacks "$(pilotguard doctor)" black-hole-node
        cancel_all_jobs
    done
}
