#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Real Dask-jobqueue and Parsl, run by an ordinary user, under their presets.

load ../harness/bats
load ../harness/backoff
load ../harness/outage

# Python starts slowly on a busy machine.
PATIENTLY=(wait_until -t 240)

setup_file() {
    need_root # they listen on ports of their own choice
    [[ -e $DISPATCHERS/bin/process_worker_pool.py ]] || lacking "Dask-jobqueue and Parsl"
    cluster_create 1
    guard_on
    guard_conf <<END
Profile=dask-unmounted Preset=dask MatchName=unmounted Bind=$WORK/absent
Profile=dask-strict Preset=dask MatchName=strict-{kind} FailedExit=backoff BackoffAfter=1
Profile=dask Preset=dask Bind=$WORK BackoffAfter=1
Profile=parsl-idle Preset=parsl MatchName=parsl.orphan* MaxIdle=20s
Profile=parsl Preset=parsl Bind=$WORK/{label}
END
    mkdir "$WORK/mounted"
    install -m 644 "$TOP"/tests/dispatchers/*.py "$WORK"
    cluster_start
}

teardown() {
    [[ ${BATS_TEST_COMPLETED-} ]] || tail -n 30 "$BATS_TEST_TMPDIR/said" "$WORK"/slurm-*.out || :
    report_on_failure
    cancel_all_jobs
}

# dispatcher_start SCRIPT ARGUMENT...
dispatcher_start() {
    mkfifo "$BATS_TEST_TMPDIR/commands"
    as_user env PATH="$DISPATCHERS/bin:$PATH" timeout 600 python "$@" \
        <"$BATS_TEST_TMPDIR/commands" >"$BATS_TEST_TMPDIR/said" 2>&1 3>&- &
    dispatcher=$!
    exec {commands}>"$BATS_TEST_TMPDIR/commands"
}

tell() {
    printf '%s\n' "$@" >&"$commands"
}

dispatcher_stop() {
    exec {commands}>&-
    wait "$dispatcher"
    wait_until queue_is_empty
}

# Has it compute, and sets `job` to the pilot that did.
compute() {
    tell compute
    "${PATIENTLY[@]}" grep -q '^144 from job ' "$BATS_TEST_TMPDIR/said"
    job=$(sed -n 's/^144 from job //p' "$BATS_TEST_TMPDIR/said")
}

descendants_of() {
    local child
    for child in $(pgrep -P "$1"); do
        echo "$child"
        descendants_of "$child"
    done
}

# jobs_named PREFIX STATES
jobs_named() {
    squeue -h -t "$2" -o '%A %j' | awk -v name="$1" 'index($2, name) == 1 { print $1 }' | grep .
}

# assert_guarded JOB TAG
assert_guarded() {
    assert_matches "$(job_field "$1" UserId) $(job_field "$1" Requeue)" "^$JOB_USER\(.* 0$"
    assert_matches "$(job_comment "$1")" "^pilotguard:$2,.*launch=started"
}

# assert_refusal_is_found NAME PATH: as the user would look for it, with no job id to go by.
assert_refusal_is_found() {
    "${PATIENTLY[@]}" jobs_named "$1" FAILED
    job=$(jobs_named "$1" FAILED)
    wait_until journal_has 1 ".job_id == $job and .event == \"launch\""
    run as_user pilotguard status
    assert_matches "$output" "job $job on c1 refused: bind-missing"
    run -1 as_user pilotguard why "$job"
    assert_matches "$output" "Refused.*bind-missing: .*$2"
}

# scale_down NAME PROFILE: of two workers, one is scaled away and one is closed with the cluster.
scale_down() {
    dispatcher_start dask_user.py "$1"
    tell "scale 2" "await 2"
    compute
    assert_guarded "$job" "profile=$2"
    tell "scale 1"
    "${PATIENTLY[@]}" jobs_named "$1" CANCELLED,COMPLETED,FAILED
    dispatcher_stop

    # The journal is in order, so a later job's record shows that nothing else is on its way.
    later=$(submit -J "$1" --wrap '# distributed.cli.dask_worker')
    assert_equal "$(delay_of "$later")" 0
    wait_until journal_has 1 ".job_id == $later and .event == \"launch\""
    assert_equal "$(journalled ".profile == \"$2\" and (.event == \"end\" or .failures)")" 0
}

@test "Dask computes through a guarded pilot, and scaling down causes no back-off" {
    scale_down dask-worker dask
}

@test "nor does scaling down with FailedExit=backoff" {
    scale_down strict-healthy dask-strict
}

@test "a Dask worker that fails at once does count, under its preset alone" {
    dispatcher_start dask_user.py broken --no-such-option
    tell "scale 1"
    "${PATIENTLY[@]}" source_is dask '' '.failures == 1'
    dispatcher_stop
}

@test "the user of a refused Dask worker finds the reason" {
    dispatcher_start dask_user.py unmounted
    tell "scale 1"
    assert_refusal_is_found unmounted "$WORK/absent"
    dispatcher_stop
}

@test "Parsl computes through a guarded pilot" {
    dispatcher_start parsl_user.py mounted
    compute
    assert_guarded "$job" profile=parsl,label=mounted
    dispatcher_stop
}

@test "the user of a refused Parsl block finds the reason" {
    dispatcher_start parsl_user.py absent
    assert_refusal_is_found parsl.absent "$WORK/absent"
    dispatcher_stop
}

@test "MaxIdle ends the block of a Parsl workflow that was killed" {
    dispatcher_start parsl_user.py orphan
    compute
    mapfile -t family < <(descendants_of "$dispatcher")
    for pid in "${family[@]}"; do
        [[ $(tr '\0' ' ' <"/proc/$pid/cmdline") != "python parsl_user.py"* ]] || workflow+=("$pid")
    done
    kill -KILL "${workflow[@]}"
    "${PATIENTLY[@]}" job_is "$job" CANCELLED
    kill -KILL "${family[@]}" 2>/dev/null || :
    assert_contains "$(job_comment "$job")" reason=idle
    wait_until journal_has 1 ".job_id == $job and .reason == \"idle\""
}
