#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A command that meets a dead mount says so and ends.

load ../harness/bats
load ../harness/dead_mount

setup() {
    need_root
    need_tool jq
    cluster_create
    guard_on
    DEAD=$CLUSTER/dead
}

teardown() {
    cluster_stop
}

# gives_up WHAT ARGUMENT...: without a deadline of its own, it would meet that of timeout.
gives_up() {
    local said status=0
    said=$(timeout 120 pilotguard "${@:2}" 2>&1) || status=$?
    assert_equal "$status" 2 && assert_contains "$said" "$1 gave no answer within"
}

# Leaves `claims` at work, with more to print than its pipe holds, which is open on `listing`.
start_long_listing() {
    mkdir "$DEAD"
    guard_conf <<<"LaunchTimeout=$1 ClaimDir=$DEAD"
    echo "version=1 id=0123456789abcdef" >"$DEAD/.pilotguard-claims"
    (cd "$DEAD" && seq -f %g.claim 2000 | xargs touch)
    exec {listing}< <(timeout 120 pilotguard claims 2>"$CLUSTER/said" && echo 0 >"$CLUSTER/status" ||
        echo $? >"$CLUSTER/status")
    read -r -u "$listing"
}

@test "claims gives up on a dead ClaimDir, and prints one JSON object" {
    mount_dead "$DEAD"
    guard_conf <<<"LaunchTimeout=3s ClaimDir=$DEAD/claims"
    gives_up "ClaimDir $DEAD/claims" claims --prune
    run -2 --separate-stderr timeout 120 pilotguard claims --json
    assert_equal "$(jq -c '[.ok, .findings[].reason]' <<<"$output")" '[false,"command-failed"]'
}

@test "claims gives up on a ClaimDir that dies while it is at work" {
    start_long_listing 5s
    mount_dead "$DEAD"
    wait_until test -s "$CLUSTER/status"
    assert_equal "$(<"$CLUSTER/status")" 2
    assert_contains "$(<"$CLUSTER/said")" "ClaimDir $DEAD gave no answer within 5s"
}

@test "claims may take longer than the deadline while ClaimDir answers" {
    start_long_listing 5s
    holds_for 7 test ! -e "$CLUSTER/status"
    assert_equal "$(grep -c claim-unreadable <&"$listing")" 1999
    wait_until test -s "$CLUSTER/status"
    assert_equal "$(<"$CLUSTER/status")" 0
}

# all_give_up WHAT COMMAND...: side by side, since each waits out its deadline.
all_give_up() {
    local command pid waiting=()
    for command in "${@:2}"; do
        # shellcheck disable=SC2086 # its words
        gives_up "$1" $command &
        waiting+=($!)
    done
    for pid in "${waiting[@]}"; do
        wait "$pid" || return
    done
}

@test "the commands give up on a configuration that includes a dead file" {
    mount_dead "$DEAD"
    guard_conf <<<"Include $DEAD/more.conf"
    all_give_up "pilotguard.conf, or a file that it includes," claims doctor "policy lint" \
        "explain --wrap=true" report
}

@test "the commands give up on a dead DataDir, policy or token" {
    mount_dead "$DEAD"
    put_file "$GUARD_CONF" <<<"DataDir=$DEAD/file Policy=$DEAD/file"
    all_give_up "$DEAD/file" report metrics backoff "why 1" doctor "policy lint" "policy test" \
        "explain --wrap=true" "token $DEAD/file"
}
