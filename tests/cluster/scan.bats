#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The token-path and wrong-backend incidents, with unmodified scripts and real Apptainer.

load ../harness/bats
load ../harness/apptainer

setup_file() {
    cluster_create 1
    export IMAGE=$CLUSTER/image STORAGE=$CLUSTER/storage
    ! command -v busybox >/dev/null || make_image "$IMAGE"
    mint_token "$STORAGE/site-scratch-1/slurm-pilot/STFC/idtoken"
    mint_token "$STORAGE/slurm-pilot/GOOD/idtoken"
    mint_token "$STORAGE/slurm-pilot/OLD/idtoken" pool.example.org -60
    guard_on
    guard_conf <<END
Profile=enforce MatchName=enforce BackoffAfter=0
Profile=alone Preset=gateway MatchComment=alone
Profile=warn MatchName=warn ScanBinds=warn
Profile=backend Preset=gateway Image=$IMAGE RequireCommand=cat
Profile=kubectl MatchName=kubectl Image=$IMAGE RequireCommand=cat,kubectl
END
    cluster_start

    put_file "$WORK/pilot.sh" <<'END'
#!/bin/bash
set -euo pipefail
TOKEN=$STORAGE/slurm-pilot/$SITE/idtoken
echo "script started"
exec apptainer exec \
    -B "$TOKEN":/root/secrets/idtoken \
    "$IMAGE" sh -c 'echo payload ran'
END
    put_file "$WORK/entrypoint.sh" <<'END'
#!/bin/bash
set -euo pipefail
cat >/dev/null <<CONFIG
# Set the `environment` so that `kubectl-absent` can start `pilot.sh`.
CONFIG
echo "backend ${PILOT_BACKEND:-kubernetes}"
END
}

setup() {
    need_apptainer
}

@test "unguarded, a pilot whose token is elsewhere dies in Apptainer" {
    job=$(SITE=STFC run_job -J unguarded pilot.sh)
    assert_equal "$(job_field "$job" ExitCode)" 255:0
    assert_matches "$(job_output "$job")" "FATAL: .*mount hook function failure: .*STFC/idtoken"
}

@test "its preset alone refuses that pilot before it starts, and says where the token is" {
    job=$(SITE=STFC run_job -J pilot-dynamic-slurm-STFC-1 --comment alone pilot.sh)
    assert_equal "$(job_field "$job" ExitCode)" 78:0
    assert_contains "$(job_comment "$job")" launch=refused,reason=token-missing
    run -0 job_output "$job"
    assert_contains "$output" ":6 binds it to /root/secrets/idtoken"
    assert_contains "$output" "It exists at $STORAGE/site-scratch-1/slurm-pilot/STFC/idtoken"
    assert_lacks "$output" "script started"
    wait_until node_is c1 IDLE
}

@test "with ScanBinds=warn it only warns, and the pilot meets its fate" {
    job=$(SITE=STFC run_job -J warn pilot.sh)
    assert_equal "$(job_field "$job" ExitCode)" 255:0
    assert_matches "$(job_output "$job")" "token-missing.*script started.*FATAL"
}

@test "the same script runs with a good token, and is refused with an expired one" {
    job=$(SITE=GOOD run_job -J enforce pilot.sh)
    job_is "$job" COMPLETED
    assert_contains "$(job_output "$job")" "payload ran"
    assert_lacks "$(job_output "$job")" "pilotguard:"
    job=$(SITE=OLD run_job -J enforce pilot.sh)
    assert_contains "$(job_comment "$job")" launch=refused,reason=token-expired
}

@test "a pilot that makes its source in a step is left alone" {
    job=$(run_job -J enforce --wrap "srun mkdir made && srun apptainer exec -B made:/m $IMAGE true")
    job_is "$job" COMPLETED
    assert_lacks "$(job_output "$job")" "pilotguard:"
}

@test "the scan sees the variables that Slurm gives the job" {
    job=$(run_job -J enforce --wrap "apptainer exec -B /gone/\$SLURM_JOB_ID:/m $IMAGE true")
    assert_contains "$(job_output "$job")" "bind-missing: /gone/$job does not exist"
}

@test "unguarded, the entrypoint runs its comment and takes the wrong backend" {
    job=$(run_job -J unguarded entrypoint.sh)
    job_is "$job" COMPLETED
    assert_matches "$(job_output "$job")" \
        "environment: command not found.*pilot.sh: command not found.*backend kubernetes"
}

@test "guarded, it gets the right backend and a warning that names the line" {
    job=$(run_job -J pilot-dynamic-slurm-STFC-1 entrypoint.sh)
    job_is "$job" COMPLETED
    assert_matches "$(job_output "$job")" "heredoc-command: [^ ]*.*:4 is a comment.*backend slurm"
}

@test "a pilot whose image lacks a required command is refused" {
    job=$(run_job -J kubectl entrypoint.sh)
    assert_equal "$(job_field "$job" ExitCode)" 78:0
    assert_contains "$(job_output "$job")" "command-missing: kubectl is not in the image $IMAGE"
}

# assert_left_alone SOURCE TEXT
assert_left_alone() {
    job=$(run_job -J enforce --wrap "apptainer exec -B $1:/m $IMAGE true")
    job_is "$job" COMPLETED
    assert_matches "$(job_output "$job")" "warning: bind-missing: .*$2 runs before the script"
}

@test "a pilot whose source a later SPANK plugin makes is left alone" {
    cc -shared -fPIC -DFOLDER="\"$WORK/by-plugin\"" -o "$CLUSTER/etc/maker.so" "$TOP/tests/cluster/maker.c"
    echo "required $CLUSTER/etc/maker.so" >>"$CLUSTER/etc/plugstack.conf"
    assert_left_alone "$WORK/by-plugin" "The SPANK plugin maker"
    sed -i '$d' "$CLUSTER/etc/plugstack.conf"
}

@test "and so is one whose source the TaskProlog makes, by explain too" {
    install /dev/stdin "$CLUSTER/etc/task-prolog" <<<$'#!/bin/sh\n'"mkdir -p $WORK/by-prolog"
    slurm_conf "TaskProlog=$CLUSTER/etc/task-prolog"
    daemon_stop c1
    node_start c1
    run -0 as_user pilotguard explain -J enforce --wrap "apptainer exec -B $WORK/by-prolog:/m $IMAGE true"
    assert_contains "$output" "TaskProlog runs before the script"
    assert_left_alone "$WORK/by-prolog" TaskProlog
}
