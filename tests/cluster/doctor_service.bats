#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The doctor's footing: privilege, its files, and a controller that comes and goes. No plugin is loaded.

load ../harness/bats
load ../harness/doctor

setup() {
    cluster_create 1
    use_power_saving
    add_cloud_node n1 2
    guard_conf </dev/null
}

# Gives the doctor something to watch.
start_with_a_lost_node() {
    cluster_start
    scontrol update NodeName=n1 State=NoResp
}

@test "with no pilotguard.conf it examines the cluster, and with no controller it says so" {
    rm "$GUARD_CONF"
    cluster_start
    run -0 as_user pilotguard doctor --json
    assert_equal "$(jq .nodes_examined <<<"$output")" 2
    # With no suspect node it asks for no job.
    run -0 sdiag
    assert_contains "$output" REQUEST_NODE_INFO
    assert_lacks "$output" REQUEST_JOB_

    daemon_stop slurmctld
    for command in doctor list; do
        run -2 --separate-stderr pilotguard "$command" --json
        assert_equal "$(jq .ok <<<"$output")" false
        assert_contains "$output" "slurmctld does not answer"
    done
}

@test "an ordinary user cannot repair, and gets no clean bill under PrivateData" {
    need_root
    start_with_a_lost_node
    run -2 as_user pilotguard doctor --fix
    assert_contains "$output" "--fix needs root or SlurmUser"
    run -0 as_user pilotguard doctor
    assert_contains "$output" "this look is not remembered"

    slurm_conf PrivateData=jobs
    daemon_stop slurmctld
    controller_start
    run -2 as_user pilotguard doctor
    assert_contains "$output" "PrivateData hides"
    run -2 as_user pilotguard list --alive
    assert_contains "$output" "PrivateData hides"
    run -1 as_user pilotguard list --alive --user "$JOB_USER"
}

@test "a damaged memory only restarts the waiting, and two doctors never act at once" {
    start_with_a_lost_node
    wait_until is_due unresponsive-powered-down
    assert_equal "$(jq '.nodes."unresponsive-powered-down"' "$CLUSTER/data/doctor-summary.json")" 1
    truncate -s 40 "$CLUSTER/data/doctor-memory.json"
    run -0 doctor --fix=unresponsive-powered-down
    assert_equal "$(finding unresponsive-powered-down .watching)" true
    assert_contains "$(finding not-examined .message)" "the waiting starts again"

    wait_until is_due unresponsive-powered-down
    run -2 flock "$CLUSTER/data/doctor.lock" pilotguard doctor --grace 1s --fix=unresponsive-powered-down
    assert_contains "$output" "another doctor is at work"
    no_action_was_taken
}

# meddle_at LOAD COMMAND: makes a library that runs it just before that load of the nodes.
meddle_at() {
    cc -shared -fPIC -D_GNU_SOURCE -DMEDDLE_AT="$1" -DMEDDLING="\"$2\"" -o "$CLUSTER/meddle.so" \
        "$TOP/tests/cluster/meddle.c" -ldl
}

assert_a_drain_at_load_stops_the_repair() {
    start_with_a_lost_node
    meddle_at "$1" "scontrol update NodeName=n1 State=DRAIN Reason=mine"
    run -1 env LD_PRELOAD="$CLUSTER/meddle.so" \
        pilotguard doctor --json --grace 0 --fix=unresponsive-powered-down
    assert_equal "$(finding unresponsive-powered-down .held)" "it changed while the doctor looked again"
    assert_equal "$(sinfo -h -n n1 -o %E)" mine
    no_action_was_taken
}

@test "a node that changes before the second look is left alone" {
    assert_a_drain_at_load_stops_the_repair 2
}

@test "a node that changes during the second look is left alone" {
    assert_a_drain_at_load_stops_the_repair 3
}

has_no_child() {
    [[ ! $(ps -o pid= --ppid "$1") ]]
}

@test "--watch reaps a child that ends after the pass that it belonged to" {
    cluster_start
    # shellcheck disable=SC2016 # the inner shell expands it
    daemon_start watcher sh -c 'sleep 1 & exec "$@"' - pilotguard doctor --watch --interval 1s
    wait_until log_has watcher "Nothing is stuck"
    wait_until -t 15 has_no_child "$(<"$CLUSTER/run/watcher.started")"
}

@test "--watch outlives the controller, repairs after its return, and ends cleanly" {
    cluster_start
    # shellcheck disable=SC2016 # the inner shell expands them
    daemon_start watcher sh -c '"$@" & echo $! >"$0"; wait $!; echo "exit $?"' "$CLUSTER/run/watcher.pid" \
        pilotguard doctor --watch --interval 1s --grace 1s --fix=unresponsive-powered-down
    wait_until log_has watcher "Nothing is stuck"
    daemon_stop slurmctld
    wait_until log_has watcher "slurmctld does not answer"
    controller_start
    scontrol update NodeName=n1 State=NoResp
    wait_until log_has watcher "Repaired with: scontrol update NodeName=n1 State=POWER_DOWN"

    daemon_stop watcher
    wait_until log_has watcher "^exit 0"
    assert_equal "$(log_count watcher "slurmctld does not answer;")" 1
}
