#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The private cluster itself, without pilotguard.

load ../harness/bats

setup_file() {
    cluster_create 2
    slurm_conf MaxNodeCount=8
    cluster_start
}

@test "a job runs as the ordinary user, also with --export=NONE" {
    job=$(run_job --export=NONE --wrap 'id -un')
    assert_equal "$(job_field "$job" JobState)" COMPLETED
    assert_equal "$(job_output "$job")" "$JOB_USER"
}

@test "srun reaches both nodes" {
    run -0 as_user srun -N 2 printenv SLURMD_NODENAME
    assert_equal "$(sort <<<"$output" | xargs)" "c1 c2"
}

@test "the controller listens on loopback alone" {
    run -0 ss -Htln "sport = $(cluster_port 0)"
    assert_contains "$output" " 127.0.0.1:"
}

@test "a dynamic node joins" {
    node_start d1 -Z
    wait_until node_is d1 IDLE+DYNAMIC_NORM
}

@test "the queue outlives a restart of the controller" {
    job=$(submit --hold --wrap true)
    daemon_stop slurmctld
    run ! controller_is_up
    controller_start
    job_is "$job" PENDING
}

@test "crashing a node kills even a process that its job detached" {
    submit -w c2 --wrap 'setsid sleep 600 & echo $! >detached; wait'
    wait_until test -s "$WORK/detached"
    daemon_stop c2 KILL
    run ! process_is_gone "$(<"$WORK/detached")"
    daemon_crash c2
    process_is_gone "$(<"$WORK/detached")"
}
