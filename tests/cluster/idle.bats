#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Idle pilots are shown, and under MaxIdle ended. A busy one never is.
# shellcheck disable=SC2016,SC2030,SC2031 # the jobs expand their scripts, and start_pilot sets `job`

load ../harness/bats
load ../harness/outage
load ../harness/retiring
load ../harness/screens

# A little work each moment, in children that end at once.
PAYLOADS='while :; do sh -c "i=0; while [ \$i -lt 30000 ]; do i=\$((i + 1)); done"; sleep 0.3; done'

setup_file() {
    cluster_create 2
    guard_on
    profiles | guard_conf
    echo "$PAYLOADS" | put_file "$WORK/payloads"
    cluster_start
}

profiles() {
    cat <<END
Profile=ended MatchName=ended MaxIdle=6s BackoffAfter=1 MinRunTime=1h
Profile=shown MatchName=shown IdleAfter=3s
Profile=observed MatchName=observed MaxIdle=6s Mode=observe
Profile=withdrawn MatchName=withdrawn ${1-MaxIdle=6s}
Profile=overdue MatchName=overdue ${1-MaxIdle=1s}
Profile=expiring MatchName=expiring Token=$WORK/idtoken TokenMinLife=0
Profile=bearer MatchName=bearer BearerToken=$WORK/bearer TokenMinLife=0
END
}

teardown() {
    report_on_failure
    cancel_all_jobs
}

# outlives_idle_ones NODE JOB...: two idle pilots in turn are ended there, and these are not.
outlives_idle_ones() {
    local spared job
    for _ in 1 2; do
        start_pilot -J ended -w "$1" --wrap 'sleep 600'
        wait_until -t 120 job_is "$job" CANCELLED
    done
    for spared in "${@:2}"; do
        assert_matches "$spared $(job_field "$spared" JobState)" ' (RUNNING|SUSPENDED)$'
    done
}

@test "MaxIdle ends an idle pilot with SIGTERM, says why, and holds nothing against its source" {
    ordinary=$(submit -J analysis --wrap 'sleep 600')
    start_pilot -J ended --wrap "$(retiring 1)"
    wait_until -t 120 job_is "$job" CANCELLED
    assert_contains "$(job_output "$job")" retiring
    assert_contains "$(job_comment "$job")" launch=started,reason=idle,
    await_departures 1 ".job_id == $job and .reason == \"idle\" and .run_time >= 6"
    assert_equal "$(journalled ".job_id == $job and (.failures or .event == \"end\")")" 0
    job_is "$ordinary" RUNNING

    echo "DataDir=$WORK/elsewhere" | put_file "$WORK/login.conf"
    for where in "$GUARD_CONF" "$WORK/login.conf"; do
        run -0 as_user pilotguard why "$job" --config "$where"
        assert_matches "$output" 'Started\..*Ended as idle.*idle: '
        assert_matches "$(pilotguard status --config "$where")" "job $job on c. ended: idle"
    done
}

@test "without MaxIdle it is only shown, at the cost of one update, and until it works again" {
    start_pilot -J shown -w c1 --wrap "mkfifo go; read -r _ <go; sh payloads"
    wait_until -t 120 pilot_is "$job" idle
    noted=$(whole_comment "$job")
    screen=$(in_terminal "pilotguard list; pilotguard status; pilotguard why $job")
    assert_matches "$screen" 'yes \(idle [0-9]+[sm]\).*has 1 pilot idle, for up to.*It is idle'
    assert_fits_80_columns "$screen"
    run -0 pilotguard list --alive --json
    assert_equal "$(pilotguard status --json | jq '.sources[] | select(.profile == "shown") | .idle')" 1
    outlives_idle_ones c2 "$job"
    assert_equal "$(whole_comment "$job")" "$noted"

    echo >"$WORK/go"
    wait_until pilot_is "$job" running
    assert_contains "$noted" idle-on=
    assert_lacks "$(whole_comment "$job")" idle-on=
}

@test "short payloads, work on another node and a step of srun keep a pilot alive" {
    payloads=$(submit -J ended -w c1 --wrap 'sh payloads')
    elsewhere=$(submit -J ended -N 2 --wrap 'srun -N 1 -n 1 -w c2 sh payloads')
    step=$(submit -J ended -w c1 --wrap 'srun sh payloads')
    wait_until -t 120 sh -c "scontrol show job $elsewhere | grep -q idle-on=c1/"
    outlives_idle_ones c1 "$payloads" "$elsewhere" "$step"
    for job in "$payloads" "$elsewhere" "$step"; do
        pilot_is "$job" running
    done
}

@test "of an array only the idle task is ended, though it has the array's own id" {
    array=$(submit -J ended --array 1-2 --wrap '[ $SLURM_ARRAY_TASK_ID = 2 ] || sh payloads; sleep 600')
    wait_until -t 120 job_is "${array}_2" CANCELLED
    job_is "${array}_1" RUNNING
    scancel "$array"
}

@test "a pilot that is idle on all its nodes is ended" {
    start_pilot -J ended -N 2 --wrap 'srun sleep 600'
    wait_until -t 120 job_is "$job" CANCELLED
    assert_matches "$(job_comment "$job")" 'reason=idle,.*idle-on=c.*idle-on=c'
}

@test "a suspended pilot is left alone, and its time begins again when it is resumed" {
    start_pilot -J ended -w c1 --wrap 'sleep 600'
    scontrol suspend "$job"
    outlives_idle_ones c1 "$job"
    run ! pilot_is "$job" idle
    resumed=$SECONDS
    scontrol resume "$job"
    wait_until -t 120 job_is "$job" CANCELLED
    ((SECONDS - resumed >= 5))
}

@test "a pilot is never ended if a node has no step of it, or its children's time is lost" {
    need_tool perl
    unseen=$(submit -J ended -N 2 --wrap 'sleep 600')
    forgetful=$(submit -J ended -w c1 --wrap 'exec perl -e "\$SIG{CHLD} = q(IGNORE); sleep 600"')
    parts=$(submit -J ended -w c1 : -J ended -w c2 --wrap 'sleep 600')
    outlives_idle_ones c1 "$unseen" "$forgetful" "$parts"
    run ! pilot_is "$unseen" idle
}

@test "work in a daemon that has left the pilot's processes keeps it alive" {
    busy=$(submit -J ended -w c1 --wrap '(setsid sh -c "echo \$\$ >daemon; exec timeout 300 sh payloads" &); sleep 600')
    outlives_idle_ones c2 "$busy"
    kill "$(<"$WORK/daemon")"
    wait_until -t 120 job_is "$busy" CANCELLED
}

@test "observe mode ends nothing, and nor does a MaxIdle that the controller no longer has" {
    observed=$(submit -J observed -w c1 --wrap 'sleep 600')
    start_pilot -J withdrawn -w c1 --wrap "timeout 300 sh payloads & echo \$! >busy; exec sleep 600"
    wait_until test -s "$WORK/busy"
    profiles "" | guard_conf_in_force
    kill "$(<"$WORK/busy")"
    wait_until -t 120 pilot_is "$job" idle
    outlives_idle_ones c1 "$observed" "$job"
    # Without cgroups, what has just ended on its node may count as its work.
    wait_until -t 120 pilot_is "$observed" idle
}

@test "a pilot that is past MaxIdle when it is first found idle is shown, though its end is refused" {
    profiles | guard_conf_in_force
    # A pilot with a stopped process is not called idle.
    start_pilot -J overdue -w c1 --wrap 'sh -c "kill -STOP \$\$" & echo $! >stopped; exec sleep 600'
    wait_until test -s "$WORK/stopped"
    profiles "" | guard_conf_in_force
    kill -KILL "$(<"$WORK/stopped")"
    wait_until -t 120 pilot_is "$job" idle
    assert_lacks "$(job_comment "$job")" reason=
    outlives_idle_ones c1 "$job"
}

@test "a pilot is shown once its IDTOKEN has expired, and stays alive; it may outlive a bearer token" {
    mint_token "$WORK/idtoken" pool.example.org 3600
    start_pilot -J expiring --wrap 'sleep 600'
    pilot_is "$job" running
    printf '%s.%s.%s\n' "$(base64url '{"alg":"ES256"}')" \
        "$(base64url "{\"exp\":$((EPOCHSECONDS + 15)),\"iss\":\"https://issuer.example.org\"}")" \
        "$(base64url "$(printf %064d 0)")" | install -m 600 -o "$JOB_USER" /dev/stdin "$WORK/bearer"
    start_pilot -J bearer --wrap 'sleep 600'
    bearer=$job
    mint_token "$WORK/idtoken" pool.example.org 15
    start_pilot -J expiring --wrap 'sleep 600'
    wait_until pilot_is "$job" expired
    pilot_is "$bearer" running
    assert_matches "$(pilotguard list --alive)" "$job +expiring +- +RUNNING +c. +yes \(expired\)"
    assert_contains "$(pilotguard status --top 0)" "has 1 pilot whose credential has expired"
    assert_contains "$(pilotguard why "$job")" "A credential that it started with expired at"
}
