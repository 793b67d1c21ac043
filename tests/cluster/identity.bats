# SPDX-License-Identifier: GPL-2.0-or-later
# Which job a launch belongs to, when ids are reused, clocks differ or a job has several parts.
# shellcheck disable=SC2016 # the jobs' shells expand them
load ../harness/bats
load ../harness/outage

setup() {
    cluster_create 2
    guard_on
    add_gate
    echo Locked >"$WORK/state"
    printf '#!/bin/sh\nsleep 1; cat %s\n' "$WORK/answer" | install /dev/stdin "$WORK/ask"
    configure
}

teardown() {
    report_on_failure
    cluster_stop
}

configure() {
    guard_conf <<END
$*
Profile=gateway MatchName=pilot
Profile=state MatchName=state MatchUser=$JOB_USER State=file StateSource=$WORK/state
Profile=slow MatchName=slow MatchUser=$JOB_USER State=command StateSource=$WORK/ask
END
}

use_claim_dir() {
    configure "ClaimDir=$CLUSTER/claims"
    pilotguard check --init
}

start_cold() {
    daemon_stop slurmctld
    rm -r "$CLUSTER"/state/{job_state*,hash.*}
    controller_start -c
    wait_until node_is_up c1
}

components_run_under_one_lock() {
    cluster_start
    for _ in 1 2 3; do
        run -0 as_user srun -Q -J state -n1 -w c1 : -n1 -w c2 printenv SLURMD_NODENAME
        assert_equal "$(sort <<<"$output" | xargs)" "c1 c2"
        wait_until queue_is_empty
    done
    as_user timeout -s KILL 60 srun -Q -J state -n1 -w c1 : -n1 -w c2 sh -c 'echo >>held; sleep 60' &>/dev/null 3>&- &
    wait_until lines_are "$WORK/held" 2
    assert_contains "$(job_comment "$(run_job -J state --wrap true)")" reason=already-claimed
    cancel_all_jobs
}

@test "the components of an srun pilot share the lock that the controller decides" {
    components_run_under_one_lock
}

@test "and likewise its claim" {
    use_claim_dir
    components_run_under_one_lock
}

reused_ids_hold_no_lock() {
    cluster_start
    assert_contains "$(run_job -J state --wrap true) $(job_comment 1)" "1 pilotguard:profile=state"
    start_cold
    assert_equal "$(run_job -J state --wrap true) $(job_field 1 JobState)" "1 COMPLETED"
    start_cold
    assert_equal "$(as "$OTHER_USER" sbatch --parsable --hold --wrap true)" 1
    assert_equal "$(job_field "$(run_job -J state --wrap true)" JobState)" COMPLETED
}

@test "after a cold start, a lock is not held by the job that has its last holder's id" {
    need_root
    reused_ids_hold_no_lock
}

@test "and nor is a claim" {
    need_root
    use_claim_dir
    reused_ids_hold_no_lock
}

@test "a node whose clock is behind gets its verdicts into the tags after a pause of slurmctld" {
    cc -shared -fPIC -o "$CLUSTER/etc/slow_clock.so" "$TOP/tests/cluster/slow_clock.c"
    cluster_start
    daemon_stop c1
    slurm_daemon_start c1 env LD_PRELOAD="$CLUSTER/etc/slow_clock.so" slurmd -D -N c1
    run_job -w c1 --wrap true
    close_gate
    jobs=("$(submit -J pilot -w c1 --wrap true)" "$(submit -J pilot -w c1 --wrap true)")
    scontrol update JobId="${jobs[1]}" AdminComment=overwritten
    stop_controller_at_gate 2
    holds_for 4 test ! -s "$WORK/slurm-${jobs[0]}.out"
    daemon_signal slurmctld CONT
    for job in "${jobs[@]}"; do
        wait_until job_has_ended "$job"
        assert_contains "$(job_comment "$job")" launch=started,node=c1
    done
}

@test "a step's other nodes are not stopped by the refusal of an earlier step" {
    cluster_start
    run -0 --separate-stderr as_user salloc -Q -J slow -N2 sh -c \
        'echo Queued >answer; srun echo first; echo Locked >answer; srun echo second'
    assert_equal "$(xargs <<<"$output")" "second second"
}

@test "sbatch and salloc inside a pilot of salloc make ordinary jobs, and its own steps are checked" {
    cluster_start
    run as_user salloc -Q --pilot-bind=/absent -n1 sh -c \
        'sbatch -Q -H -J inner --wrap true; salloc -Q -J inner -n1 true; srun echo ran'
    assert_contains "$output" bind-missing
    assert_equal "$(squeue -h -t all -n inner -O Name:6,admin_comment:80 | xargs)" "inner (null) inner (null)"
}
