#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Preemption by QOS, and its hours once only slurmdbd knows the pilot.

load ../harness/bats
load ../harness/accounting
load ../harness/outage
load ../harness/queue
load ../harness/retiring

setup_file() {
    need_root
    need_tool mariadbd slurmdbd
    create_with_slots 1 2
    accounting_on
    slurm_conf PreemptType=preempt/qos PreemptMode=CANCEL PreemptExemptTime=0:02 \
        SlurmctldParameters=preempt_send_user_signal
    guard_conf <<<"Profile=lasting MatchName=lasting MinRunTime=1h"
    munge_start
    accounting_allow_associations
    accounting_start
    sacctmgr -i add qos backfill GraceTime=600
    sacctmgr -i add qos urgent Preempt=backfill
    cluster_start
}

have_ended_in_accounting() {
    (($(sacct -nPXa -S now-1hour --name lasting -o End | grep -c '^[0-9]') == $1))
}

@test "pilots that leave within their QOS's grace time are counted as preempted" {
    start_retiring 0 -J lasting --qos backfill --signal B:TERM
    start_retiring 1 -J lasting --qos backfill --signal B:TERM
    run_job --qos urgent -n 2 --wrap true
    await_ends 2 PREEMPTED true
    assert_blameless true
    wait_until have_ended_in_accounting 2
    all_preempted='.cost.core_hours | .preempted == .held and .held > 0'
    echo "DataDir=$WORK/elsewhere" | put_file "$WORK/login.conf"
    pilotguard report --json --config "$WORK/login.conf" | jq -e "$all_preempted"
    daemon_stop slurmctld
    controller_start -c
    pilotguard report --json | jq -e "$all_preempted"
}
