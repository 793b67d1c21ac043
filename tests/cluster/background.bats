#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The controller's background work: under a name service that hangs, and when nothing changes.

load ../harness/bats
load ../harness/dead_mount
load ../harness/policy

setup() {
    cluster_create
    guard_on
    configure
    banning_policy | guard_policy
}

teardown() {
    report_on_failure
    cluster_stop
}

# configure [LINE...]
configure() {
    printf '%s\n' "Policy=$CLUSTER/etc/pilotguard.lua PolicyTimeout=5s" "$@" \
        "Profile=gateway MatchName=pilot-* MatchUser=$JOB_USER" | guard_conf
}

start_with_hanging_names() {
    need_root
    cc -shared -fPIC -D_GNU_SOURCE -DHANG_FILE="\"$CLUSTER/hang\"" -o "$CLUSTER/hung_names.so" \
        "$BATS_TEST_DIRNAME/hung_names.c"
    : >"$CLUSTER/hang"
    munge_start
    LD_PRELOAD=$CLUSTER/hung_names.so controller_start
}

hang_a_look_up() {
    configure "Profile=bobs MatchUser=bob"
    wait_until test -s "$CLUSTER/hang"
}

# gets_tag USER JOB_NAME TAG
gets_tag() {
    [[ $(job_comment "$(as "$1" sbatch --parsable -H -J "$2" --wrap true)") == "$3" ]]
}

@test "while a look-up hangs, dead workers are replaced and an edited policy is loaded" {
    start_with_hanging_names
    wait_until policy_workers_are
    hang_a_look_up
    kill_policy_workers
    wait_until -t 20 policy_workers_are
    banning_policy_is_in_force
    banning_policy 8 | guard_policy
    wait_until banning_policy_is_in_force 8
}

@test "while the policy's mount hangs, dead workers are replaced" {
    need_root
    mkdir "$CLUSTER/share"
    mv "$CLUSTER/etc/pilotguard.lua" "$CLUSTER/share"
    sed -i "s|Policy=$CLUSTER/etc/|Policy=$CLUSTER/share/|" "$GUARD_CONF"
    munge_start
    controller_start
    wait_until policy_workers_are
    mount_dead "$CLUSTER/share"
    holds_for 1 banning_policy_is_in_force
    kill_policy_workers
    run wait_until -t 20 banning_policy_is_in_force
    unmount_dead "$CLUSTER/share"
    assert_equal "$status" 0
}

@test "while a look-up hangs, only an edit that names a new account waits for it" {
    start_with_hanging_names
    hang_a_look_up
    configure "Profile=second MatchName=second MatchUser=alice"
    wait_until -t 20 gets_tag alice second pilotguard:profile=second
    configure "Mode=off" "Profile=bobs MatchUser=bob"
    wait_until gets_tag alice pilot-1 ""
    configure
    wait_until gets_tag alice pilot-1 pilotguard:profile=gateway

    configure "Profile=bobs MatchUser=bob"
    wait_until log_has slurmctld "waits for the name service, for user bob"
    gets_tag alice pilot-1 pilotguard:profile=gateway
    assert_equal "$(cat "$CLUSTER/hang")" hung
    rm "$CLUSTER/hang"
    wait_until gets_tag bob any pilotguard:profile=bobs
}

@test "a look-up that hangs from the start leaves the policy and the other profiles in force" {
    configure "Profile=bobs MatchUser=bob" "Profile=anyone MatchName=pilot-*"
    start_with_hanging_names
    wait_until -t 20 banning_policy_is_in_force
    rm "$CLUSTER/hang"
    wait_until gets_tag bob any pilotguard:profile=bobs
    gets_tag alice pilot-1 pilotguard:profile=anyone
}

bytes_read() {
    sed -n 's/^rchar: //p' "/proc/$(daemon_pid slurmctld)/io"
}

has_read_less_than() {
    (($(bytes_read) < $1))
}

# For a second or more it reads less than one copy of either padded file.
controller_is_idle() {
    holds_for 1 has_read_less_than $(($(bytes_read) + 400000))
}

padding() {
    yes -- "$1 padding" | head -n 45000
}

@test "an idle controller does not read its files, and still sees each kind of change" {
    [[ -r /proc/self/io ]] || lacking "the kernel's I/O accounting"
    local policy=$CLUSTER/etc/pilotguard.lua
    padding '#' >>"$GUARD_CONF"
    cat <(banning_policy 6) <(padding --) | put_file "$policy.older"
    cat <(banning_policy 7) <(padding --) | put_file "$policy"
    munge_start
    controller_start
    wait_until -t 20 controller_is_idle

    touch -r "$policy" "$policy.older"
    cp -p "$policy.older" "$policy"
    wait_until banning_policy_is_in_force 6
    wait_until controller_is_idle
    chmod 666 "$policy"
    wait_until log_has slurmctld "pilotguard.lua is writable by others"
    wait_until controller_is_idle
}
