#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What pilotguard check foretells is what Slurm then does.

load ../harness/bats
load ../harness/check

setup() {
    need_tool jq
    cluster_create
    guard_on
    guard_conf <<<"Profile=p MatchName=pilot Bind=$WORK/absent BackoffAfter=0"
    PLUGSTACK=$CLUSTER/etc/plugstack.conf
}

teardown() {
    report_on_failure
    cluster_stop
}

assert_pilot_exits() {
    job=$(run_job -J pilot --wrap true)
    assert_equal "$(job_field "$job" ExitCode)" "$1:0"
}

@test "the first copy of a plugin that loads is the one that is judged, and that slurmctld takes" {
    install -D /dev/null "$CLUSTER/damaged/job_submit_pilotguard.so"
    slurm_conf "PluginDir=$(slurm_plugin_folder):$CLUSTER/damaged:$CLUSTER/lib:$PREFIX/lib/slurm"
    finds ""
    restamp "$PREFIX/lib/slurm/job_submit_pilotguard.so" month "$CLUSTER/lib"
    finds error:plugin-version
    assert_equal "$(reported job_submit_plugin)" "$CLUSTER/lib/job_submit_pilotguard.so"
    cluster_start
    assert_pilot_exits 0
}

@test "a damaged node plugin is flagged: optional, it checks nothing; required, it stops sbatch" {
    install -D /dev/null "$CLUSTER/lib/spank_pilotguard.so"
    echo "optional $CLUSTER/lib/spank_pilotguard.so" >"$PLUGSTACK"
    finds "error:plugin-damaged warning:spank-optional"
    cluster_start
    assert_pilot_exits 0

    sed -i s/^optional/required/ "$PLUGSTACK"
    finds error:plugin-damaged
    run ! submit --wrap true
    assert_contains "$output" "Failed to load plugin"
}

@test "a file that is flagged as unsafe is one that the daemons refuse" {
    chmod 666 "$GUARD_CONF"
    finds error:file-unsafe
    cluster_start
    assert_pilot_exits 0
    log_has slurmctld "writable by others"
}

has_restarted_twice() {
    (($(job_field "$1" Restarts) >= 2))
}

@test "RequeueExit=78 is an error exactly where it makes a refused pilot loop" {
    # A requeued job waits for its credential to expire.
    slurm_conf RequeueExit=78 "AuthInfo=socket=$CLUSTER/munge/socket,cred_expire=5"
    cluster_start
    if slurm_at_least 23.11.5; then
        finds info:requeue-exit
        assert_pilot_exits 78
        assert_equal "$(job_field "$job" Restarts)" 0
    else
        finds error:requeue-refusal
        wait_until has_restarted_twice "$(submit -J pilot --wrap true)"
    fi
}

@test "ForceRequeueOnFail is explained, and leaves a pilot held in the queue" {
    need_slurm 23.02
    slurm_conf PrologFlags=ForceRequeueOnFail Prolog=/bin/false
    finds info:requeue-prolog
    cluster_start
    job=$(submit -J pilot --wrap true)
    wait_until is_held "$job"
    assert_equal "$(job_field "$job" Requeue)" 0
}

is_held() {
    job_is "$1" PENDING && [[ $(job_field "$1" Priority) == 0 ]]
}

@test "a ClaimDir that is flagged as closed to ClaimUser refuses a launch, and both name that key" {
    need_root
    echo Locked >"$WORK/record"
    guard_conf <<END
ClaimDir=$CLUSTER/claims LaunchTimeout=50s
Profile=p MatchUser=$JOB_USER State=file StateSource=$WORK/record
END
    finds "" --init
    sed -i "1s/\$/ ClaimUser=$OTHER_USER/" "$GUARD_CONF"
    finds error:claim-dir-unusable
    assert_contains "$SAID" "ClaimUser=$OTHER_USER"
    cluster_start
    assert_contains "$(job_output "$(run_job --wrap true)")" "Set ClaimUser="
}
