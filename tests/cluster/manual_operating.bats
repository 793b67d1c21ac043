# SPDX-License-Identifier: GPL-2.0-or-later
# The examples of docs/operating.md that need no systemd, and the commands that the manual's sentences
# quote.

load ../harness/backoff
load ../harness/bats
load ../harness/launch_checks
load ../harness/manual
load ../harness/queue

setup_file() {
    cluster_create 1
    guard_on
    local_example start-enforce | guard_conf
    cluster_start
}

STFC=(-J pilot-dynamic-slurm-STFC-1)

@test "status shows a source whose token has expired, and backoff clears it" {
    mint_token "$WORK/srv/storage/slurm-pilot/STFC/idtoken" pool.example.org -60
    fail_pilots 3 "${STFC[@]}"
    wait_until source_is gateway site=STFC '.state == "probing"'
    run -0 run_example operating-status
    assert_matches "$output" "gateway $JOB_USER site=STFC .* token-expired"
    run -0 run_example operating-clear
    assert_matches "$output" 'site=STFC.*Cleared 1 source'
}

@test "a source is paused and resumed" {
    run -0 run_example operating-pause
    assert_matches "$output" 'site=STFC: paused by .*new token at noon.*site=STFC: no longer paused'
}

@test "a user tries a job with a check of their own, and submits it" {
    install -d -o "$JOB_USER" "$WORK/scratch/ann"
    printf '#!/bin/sh\necho script ran\n' | put_file "$WORK/job.sh"
    run -0 user_runs_example users-opt-in
    job=${lines[-1]##* }
    wait_until job_has_ended "$job"
    assert_runs "$job"
    assert_contains "$(job_comment "$job")" "profile=opt-in,bind=$WORK/scratch/ann"
}

@test "every command that a sentence quotes does its job" {
    job=$(pilot glidein-1)
    mapfile -t commands < <(inline_code | grep '^pilotguard [a-z]' |
        sed "s/ 4182$/ $job/; s/ why$/& $job/; s/ policy lint$/& --help/; s/ resume$/& gateway/")
    ((${#commands[@]} > 10))
    for command in "${commands[@]}"; do
        read -ra words <<<"$command"
        if [[ $command == *--watch ]]; then
            run -124 timeout 2 "${words[@]}"
        else
            run "${words[@]}"
            ((status < 2)) || fail "$command: $output"
        fi
    done
}

@test "the test in docs/testing.md passes" {
    example testing-cluster | sed "s|\.\./harness|$TOP/tests/harness|" >"$BATS_TEST_TMPDIR/example.bats"
    run -0 bats --tap "$BATS_TEST_TMPDIR/example.bats"
    assert_contains "$output" $'1..1\nok 1 '
}
