#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A pilot that PreemptMode=SUSPEND,GANG stops, and then resumes.

load ../harness/bats
load ../harness/outage
load ../harness/queue
load ../harness/retiring

setup_file() {
    create_with_slots 1 1
    slurm_conf PreemptType=preempt/partition_prio PreemptMode=SUSPEND,GANG \
        "PartitionName=urgent Nodes=ALL PriorityTier=9 PreemptMode=OFF"
    guard_conf <<<"Profile=plain MatchName=plain"
    cluster_start
}

@test "it stays alive, its run time leaves out the suspension, and a later failure is its own" {
    job=$(submit -J plain --wrap 'touch ready; until test -e fail; do sleep 0.1; done; exit 3')
    wait_until test -e "$WORK/ready"
    urgent=$(submit -p urgent --wrap 'sleep 600')
    wait_until job_is "$job" SUSPENDED
    assert_matches "$(pilotguard list)" 'SUSPENDED +c1 +yes'
    holds_for 3 job_is "$job" SUSPENDED
    scancel "$urgent"
    touch "$WORK/fail"
    await_ends 1 FAILED ".job_id == $job"
    journal_has 1 '.reason == "script-failed" and .exit_code == 3'
    IFS=: read -r _ minutes seconds <<<"$(job_field "$job" RunTime)"
    journal_has 1 ".state and .run_time == $((10#$minutes * 60 + 10#$seconds))"
}
