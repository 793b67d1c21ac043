# SPDX-License-Identifier: GPL-2.0-or-later
# The examples of docs/dispatcher.md.

load ../harness/arvados
load ../harness/backoff
load ../harness/bats
load ../harness/launch_checks
load ../harness/manual

setup_file() {
    cluster_create 1
    guard_on
    cluster_start
    printf '#!/bin/sh\necho script ran\n' | put_file "$WORK/pilot.sh"
}

jobs_named() {
    squeue -h -t all -n "$1" -o %A
}

@test "the loop submits a pilot only when it knows that none is alive" {
    local_example dispatcher-profile | guard_conf_in_force
    mint_token "$WORK/srv/blue/idtoken"
    scontrol update PartitionName=main State=DOWN
    user_runs_example dispatcher-loop
    user_runs_example dispatcher-loop
    job=$(jobs_named agent-blue)
    assert_matches "$job" '^[0-9]+$'

    scontrol update PartitionName=main State=UP
    wait_until job_has_ended "$job"
    assert_runs "$job"
    user_runs_example dispatcher-loop
    assert_equal "$(jobs_named agent-blue | wc -l)" 2
}

@test "resubmit says to mend an expired token" {
    mint_token "$WORK/srv/red/idtoken" pool.example.org -60
    job=$(pilot agent-red)
    wait_until source_is agents pool=red '.failures == 1'
    run -0 user_runs_example dispatcher-resubmit "s/4182/$job/"
    assert_contains "$(<"$TOP/docs/dispatcher.md")" $'\n'"$output"$'\n'
}

@test "of two pilots for one lock, one starts, and its claim is too young to prune" {
    install -d -o "$JOB_USER" "$WORK/srv/records"
    local_example dispatcher-state "s/=slurm/=$(id -un)/" | guard_conf_in_force
    pilotguard check --init --local
    user_runs_example dispatcher-lock
    wait_until queue_is_empty
    assert_equal "$(squeue -h -t all -n work-17 -o %T | sort | xargs)" "COMPLETED FAILED"
    assert_refused "$(squeue -h -t FAILED -n work-17 -o %A)" 77 already-claimed
    run -0 run_example dispatcher-prune
    assert_contains "$output" "Pruned 0 of 1 claim"
}

@test "an Arvados container starts only while it is Locked" {
    need_tool socat curl
    [[ -e $PREFIX/libexec/pilotguard/pilotguard-arvados ]] || lacking "a build with libcurl"
    arvados_start
    install -m 600 "$ARVADOS/reader.token" "$CLUSTER/etc/arvados.token"
    local_example dispatcher-arvados "s|https://api.example.org|$ARVADOS_URL StateCaFile=$ARVADOS/ca.pem|" |
        guard_conf_in_force
    assert_runs "$(pilot "$(arvados_container Locked)")"
    assert_refused "$(pilot "$(arvados_container Running)")" 77 state-running
}
