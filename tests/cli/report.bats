#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# report, why, metrics and backoff on files alone, with no cluster.

load ../harness/bats
load ../harness/screens

setup() {
    DATA=$BATS_TEST_TMPDIR
    export SLURM_CONF=$DATA/slurm.conf TZ=UTC
    echo "DataDir=$DATA" >"$DATA/pilotguard.conf"
}

# record SECONDS_AGO EVENT OUTCOME MEMBERS: adds a line, of profile gateway unless MEMBERS has one.
record() {
    jq -cn "{v: 1, time: $((EPOCHSECONDS - $1)), event: \"$2\", outcome: \"$3\", uid: 0,
        profile: \"gateway\", captures: {site: \"STFC\"}, mode: \"enforce\"} + {$4}" \
        >>"$DATA/journal.jsonl"
}

# finding REASON SEVERITY MESSAGE
finding() {
    echo "findings: [{reason: \"$1\", severity: \"$2\", message: \"$3\", remedy: \"Mend it.\"}]"
}

a_week() {
    record 864000 launch allowed 'job_id: 1, node: "old"'
    record 7200 submit allowed 'submission: "a", delay: 30, edits: ["requeue"], job: {name: "p-1"}'
    record 7100 launch refused "submission: \"a\", job_id: 2, node: \"c1\",
        reason: \"token-missing\", $(finding token-missing error '/t is not on c1')"
    record 60 launch allowed "job_id: 3, node: \"c2\", captures: {site: \"CERN\"},
        $(finding token-scope warning 'no READ')"
    record 30 launch would-refuse "job_id: 4, array_task: \"9_1\", node: \"c2\", profile: \"new\",
        mode: \"observe\", reason: \"bind-missing\", $(finding bind-missing error '/b is not on c2')"
    record 20 end ended-early 'job_id: 3, node: "c2", captures: {site: "CERN"}, reason: "short-run"'
}

json() {
    jq -c "$1" <<<"$output"
}

@test "report adds up by profile, source, reason and node" {
    a_week
    run -0 pilotguard report --since 7d --json
    assert_equal "$(json .totals)" '{"submitted":1,"started":2,"refused":1,"would_refuse":1,"warned":1,"short_run":1,"failed":0,"lost":0,"delayed":1,"would_delay":0}'
    assert_equal "$(json '[.profiles[] | [.profile, .started]]')" '[["gateway",1],["new",1]]'
    assert_equal "$(json '[.sources[] | select(.refused > 0) | [.user, .captures, .last_job]]')" \
        '[["root","site=STFC",2]]'
    assert_equal "$(json '[.reasons[].reason] | sort')" \
        '["bind-missing","short-run","token-missing","token-scope"]'
    assert_equal "$(json '[.nodes[].node]')" '["c2","c1"]'
    assert_equal "$(json '[.would_refuse[] | [.profile, .reason]]')" '[["new","bind-missing"]]'
    assert_equal "$(json '[.timeline[].started] | add')" 2
}

@test "report shows aligned tables, what observe mode would have refused, and a timeline" {
    a_week
    run -0 pilotguard report
    assert_contains "$output" "
NODE  STARTED  REFUSED  WOULD-REFUSE  WARNED  SHORT-RUN  LAST-TROUBLE
c2          2        0             1       1          1         job 3
c1          0        1             0       0          0         job 2
old         1        0             0       0          0             -"
    assert_contains "$output" '1 of profile "new" for bind-missing, last job 4
  For example: /b is not on c2'
    assert_matches "$output" 'Every 1d .* 00:00  1  #+'
    assert_lacks "$output" $'\e'
}

@test "report can keep to one profile, and says how many rows it left out" {
    a_week
    run -0 pilotguard report --profile NEW --json
    assert_equal "$(json .decisions)" 1
    run -0 pilotguard report --top 1
    assert_contains "$output" "and 3 more; --top 0 shows all"
    run -0 pilotguard report --since 1s
    assert_equal "$output" "The journal has no such decisions."
}

@test "report takes any period, and has no hours without Slurm" {
    a_week
    run -0 pilotguard report --until 1h --since "$(date -d '3 days ago' +%F)" --json
    assert_equal "$(json '[.decisions, .cost, .spared.refused]')" '[2,null,1]'
    run -2 pilotguard report --since 1h --until 2h
    assert_contains "$output" "before --until"
    run -2 pilotguard report --until 2026-02-30
    assert_contains "$output" "--until takes a time"
}

@test "a report with every column fits a terminal" {
    need_tool socat
    a_week
    record 9 submit allowed 'delay: 30, mode: "observe"'
    record 8 end failed 'job_id: 5, node: "c1", reason: "script-failed", exit_code: 1, run_time: 9'
    record 7 left failed 'job_id: 5, node: "c1", reason: "out-of-memory", state: "OUT_OF_MEMORY"'
    screen=$(in_terminal "pilotguard report")
    assert_matches "$screen" "SUBMITTED.*WOULD-DELAY"
    assert_fits_80_columns "$screen"
}

@test "the timeline loses nothing when the clock jumps about" {
    local ago
    for ago in 5 90000 10 40000000 0 700; do
        record "$ago" launch allowed ''
    done
    run -0 pilotguard report --json
    assert_equal "$(json '[([.timeline[].started] | add), (.timeline | length <= 16)]')" '[6,true]'
}

@test "colour is for a terminal, and NO_COLOR turns it off" {
    need_tool script
    a_week
    run -0 env -u NO_COLOR TERM=xterm script -qec 'pilotguard report' /dev/null
    assert_contains "$output" $'\e[31m'
    run -0 env NO_COLOR=1 TERM=xterm script -qec 'pilotguard report' /dev/null
    assert_lacks "$output" $'\e'
}

@test "report reads past damaged lines, and says so" {
    echo '{"v":1,"time":17' >"$DATA/journal.jsonl"
    a_week
    printf '{"v":1,' >>"$DATA/journal.jsonl"
    run -0 pilotguard report --json
    assert_equal "$(json '[.decisions, .findings[0].reason]')" '[6,"journal-damaged"]'
}

@test "control characters in the journal never reach the terminal" {
    printf '{"v":1,"time":1,"event":"launch","outcome":"would-refuse","job_id":1,"profile":"\e[2J","node":"\e","reason":"\e","findings":[{"reason":"short-run","message":"\e","remedy":"\e"}]}\n' \
        >"$DATA/journal.jsonl"
    run -0 pilotguard report
    assert_lacks "$output" $'\e'
    run -0 pilotguard why 1
    assert_lacks "$output" $'\e'
}

@test "why shows a refused job's history from the journal alone" {
    a_week
    run -1 pilotguard why 2
    assert_contains "$output" 'Job 2 (p-1) is root'\''s pilot of profile "gateway", with site=STFC.'
    assert_contains "$output" 'Submitted. pilotguard turned requeue off. Back-off delayed it by 30s'
    assert_contains "$output" 'c1: Refused before its script ran.
error: token-missing: /t is not on c1
  Mend it.'
}

@test "why finds a task of an array, and what was only observed is a warning" {
    a_week
    run -0 pilotguard why 9_1 --json
    assert_equal "$(json '[.mode, .events[0].outcome, .findings[0].severity, .sources]')" \
        '["observe","would-refuse","warning",["journal"]]'
}

@test "why says when it shows only one task of an array" {
    a_week
    run -0 pilotguard why 4
    assert_contains "$output" "It is the array task 9_1"
    run -0 pilotguard why 9_1
    assert_lacks "$output" "It is the array task"
}

@test "why takes a component of a heterogeneous job" {
    a_week
    run -0 pilotguard why 1+2 --json
    assert_equal "$(json '[.captures.site, .events[].outcome]')" '["CERN","allowed","ended-early"]'
}

@test "why shows the last job that had an id" {
    a_week
    record 10 launch allowed 'submission: "b", job_id: 2, node: "c9"'
    run -0 pilotguard why 2 --json
    assert_equal "$(json '[.events[].node]')" '["c9"]'
}

@test "wrong input and missing files are named" {
    run -2 pilotguard report
    assert_contains "$output" "$DATA/journal.jsonl: No such file or directory; slurmctld writes it"
    run -2 pilotguard backoff
    assert_contains "$output" "$DATA/controller.status"
    run -2 pilotguard report --since soon
    assert_contains "$output" '--since takes a time'
    run -2 pilotguard report --top=-1
    assert_contains "$output" '--top takes a number'
    run -2 pilotguard why 12x
    assert_contains "$output" '"12x" is not a job id'
    run -2 pilotguard why 12
    assert_contains "$output" 'found nothing about job 12'
    run -2 pilotguard metrics --config "$DATA/none"
    assert_contains "$output" "cannot read $DATA/none"
    run -2 pilotguard metrics --output "$DATA/none/x.prom"
    assert_contains "$output" "cannot write $DATA/none/x.prom"
}

@test "metrics say that no controller has written yet, even with a broken configuration" {
    echo NoSuchKey=1 >>"$DATA/pilotguard.conf"
    run -0 pilotguard metrics
    assert_contains "$output" $'\npilotguard_controller_timestamp_seconds 0'
}

@test "metrics read version 1 of the status, and quote whatever a label holds" {
    need_tool promtool
    printf '%s\0' 'format=pilotguard-status 1' saved_at=1700000000 \
        $'counter=3 warnings\ta"b\\\ttoken-scope' >"$DATA/controller.status"
    run -0 pilotguard metrics --output "$DATA/out.prom"
    assert_equal "$output$(stat -c %a "$DATA/out.prom")" 644
    promtool check metrics <"$DATA/out.prom"
    assert_contains "$(<"$DATA/out.prom")" \
        'pilotguard_warnings_total{profile="a\"b\\",reason="token-scope"} 3'
}

@test "each alert fires on its trouble, and none on a healthy site" {
    need_tool promtool
    promtool check rules "$PREFIX/share/pilotguard/pilotguard.rules.yml"
    promtool test rules "$BATS_TEST_DIRNAME/alerts.yml"
}

@test "the ends of pilots are told and added up, and change no other count" {
    record 50 launch allowed 'job_id: 1, node: "c1"'
    record 49 launch allowed 'job_id: 2, node: "c1"'
    record 40 left allowed 'job_id: 1, node: "c1", state: "TIMEOUT", run_time: 60'
    record 30 end failed 'job_id: 2, node: "c1", reason: "script-failed", exit_code: 137, run_time: 9'
    record 29 left failed 'job_id: 2, node: "c1", reason: "out-of-memory", state: "OUT_OF_MEMORY", run_time: 9'
    record 20 left allowed 'job_id: 3, state: "CANCELLED"'
    record 10 left allowed 'job_id: 4, node: "c2", state: "TIMEOUT", run_time: 120'
    run -0 pilotguard report --json
    assert_equal "$(json '[.decisions, .totals.started, .totals.failed, .totals.lost]')" '[3,2,1,1]'
    assert_equal "$(json '[.ends[] | [.state, .count, .run_time]]')" \
        '[["OUT_OF_MEMORY",1,9],["TIMEOUT",2,180],["CANCELLED",1,0]]'
    assert_equal "$(json '[.script_failures[] | [.failed, .run_time]], [.nodes[].node]')" $'[[1,9]]\n["c1"]'
    assert_matches "$(pilotguard report)" 'gateway +TIMEOUT +2 +1m 30s +job 4'
    assert_contains "$(pilotguard why 1)" "c1: Left the queue. It ended TIMEOUT, at its time limit, after 1m."
    assert_matches "$(pilotguard why 2)" "Lost to a fault.*out-of-memory.*OUT_OF_MEMORY"
    assert_contains "$(pilotguard why 3)" "It ended CANCELLED without having had a node."
}
