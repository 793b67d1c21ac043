#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Pilots whose output or working folder cannot be used, which Slurm fails before any check.

load ../harness/bats
load ../harness/backoff
load ../harness/launch_checks

setup_file() {
    cluster_create 1
    guard_on
    guard_conf <<END
Profile=loop MatchName=loop
Profile=watched MatchName=watched Mode=observe
Profile=pilot MatchName=pilot* BackoffAfter=0
END
    mkdir -m 755 "$WORK/closed"
    as_user mkdir logs
    cluster_start
}

teardown() {
    report_on_failure
    wait_until node_is c1 IDLE
}

# explained SBATCH_ARGUMENT...: prints explain's verdict.
explained() {
    as_user pilotguard explain --json -J pilot "$@" --wrap true | jq -r .verdict
}

# assert_unwritable TEXT SBATCH_ARGUMENT...: the tag, why and explain agree.
assert_unwritable() {
    job=$(pilot pilot "${@:2}")
    assert_equal "$(job_field "$job" JobState)" FAILED
    assert_contains "$(job_comment "$job")" launch=refused,reason=output-unwritable,node=c1
    wait_until why_says "$job" "output-unwritable: Slurm cannot open the job's ${1//JOB/$job}"
    assert_equal "$(explained "${@:2}")" refused
}

# assert_starts SBATCH_ARGUMENT...
assert_starts() {
    assert_equal "$(explained "$@")" start
    job=$(pilot pilot "$@")
    assert_matches "$(job_field "$job" JobState) $(job_comment "$job")" '^COMPLETED .*launch=started,node=c1$'
}

@test "a missing output folder is named, and its healthy twin runs" {
    assert_starts -o 'logs/%j.out'
    if slurm_at_least 23.02; then
        assert_starts -o 'made/by/slurm/%j.out'
    else
        assert_unwritable "output $WORK/gone/JOB.out: $WORK/gone does not exist on c1" -o 'gone/%j.out'
    fi
    assert_unwritable "output $WORK/closed/gone/JOB.out: " -o 'closed/gone/%j.out'
    assert_matches "$(pilotguard report)" 'output-unwritable +[12] '
    wait_until sh -c "pilotguard metrics | grep -q 'outcome=\"refused\",reason=\"output-unwritable\"} [1-9]'"
    log_has c1 "pilotguard: output-unwritable"
}

@test "so are a closed folder, a folder as the file, the error file and the input" {
    assert_unwritable "output $WORK/closed/a: uid $(id -u "$JOB_USER") cannot write in $WORK/closed on c1" -o closed/a
    assert_unwritable "output $WORK/logs: " -o logs
    assert_unwritable "error file $WORK/closed/JOB.err: " -e 'closed/%j.err'
    assert_unwritable "input $WORK/absent: $WORK/absent does not exist" -i absent
    assert_starts -o /dev/null -e 'logs/%j.err' -i /etc/passwd
}

@test "a file system with no inodes left" {
    need_root
    mount_tmpfs "$WORK/full" nr_inodes=1
    assert_unwritable "output $WORK/full/a: uid $(id -u "$JOB_USER") cannot write in $WORK/full on c1: No space" -o full/a
}

@test "a missing working folder fails a pilot that writes there, and otherwise warns" {
    assert_unwritable "output $WORK/closed/gone/slurm-JOB.out: " -D "$WORK/closed/gone"
    job=$(pilot pilot -D "$WORK/closed/gone" -o "$WORK/slurm-%j.out")
    assert_warned "$job" output-unwritable "the job runs in /tmp, since $WORK/closed/gone does not exist"
    assert_runs "$(pilot pilot -D /tmp -o "$WORK/slurm-%j.out")"
}

@test "of a job that names no place, explain says that this folder will not do" {
    run -0 as_user env -C "$WORK/closed" pilotguard explain -J pilot --wrap true
    assert_contains "$output" "it would start."$'\n'"But not if it is submitted from this folder"
    assert_lacks "$(as_user pilotguard explain -J pilot --wrap true)" "But not"
}

@test "patterns are read as this release reads them" {
    for pattern in '%x-%u-%N-%5j-%J-%A-%2a-%b-%r-%s-%3t-%n-%%j-%q' 'a\%j\\b'; do
        for array in "" --array=13; do
            job=$(pilot pilot.%j $array -o "$WORK/closed/$pattern")
            wait_until why_says "$job" "Slurm cannot open"
            ours=$(pilotguard why "$job" | grep -oP "the job's output \K\S+(?=: )")
            assert_contains "$(daemon_log c1)" "Could not open stdout file $ours: "
        done
    done
}

@test "it counts for back-off" {
    fail_pilots 3 -J loop -o closed/a
    job=$(submit -J loop --wrap true)
    assert_equal "$(delay_of "$job")" 30
    assert_contains "$(job_comment "$job")" backoff-reason=output-unwritable
    scancel "$job"
}

@test "an observed pilot is not said to have started, and an ordinary job is left alone" {
    job=$(pilot watched -o closed/a)
    assert_contains "$(job_comment "$job")" mode=observe,launch=refused,reason=output-unwritable
    job=$(pilot plain -o closed/a)
    assert_equal "$(job_field "$job" JobState) $(job_comment "$job")" "FAILED "
}
