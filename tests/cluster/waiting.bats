#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Why pilots wait, whether to send more, and how to have the running ones retire.
# shellcheck disable=SC2030,SC2031 # start_pilot sets `job`

load ../harness/bats
load ../harness/backoff
load ../harness/screens

setup_file() {
    cluster_create 2
    slurm_conf 'PartitionName=main Nodes=ALL Default=YES MaxTime=60' 'PartitionName=shut Nodes=ALL State=DOWN'
    guard_on
    guard_conf <<END
Profile=gateway MatchName=pilot-{site}-* Token=$WORK/{site}/idtoken
Profile=plain MatchName=plain-{site}
Profile=limited MatchName=limited MaxPilots=1
END
    guard_policy <<'END'
function pilot_submit(job)
    if job.name == "plain-warned" and job.warn_signal == 0 then
        job.warn_signal, job.warn_time, job.warn_flags = 10, 600, slurm.KILL_JOB_BATCH
    end
end
function pilot_launch(job)
    if job.name == "plain-banned" then return pilot.refuse("not here") end
end
END
    sed -i '1s/$/ PolicyTimeout=5s/' "$GUARD_CONF"
    echo "DataDir=$WORK/elsewhere" | put_file "$CLUSTER/etc/login.conf"
    export LOGIN=--config=$CLUSTER/etc/login.conf
    cluster_start
}

teardown() {
    report_on_failure
    cancel_all_jobs
}

# advice JOB [OPTION]
advice() {
    pilotguard why --json "$@" | jq -r '.resubmit | "\(.action) \(.reason) \(.fault) \(.at | type)"'
}

# of_source CAPTURES FILTER [OPTION]
of_source() {
    pilotguard status --json "${@:3}" | jq -c ".sources[] | select(.captures == \"$1\") | $2"
}

@test "a pilot over its partition's limit is blocked, with a remedy, and stays alive" {
    start_pilot -J plain-big -N 2 --exclusive --wrap 'sleep 600'
    patient=$(submit -J plain-patient --wrap true)
    shut=$(submit -J plain-shut -p shut --wrap true)
    job=$(submit -J plain-UKI-SOUTHGRID-RALPP -t 120 --wrap true)
    wait_until pilot_is "$job" blocked
    wait_until pilot_is "$shut" blocked
    wait_until sh -c "pilotguard list | grep -E '^$patient .*\((Resources|Priority)\) +yes \(waiting\)'"
    run -0 pilotguard list --alive --capture site=UKI-SOUTHGRID-RALPP
    assert_matches "$output" '\(PartitionTimeLimit\) +yes \(blocked\).*Lower its --time'
    assert_matches "$(as_user pilotguard why "$job")" "reason is PartitionTimeLimit.*It is blocked.*Lower its --time"
    assert_matches "$(pilotguard why "$patient")" "Slurm's reason is"
    run -0 pilotguard status
    assert_matches "$output" "has 1 pilot blocked: job $job by PartitionTimeLimit"$'\n  Lower its'
    assert_matches "$output" 'site=patient +0 +1 +- +- +(Resources|Priority)'
    assert_equal "$(advice "$job")" "no blocked null null"
    assert_equal "$(of_source site=shut '[.blocked, .slurm_reasons, .resubmit.action]')" '[1,{"PartitionDown":1},"mend"]'
    screen=$(in_terminal "pilotguard list; pilotguard status")
    assert_contains "$screen" "$job plain site=UKI-SOUTHGRID-RALPP"
    assert_fits_80_columns "$screen"

    scontrol update "JobId=$job" TimeLimit=10
    wait_until pilot_is "$job" waiting
}

@test "list --node --ids feeds scancel, and names no other job" {
    ordinary=$(submit -J analysis -w c1 --wrap 'sleep 600')
    start_pilot -J plain-a -w c2 --wrap 'sleep 600'
    other=$job
    start_pilot -J plain-a -w c1 --wrap 'trap "exit 0" USR1; touch trapped; sleep 600 & wait'
    array=$(submit -J plain-array -w c2 --array 1-41:2%1 --wrap 'sleep 600')
    submit -J plain-array --begin now+1hour --array 1-5%2 --wrap true
    wait_until test -e "$WORK/trapped"
    wait_until job_is "${array}_1" RUNNING
    assert_equal "$(pilotguard list --node c1 --ids)" "$job"
    pilotguard list --node c1 --ids | xargs -r scancel --batch --signal USR1
    wait_until job_is "$job" COMPLETED
    assert_equal "$(pilotguard list --node c1 --ids)" ""

    pilotguard list --health waiting --ids | xargs -r scancel
    assert_equal "$(squeue -h -o %i | sort -V | xargs)" "$ordinary $other ${array}_1"
    scancel "$array"
    run -2 pilotguard list --node c3
    assert_contains "$output" 'no node "c3"'
    run -2 pilotguard list --health idel
    assert_contains "$output" "running, expired, idle"
}

@test "a policy has a pilot warned of its end, unless it has asked for that itself" {
    script='trap "echo warned; exit" USR1; echo ready; sleep 600 & wait'
    own=$(submit -J plain-warned -t 60 --signal B:USR2@5 --wrap "$script")
    job=$(submit -J plain-warned -t 60 --wrap "$script")
    for each in "$own" "$job"; do
        wait_until grep -qx ready "$WORK/slurm-$each.out"
        scontrol update "JobId=$each" TimeLimit=10
    done
    wait_until -t 150 grep -qx warned "$WORK/slurm-$job.out"
    job_is "$own" RUNNING
}

@test "why and status tell a node's fault from the source's, and say when to try again" {
    job=$(run_job -J pilot-lost-1 --wrap true)
    assert_equal "$(advice "$job")" "now token-missing node null"
    assert_equal "$(advice "$(run_job -J plain-banned --wrap true)")" "no policy-refused job null"
    assert_equal "$(advice "$(run_job -J plain-fine --wrap true)")" "now null null null"

    mint_token "$WORK/dead/idtoken" pool.example.org -60
    fail_pilots 2 -J pilot-dead-1
    job=$(run_job -J pilot-dead-1 --wrap true)
    wait_until source_is gateway site=dead '.state == "probing"'
    probe=$(of_source site=dead .next_probe)
    assert_equal "$(of_source site=dead '[.delay, .resubmit.action, .resubmit.at]')" "[30,\"mend\",$probe]"
    assert_equal "$(advice "$job")" "mend token-expired source number"
    assert_equal "$(advice "$job" "$LOGIN")" "mend token-expired source null"
    assert_equal "$(of_source site=dead '[.delay, .state, .resubmit.action]' "$LOGIN")" '[null,null,"mend"]'
    pilotguard backoff --clear gateway
    assert_equal "$(advice "$job")" "now token-expired source null"

    pilotguard pause plain --capture site=fine --for 1h
    assert_equal "$(of_source site=fine '.resubmit | [.action, .reason, .at > now + 3000]')" '["later","source-paused",true]'
    start_pilot -J limited --wrap 'sleep 600'
    assert_equal "$(of_source "" '.resubmit | [.action, .reason]')" '["later","too-many-pilots"]'
    assert_equal "$(advice "$job")" "no running null null"
}
