# SPDX-License-Identifier: GPL-2.0-or-later
# Launches among dead mounts, silent controllers, missing workers and job containers.
# shellcheck disable=SC2030,SC2031 # a test shares its job with the functions that it calls

load ../harness/bats
load ../harness/dead_mount
load ../harness/outage

setup() {
    cluster_create 1
    slurm_conf "AuthInfo=socket=$CLUSTER/munge/socket,cred_expire=5"
    guard_on
    guard_conf <<END
LaunchTimeout=3s
Profile=DEFAULT Token=$WORK/{dir}/idtoken
Profile=strict MatchName=pilot-{dir}
Profile=hopeful MatchName=hopeful-{dir} OnUnknown=allow
END
    mint_token "$WORK/good/idtoken"
}

teardown() {
    report_on_failure
    cluster_stop
}

@test "a hung mount ends in a refusal, with nothing left completing" {
    need_root
    cluster_start
    mount_dead "$WORK/dead"
    job=$(run_job -J pilot-dead --wrap 'echo script ran')
    wait_until node_is c1 IDLE
    hopeful=$(run_job -J hopeful-dead --wrap 'echo script ran')
    unmount_dead "$WORK/dead"

    assert_equal "$(job_field "$job" JobState) $(job_field "$job" ExitCode)" "FAILED 75:0"
    assert_matches "$(job_output "$job")" "^pilotguard: check-timeout: .*dead/idtoken gave no answer on c1 within 3s"
    assert_contains "$(job_output "$hopeful")" "script ran"
}

@test "a hung path that only warns still leaves time for the state check" {
    need_root
    echo Running >"$WORK/state"
    echo "Profile=work MatchName=work-{dir} MatchUser=$JOB_USER OnUnknown=allow" \
        "State=file StateSource=$WORK/state" >>"$GUARD_CONF"
    cluster_start
    mount_dead "$WORK/dead"
    job=$(run_job -J work-dead --wrap true)
    unmount_dead "$WORK/dead"
    assert_contains "$(job_comment "$job")" reason=state-running
}

@test "a pilot that is cancelled during its checks does not start" {
    printf '#!/bin/sh\ntouch %s\nexec sleep 60\n' "$WORK/checking" | install /dev/stdin "$WORK/slow"
    guard_conf <<END
LaunchTimeout=1m
Profile=work MatchName=work MatchUser=$JOB_USER OnUnknown=allow State=command StateSource=$WORK/slow
END
    slurm_conf KillWait=30
    cluster_start
    job=$(submit -J work --wrap 'echo script ran')
    wait_until test -e "$WORK/checking"
    scancel "$job"
    wait_until queue_is_empty
    assert_lacks "$(job_output "$job")" "script ran"
}

@test "a copy of the tag is honoured when the node cannot look up MatchUser" {
    cluster_start
    job=$(submit --hold -J pilot-absent --wrap true)
    sed -i 's/^Profile=strict/& MatchUser=no-such-user/' "$GUARD_CONF"
    scontrol update JobId="$job" AdminComment=overwritten
    scontrol release "$job"
    wait_until job_has_ended "$job"
    assert_contains "$(job_comment "$job")" reason=token-missing
}

@test "a configuration on a hung mount does not keep slurmctld from starting" {
    need_root
    mount_dead "$WORK/dead"
    echo "Include $WORK/dead/more.conf" >>"$GUARD_CONF"
    cluster_start
    squeue
    unmount_dead "$WORK/dead"
    log_has slurmctld "still reading the configuration"
    job_is "$(run_job --wrap true)" COMPLETED
}

@test "an ordinary srun starts although pilotguard.conf is on a hung mount, and a pilot is refused" {
    need_root
    mount_dead "$WORK/dead"
    sed -i "s|\$| config=$WORK/dead/pilotguard.conf|" "$CLUSTER/etc/plugstack.conf"
    cluster_start
    run as_user timeout 30 srun -Q echo script ran
    ordinary="$status $output"
    run as_user timeout 50 srun -Q -J pilot-good echo script ran
    unmount_dead "$WORK/dead"
    assert_equal "$ordinary" "0 script ran"
    assert_matches "$status $output" "^75 .*pilotguard: check-timeout: pilotguard-launch could not judge"
}

@test "an ordinary srun starts although the name service is stuck" {
    need_root
    echo 'Profile=bobs MatchGroup=bob Token=""' >>"$GUARD_CONF"
    cc -shared -fPIC -D_GNU_SOURCE -DHANG_FILE="\"$CLUSTER/hang\"" -o "$CLUSTER/hung_names.so" \
        "$BATS_TEST_DIRNAME/hung_names.c"
    cluster_start
    : >"$CLUSTER/hang"
    wrap_launch_worker "export LD_PRELOAD=$CLUSTER/hung_names.so" # a worker inherits no environment
    run as_user timeout 30 srun -Q echo script ran
    restore_launch_worker
    assert_equal "$status $output" "0 script ran"
    assert_contains "$(cat "$CLUSTER/hang")" hung
}

@test "a pilot that only the policy knows is checked although the worker is slow to guess" {
    need_root
    echo 'function pilot_classify(job) return "chosen" end' | put_file "$CLUSTER/etc/policy.lua"
    guard_conf <<END
Policy=$CLUSTER/etc/policy.lua PolicyTimeout=10s
Profile=chosen Token=$WORK/good/idtoken
END
    cluster_start
    wrap_launch_worker '/bin/sleep 1.5' # longer than an ordinary step waits for it
    run as_user salloc -Q sh -c 'srun true && srun -Q printenv PILOTGUARD_TOKEN_PATH'
    restore_launch_worker
    assert_equal "$status $output" "0 $WORK/good/idtoken"
}

launch_without_controller() {
    stop_controller_at_gate 1
    wait_until grep -q "$1" "$WORK/slurm-$job.out"
    daemon_signal slurmctld CONT
}

@test "a silent controller costs no good pilot, and the start mark is set later" {
    add_gate
    cluster_start
    close_gate
    job=$(submit -J pilot-good --wrap 'echo script ran; until [ -e finish ]; do sleep 0.1; done')
    launch_without_controller "script ran"
    assert_contains "$(job_output "$job")" "pilotguard: warning: record-lost"
    touch "$WORK/finish"
    wait_until job_is "$job" COMPLETED
    assert_contains "$(job_comment "$job")" launch=started
}

@test "with a silent controller, a bad pilot is still refused" {
    add_gate
    cluster_start
    close_gate
    job=$(submit -J pilot-absent --wrap 'echo script ran')
    launch_without_controller "pilotguard: token-missing"
    wait_until job_is "$job" FAILED
}

@test "with a silent controller, a restarted job is refused" {
    need_slurm_before 23.11
    slurm_conf RequeueExit=42
    add_gate
    cluster_start
    job=$(submit -J hopeful-good --wrap 'echo run >>runs; until [ -e finish ]; do sleep 0.1; done; exit 42')
    wait_until test -e "$WORK/runs"
    close_gate
    rm -r "$CLUSTER"/spool/pilotguard.* # as on another node
    touch "$WORK/finish"
    launch_without_controller "pilotguard: check-timeout: job $job was restarted"
    wait_until job_is "$job" FAILED
    assert_equal "$(cat "$WORK/runs")" run
}

@test "without its worker, a node refuses pilots by name, runs other jobs and stays up" {
    need_root
    mount -t tmpfs none "$PREFIX/libexec/pilotguard"
    cluster_start
    job=$(run_job -J pilot-good --wrap true)
    other=$(run_job --wrap true)
    umount --lazy "$PREFIX/libexec/pilotguard"
    assert_contains "$(job_output "$job")" "check-failed: pilotguard-launch could not judge"
    assert_contains "$(job_comment "$job")" launch=refused,reason=check-failed
    job_is "$other" COMPLETED
    wait_until node_is c1 IDLE
}

@test "the checks run in the job's own mount namespace" {
    need_root
    need_slurm 23.02
    slurm_conf PrologFlags=Contain JobContainerType=job_container/tmpfs
    install -d "$CLUSTER/jobs/c1" "$WORK/private"
    put_file "$CLUSTER/etc/job_container.conf" <<<"BasePath=$CLUSTER/jobs Dirs=$WORK/private"
    mint_token "$WORK/private/idtoken"
    cluster_start
    job=$(run_job -J pilot-private --wrap true)
    assert_contains "$(job_comment "$job")" reason=token-missing
    job_is "$(run_job -J pilot-good --wrap 'srun true')" COMPLETED
}
