#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Back-off, against a dispatcher that resubmits whenever its pilot is gone.

load ../harness/bats
load ../harness/backoff
load ../harness/outage

setup_file() {
    cluster_create 2
    guard_on
    guard_conf <<END
Profile=gateway MatchName=pilot-{site}-* Token=$WORK/{site}/idtoken
Profile=slow MatchName=slow-{site}-* Token=$WORK/none
Profile=brief MatchName=brief-* Token=$WORK/brief/idtoken BackoffMax=3s
Profile=lasting MatchName=lasting-* MinRunTime=8s BackoffAfter=2
Profile=watched MatchName=watched-* Token=$WORK/none Mode=observe
Profile=local MatchName=local-* MinRunTime=8s
END
    mint_token "$WORK/good/idtoken"
    cluster_start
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
    assert_contains "${stderr-}" "back-off: this pilot waits"
    assert_contains "$(job_comment "$output")" backoff-delay=3,
    wait_until job_is "$output" COMPLETED
    wait_until source_is brief '' '. == null'
}

@test "the submitter is told, other sources are not delayed, and an administrator can clear one" {
    fail_pilots 3 -J pilot-CERN-1
    run -0 --separate-stderr submit -J pilot-CERN-1 --wrap true
    job=$output
    assert_contains "${stderr-}" "pilotguard: back-off: this pilot waits"
    assert_equal "$(delay_of "$job")" 30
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

@test "pilots that were all submitted before one of them failed count once" {
    # All in one pass of the scheduler. Stragglers would be sent to c2, and leave no node to try.
    scontrol update PartitionName=main State=DOWN
    for _ in 1 2 3 4 5 6; do
        submit -J pilot-BLOCKS-1 --wrap true
    done
    scontrol update PartitionName=main State=UP
    wait_until journal_has 6 '.event == "launch" and .captures.site == "BLOCKS"'
    wait_until source_is gateway site=BLOCKS '.failures == 1'
    job_is "$(run_job -J pilot-BLOCKS-1 --array=1-6 --wrap true)" FAILED
    wait_until journal_has 12 '.event == "launch" and .captures.site == "BLOCKS"'
    wait_until source_is gateway site=BLOCKS '.failures == 2'
    assert_equal "$(journalled '.failures and .captures.site == "BLOCKS"')" 2
}

@test "an owner with no journal sees the delay and its cause" {
    fail_pilots 2 -J pilot-OWNER-1
    failed=$(run_job -J pilot-OWNER-1 --wrap true)
    job=$(submit -J pilot-OWNER-1 --wrap true)
    assert_matches "$(job_comment "$job")" \
        "site=OWNER,backoff-delay=30,backoff-until=[0-9]+,backoff-job=$failed,backoff-reason=token-missing$"
    echo "DataDir=$WORK/elsewhere" | put_file "$WORK/login.conf"
    run -0 as_user pilotguard why "$job" --config "$WORK/login.conf"
    assert_contains "$output" "with site=OWNER."
    assert_contains "$output" "Back-off delayed it by 30s"
    assert_contains "$output" "The last failure was job $failed, with token-missing."
    scancel "$job"
}

@test "--clear releases the pilots that wait for its delay, and no others" {
    fail_pilots 3 -J slow-ONE-1
    fail_pilots 3 -J slow-TWO-1
    for _ in 1 2 3 4; do
        let_go "$(submit -J slow-ONE-1 --wrap true)"
        let_go "$(submit -J slow-TWO-1 --wrap true)"
    done
    waits=$(submit -J slow-ONE-1 --wrap true)
    own=$(($(date +%s) + 400))
    has_own=$(submit -J slow-ONE-1 --begin="$(date -d @$own +%FT%T)" --wrap true)
    later=$(submit -J slow-ONE-1 --begin=now+3600 --wrap true)
    moved=$(submit -J slow-ONE-1 --wrap true)
    scontrol update "JobId=$moved" StartTime=now+7200
    other=$(submit -J slow-TWO-1 --wrap true)
    ordinary=$(submit --begin=now+480 --wrap true)
    assert_equal "$(delay_of "$has_own")" 480

    wait_until source_is slow site=ONE '.delay == 480'
    id=$(pilotguard backoff --json | jq -r '.sources[] | select(.captures == "site=ONE").id')
    run -0 pilotguard backoff --clear "$id" --json
    assert_equal "$(jq -c '.released | map(tonumber) | sort' <<<"$output")" "[$waits,$has_own]"
    wait_until job_has_ended "$waits"
    assert_equal "$(SLURM_TIME_FORMAT=%s job_field "$has_own" EligibleTime)" "$own"
    assert_equal "$(delay_of "$later") $(delay_of "$other") $(delay_of "$ordinary")" "3600 480 480"
    (($(delay_of "$moved") >= 7200))
    scancel "$has_own" "$later" "$moved" "$other" "$ordinary"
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
    scancel --name pilot-DESY-1 # or the next would wait behind this probe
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
