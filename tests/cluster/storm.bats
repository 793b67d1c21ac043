#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Back-off, against a dispatcher that resubmits whenever its pilot is gone.

load ../harness/bats

setup_file() {
    cluster_create 2
    guard_on
    guard_conf <<END
Profile=gateway MatchName=pilot-{site}-* Token=$WORK/{site}/idtoken
Profile=brief MatchName=brief-* Token=$WORK/brief/idtoken BackoffMax=3s
Profile=lasting MatchName=lasting-* MinRunTime=3s BackoffAfter=2
Profile=watched MatchName=watched-* Token=$WORK/none Mode=observe
Profile=local MatchName=local-* MinRunTime=3s
END
    mint_token "$WORK/good/idtoken"
    cluster_start
}

# The seconds by which a job was put off, to the nearest ten: Slurm stamps it a little later.
delay_of() {
    local submitted eligible
    submitted=$(SLURM_TIME_FORMAT=%s job_field "$1" SubmitTime)
    eligible=$(SLURM_TIME_FORMAT=%s job_field "$1" EligibleTime)
    echo $(((eligible - submitted + 5) / 10 * 10))
}

# Skips the wait, which is how these tests let time pass.
let_go() {
    job_has_ended "$1" || scontrol update "JobId=$1" StartTime=now || true
    wait_until job_has_ended "$1"
}

# fail_pilots COUNT SBATCH_ARGUMENT...
fail_pilots() {
    local n
    for ((n = 0; n < $1; n++)); do
        job_is "$(run_job "${@:2}" --wrap true)" FAILED
    done
}

# source_is PROFILE CAPTURES CONDITION: a condition on what `pilotguard backoff` has of it.
source_is() {
    pilotguard backoff --json |
        jq -e "first(.sources[] | select(.profile == \"$1\" and .captures == \"$2\")) // null | $3"
}

@test "the token-path loop makes a tenth of its attempts in an hour, and ends with the token" {
    local clock=0 attempts=0 poll=15 delays=()
    while ((clock < 3600)); do
        job=$(submit -J pilot-STFC-x --wrap true)
        delay=$(delay_of "$job")
        delays+=("$delay")
        let_go "$job"
        job_is "$job" FAILED
        clock=$((clock + delay + poll)) attempts=$((attempts + 1))
    done
    assert_equal "${delays[*]:0:9}" "0 0 0 30 60 120 240 480 600"
    ((attempts * 10 <= 3600 / poll))

    job=$(submit -J pilot-STFC-x --wrap true)
    mint_token "$WORK/STFC/idtoken"
    let_go "$job"
    job_is "$job" COMPLETED
    assert_equal "$(delay_of "$(submit -J pilot-STFC-x --wrap true)")" 0
}

@test "a site recovers by itself, with nobody letting its pilot go" {
    fail_pilots 3 -J brief-1
    mint_token "$WORK/brief/idtoken"
    run -0 --separate-stderr submit -J brief-1 --wrap true
    assert_contains "${stderr-}" "back-off: this pilot waits 3s"
    wait_until job_is "$output" COMPLETED
    wait_until source_is brief '' '. == null'
}

@test "the submitter is told, other sources are not delayed, and an administrator can clear one" {
    fail_pilots 3 -J pilot-CERN-1
    run -0 --separate-stderr submit -J pilot-CERN-1 --wrap true
    job=$output
    assert_contains "${stderr-}" "pilotguard: back-off: this pilot waits 30s, because the last 3"
    assert_equal "$(delay_of "$(submit -J pilot-good-1 --wrap true)")" 0
    wait_until grep -q '"site":"CERN".*"delay"' "$CLUSTER/data/journal.jsonl"
    assert_matches "$(pilotguard why "$job")" 'Back-off delayed it by 30s.*not to begin before'
    scancel "$job"

    wait_until source_is gateway site=CERN '.delay == 30'
    assert_contains "$(pilotguard metrics)" 'pilotguard_backoff_sources{mode="enforce"} 1'
    run -0 pilotguard backoff
    assert_matches "$output" "([0-9a-f]{8})  gateway $JOB_USER site=CERN +3  30s +token-missing, job"
    id=${BASH_REMATCH[1]}
    run -2 pilotguard backoff --clear nothing
    run -0 pilotguard backoff --clear "$id"
    source_is gateway site=CERN '. == null'
    assert_equal "$(delay_of "$(submit -J pilot-CERN-1 --wrap true)")" 0
}

@test "a pilot with a deadline is not delayed past it" {
    fail_pilots 3 -J pilot-HURRIED-x
    job=$(submit -J pilot-HURRIED-x --deadline=now+70seconds --time=1 --wrap true)
    assert_equal "$(delay_of "$job")" 0
    (($(delay_of "$(submit -J pilot-HURRIED-x --wrap true)") >= 30))
}

@test "back-off outlives a reconfigure and a restart" {
    fail_pilots 3 -J pilot-DESY-1
    wait_until source_is gateway site=DESY '.failures == 3'
    scontrol reconfigure
    assert_equal "$(delay_of "$(submit -J pilot-DESY-1 --wrap true)")" 30
    daemon_stop slurmctld
    controller_start
    assert_equal "$(delay_of "$(submit -J pilot-DESY-1 --wrap true)")" 30
    scancel --name pilot-DESY-1
}

@test "pilots that end early are failures, and one that lasts is a success" {
    run_job -J lasting-1 --wrap true
    run_job -J lasting-1 --wrap true
    wait_until source_is lasting '' '.delay == 30 and .reason == "short-run"'
    job=$(submit -J lasting-1 --wrap 'sleep 600')
    scontrol update "JobId=$job" StartTime=now
    wait_until source_is lasting '' '. == null'
    scancel "$job"
}

@test "observe mode records back-off and delays nothing" {
    for _ in 1 2 3 4; do
        job=$(run_job -J watched-1 --wrap true)
    done
    assert_equal "$(delay_of "$job")" 0
    wait_until source_is watched '' '.failures == 4 and .mode == "observe"'
    assert_contains "$(pilotguard why "$job")" "Back-off would have delayed it by 30s"
}

@test "a source is not delayed for one node's failures while it succeeds on another" {
    run_job -J local-1 -w c1 --wrap true
    wait_until source_is local '' '.failures == 1'
    lasting=$(submit -J local-1 -w c2 --wrap 'sleep 600')
    wait_until source_is local '' '. == null'

    for _ in 1 2 3; do
        job=$(run_job -J local-1 -w c1 --wrap true)
        assert_contains "$(job_comment "$job")" reason=short-run
    done
    assert_equal "$(delay_of "$(submit -J local-1 --wrap true)")" 0
    scancel "$lasting"
}
