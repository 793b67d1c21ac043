#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# status, and what list, why, report, backoff and the metrics say in awkward cases.

load ../harness/bats
load ../harness/backoff
load ../harness/outage
load ../harness/screens

setup_file() {
    cluster_create 2
    guard_on
    echo 'function pilot_submit(job)
        if job.name:find("banned") then return pilot.refuse("no such site") end
    end' | put_file "$CLUSTER/etc/site.lua"
    guard_conf <<END
Policy=site.lua PolicyTimeout=5s
Profile=gateway MatchName=pilot-{site}-* Token=$WORK/{site}/idtoken
Profile=scripted MatchScript=my_worker
Profile=quiet MatchName=quiet
Profile=watched MatchName=watched Token=/absent Mode=observe
END
    mint_token "$WORK/good/idtoken"
    # As on a login node: the same profiles, and none of the controller's files.
    sed "s|^DataDir=.*|DataDir=$WORK/elsewhere|" "$GUARD_CONF" | put_file "$CLUSTER/etc/login.conf"
    export LOGIN=--config=$CLUSTER/etc/login.conf
    cluster_start
}

teardown() {
    report_on_failure
    cancel_all_jobs
}

@test "status shows each part, each source and the latest events, on one screen of 80 columns" {
    start_pilot -J pilot-good-1 --wrap 'sleep 600'
    fail_pilots 3 -J pilot-UKI-SOUTHGRID-RALPP-1
    submit -J pilot-UKI-SOUTHGRID-RALPP-1 --wrap true
    run -1 submit -J pilot-banned-1 --wrap true
    wait_until journal_has 1 '.outcome == "refused" and .event == "submit"'
    pilotguard doctor

    run -0 pilotguard status
    assert_matches "$output" 'controller +ok .*nodes +ok .*configuration +ok +profiles: 3 enforced.*policy +ok +loaded.*doctor +ok .*found nothing'
    assert_matches "$output" "gateway $JOB_USER site=good +1 +0 +[0-9]+[sm] ago +- +at once"
    assert_matches "$output" "site=UKI-SOUTHGRID-RALPP +0 +1 +- +token-missing +(probe in|in|waits) [0-9]+s"
    assert_matches "$output" $'job [0-9]+ on c. refused: token-missing\n  '"$WORK/UKI"
    assert_contains "$output" "a submission of $JOB_USER's refused: policy-refused"$'\n  no such site'
    assert_equal "$(pilotguard status --json | jq -c '[.sources[] | [.captures, .running, .last_reason]] | sort')" \
        '[["site=UKI-SOUTHGRID-RALPP",0,"token-missing"],["site=banned",0,"policy-refused"],["site=good",1,null]]'

    screen=$(in_terminal "pilotguard status")
    assert_contains "$screen" site=UKI-SOUTHGRID-RALPP
    assert_fits_80_columns "$screen"
    (($(wc -l <<<"$screen") <= 24))
    screen=$(in_terminal "pilotguard report")
    assert_contains "$screen" site=UKI-SOUTHGRID-RALPP
    assert_fits_80_columns "$screen"
}

@test "an ordinary user sees their own pilots and refusals, on the controller and elsewhere" {
    need_root
    failed=$(run_job -J pilot-mine-1 --wrap true)
    sbatch -Q -D / -o /dev/null -J pilot-roots-1 --wrap true
    wait_until journal_has 1 '.event == "launch" and .captures.site == "roots"'
    for where in "--config=$GUARD_CONF" "$LOGIN"; do
        run -0 as_user pilotguard status --top 0 "$where"
        assert_matches "$output" "site=mine +0 +0 +- +token-missing.*job $failed on c. refused: token-missing"
        assert_lacks "$output" site=roots
        assert_lacks "$output" doctor
    done
}

@test "a start that ended badly is no success" {
    job_is "$(run_job -J quiet --wrap 'exit 3')" FAILED
    wait_until journal_has 1 '.profile == "quiet" and .event == "end"'
    assert_matches "$(pilotguard status --top 0)" "quiet $JOB_USER +0 +0 +- +script-failed"
}

@test "a pilot that observe mode lets start is a success, and its source still comes first" {
    start_pilot -J watched --wrap 'sleep 600'
    wait_until journal_has 1 ".job_id == $job and .event == \"launch\""
    for where in "--config=$GUARD_CONF" "$LOGIN"; do
        run pilotguard status --top 1 "$where"
        assert_matches "$output" "watched $JOB_USER +1 +0 +[0-9]+[sm] ago +token-missing"
        assert_matches "$output" "job $job on c. would be refused"
    done
}

@test "an ordinary user is told when accounting cannot be read" {
    need_root
    install -D /dev/stdin "$WORK/broken/sacct" <<<$'#!/bin/sh\necho no slurmdbd >&2; exit 1'
    run -0 as_user env "PATH=$WORK/broken:$PATH" pilotguard status "$LOGIN"
    assert_matches "$output" 'accounting +warn +.*sacct failed: no slurmdbd'
    assert_lacks "$(as_user pilotguard status "$LOGIN")" accounting
}

@test "on the controller, a DataDir without readable figures is a fault" {
    echo "DataDir=$WORK/lost" | put_file "$WORK/lost.conf"
    run -1 pilotguard status --config "$WORK/lost.conf"
    assert_matches "$output" "controller +BAD +.*$WORK/lost/controller.status: No such file"

    # The same controller, as a host of another name sees it.
    sed 's/^SlurmctldHost=.*/SlurmctldHost=far(127.0.0.1)/' "$SLURM_CONF" >"$WORK/far.conf"
    SLURM_CONF=$WORK/far.conf run -0 pilotguard status --config "$WORK/lost.conf"
    assert_contains "$output" "run this on the controller"

    mkdir -p "$WORK/lost/journal.jsonl"
    echo nonsense >"$WORK/lost/controller.status"
    run -1 pilotguard status --config "$WORK/lost.conf"
    assert_matches "$output" 'controller +BAD +.*is damaged.*journal +warn +.*Is a directory'
}

@test "status says when the configuration is broken, and --watch follows that" {
    cp "$GUARD_CONF" "$WORK/kept.conf"
    pilotguard status --watch --interval 1s --json >"$WORK/watched" 3>&- &
    watcher=$!
    wait_until grep -q '"ok":true' "$WORK/watched"
    echo Nonsense=1 | cat "$WORK/kept.conf" - | put_file "$GUARD_CONF"
    wait_until grep -q '"configuration":{"severity":"error","message":"slurmctld cannot use it' "$WORK/watched"
    kill "$watcher"
    run -1 pilotguard status
    put_file "$GUARD_CONF" <"$WORK/kept.conf"
    assert_matches "$output" 'configuration +BAD'
    wait_until pilotguard status
}

@test "an owner's status shows a rejected submission and its message, and another user's does not" {
    need_root
    run -0 as_user pilotguard status
    assert_matches "$output" "a submission of $JOB_USER's refused: policy-refused.*no such site"
    assert_lacks "$(as nobody pilotguard status)" "no such site"
}

@test "report picks by user and by reason, and shows a rejected submission's message" {
    run -0 pilotguard report --reason Policy-Refused --user "$JOB_USER"
    assert_matches "$output" $'^1 decision .*Rejected at submission:\n1 of profile "gateway" for policy-refused\n  For example: no such site'
    assert_equal "$(pilotguard report --user 54321)" "The journal has no such decisions."
    run -2 pilotguard report --reason token-mising
    assert_contains "$output" 'did you mean'
}

@test "a running pilot whose AdminComment was overwritten is never called absent" {
    start_pilot -J pilot-good-2 --wrap 'sleep 600'
    for comment in "ticket 4711" ""; do
        scontrol update "JobId=$job" "AdminComment=$comment"
        run -0 as_user pilotguard list --alive --capture site=good "$LOGIN"
        assert_matches "$output" "$job +gateway +site=good +RUNNING +c. +yes \(running, tag lost\)"
    done
    run -1 as_user pilotguard list --alive --capture site=other "$LOGIN"

    # Nothing in the queue shows this profile, but the journal does.
    start_pilot -J anything --wrap 'sleep 600 # my_worker'
    wait_until journal_has 1 ".job_id == $job"
    scontrol update "JobId=$job" AdminComment=note
    run -0 pilotguard list --alive --profile scripted
    scontrol update "JobId=$job" AdminComment=
    run -0 pilotguard list --alive --profile scripted
    scontrol update "JobId=$job" AdminComment=note
    run -2 as_user pilotguard list --alive --profile scripted "$LOGIN"
    assert_contains "$output" "cannot tell if job $job is such a pilot"
}

@test "why says that requeue was turned off" {
    job=$(run_job -J quiet --wrap true)
    wait_until journal_has 1 ".job_id == $job and .event == \"launch\""
    assert_contains "$(pilotguard why "$job")" "Submitted. pilotguard turned requeue off."$'\n'
}

@test "a counter is there at zero before its first event" {
    assert_contains "$(pilotguard metrics)" \
        'pilotguard_decisions_total{profile="quiet",mode="enforce",event="launch",outcome="refused",reason="space-low"} 0'
    assert_contains "$(pilotguard metrics)" 'pilotguard_backoff_delays_total{profile="quiet",mode="enforce"} 0'
}

@test "controls in a job's name never reach the terminal" {
    job=$(run_job -J $'pilot-a\xe2\x80\xaeb\xc2\x9bc-1' --wrap true)
    wait_until journal_has 1 ".job_id == $job and .event == \"launch\""
    for command in "why $job" "status --top 0" "report --top 0" backoff; do
        for json in "" --json; do
            read -ra words <<<"$command $json"
            for where in "--config=$GUARD_CONF" "$LOGIN"; do
                run pilotguard "${words[@]}" "$where"
                assert_lacks "$output" $'\xe2\x80\xae'
                assert_lacks "$output" $'\xc2\x9b'
            done
        done
    done
    assert_contains "$(pilotguard why "$job")" 'pilot-a\xe2\x80\xaeb\xc2\x9bc-1'
}

@test "figures that slurmctld could not save are said to be old" {
    mkdir "$WORK/elsewhere"
    LC_ALL=C sed -E "0,/$(date +%s | cut -c-3)[0-9]{7}/s//$(($(date +%s) - 7200))/" \
        "$CLUSTER/data/controller.status" >"$WORK/elsewhere/controller.status"
    run -0 pilotguard backoff "$LOGIN"
    assert_contains "$output" "this table is old: slurmctld last saved its figures 2h"
    run -1 pilotguard status "$LOGIN"
    assert_matches "$output" 'controller +BAD +slurmctld last saved its figures 2h'
    assert_lacks "$(pilotguard backoff)" old
}

@test "with the controller down, the pilots in the queue are unknown and not zero" {
    start_pilot -J pilot-good-3 --wrap 'sleep 600'
    wait_until journal_has 1 ".job_id == $(squeue -h -o %A) and .event == \"launch\""
    daemon_stop slurmctld
    text=$(pilotguard status --top 0) || :
    json=$(pilotguard status --json) || :
    elsewhere=$(as_user pilotguard status "$LOGIN") || :
    controller_start
    assert_matches "$text" 'controller +BAD.*site=good +\? +\? '
    assert_equal "$(jq -c '[.sources[] | .running, .waiting] | unique' <<<"$json")" '[null]'
    assert_lacks "$elsewhere" "No pilots"
    assert_contains "$elsewhere" "The queue cannot be read"
}
