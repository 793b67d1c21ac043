# SPDX-License-Identifier: GPL-2.0-or-later
# pause and resume, and what an operator and a pilot's owner see of a pause.
load ../harness/bats
load ../harness/outage
load ../harness/queue

setup_file() {
    need_root
    unset SUDO_USER
    cluster_create 1
    guard_on
    guard_conf <<END
Profile=Gateway MatchName=pilot-{site}
Profile=watched MatchName=watched Mode=observe
END
    # As on a login node: the same profiles, and none of the controller's files.
    sed "s|^DataDir=.*|DataDir=$WORK/elsewhere|" "$GUARD_CONF" | put_file "$CLUSTER/etc/login.conf"
    export LOGIN=--config=$CLUSTER/etc/login.conf
    add_backup
    cluster_start
}

teardown() {
    report_on_failure
    pilotguard resume gateway
    open_partition
    cancel_all_jobs
}

pauses() {
    pilotguard backoff --json | jq -c "[.pauses[] | $1]"
}

is_noted() {
    [[ $(job_comment "$1") == *paused-by=* ]]
}

# rejects MESSAGE ARGUMENT...
rejects() {
    run -2 pilotguard "${@:2}"
    assert_contains "$output" "$1"
}

@test "queued and new pilots wait until resume, and everybody is told who paused and why" {
    close_partition
    queued=$(submit -J pilot-A --wrap true)
    SUDO_USER=ann run -0 pilotguard pause gateway --reason $'50% done, a=b \e[2J'
    clause='paused by ann until resumed: 50% done, a=b \x1b[2J'
    assert_contains "$output" "Gateway (any user): $clause"
    new=$(submit -J pilot-B --wrap true)
    wait_until is_noted "$queued"
    open_partition
    job_is "$(run_job --wrap true)" COMPLETED

    for job in "$queued" "$new"; do
        is_put_off "$job"
        assert_contains "$(pilotguard why "$job")" "It waits because its source is $clause"
        assert_contains "$(as_user pilotguard why "$job" "$LOGIN")" "$clause"
    done
    assert_lacks "$(pilotguard why "$new")" begin_time
    assert_contains "$(pilotguard backoff)" "$clause"
    assert_contains "$(pilotguard metrics)" 'pilotguard_paused_sources{mode="enforce",cause="operator"} 1'
    for screen in "$(pilotguard status)" "$(as_user pilotguard status "$LOGIN")"; do
        assert_matches "$screen" "site=A +0 +1 +- +- +paused"
        assert_contains "$screen" "$clause"
    done

    run -0 pilotguard resume GATEWAY --json
    assert_equal "$(jq -c '[.resumed[].by, .still_paused]' <<<"$output")" '["ann",[]]'
    wait_until job_is "$queued" COMPLETED
    wait_until job_is "$new" COMPLETED
    assert_lacks "$(as_user pilotguard why "$new" "$LOGIN")" "It waits"
}

@test "a pause holds only for its user and captures, and resume names a wider one" {
    pilotguard pause gateway --user "$JOB_USER" --capture site=A
    paused=$(submit -J pilot-A --wrap true)
    job_is "$(run_job -J pilot-B --wrap true)" COMPLETED
    wait_until job_is "$(sbatch --parsable -D / -o /dev/null -J pilot-A --wrap true)" COMPLETED
    is_put_off "$paused"
    run -0 pilotguard resume gateway --capture site=B
    assert_contains "$output" "no such pause"

    pilotguard pause gateway --capture site=A --reason wide
    run -1 pilotguard resume gateway --user "$JOB_USER"
    assert_contains "$output" "still holds: Gateway (any user) site=A: paused by root until resumed: wide"
    assert_equal "$(pauses .user)" '[null]'
    is_put_off "$paused"
}

@test "a pause with --for ends by itself" {
    until=$(pilotguard pause gateway --for 8s --json | jq .pause.until)
    job=$(submit -J pilot-A --wrap true)
    assert_contains "$(as_user pilotguard why "$job" "$LOGIN")" "until $(date -d "@$until" '+%F %T')"
    wait_until job_is "$job" COMPLETED
    (($(SLURM_TIME_FORMAT=%s job_field "$job" StartTime) >= until))
    assert_equal "$(pauses .)" '[]'
}

@test "in observe mode, pause says that nothing will wait" {
    run -0 pilotguard pause watched
    assert_contains "$output" "Mode=observe, so no pilot will wait"
    job_is "$(run_job -J watched --wrap true)" COMPLETED
    assert_contains "$(pilotguard status)" "would be paused by root"
    pilotguard resume watched
}

@test "wrong input is named, and pauses nothing" {
    rejects 'no profile "Gatway"; did you mean' pause Gatway
    rejects 'no profile "absent"' resume absent
    rejects no-such-user pause gateway --user no-such-user
    rejects 'captures no {sight}' pause gateway --capture sight=A
    rejects 'takes KEY=VALUE' pause gateway --capture site=
    rejects 'names site twice' pause gateway --capture site=A --capture site=B
    rejects 'has room for 511' pause gateway --capture "site=$(printf %0600d 0)"
    rejects 'takes 200 bytes, and a pause has room for 199' pause gateway --reason "$(printf %0200d 0)"
    rejects 'from 1s to 365d' pause gateway --for 0
    rejects 'takes a time' pause gateway --for soon
    assert_equal "$(pauses .)" '[]'
}

@test "a full table is said to be full" {
    seq 128 | xargs -P 8 -I {} pilotguard pause gateway --capture site={} >/dev/null
    rejects 'holds 128 pauses already' pause gateway --capture site=more
    pilotguard pause gateway --capture site=7 --reason 'replaces its own'
}

@test "on another host or account, they say where and as whom to run them" {
    for command in pause resume; do
        rejects "run this on the controller (localhost or $BACKUP_HOST), as root or SlurmUser" \
            "$command" gateway "$LOGIN"
        run -2 as_user pilotguard "$command" gateway
        assert_matches "$output" "Permission denied; run this on the controller .* as root or SlurmUser"
    done

    # As on a standby that once had control.
    install -D -t "$WORK/elsewhere" "$CLUSTER/data/controller.status"
    rejects "so nothing was changed; run this on the controller" pause gateway "$LOGIN"
    assert_equal "$(ls "$WORK/elsewhere")" controller.status
    rm -r "$WORK/elsewhere"
}

@test "a pause outlives a restart and a takeover, and is ended on the backup" {
    pilotguard pause gateway --reason kept
    before=$(submit -J pilot-A --wrap true)
    daemon_stop slurmctld
    controller_start
    is_put_off "$(submit -J pilot-A --wrap true)"

    backup_start
    fail_over
    after=$(submit -J pilot-A --wrap true)
    assert_contains "$(job_comment "$after")" paused-reason=kept
    is_put_off "$before"
    pilotguard resume gateway
    wait_until job_is "$before" COMPLETED
    fail_back
}
