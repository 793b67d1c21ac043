# SPDX-License-Identifier: GPL-2.0-or-later
# Launches while slurmctld is stopped: nothing starts twice, and every verdict arrives once.
load ../harness/bats
load ../harness/outage

setup() {
    cluster_create 2
    slurm_conf RequeueExit=42 "AuthInfo=socket=$CLUSTER/munge/socket,cred_expire=5"
    guard_on
    add_gate
    mint_token "$WORK/good/idtoken"
    echo Locked >"$WORK/state"
    configure LaunchTimeout=6s
}

teardown() {
    report_on_failure
    cluster_stop
}

configure() {
    guard_conf <<END
$*
Profile=gateway MatchName=pilot-{dir} Token=$WORK/{dir}/idtoken BackoffAfter=1000
Profile=DEFAULT MatchUser=$JOB_USER StateKey=work
Profile=file MatchName=file State=file StateSource=$WORK/state
Profile=command MatchName=command State=command StateSource=$WORK/ask
END
}

outputs_with() {
    [[ $(grep -l -- "$2" "$WORK"/slurm-*.out | wc -l) == "$1" ]]
}

tags_with() {
    squeue -h -t all -O admin_comment:200 | grep -c -- "$1"
}

failures_of() {
    pilotguard backoff --json | jq "[.sources[] | select(.profile == \"$1\") | .failures] | add // 0"
}

@test "short pilots that end with RequeueExit while the controller is stopped run once" {
    cluster_start
    close_gate
    for _ in {1..8}; do submit -J pilot-good --wrap 'echo run >>runs; exit 42'; done
    stop_controller_at_gate 8
    wait_until lines_are "$WORK/runs" 8
    rm -r "$(node_folder)/started" # as if each were requeued to another node
    daemon_signal slurmctld CONT
    wait_until -t 120 queue_is_empty
    lines_are "$WORK/runs" 8
    assert_equal "$(tags_with 'launch=started\|,started=c')" 8
}

@test "of 100 launches during a stop, each verdict reaches the tag, why and back-off, and counts once" {
    configure LaunchTimeout=20s
    cluster_start
    close_gate
    for _ in {1..50}; do
        submit -J pilot-good --wrap true
        bad=$(submit -J pilot-bad --wrap true)
    done
    stop_controller_at_gate 100
    wait_until -t 120 outputs_with 100 "could not record the launch"
    daemon_signal slurmctld CONT
    wait_until -t 120 queue_is_empty
    assert_equal "$(tags_with launch=started) $(tags_with launch=refused,reason=token-missing)" "50 50"
    wait_until outbox_is_empty
    wait_until counted_are 50 50
    # All fifty were submitted before the first failed.
    assert_equal "$(journalled '.event == "launch"') $(failures_of gateway)" "100 1"
    run -1 pilotguard why "$bad"
    assert_contains "$output" "token-missing: $WORK/bad/idtoken"
}

@test "a pilot that is still running gets its start mark when the controller is back" {
    cluster_start
    close_gate
    job=$(submit -J pilot-good --wrap 'touch running; sleep 600')
    stop_controller_at_gate 1
    wait_until test -e "$WORK/running"
    daemon_signal slurmctld CONT
    wait_until outbox_is_empty
    assert_contains "$(job_comment "$job")" launch=started
    job_is "$job" RUNNING
    wait_until counted_are 1 0
}

# crash_with_a_verdict START_COMMAND...: which brings c1 back.
crash_with_a_verdict() {
    cluster_start
    close_gate
    job=$(submit -J pilot-bad -w c1 --wrap true)
    stop_controller_at_gate 1
    wait_until outputs_with 1 token-missing
    daemon_crash c2
    daemon_crash c1
    daemon_signal slurmctld CONT
    scancel "$job"
    "$@"
    wait_until outbox_is_empty
    wait_until counted_are 0 1
}

@test "a verdict outlives a crash of its node, and reaches why and back-off after its job has ended" {
    crash_with_a_verdict node_start c1
    assert_equal "$(failures_of gateway)" 1
    assert_contains "$(pilotguard why "$job")" "token-missing: $WORK/bad/idtoken"
}

@test "a slurmd that puts itself in the background sends it too" {
    crash_with_a_verdict slurm_daemon_start c1 sh -c 'slurmd -N c1 && exec sleep 600'
}

@test "a job that is cancelled as the controller comes back does not stay completing" {
    cluster_start
    close_gate
    job=$(submit -J pilot-bad -w c1 --wrap true)
    stop_controller_at_gate 1
    wait_until outputs_with 1 token-missing
    daemon_signal slurmctld CONT
    scancel "$job"
    wait_until node_is c1 IDLE
    wait_until counted_are 0 1
}

@test "a request for a lock that arrives after its node gave up takes no lock, and is no failure" {
    printf '#!/bin/sh\ntouch %s\nuntil [ -e %s ]; do sleep 0.1; done\necho Locked\n' \
        "$WORK/asking" "$WORK/answer" | install /dev/stdin "$WORK/ask"
    cluster_start
    job=$(submit -J command --wrap 'echo run >>runs')
    wait_until test -e "$WORK/asking"
    daemon_signal slurmctld STOP
    touch "$WORK/answer"
    wait_until outputs_with 1 "state-unknown: c. cannot learn whether work is free"
    holds_for 1 test ! -e "$WORK/runs"
    daemon_signal slurmctld CONT
    wait_until job_is "$job" FAILED
    assert_matches "$(job_comment "$job")" 'launch=refused,reason=state-unknown,node=c.,warn=record-lost$'
    wait_until counted_are 0 1
    assert_equal "$(failures_of command)" 0
    job_is "$(run_job -J command --wrap true)" COMPLETED
}

@test "a claim whose holder has left is not called taken while the controller is silent" {
    configure LaunchTimeout=6s "ClaimDir=$CLUSTER/claims"
    pilotguard check --init || :
    cluster_start
    job_is "$(run_job -J file --wrap true)" COMPLETED
    close_gate
    job=$(submit -J file --wrap 'echo script ran')
    stop_controller_at_gate 1
    wait_until outputs_with 1 "^pilotguard: state-unknown: slurmctld does not tell"
    daemon_signal slurmctld CONT
    wait_until job_is "$job" FAILED
    wait_until counted_are 1 1
    assert_equal "$(failures_of file)" 0

    configure LaunchTimeout=40s "ClaimDir=$CLUSTER/claims"
    close_gate
    job=$(submit -J file --wrap 'echo script ran')
    stop_controller_at_gate 1
    holds_for 12 test ! -s "$WORK/slurm-$job.out"
    daemon_signal slurmctld CONT
    wait_until job_has_ended "$job"
    assert_contains "$(job_output "$job")" "script ran"
}

# srun_at_gate NAME: an srun alone, whose node first reads the job with the controller stopped.
srun_at_gate() {
    close_gate
    as_user srun -Q -J "$@" echo task ran >"$WORK/srun.out" 2>&1 3>&- &
    srun=$!
    stop_controller_at_gate 1
}

@test "a pilot of srun alone waits for its tag, and is then checked" {
    configure LaunchTimeout=20s
    cluster_start
    srun_at_gate pilot-bad
    holds_for 7 test ! -s "$WORK/srun.out"
    daemon_signal slurmctld CONT
    wait "$srun" || :
    assert_contains "$(<"$WORK/srun.out")" "token-missing: $WORK/bad/idtoken"
}

@test "a pilot of srun alone that needs a lock does not start while its tag cannot be read" {
    cluster_start
    for options in file "other --pilot=file"; do
        # shellcheck disable=SC2086 # two words
        srun_at_gate $options
        wait_until test -s "$WORK/srun.out"
        daemon_signal slurmctld CONT
        wait "$srun" || :
        assert_matches "$(<"$WORK/srun.out")" "pilotguard: state-unknown: c. cannot read job"
        assert_lacks "$(<"$WORK/srun.out")" "task ran"
    done
}

@test "with no lock at stake, srun alone starts although the controller stays silent" {
    cluster_start
    for name in ordinary pilot-good; do
        srun_at_gate "$name"
        wait_until grep -q "task ran" "$WORK/srun.out"
        daemon_signal slurmctld CONT
        wait "$srun"
    done
}
