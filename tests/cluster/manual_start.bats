#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Walks docs/start.md, from a cluster without the plugins.

load ../harness/bats
load ../harness/manual

setup_file() {
    cluster_create 1
    cluster_start
    mint_token "$WORK/srv/storage/slurm-pilot/CERN/idtoken"
    printf '#!/bin/sh\ntrue\n' | put_file "$WORK/pilot.sh"
}

gateway_pilot() {
    run_job -J "pilot-dynamic-slurm-$1-4f2a" --wrap true
}

reported() {
    pilotguard report --since 7d --json | jq -e "$1"
}

# The daemons have taken an edit once a pilot shows it.
gateway_pilots_end() {
    job_is "$(gateway_pilot "$1")" "$2"
}

@test "discover finds the pilots, and explain tries one before any plugin is loaded" {
    gateway_pilot CERN
    run -0 run_example start-discover
    assert_matches "$output" "Mode=observe.*Profile=gateway Preset=gateway MatchUser=$JOB_USER"

    local_example start-observe | guard_conf
    run -0 user_runs_example start-explain
    assert_matches "$output" 'gateway.*site=CERN'
}

@test "the two lines pass the check, and the daemons start with them" {
    slurm_conf "$(example start-slurm)"
    example start-plugstack >>"$CLUSTER/etc/plugstack.conf"
    run_example start-check
    daemon_stop slurmctld
    controller_start
    daemon_stop c1
    node_start c1
    wait_until node_is_up c1
}

@test "observe, read, enforce one profile, and turn it all off" {
    good=$(gateway_pilot CERN)
    bad=$(gateway_pilot STFC)
    job_is "$good" COMPLETED
    job_is "$bad" COMPLETED
    assert_equal "$(job_field "$bad" Requeue)" 1

    wait_until reported '.totals | .started == 2 and .would_refuse == 1 and .refused == 0'
    run -0 run_example start-report
    assert_contains "$output" "1 of profile \"gateway\" for token-missing, last job $bad"
    run -0 run_example start-why "s/4214/$bad/"
    assert_contains "$output" "enforce mode would have refused it"
    assert_contains "$output" "$WORK/srv/storage/slurm-pilot/STFC/idtoken"

    local_example start-enforce | guard_conf
    wait_until gateway_pilots_end STFC FAILED
    good=$(gateway_pilot CERN)
    job_is "$good" COMPLETED
    assert_equal "$(job_field "$good" Requeue)" 0
    other=$(run_job -J glidein-1 --wrap true)
    job_is "$other" COMPLETED
    assert_contains "$(job_comment "$other")" mode=observe
    wait_until reported '.profiles[] | select(.profile == "gateway") | .refused == 1'

    cat <(echo Mode=off) "$GUARD_CONF" | put_file "$GUARD_CONF"
    wait_until gateway_pilots_end STFC COMPLETED
}
