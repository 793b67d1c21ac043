#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# One node lacks what a source's pilots need, and the others have it.

load ../harness/bats
load ../harness/doctor

c1_listens() {
    [[ $(ss -Htln "sport = $(cluster_port 1)") ]]
}

@test "a node where one source keeps failing is drained only by name, and pilots then go elsewhere" {
    need_root
    doctor_cluster 2
    guard_conf <<<"Profile=gateway MatchName=pilot-{site} BackoffAfter=0 Bind=$WORK/storage/scratch"
    cluster_start
    mkdir -p "$WORK/storage/scratch"
    # c1 comes back with an empty folder where the storage should be mounted.
    daemon_stop c1
    slurm_daemon_start c1 unshare --mount sh -c "mount -t tmpfs none $WORK/storage && exec slurmd -D -N c1"
    wait_until c1_listens
    for node in c1 c2 c1 c1; do
        run_job -J pilot-STFC -w "$node" --wrap true
    done
    wait_until is_due black-hole-node

    run -1 doctor --fix
    assert_equal "$(finding black-hole-node '[.node, .profiles, .fixed]')" '["c1",["gateway"],false]'
    assert_contains "$(finding black-hole-node .message)" bind-missing
    no_action_was_taken

    run -0 doctor --fix=black-hole-node
    assert_equal "$(sinfo -h -t drain -o '%N %E')" "c1 pilotguard: black-hole-node"
    job=$(run_job -J pilot-STFC --wrap true)
    job_is "$job" COMPLETED

    scontrol update NodeName=c1 State=RESUME
    run -0 doctor --fix=black-hole-node --grace 0 --cooldown 0
    assert_equal "$(jq -c .findings <<<"$output")" '[]'
}

has_failures_on_c1() {
    (($(jq -s 'map(select(.node == "c1" and .outcome != "allowed")) | length' "$CLUSTER/data/journal.jsonl") >= $1))
}

# fail_on_c1 NAME SBATCH_ARGUMENT...: a streak, around a good pilot of the same source on c2.
fail_on_c1() {
    run_job -J "$1" -w c1 "${@:2}"
    job_is "$(run_job -J "$1" -w c2 --export=ALL,DATA=/ --wrap true)" COMPLETED
    run_job -J "$1" -w c1 "${@:2}"
    run_job -J "$1" -w c1 "${@:2}"
    wait_until has_failures_on_c1 $((FAILURES += 3))
}

no_node_is_blamed() {
    assert_equal "$(doctor --fix=black-hole-node --grace 0 | jq -c '[.findings[].message]')" '[]'
    no_action_was_taken
}

@test "what a user asks for, or can steer, never blames a node" {
    doctor_cluster 2
    guard_conf <<END
Profile=DEFAULT BackoffAfter=0 Bind=$WORK
Profile=bind MatchName=bind
Profile=token MatchName=token
Profile=variable MatchName=variable Bind={env:DATA}
Profile=path MatchName=path RequireCommand=sh
Profile=scan MatchName=scan ScanBinds=enforce
Profile=exit MatchName=exit FailedExit=backoff
Profile=killed MatchName=killed Check=$WORK/killed-on-c1
Profile=capture MatchName=capture-{folder} Check="$WORK/only-c2 {folder}"
END
    # shellcheck disable=SC2016 # the script expands it
    printf '#!/bin/sh\n[ "$SLURMD_NODENAME" = c2 ]\n' | install /dev/stdin "$WORK/only-c2"
    sed '$s/$/ || kill -KILL $$/' "$WORK/only-c2" | install /dev/stdin "$WORK/killed-on-c1"
    cluster_start
    fail_on_c1 bind --pilot-bind=/absent --wrap true
    no_node_is_blamed
    fail_on_c1 token --pilot-token=/absent --wrap true
    fail_on_c1 variable --export=ALL,DATA=/absent --wrap true
    fail_on_c1 path --export=PATH=/absent --wrap true
    fail_on_c1 scan --wrap 'apptainer exec -B /absent:/data image.sif true'
    fail_on_c1 exit --wrap false
    fail_on_c1 killed --wrap true
    fail_on_c1 capture-mine --wrap true
    no_node_is_blamed
}

@test "the captures and the scripts of an account that the profile names can blame a node" {
    doctor_cluster 2
    guard_conf <<END
Profile=DEFAULT BackoffAfter=0 MatchUser=$JOB_USER
Profile=exit MatchName=exit FailedExit=backoff
Profile=capture MatchName=capture-{folder} Check="$WORK/only-c2 {folder}"
END
    # shellcheck disable=SC2016 # the script expands it
    printf '#!/bin/sh\n[ "$SLURMD_NODENAME" = c2 ]\n' | install /dev/stdin "$WORK/only-c2"
    cluster_start
    fail_on_c1 capture-mine --pilot-bind=/absent --wrap true
    wait_until is_due black-hole-node
    fail_on_c1 exit --wrap false
    assert_equal "$(jq -sc 'map(select(.blames_node) | .profile) | unique' "$CLUSTER/data/journal.jsonl")" \
        '["capture","exit"]'
}
