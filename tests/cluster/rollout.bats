#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Walks docs/rollout.md, with the configurations taken from that page.

load ../harness/bats

# use_configuration N: the guide's Nth, with its /srv in the cluster's own folder.
use_configuration() {
    awk -v wanted="$1" '/^```/ { inside = $0 == "```conf" && ++seen == wanted; next } inside' \
        "$TOP/docs/rollout.md" | sed "s|/srv/|$WORK/|g" | guard_conf
}

setup_file() {
    cluster_create 1
    guard_on
    use_configuration 1
    mint_token "$WORK/storage/slurm-pilot/CERN/idtoken"
    pilotguard check --init
    cluster_start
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

@test "observe, read, enforce one profile, and turn it all off" {
    good=$(gateway_pilot CERN)
    bad=$(gateway_pilot STFC)
    job_is "$good" COMPLETED
    job_is "$bad" COMPLETED
    assert_equal "$(job_field "$bad" Requeue)" 1

    wait_until reported '.totals | .started == 2 and .would_refuse == 1 and .refused == 0'
    run -0 pilotguard report --since 7d
    assert_contains "$output" "1 of profile \"gateway\" for token-missing, last job $bad"
    run -0 pilotguard why "$bad"
    assert_contains "$output" "enforce mode would have refused it"
    assert_contains "$output" "$WORK/storage/slurm-pilot/STFC/idtoken"

    use_configuration 2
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
