# SPDX-License-Identifier: GPL-2.0-or-later
# A backup controller: silent as a standby, and with the primary's memory once it takes over.
load ../harness/bats
load ../harness/outage

setup() {
    need_root
    cluster_create 1
    guard_on
    guard_conf <<<"Profile=gateway MatchName=pilot-{dir} Token=$WORK/{dir}/idtoken"
    guard_policy <<<'function pilot_submit() end'
    mint_token "$WORK/good/idtoken"
    add_backup
    cluster_start
}

teardown() {
    report_on_failure
    cluster_stop
}

fail_pilots() {
    for _ in 1 2 3; do run_job -J "pilot-$1" --wrap true; done
}

is_empty() {
    [[ -z $(ls -A "$1") ]]
}

is_delayed() {
    [[ $(submit --test-only -J "pilot-$1" --wrap true 2>&1) == *"back-off: this pilot waits"* ]]
}

@test "a standby that shares DataDir takes no counter from any scrape" {
    backup_start
    run_job -J pilot-good --wrap true
    wait_until counted_are 1 0
    holds_for 12 counted_are 1 0
}

@test "a standby writes nothing, and each takeover keeps back-off and the counters" {
    own=$CLUSTER/standby-data
    mkdir "$own"
    echo "DataDir=$own" >"$CLUSTER/standby.conf"
    backup_start "$own"
    fail_pilots first
    wait_until counted_are 0 3
    holds_for 6 is_empty "$own"
    assert_contains "$(pilotguard metrics --config "$CLUSTER/standby.conf")" \
        $'\npilotguard_controller_timestamp_seconds 0'

    fail_over
    wait_until is_delayed first
    fail_pilots second
    wait_until counted_are 0 6 --config "$CLUSTER/standby.conf"
    wait_until compgen -G "$own/last-good.*.pilotguard.conf"
    wait_until compgen -G "$own/last-good.*.pilotguard.lua"

    fail_back
    is_delayed second
    wait_until counted_are 0 6
    cp "$own/controller.status" "$CLUSTER/last.status"
    holds_for 6 cmp "$own/controller.status" "$CLUSTER/last.status"
}
