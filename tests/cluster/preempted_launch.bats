#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Preemptions at awkward moments: during the checks, during a refusal, and of a probe.

load ../harness/bats
load ../harness/backoff
load ../harness/outage
load ../harness/queue
load ../harness/retiring

setup_file() {
    create_with_slots 1 2
    slurm_conf PreemptType=preempt/partition_prio PreemptMode=REQUEUE \
        SlurmctldParameters=preempt_send_user_signal \
        "PartitionName=graceful Nodes=ALL GraceTime=600" \
        "PartitionName=urgent Nodes=ALL PriorityTier=9 PreemptMode=OFF"
    install /dev/stdin "$CLUSTER/etc/slow" <<END
#!/bin/sh
sleep 2
touch $WORK/checking
while test -e $WORK/checking; do sleep 0.1; done
END
    guard_conf <<END
LaunchTimeout=1m
Profile=slow MatchName=slow Check=$CLUSTER/etc/slow
Profile=tokens MatchName=token-{kind} Token=$WORK/{kind}.token MinRunTime=10m BackoffMax=10s
END
    cluster_start
}

teardown() {
    report_on_failure
    rm -f "$WORK/checking"
    kill -CONT "$(queue_worker)" || :
    cancel_all_jobs
}

# preempt JOB: prints the id of the job that does.
preempt() {
    submit -p urgent -n 2 --wrap true
    wait_until sh -c "scontrol show job $1 | grep -q ' PreemptTime=[0-9]'"
}

@test "a pilot that is preempted during its checks does not start, and so uses no grace time" {
    for partition in main graceful; do
        job=$(submit -J slow -p "$partition" --signal B:TERM --wrap 'touch ran; sleep 600')
        wait_until test -e "$WORK/checking"
        assert_contains "$(job_comment "$job")" signal-before=60
        urgent=$(preempt "$job")
        rm "$WORK/checking"
        wait_until job_is "$urgent" COMPLETED
        await_ends 1 PREEMPTED ".job_id == $job"
        assert_blameless ".job_id == $job"
        [[ ! -e $WORK/ran ]]
    done
}

@test "nor is a pilot of srun refused because the preemption's signal killed its checks" {
    as_user srun -J slow -p graceful sleep 600 3>&- &
    wait_until test -e "$WORK/checking"
    job=$(squeue -h -n slow -o %i)
    preempt "$job"
    rm "$WORK/checking"
    await_departures 1 ".job_id == $job"
    assert_blameless ".job_id == $job"
}

@test "a refused pilot keeps its slot from other pilots, but not from a job that preempts it" {
    submit -J slow --hold --wrap true
    wait_until queue_worker
    kill -STOP "$(queue_worker)"
    job=$(submit -J token-missing -p graceful --wrap true)
    wait_until journal_has 1 ".job_id == $job and .outcome == \"refused\""
    holds_for 1 job_is "$job" RUNNING
    preempt "$job"
    wait_until job_has_ended "$job"
    # It would have kept the slot for 30 seconds.
    [[ $(job_field "$job" RunTime) < 00:00:30 ]]
}

@test "a probe that is preempted is no failure, and the next follows it" {
    echo garbage | install -o "$JOB_USER" -m 600 /dev/stdin "$WORK/dead.token"
    fail_pilots 3 -J token-dead
    wait_until source_is tokens kind=dead '.state == "probing"'
    mint_token "$WORK/dead.token"
    probe=$(start_retiring 1 -J token-dead -p graceful --signal B:TERM)
    next=$(submit -J token-dead -n 2 --wrap 'sleep 600')
    preempt "$probe"
    await_ends 1 PREEMPTED ".job_id == $probe"
    assert_blameless ".job_id == $probe"
    wait_until job_is "$next" RUNNING
}
