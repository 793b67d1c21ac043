#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# AvoidNodes, on a cluster whose first choice, c1, is broken.
# shellcheck disable=SC2016 # the jobs expand their own variables

load ../harness/bats
load ../harness/backoff
load ../harness/queue

setup_file() {
    cluster_create 3
    slurm_conf "PartitionName=only1 Nodes=c1" "PartitionName=pair Nodes=c[1-2]"
    guard_on
    guard_conf <<END
Profile=DEFAULT AvoidNodes=1 BackoffAfter=0 FailedExit=backoff
Profile=without MatchName=without AvoidNodes=0
Profile=watched MatchName=watched Mode=observe
Profile=brief MatchName=brief-{site} BackoffMax=20s
Profile=slowed MatchName=slowed BackoffAfter=1
Profile=avoids MatchName=avoids-{site} MatchUser=$JOB_USER
END
    cluster_start
}

teardown() {
    report_on_failure
    cancel_all_jobs
}

SCRIPT='[ "$SLURMD_NODENAME" != c1 ]'

# ran_on NAME [SBATCH_ARGUMENT...]: prints the node and the state of a new pilot.
ran_on() {
    local job
    job=$(run_job -J "$@" --wrap "$SCRIPT") && echo "$(job_field "$job" NodeList) $(job_field "$job" JobState)"
}

fail_on_c1() {
    wait_until queue_is_empty
    assert_equal "$(ran_on "$1" -w c1)" "c1 FAILED"
}

# occupy NODE...: with ordinary jobs, which have a time limit.
occupy() {
    local node
    for node; do
        wait_until job_is "$(submit -w "$node" --exclusive --time=30 --wrap 'sleep 1800')" RUNNING
    done
}

@test "without it, or when only observed, every retry lands on the broken node" {
    for name in without watched; do
        fail_on_c1 $name
        wait_until queue_is_empty
        assert_equal "$(ran_on $name)" "c1 FAILED"
    done
}

@test "with it the retry runs elsewhere, other sources still use the node, and the doctor names it" {
    fail_on_c1 avoids-a
    fail_on_c1 avoids-a
    job=$(run_job -J avoids-a --wrap "$SCRIPT")
    assert_equal "$(job_field "$job" NodeList) $(job_field "$job" JobState)" "c2 COMPLETED"
    excludes "$job" c1
    assert_equal "$(job_field "$(run_job -J avoids-b --wrap true)" NodeList)" c1
    wait_until sh -c "pilotguard doctor | grep 'black-hole-node.*c1.*kept off it'"
}

@test "a job's own excluded nodes and begin time are kept" {
    fail_on_c1 avoids-own
    assert_equal "$(ran_on avoids-own -x c2)" "c3 COMPLETED"
    begin=$(($(date +%s) + 1000))
    job=$(submit -J avoids-own --begin="$(date -d @$begin +%FT%T)" --wrap true)
    wait_until excludes "$job" c1
    wait_until sh -c "SLURM_TIME_FORMAT=%s scontrol show job $job | grep -q EligibleTime=$begin"
}

@test "a pilot that could not run without the node is accepted, and runs there" {
    fail_on_c1 avoids-needs
    assert_equal "$(ran_on avoids-needs -p only1)" "c1 FAILED"
    assert_equal "$(ran_on avoids-needs -w c1)" "c1 FAILED"
    assert_equal "$(ran_on avoids-needs -x 'c[2-3]')" "c1 FAILED"
    assert_equal "$(ran_on avoids-needs -N 3)" "c[1-3] FAILED"
    scontrol update NodeName=c2 State=DRAIN Reason=test
    run ran_on avoids-needs -p pair
    scontrol update NodeName=c2 State=RESUME
    assert_equal "$output" "c1 FAILED"
}

@test "arrays and srun keep off it, and a job that cannot wait is left alone" {
    wait_until node_is c2 IDLE
    fail_on_c1 avoids-kinds
    job=$(submit -J avoids-kinds --array=1-3 -o 'task-%A-%a' --wrap 'echo $SLURMD_NODENAME')
    wait_until queue_is_empty
    assert_equal "$(cat "$WORK/task-$job"-* | grep -c '^c[23]$')" 3
    run -0 as_user srun -Q -J avoids-kinds printenv SLURMD_NODENAME
    assert_matches "$output" '^c[23]$'
    job=$(run_job -J avoids-kinds --deadline=now+1hour --time=1 --wrap true)
    assert_lacks "$(job_comment "$job")" avoid-
}

@test "back-off's delay still holds beside an exclusion, and --clear ends both" {
    fail_on_c1 slowed
    job=$(submit -J slowed --wrap true)
    wait_until excludes "$job" c1
    assert_equal "$(delay_of "$job")" 30
    pilotguard backoff --clear slowed
    wait_until job_is "$job" COMPLETED
}

@test "an exclusion ends by itself, although the worker is killed and slurmctld restarted" {
    occupy c2 c3
    job_is "$(run_job -J brief-a --wrap "$SCRIPT")" FAILED
    job=$(submit -J brief-a -x c3 --wrap true)
    wait_until excludes "$job" 'c3,c1'
    kill -KILL "$(queue_worker)"
    wait_until log_has slurmctld "pilotguard-queue: it failed, and will be started again"
    daemon_stop slurmctld
    controller_start
    wait_until job_is "$job" COMPLETED
    assert_equal "$(job_field "$job" NodeList) $(job_field "$job" ExcNodeList)" "c1 c3"
}

@test "a job_submit.lua that refuses every update costs the exclusion, and not the pilot" {
    put_file "$CLUSTER/etc/site.lua" <<<'function slurm_job_submit() return slurm.SUCCESS end
        function slurm_job_modify() return slurm.ERROR end'
    guard_conf_in_force <<<"JobSubmitLua=site.lua
        Profile=avoids MatchName=avoids-{site} AvoidNodes=1 BackoffAfter=0 FailedExit=backoff"
    wait_until log_has slurmctld 'loaded .*site.lua'
    fail_on_c1 avoids-strict
    assert_equal "$(ran_on avoids-strict)" "c1 FAILED"
}
