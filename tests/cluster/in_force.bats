#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A guard stays in force while files and names are away. From Slurm 23.11 on a reconfigure is a new
# slurmctld, so each test has both that and a restart.

load ../harness/bats
load ../harness/dead_mount
load ../harness/job_submit_lua
load ../harness/policy

setup() {
    cluster_create 0
    slurm_conf "NodeName=absent CPUs=1 State=FUTURE" "PartitionName=main Nodes=ALL Default=YES" \
        MessageTimeout=60
    guard_on
    SCRIPT=$CLUSTER/etc/job_submit.lua
    submit_script <<<'job_desc.comment = (job_desc.comment or "") .. "x"' | put_file "$SCRIPT"
    PROFILE="Profile=gateway MatchName=pilot-* MatchUser=$JOB_USER"
    guard_conf <<<"JobSubmitLua=$SCRIPT"$'\n'"$PROFILE"
}

teardown() {
    report_on_failure
    cluster_stop
}

restart() {
    daemon_stop slurmctld
    controller_start
}

# through_reconfigures COMMAND...
through_reconfigures() {
    "$@"
    scontrol reconfigure
    wait_until controller_is_up
    "$@"
    restart
    "$@"
}

# Each run of the script adds a letter.
script_runs_once() {
    jobs_get_comment x
}

all_is_guarded() {
    local job
    job=$(submit -H -J pilot-1 --wrap true)
    assert_equal "$(job_field "$job" Requeue) $(job_comment "$job") $(job_field "$job" Comment)" \
        "0 pilotguard:profile=gateway x"
}

is_remembered() {
    grep -qaF "$1" "$CLUSTER/state/pilotguard/in-force.1"
}

status_says() {
    pilotguard status | grep -E "$1"
}

@test "while pilotguard.conf is absent its last good version serves, and Mode=off is the off switch" {
    cluster_start
    rm "$GUARD_CONF"
    wait_until log_has slurmctld "the last good configuration stays in force"
    through_reconfigures all_is_guarded
    guard_conf_in_force <<<"Mode=off"
    assert_equal "$(job_comment "$(submit -H -J pilot-1 --wrap true)")" ""
}

@test "it does so even if SlurmUser could keep it only in StateSaveLocation" {
    cluster_start
    daemon_stop slurmctld
    grep -lsaF "$GUARD_CONF" "$CLUSTER"/data/last-good.* "$PREFIX"/var/lib/pilotguard/last-good.* | xargs rm
    rm "$GUARD_CONF"
    controller_start
    all_is_guarded
}

@test "while the name service is away, the ids that were known serve" {
    [[ ${SANDBOX_IS_PRIVATE-} ]] || lacking "a sandbox, with a passwd file of its own"
    local uid gid
    uid=$(id -u "$JOB_USER") gid=$(id -g "$JOB_USER")
    cluster_start
    wait_until is_remembered "user=$JOB_USER"
    cp /etc/passwd "$WORK/passwd"
    # The name is gone, though Slurm can still look the id up.
    sed "s/^$JOB_USER:/renamed:/" "$WORK/passwd" >/etc/passwd
    pilots_are_tagged() {
        job_comment "$(setpriv --reuid "$uid" --regid "$gid" --clear-groups env -C "$WORK" \
            sbatch --parsable -H -J pilot-1 --wrap true)" | grep profile=gateway
    }
    run through_reconfigures pilots_are_tagged
    cat "$WORK/passwd" >/etc/passwd
    assert_equal "$(grep -c profile=gateway <<<"$output")" 3
}

include_from_a_share() {
    mkdir "$CLUSTER/share"
    put_file "$CLUSTER/share/profiles.conf" <<<"$PROFILE"
    guard_conf <<<"JobSubmitLua=$SCRIPT"$'\n'"Include $CLUSTER/share/profiles.conf"
}

@test "while an Include hangs, the last good version serves" {
    need_root
    include_from_a_share
    cluster_start
    mount_dead "$CLUSTER/share"
    scontrol reconfigure
    wait_until controller_is_up
    run all_is_guarded
    unmount_dead "$CLUSTER/share"
    assert_equal "$status" 0
}

@test "so it does from the start, and with none, clients are told to try again" {
    need_root
    include_from_a_share
    mount_dead "$CLUSTER/share"
    cluster_start
    run as_user timeout 3 sbatch -H --wrap true
    unmount_dead "$CLUSTER/share"
    assert_lacks "$output" Submitted
    wait_until log_has slurmctld "loaded $GUARD_CONF"
    all_is_guarded

    daemon_stop slurmctld
    mount_dead "$CLUSTER/share"
    controller_start
    run all_is_guarded
    unmount_dead "$CLUSTER/share"
    assert_equal "$status" 0
}

@test "while the policy's mount hangs from the start, its last good version serves" {
    need_root
    mkdir "$CLUSTER/share"
    banning_policy | put_file "$CLUSTER/share/policy.lua"
    guard_conf <<<"Policy=$CLUSTER/share/policy.lua PolicyTimeout=10s"$'\n'"$PROFILE"
    cluster_start
    wait_until compgen -G "$CLUSTER/data/last-good.*.policy.lua"
    daemon_stop slurmctld
    mount_dead "$CLUSTER/share"
    controller_start
    run banning_policy_is_in_force
    unmount_dead "$CLUSTER/share"
    assert_equal "$status" 0
}

@test "a script outlasts its line, until JobSubmitLua=none is written" {
    cluster_start
    guard_conf_in_force <<<"$PROFILE"
    through_reconfigures script_runs_once
    log_has slurmctld "the JobSubmitLua line is gone, and $SCRIPT goes on running"
    wait_until status_says 'job_submit.lua +warn.* its line is gone'
    run pilotguard check
    assert_contains "$output" "job-submit-lua-unlisted: "

    guard_conf_in_force <<<"JobSubmitLua=None"
    jobs_get_comment ""
    guard_conf_in_force <<<"$PROFILE"
    through_reconfigures jobs_get_comment ""
}

@test "moving over and back, the script runs once for each job at every step" {
    guard_on lua,pilotguard
    guard_conf <<<"$PROFILE"
    cluster_start
    script_runs_once

    guard_conf_in_force <<<"JobSubmitLua=$SCRIPT"
    holds_for 1 script_runs_once
    wait_until status_says "job_submit.lua +ok +left to Slurm's own plugin"
    guard_on pilotguard
    script_runs_once
    restart
    script_runs_once
    site_worker

    guard_conf_in_force <<<"$PROFILE"
    guard_on lua,pilotguard
    holds_for 1 script_runs_once
    restart
    script_runs_once
    run ! site_worker

    # With Slurm's plugin loaded it was forgotten, so taking that away is not undone.
    guard_on pilotguard
    restart
    jobs_get_comment ""
}
