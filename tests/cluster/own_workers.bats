#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A running slurmctld starts its own build's workers, whatever has been installed since.

load ../harness/bats
load ../harness/job_submit_lua
load ../harness/policy

setup() {
    need_root
    WORKERS=$PREFIX/libexec/pilotguard
    SLURM_USER=bob cluster_create 2
    guard_on
    configure
    banning_policy | put_file "$CLUSTER/etc/pilotguard.lua"
    # A copy, since other tests use the installed files.
    cp -a "$WORKERS" "$CLUSTER/workers"
    mount --bind "$CLUSTER/workers" "$WORKERS"
}

teardown() {
    report_on_failure
    cluster_stop
    ! mountpoint -q "$WORKERS" || umount --lazy "$WORKERS"
}

# configure [SETTING...]
configure() {
    guard_conf <<END
Policy=pilotguard.lua PolicyTimeout=5s OnPolicyError=refuse $*
Profile=gateway MatchName=pilot-* AvoidNodes=1 BackoffAfter=0 FailedExit=backoff
END
}

# install_other_build NAME...: by a rename, as packages do. Such a worker only says that it ran.
install_other_build() {
    local name
    for name; do
        printf '#!/bin/sh\necho %s >>%s\n' "$name" "$WORK/others" | install /dev/stdin "$WORKERS/new"
        mv "$WORKERS/new" "$WORKERS/pilotguard-$name"
    done
}

two_policy_workers() {
    [[ $(policy_workers | wc -l) == 2 ]]
}

new_workers_keep_the_policy() {
    wait_until two_policy_workers
    kill_policy_workers
    banning_policy 8 | put_file "$CLUSTER/etc/pilotguard.lua"
    wait_until -t 30 banning_policy_is_in_force 8
    [[ ! -e $WORK/others ]]
}

excludes() {
    [[ $(job_field "$1" ExcNodeList) == "$2" ]]
}

@test "the policy outlives an upgrade and the death of its workers, which keep their name" {
    cluster_start
    install_other_build policy
    new_workers_keep_the_policy
    wait_until two_policy_workers
    assert_equal "$(ps -o comm=,args= -p "$(policy_workers | head -n 1)" | xargs)" \
        "pilotguard-poli $WORKERS/pilotguard-policy"
}

@test "a worker that is first needed after the upgrade is of the daemon's build too" {
    cluster_start
    install_other_build job-submit-lua queue
    submit_script <<<'job_desc.comment = "seen"' | put_file "$CLUSTER/etc/site.lua"
    configure JobSubmitLua=site.lua
    wait_until -t 30 jobs_get_comment seen
    site_worker
    cancel_all_jobs

    job_is "$(run_job -J pilot-1 -w c1 --wrap false)" FAILED
    wait_until queue_is_empty
    wait_until -t 30 excludes "$(submit -J pilot-1 --begin now+1hour --wrap true)" c1
    [[ ! -e $WORK/others ]]
}

@test "a plugin that a reconfigure loads again is the old one, and keeps its workers" {
    need_slurm_before 23.11
    cluster_start
    install_other_build policy
    guard_on pilotguard,logging
    scontrol reconfigure
    wait_until log_count_exceeds slurmctld "pilotguard: loaded $GUARD_CONF" 1
    new_workers_keep_the_policy
}

@test "a reconfigure that starts slurmctld anew takes the new workers, and holds none of the old" {
    need_slurm 23.11
    cluster_start
    install_other_build policy
    scontrol reconfigure
    wait_until grep -q policy "$WORK/others"
    assert_lacks "$(ls -l "/proc/$(daemon_pid slurmctld)/fd")" "pilotguard-policy (deleted)"
}

@test "a worker that is absent at the start refuses pilots as configured, until it is installed" {
    mv "$WORKERS"/{pilotguard-policy,aside}
    cluster_start
    run -1 submit -H -J pilot-1 --wrap true
    assert_contains "$output" "cannot run $WORKERS/pilotguard-policy"
    mv "$WORKERS"/{aside,pilotguard-policy}
    wait_until banning_policy_is_in_force
}

@test "a script can stand in for a worker" {
    mv "$WORKERS"/{pilotguard-policy,real}
    printf '#!/bin/sh\nexec %s\n' "$WORKERS/real" | install /dev/stdin "$WORKERS/pilotguard-policy"
    cluster_start
    banning_policy_is_in_force
}
