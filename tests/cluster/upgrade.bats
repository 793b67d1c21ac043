# SPDX-License-Identifier: GPL-2.0-or-later
# What each released version has stored or queued is taken over by this one.
load ../harness/bats
load ../harness/doctor
load ../harness/outage
load ../harness/policy
load ../harness/released

teardown() {
    report_on_failure
    undo_upgrade
    cluster_stop
}

# released_cluster COMMIT [GLOBAL_SETTING...]
released_cluster() {
    need_released "$1"
    cluster_create 1
    guard_on_released
    mint_token "$WORK/good/idtoken"
    echo '{"state": "Locked", "lock_count": 1}' >"$WORK/state"
    guard_conf <<END
${*:2}
Profile=gateway MatchName=pilot-{dir} Token=$WORK/{dir}/idtoken
Profile=file MatchName=file MatchUser=$JOB_USER State=file StateSource=$WORK/state
END
}

use_claim_dir() {
    sed -i "1s|\$| ClaimDir=$CLUSTER/claims|" "$GUARD_CONF"
    released check --init
}

stop_daemons() {
    daemon_stop c1
    daemon_stop slurmctld
}

start_upgraded() {
    upgrade_package
    cluster_start
    runs_this_build slurmctld job_submit_pilotguard.so
}

queue_and_counters_are_taken_over() {
    released_cluster "$1"
    use_claim_dir
    cluster_start
    good=$(submit --hold -J pilot-good --wrap true)
    bad=$(submit --hold -J pilot-absent --wrap true)
    running=$(submit -J file --wrap 'touch running; until [ -e go ]; do sleep 0.1; done; srun echo step')
    for _ in 1 2 3; do refused=$(run_job -J pilot-bad --wrap true); done
    wait_until counted_are 1 3

    stop_daemons
    # So that only the claim knows of the lock.
    rm -f "$CLUSTER"/state/pilotguard/launches.1
    start_upgraded
    assert_contains "$(submit --test-only -J pilot-bad --wrap true 2>&1)" "back-off: this pilot waits"
    assert_contains "$(pilotguard why "$refused")" "token-missing: $WORK/bad/idtoken"
    assert_equal "$(pilotguard claims --json | jq -c '[.claims[].job_id | tonumber]')" "[$running]"
    touch "$WORK/go"
    scontrol release "$good,$bad"
    wait_until queue_is_empty
    assert_equal "$(job_output "$running")" step
    assert_equal "$(job_comment "$good")" pilotguard:profile=gateway,dir=good,launch=started,node=c1
    assert_contains "$(job_comment "$bad")" launch=refused,reason=token-missing
    assert_contains "$(job_comment "$(run_job -J file --wrap true)")" reason=already-claimed
    wait_until counted_are 2 5
}

@test "4a19468: queued and running pilots, claims, the journal, back-off and counters are taken over" {
    queue_and_counters_are_taken_over 4a19468
}

@test "e0519c2: queued and running pilots, claims, the journal, back-off and counters are taken over" {
    queue_and_counters_are_taken_over e0519c2
}

has_last_good() {
    grep -qsa "$1" "$CLUSTER"/{,default-}data/last-good.*
}

last_good_files_are_taken_over() {
    released_cluster "$1" PolicyTimeout=5s
    banning_policy | guard_policy
    cluster_start
    wait_until has_last_good "banned by the site"
    wait_until has_last_good Profile=gateway
    stop_daemons
    echo 'not Lua' | put_file "$CLUSTER/etc/pilotguard.lua"
    echo NoSuchKey=1 >>"$GUARD_CONF"
    start_upgraded
    banning_policy_is_in_force
}

@test "4a19468: the last good configuration and policy stay in force" {
    last_good_files_are_taken_over 4a19468
}

@test "e0519c2: the last good configuration and policy stay in force" {
    last_good_files_are_taken_over e0519c2
}

replace_instance() {
    scontrol update NodeName=q-st-cr-1 State=DOWN \
        Reason="Static node maintenance: unhealthy node is being replaced"
    scontrol update NodeName=q-st-cr-1 NodeAddr="$1"
}

# A replacement loop is known by its third address, so this doctor needs the released one's two.
doctor_files_are_taken_over() {
    need_released "$1"
    doctor_cluster 0
    slurm_conf ReturnToService=0
    use_power_saving
    add_cloud_node q-st-cr-1 1
    cluster_start
    power_up q-st-cr-1
    scontrol create reservation ReservationName=work Nodes=q-st-cr-1 Users=root Flags=MAINT \
        StartTime=now Duration=60
    daemon_crash q-st-cr-1
    for address in 127.0.0.11 127.0.0.12; do
        replace_instance "$address"
        PATH=$RELEASED_PREFIX/bin:$PATH doctor --fix=replacement-loop
    done
    assert_matches "$(pilotguard metrics)" 'pilotguard_doctor_findings\{[^}]*maint-reservation[^}]*\} 1'

    replace_instance 127.0.0.13
    wait_until node_is q-st-cr-1 'DOWN+CLOUD+MAINTENANCE+RESERVED*'
    run -0 doctor --fix=replacement-loop
    assert_equal "$(finding replacement-loop .fixed)" true
}

@test "4a19468: the doctor goes on with what it was watching" {
    doctor_files_are_taken_over 4a19468
}

@test "e0519c2: the doctor goes on with what it was watching" {
    doctor_files_are_taken_over e0519c2
}

@test "e0519c2: a lock that only the ledger knows is still held" {
    released_cluster e0519c2
    cluster_start
    job_is "$(run_job -J file --wrap true)" COMPLETED
    stop_daemons
    start_upgraded
    assert_contains "$(job_comment "$(run_job -J file --wrap true)")" reason=already-claimed
}

# Runs a pilot, and then takes Slurm's state back to before its launch, as a crash may.
run_and_make_slurm_forget() {
    cluster_start
    job=$(submit --hold -J pilot-good --wrap 'echo run >>runs')
    daemon_stop slurmctld
    cp "$CLUSTER/state/job_state" "$CLUSTER/job_state"
    cp -a "$CLUSTER"/state/hash.* "$WORK"
    controller_start
    scontrol release "$job"
    wait_until job_is "$job" COMPLETED
    wait_until queue_is_empty
    stop_daemons
    cp -a "$CLUSTER/job_state" "$WORK"/hash.* "$CLUSTER/state"
    rm -rf "${CLUSTER:?}"/spool/c1/*
}

assert_not_started_again() {
    start_upgraded
    scontrol release "$job"
    wait_until job_has_ended "$job"
    assert_contains "$(job_output "$job")" already-started
    lines_are "$WORK/runs" 1
}

@test "e0519c2: a start that only the ledger knows is not repeated" {
    released_cluster e0519c2
    run_and_make_slurm_forget
    rm -r "$(node_folder)"
    assert_not_started_again
}

@test "e0519c2: a start that only the node's note knows is not repeated" {
    released_cluster e0519c2
    run_and_make_slurm_forget
    rm -r "$CLUSTER/state/pilotguard"
    assert_not_started_again
}

@test "e0519c2: a start that only its claim knows is not repeated" {
    released_cluster e0519c2
    use_claim_dir
    run_and_make_slurm_forget
    rm -r "$(node_folder)" "$CLUSTER/state/pilotguard"
    assert_not_started_again
}

@test "e0519c2: a verdict that was left in the outbox is delivered, and counts once" {
    released_cluster e0519c2 LaunchTimeout=4s
    add_gate
    cluster_start
    close_gate
    job=$(submit -J pilot-bad --wrap true)
    stop_controller_at_gate 1
    wait_until grep -q token-missing "$WORK/slurm-$job.out"
    daemon_crash c1
    daemon_crash slurmctld
    run ! outbox_is_empty
    upgrade_package
    controller_start
    # Slurm may have forgotten the launch, and would then make another.
    scancel "$job"
    node_start c1
    wait_until outbox_is_empty
    wait_until counted_are 0 1
    assert_contains "$(pilotguard why "$job")" "token-missing: $WORK/bad/idtoken"
}

queued() {
    [[ $(squeue -h -t pending | wc -l) == "$1" ]]
}

@test "e0519c2: on a node with no file, queued batch and srun pilots are checked by what they carry" {
    released_cluster e0519c2
    sed -i "s|\$| config=$CLUSTER/etc/absent.conf|" "$CLUSTER/etc/plugstack.conf"
    cluster_start
    for dir in good bad; do
        submit --hold -J "pilot-$dir" -o "batch-$dir" --wrap 'printenv PILOTGUARD_TOKEN_PATH'
        as_user srun -Q --hold -J "pilot-$dir" printenv PILOTGUARD_TOKEN_PATH \
            >"$WORK/srun-$dir" 2>&1 3>&- &
    done
    wait_until queued 4
    stop_daemons
    start_upgraded
    scontrol release "$(squeue -h -o %A | paste -sd,)"
    for kind in batch srun; do
        wait_until grep -qx "$WORK/good/idtoken" "$WORK/$kind-good"
        wait_until grep -q "token-missing: $WORK/bad/idtoken" "$WORK/$kind-bad"
    done
    wait_until counted_are 2 2
}
