#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# One user cannot crowd another's history out of the journal, or their locks out of the ledger.

load ../harness/bats

setup_file() {
    need_root
    cluster_create 1
    export LEDGER=$CLUSTER/state/pilotguard/launches.1
    echo '{"state": "Locked", "lock_count": 1}' >"$WORK/record"
    guard_on
    guard_conf <<END
JournalSize=1M
Profile=locked MatchName=locked-* MatchUser=$JOB_USER State=file StateSource=$WORK/record BackoffAfter=0
Profile=bad MatchName=bad-* Token=$WORK/none BackoffAfter=0
END
    cluster_start
}

# decisions EVENT: how many the counters have.
decisions() {
    pilotguard metrics |
        awk -v event="event=\"$1\"" '/^pilotguard_decisions/ && index($1, event) { n += $2 } END { print n }'
}

has_submissions() {
    [[ $(decisions submit) == "$1" ]]
}

# flood SBATCH_OPTION...: the other user's trial submissions, of twice JournalSize in all.
flood() {
    local before long
    long=$(printf '\\%.0s' {1..1000})
    before=$(decisions submit)
    # shellcheck disable=SC2016 # the inner shell expands it
    as "$OTHER_USER" bash -c 'for _ in {1..200}; do sbatch "$@" &>/dev/null; done; :' - \
        --test-only --pilot --{comment,job-name,mail-user,wckey,chdir}="$long" "$@" --wrap true
    wait_until has_submissions $((before + 200))
}

@test "a flood of trial submissions costs only its own user's lines, and the counters have them all" {
    job=$(run_job -J bad-1 --wrap true)
    wait_until grep -q "\"job_id\":$job," "$CLUSTER/data/journal.jsonl"
    wait_until has_submissions 1
    flood --pilot-bind=not-absolute
    later=$(run_job -J bad-2 --wrap true)
    wait_until has_submissions 202
    flood

    for each in "$job" "$later"; do
        run -1 pilotguard why "$each"
        assert_matches "$output" "Submitted.*token-missing: $WORK/none"
    done
    (($(cat "$CLUSTER"/data/journal*.jsonl | wc -c) <= 1024 * 1024))
    run -0 pilotguard report
    assert_matches "$output" "[0-9]+ older decisions of $OTHER_USER's are left out"
    assert_equal "$(pilotguard report --json | jq '.decisions + .left_out[0].decisions')" 404
}

# repeat_last_verdict COUNT: as if it had come so often. No test has the time for so many launches.
repeat_last_verdict() {
    local line
    daemon_stop slurmctld
    line=$(tail -n 1 "$LEDGER")
    yes "$line" | head -n "$1" >>"$LEDGER"
    controller_start
}

ledger_is_rewritten() {
    [[ ! $(find "$LEDGER" -size +1M 2>/dev/null) ]]
}

assert_claimed() {
    assert_contains "$(job_output "$(run_job -J "$1" --wrap true)")" already-claimed
}

@test "a lock outlasts a day of its user's other launches on 5,000 nodes" {
    job_is "$(run_job -J locked-1 --wrap true)" COMPLETED
    run_job -J bad-3 --wrap true
    repeat_last_verdict 500000
    assert_claimed locked-1
}

@test "a lock outlasts any number of another user's refusals, a rewriting of the files and a restart" {
    job_is "$(run_job -J locked-2 --wrap true)" COMPLETED
    for _ in 1 2; do
        wait_until job_has_ended "$(as "$OTHER_USER" sbatch --parsable -J bad-4 --wrap true)"
        repeat_last_verdict 600000
        assert_claimed locked-2
        wait_until ledger_is_rewritten
    done
    daemon_stop slurmctld
    controller_start
    assert_claimed locked-2
    (($(cat "$LEDGER"* | wc -l) < 530000))
}
