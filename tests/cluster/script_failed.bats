#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Pilots that pass every check, start, and then fail.
# shellcheck disable=SC2016,SC2030,SC2031 # jobs expand their own variables; helpers set `job`

load ../harness/bats
load ../harness/backoff
load ../harness/outage

setup_file() {
    cluster_create 2
    slurm_conf PreemptType=preempt/partition_prio PreemptMode=CANCEL \
        "PartitionName=weak Nodes=c2 PriorityTier=0 GraceTime=600 OverSubscribe=EXCLUSIVE" \
        "PartitionName=strong Nodes=c2 PriorityTier=9 PreemptMode=OFF OverSubscribe=EXCLUSIVE"
    guard_on
    guard_conf <<END
Profile=gateway Preset=gateway
Profile=plain MatchName=plain-{kind} FailedExit=record
Profile=lasting MatchName=lasting MinRunTime=1h BackoffAfter=0
Profile=strict MatchName=strict-{kind} BackoffAfter=1
END
    cluster_start
}

# A script that is still there when told to stop, and then exits 1.
STUBBORN='trap "exit 1" TERM; echo ready; while :; do sleep 0.1; done'

# start_stubborn SBATCH_ARGUMENT...
start_stubborn() {
    job=$(submit "$@" --wrap "$STUBBORN")
    wait_until grep -qs ready "$WORK/slurm-$job.out"
}

# The journal is in order, so a later job's record shows that nothing else is on its way.
assert_no_end_recorded() {
    wait_until queue_is_empty
    local later
    later=$(run_job -J plain-later --wrap true)
    wait_until journal_has 1 ".job_id == $later and .event == \"launch\""
    assert_equal "$(journalled ".event == \"end\" and .job_id == $1")" 0
    assert_lacks "$(job_comment "$1")" script-failed
    pilotguard backoff --json | jq -e 'all(.sources[]; .profile != "strict")'
}

@test "a script's failure shows in the tag, why, report and the metrics, and delays nothing" {
    for _ in 1 2 3 4; do
        job=$(run_job -J plain-a --wrap 'sleep 1; exit 127')
    done
    assert_equal "$(job_field "$job" ExitCode) $(delay_of "$job")" "127:0 0"
    assert_matches "$(job_comment "$job")" 'launch=started,reason=script-failed,node=c.$'
    wait_until journal_has 4 '.event == "end" and .outcome == "failed" and .exit_code == 127 and .run_time >= 1'
    run -0 pilotguard why "$job"
    assert_matches "$output" 'Its script failed.*script-failed: the pilot ended on c. after .* with exit code 127'
    assert_equal "$(pilotguard why "$job" --json | jq '.events[] | select(.event == "end").exit_code')" 127
    assert_matches "$(pilotguard report)" $'EXIT-CODE +COUNT +MEAN-RUN-TIME +LAST\nplain +127 +4 +[0-9]+s +job '"$job"
    assert_equal "$(pilotguard report --json | jq -c '[.totals.failed, .script_failures[0].exit_code]')" '[4,127]'
    wait_until sh -c "pilotguard metrics | grep -qxF 'pilotguard_script_failures_total{profile=\"plain\",exit_code=\"127\"} 4'"
    assert_matches "$(pilotguard metrics)" 'script_failure_seconds_total.profile="plain",exit_code="127". [1-9]'

    echo "DataDir=$WORK/elsewhere" | put_file "$WORK/login.conf"
    run -0 as_user pilotguard why "$job" --config "$WORK/login.conf"
    assert_matches "$output" 'Started\..*Its script failed.*with exit code 127'
}

@test "its healthy twin costs no request at its end" {
    job=$(run_job -J strict-healthy --wrap true)
    assert_no_end_recorded "$job"
    assert_equal "$(log_count slurmctld "_slurm_rpc_update_job: .*JobId=$job ")" 1
}

@test "a crash is a failure, and a short run keeps its reason and gains the exit code" {
    job=$(run_job -J plain-crash --wrap 'kill -SEGV $$')
    wait_until journal_has 1 ".job_id == $job and .reason == \"script-failed\" and .exit_code == 139"
    job=$(run_job -J lasting --wrap 'exit 3')
    wait_until journal_has 1 ".job_id == $job and .reason == \"short-run\" and .exit_code == 3"
    assert_contains "$(pilotguard why "$job")" "with exit code 3; MinRunTime is 1h"
}

@test "Preset=gateway alone slows the wrong-backend loop tenfold, and a repair ends that" {
    local clock=0 attempts=0 poll=15
    while ((clock < 3600)); do
        job=$(submit -J pilot-dynamic-slurm-STFC-1 --wrap 'kubectl-is-not-here apply')
        delay=$(delay_of "$job")
        let_go "$job"
        assert_equal "$(job_field "$job" ExitCode)" 127:0
        clock=$((clock + delay + poll)) attempts=$((attempts + 1))
    done
    ((attempts * 10 <= 3600 / poll))

    job=$(submit -J pilot-dynamic-slurm-STFC-1 --wrap 'sleep 600')
    scontrol update "JobId=$job" StartTime=now
    wait_until source_is gateway site=STFC '(.failures // 0) == 0'
    scancel "$job"
}

@test "a cancel never counts, whatever the script then exits with" {
    start_stubborn -J strict-cancel
    scancel "$job"
    assert_no_end_recorded "$job"
    job=$(submit -J strict-cancel --wrap 'echo ready; sleep 600')
    wait_until grep -qs ready "$WORK/slurm-$job.out"
    scancel --full --signal=TERM "$job"
    assert_no_end_recorded "$job"
}

@test "nor does a warning signal that the script's own child died of" {
    job=$(run_job -J strict-warned --wrap 'sh -c "kill -USR1 \$\$"; exit $?')
    assert_equal "$(job_field "$job" ExitCode)" "$((128 + $(kill -l USR1))):0"
    assert_no_end_recorded "$job"
}

@test "nor does a time limit" {
    start_stubborn -J strict-limit --time=10
    scontrol update "JobId=$job" EndTime=now+5
    wait_until job_is "$job" TIMEOUT
    assert_no_end_recorded "$job"
}

@test "nor does a preemption, in its grace time" {
    start_stubborn -J strict-preempted -p weak
    submit -p strong --wrap true
    wait_until sh -c "scontrol show job $job | grep -q ' PreemptTime=[0-9]'"
    scancel --full --signal=TERM "$job" || :
    assert_no_end_recorded "$job"
}
