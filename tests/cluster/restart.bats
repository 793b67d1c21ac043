#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The restart-order incident: pilotguard restart and wait.

load ../harness/bats
load ../harness/doctor

# in_harness CODE: prints a command for sh that runs it with the harness's functions.
in_harness() {
    printf 'source %q\nset -e\n%s\n' "$TOP/tests/harness/cluster.bash" "$1" >"$WORK/step-$BASHPID"
    echo "bash $WORK/step-$BASHPID"
}

restart_controller() {
    in_harness 'daemon_stop slurmctld; controller_start'
}

@test "the restart waits for slow daemons, in order, and a queued pilot survives it" {
    doctor_cluster 2
    cluster_start
    job=$(submit --hold -J pilot-STFC --wrap true)
    old=$(daemon_pid slurmctld)
    workers=$(in_harness "daemon_stop c1; daemon_stop c2; node_start c1; sleep 1; touch $WORK/back; node_start c2")

    # Like `kubectl rollout restart`, both commands return while the old daemons still answer.
    run -0 --separate-stderr pilotguard restart --json \
        --controller "(sleep 1; $(restart_controller)) >/dev/null 2>&1 &" \
        --workers "test ! -e /proc/$old/exe || exit 1; (sleep 1; $workers) >/dev/null 2>&1 &"
    assert_equal "$(jq -r '.steps | join(" ")' <<<"$output")" \
        "state restart-controller controller restart-workers nodes reconfigure nodes placement"
    [[ -e $WORK/back ]]
    scontrol release "$job"
    wait_until job_is "$job" COMPLETED
}

@test "a worker that comes back as a new node ends up in the topology" {
    need_slurm 23.02
    doctor_cluster 0
    slurm_conf TopologyPlugin=topology/tree
    echo "SwitchName=s1 Nodes=d1" >"$CLUSTER/etc/topology.conf"
    cluster_start
    join_dynamic_node d1
    run -1 pilotguard wait placement --timeout 1s
    assert_contains "$output" "still waiting for the scheduler to accept a job on d1"

    run -0 pilotguard restart --controller "$(restart_controller)" \
        --workers "$(in_harness 'daemon_stop d1; scontrol delete NodeName=d1; node_start d1 -Z')"
    a_pilot_runs_on d1
}

@test "the workers are not touched unless the controller is back, and a lost node is named" {
    doctor_cluster 2
    cluster_start
    run -2 pilotguard restart --controller 'exit 3' --workers "touch $WORK/touched"
    assert_contains "$output" "the --controller command ended with status 3"
    run -2 pilotguard restart --no-preflight --timeout 1s --controller 'sleep 600' --workers "touch $WORK/touched"
    assert_contains "$output" "had not ended after 1s"
    daemon_stop slurmctld
    run -1 pilotguard restart --timeout 5s --controller true --workers "touch $WORK/touched"
    assert_contains "$output" "wait-timeout: after 5s, still waiting for slurmctld to answer"
    [[ ! -e $WORK/touched ]]

    controller_start
    wait_for_a_new_second
    since=$EPOCHSECONDS
    daemon_stop c1
    node_start c1
    run -0 pilotguard wait controller
    run -0 pilotguard wait nodes --since "$since" --nodes c1
    run -1 pilotguard wait nodes --since "$since" --timeout 1s
    assert_contains "$output" "still waiting for c2 to register"
    run -0 pilotguard wait placement
    assert_lacks "$output" not-examined
    scontrol update NodeName='c[1-2]' State=DRAIN Reason=upgrade
    run -0 pilotguard wait placement --nodes 'c[1-2]'
    assert_contains "$output" "not-examined: no node takes jobs now"
}

@test "a state folder that SlurmUser cannot read stops the restart before it begins" {
    need_root
    SLURM_USER=$OTHER_USER cluster_create 0
    install -d -m 700 -o "$OTHER_USER" "$CLUSTER"/state/hash.{1,2}
    install -d -m 700 "$CLUSTER/state/lost+found"
    run -0 pilotguard wait state

    chown root "$CLUSTER/state/hash.1"
    install -m 600 /dev/null "$CLUSTER/state/hash.2/script"
    run -1 pilotguard restart --json --controller "touch $WORK/touched" --workers true
    assert_equal "$(finding state-unreadable .message | sort)" \
        "SlurmUser cannot use $CLUSTER/state/hash.1: Permission denied
SlurmUser cannot use $CLUSTER/state/hash.2/script: Permission denied"
    [[ ! -e $WORK/touched ]]
    run -2 as_user pilotguard wait state
    assert_contains "$output" "only root or SlurmUser"
}
