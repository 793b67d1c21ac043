#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# One start per lock, on three slurmds, and `pilotguard claims`.

load ../harness/bats

setup_file() {
    cluster_create 3
    export CLAIMS=$CLUSTER/claims RECORDS=$CLUSTER/records
    mkdir "$RECORDS"
    put_file "$RECORDS/ask" <<END
#!/bin/sh
[ "\$(id -un)" = $JOB_USER ] && cat "$RECORDS/\$1"
END
    chmod 755 "$RECORDS/ask"
    guard_on
    guard_conf <<END
ClaimDir=$CLAIMS ClaimUser=$OTHER_USER LaunchTimeout=50s
Profile=DEFAULT MatchUser=$JOB_USER StateKey={id} BackoffAfter=0
Profile=file MatchName=file-{id} State=file StateSource=$RECORDS/{id}
Profile=command MatchName=command-{id} State=command StateSource=$RECORDS/ask
END
    cluster_start
    pilotguard check --init
}

teardown() {
    report_on_failure
    cancel_all_jobs
}

# lock ID [LOCK_COUNT]
lock() {
    put_file "$RECORDS/$1" <<<"{\"state\": \"Locked\", \"lock_count\": ${2-null}}"
}

# outcome SBATCH_OPTION...: runs a pilot, and prints "started" or the reason why it was not.
outcome() {
    local job
    job=$(run_job "$@" --wrap 'echo started')
    job_output "$job" | sed -nE 's/^(started)$/\1/p; s/^pilotguard: ([a-z-]+): .*/\1/p'
}

claims_of() {
    pilotguard claims --json | jq -c --arg key "$1" '[.claims[] | select(.key == $key) | .lock_count]'
}

@test "of 50 jobs that race for one lock on three nodes, exactly one starts" {
    lock race 1
    for ((n = 0; n < 50; n++)); do
        submit --hold -J file-race -w "c$((n % 3 + 1))" -o race-%j.out --wrap 'echo started'
    done >"$BATS_TEST_TMPDIR/jobs"
    scontrol release "$(paste -sd, "$BATS_TEST_TMPDIR/jobs")"
    wait_until -t 180 queue_is_empty

    assert_equal "$(cat "$WORK"/race-*.out | grep -cx started)" 1
    assert_equal "$(cat "$WORK"/race-*.out | grep -c '^pilotguard: already-claimed: ')" 49
    assert_equal "$(squeue -h -t all -n file-race -o %N | sort -u | xargs)" "c1 c2 c3"
    assert_equal "$(sinfo -h -o %T)" idle
}

@test "a new lock starts again, also when a command run as the job's user tells of it" {
    lock again 1
    assert_equal "$(outcome -J command-again -w c1)" started
    assert_equal "$(outcome -J command-again -w c2)" already-claimed
    lock again 2
    assert_equal "$(outcome -J command-again -w c3)" started
    assert_equal "$(claims_of again)" "[1,2]"
}

@test "a refusal takes no claim" {
    lock refused 1
    install -d -m 555 "$WORK/read-only"
    assert_equal "$(outcome -J file-refused --pilot-bind="$WORK/read-only:rw")" bind-unusable
    assert_equal "$(claims_of refused)" "[]"
    assert_equal "$(outcome -J file-refused --pilot-bind="$WORK/read-only")" started
}

@test "with no lock_count, the record starts again once the holder has left the queue" {
    lock plain
    holder=$(submit -J file-plain -w c1 --wrap 'touch holding; sleep 600')
    wait_until test -e "$WORK/holding"
    assert_equal "$(outcome -J file-plain -w c2)" already-claimed
    scancel "$holder"
    wait_until queue_is_empty
    assert_equal "$(outcome -J file-plain -w c2)" started
}

@test "the holder's own steps run although the record has become Running" {
    lock steps 1
    job=$(submit -J file-steps -N 2 --wrap \
        'touch stepping; until [ -e go ]; do sleep 0.1; done; srun echo step')
    wait_until test -e "$WORK/stepping"
    put_file "$RECORDS/steps" <<<Running
    touch "$WORK/go"
    wait_until job_has_ended "$job"
    assert_equal "$(job_output "$job" | xargs)" "step step"
}

@test "claims are ClaimUser's, and the job's user cannot remove them" {
    need_root
    lock owned 1
    assert_equal "$(outcome -J file-owned)" started
    assert_equal "$(stat -c %U "$CLAIMS" "$CLAIMS"/owned.*.claim | uniq)" "$OTHER_USER"
    run ! as_user rm -f "$CLAIMS"/owned.*.claim
}

@test "a node that sees another folder at that path starts nothing" {
    need_root
    lock elsewhere 1
    mount -t tmpfs local "$CLAIMS"
    run outcome -J file-elsewhere
    left=$(ls -A "$CLAIMS")
    umount --lazy "$CLAIMS"
    assert_equal "$output:$left" state-unknown:
}

@test "pruning takes only old claims whose jobs have left the queue" {
    lock over 1
    lock live 1
    assert_equal "$(outcome -J file-over)" started
    wait_until queue_is_empty
    submit -J file-live --wrap 'touch living; sleep 600'
    wait_until test -e "$WORK/living"

    run -0 pilotguard claims --prune
    assert_contains "$output" "Pruned 0 of"
    run -0 pilotguard claims --prune --older-than 0
    assert_equal "$(claims_of over) $(claims_of live)" "[] [1]"
    assert_equal "$(jq -r .job_id "$CLAIMS"/starts/*)" "$(squeue -h -o %A)"
    assert_matches "$(find "$CLAIMS" -maxdepth 1 -type f ! -name .pilotguard-claims -printf %f)" '^live[^~]*claim$'
    assert_equal "$(outcome -J file-live)" already-claimed
    run -0 as_user pilotguard claims
    assert_matches "$output" "live +1 +[0-9]+ +c[123] .* $RECORDS/live"
}

@test "nothing is pruned while the controller cannot say who is queued" {
    lock kept 1
    assert_equal "$(outcome -J file-kept)" started
    daemon_stop slurmctld
    run pilotguard claims --prune --older-than 0
    controller_start
    assert_equal "$status $(claims_of kept)" "2 [1]"
}

@test "without ClaimDir the controller lets one launch start under each lock" {
    sed -i '/^ClaimDir=/d' "$GUARD_CONF"
    lock twice 1
    assert_equal "$(outcome -J file-twice -w c1) $(outcome -J file-twice -w c2)" "started already-claimed"
    lock twice 2
    assert_equal "$(outcome -J file-twice)" started
    put_file "$RECORDS/twice" <<<Running
    assert_equal "$(outcome -J file-twice)" state-running
}

@test "without ClaimDir, a record with no lock_count starts again once the holder has left the queue" {
    sed -i '/^ClaimDir=/d' "$GUARD_CONF"
    lock uncounted
    holder=$(submit -J file-uncounted -w c1 --wrap 'touch holding-alone; sleep 600')
    wait_until test -e "$WORK/holding-alone"
    assert_contains "$(job_output "$(run_job -J file-uncounted --wrap true)")" "claimed by job $holder"
    scancel "$holder"
    wait_until queue_is_empty
    assert_equal "$(outcome -J file-uncounted -w c2)" started
}
