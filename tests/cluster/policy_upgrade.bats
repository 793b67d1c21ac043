#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The policy while the package changes under a running slurmctld.

load ../harness/bats
load ../harness/policy
load ../harness/released

setup() {
    need_released
    cluster_create
    guard_conf <<<$'PolicyTimeout=5s OnPolicyError=refuse\nProfile=gateway MatchName=pilot-*'
    banning_policy | guard_policy
}

teardown() {
    report_on_failure
    cluster_stop
    undo_upgrade
}

# assert_logged_once REGEX
assert_logged_once() {
    assert_equal "$(daemon_log slurmctld | grep -cE "$1")" 1
}

# install_later_worker OLDEST_VERSION: a worker of version 99 that accepts any policy, and any job.
install_later_worker() {
    local folder=$BATS_TEST_TMPDIR/later
    mkdir "$folder"
    cat >"$folder/pilotguard-policy" <<END_OF_WORKER
#!$(command -v python3)
import socket, struct
channel = socket.socket(fileno=0)
answer = b"protocol=99\0protocol.oldest=$1\0defines=pilot_submit\0verdict=accept\0"
while header := channel.recv(4, socket.MSG_WAITALL):
    channel.recv(struct.unpack("I", header)[0], socket.MSG_WAITALL)
    channel.sendall(struct.pack("I", len(answer)) + answer)
    answer = b"edit.time_limit=9\0verdict=accept\0"
END_OF_WORKER
    chmod 755 "$folder/pilotguard-policy"
    mount --bind "$folder" "$PREFIX/libexec/pilotguard"
}

metric_is() {
    pilotguard metrics | grep -x "pilotguard_$1 $2"
}

@test "the released plugin keeps its policy with this version's workers, and the log names the mismatch" {
    guard_on_released
    cluster_start
    wait_until policy_workers_are "$RELEASED_PREFIX/libexec/pilotguard/pilotguard-policy"
    upgrade_workers
    kill_policy_workers
    wait_until policy_workers_are
    banning_policy_is_in_force
    banning_policy_is_in_force
    assert_logged_once "version-mismatch: the plugin speaks version 1 .* version 2.*restart slurmctld"

    banning_policy 8 | guard_policy
    wait_until banning_policy_is_in_force 8
}

@test "this version's plugin keeps its policy with the released workers, and logs the mismatch once" {
    guard_on
    cluster_start
    wait_until policy_workers_are
    banning_policy_is_in_force
    run ! log_has slurmctld version-mismatch
    downgrade_workers
    for _ in 1 2; do
        kill_policy_workers
        wait_until policy_workers_are
        banning_policy_is_in_force
    done
    assert_logged_once "version-mismatch: the plugin speaks version 2 .* version 1.*restart slurmctld"
}

@test "a later worker that still speaks this version is used" {
    need_tool python3
    guard_on
    cluster_start
    wait_until policy_workers_are
    install_later_worker 1
    kill_policy_workers
    wait_until log_has slurmctld "version-mismatch: the plugin speaks version 2 .* version 99"
    assert_equal "$(job_field "$(submit -H -J pilot-1 --wrap true)" TimeLimit)" 00:09:00
}

@test "a later worker that does not refuses no pilot, and submitter, log and metrics all say so" {
    need_tool python3
    guard_on
    cluster_start
    wait_until policy_workers_are
    install_later_worker 98
    kill_policy_workers
    wait_until log_has slurmctld "version-mismatch: .* version 99.*cannot work together"
    run -0 submit -H -J pilot-1 --wrap true
    assert_contains "$output" "the policy was not applied: version-mismatch"
    assert_equal "$(job_field "${lines[-1]}" TimeLimit) $(job_field "${lines[-1]}" Requeue)" "UNLIMITED 0"
    wait_until metric_is policy_broken 1

    undo_upgrade
    wait_until banning_policy_is_in_force
    wait_until metric_is policy_broken 0
}
