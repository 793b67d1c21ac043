#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# ./run demo and ./run shell. tests/package/source.bats runs the demo on a fresh machine.

load ../harness/bats

# Whatever outlives the command becomes a child of this outer subreaper, which then keeps waiting.
start_watched() {
    CLUSTER=$BATS_TEST_TMPDIR
    mkdir "$CLUSTER"/{log,run}
    # A background command starts with SIGINT ignored; one in a terminal does not.
    daemon_start watched env --default-signal=INT,QUIT setsid "$@"
}

assert_nothing_is_left() {
    wait_until process_is_gone "$(<"$CLUSTER/run/watched.subreapers")"
}

teardown() {
    [[ -z ${CLUSTER-} ]] || daemon_log watched
}

assert_whole_story() {
    wait_until -t 180 log_has watched 'Core-seconds|went wrong'
    assert_nothing_is_left
    for words in Requeue=0 launch=started token-missing c1:idle state-running TimeLimit=02:00:00 \
        "site OLD has closed" Requeue=1 "FAILED on c1" "COMPLETED on c2" \
        "--requeue is overridden" "HELD  FAILED  SHORT"; do
        assert_contains "$(daemon_log watched)" "$words"
    done
}

@test "the demo tells its whole story, and leaves no process behind" {
    start_watched "$TOP/run" demo
    assert_whole_story
}

@test "the demo works without root" {
    need_root
    # The checkout may be closed to that user.
    copy=$(mktemp -d)
    env -C "$TOP" cp -r --parents tools tests/harness "$copy"
    chmod -R a+rX "$copy"
    start_watched setpriv --reuid bob --regid bob --init-groups env -C / -u SANDBOX_IS_PRIVATE \
        TOP="$copy" "$copy/tests/harness/sandbox" bash "$copy/tools/demo/scenes.sh"
    assert_whole_story
    log_has watched MatchUser=bob
}

@test "Ctrl-C ends the demo, and leaves no process and no folder behind" {
    start_watched "$TOP/run" demo
    wait_until -t 180 log_has watched 'Submitted batch job'
    demo=$(daemon_pid watched)
    scenes=$(pgrep -o -s "$demo" -f '^bash .*scenes')
    scratch=$(sed -zn 's/^TMPDIR=//p' "/proc/$scenes/environ" | tr -d '\0')
    compgen -G "$scratch/cluster.*"
    kill -s INT -- "-$demo"
    assert_nothing_is_left
    assert_lacks "$(daemon_log watched)" Core-seconds
    [[ ! -e $scratch ]]
}

@test "the shell runs one's own configuration, and a running job ends with it" {
    cat >"$BATS_TEST_TMPDIR/typed" <<'END'
echo 'Profile=mine MatchName=mine Token=/nonexistent' >>"$GUARD_CONF"
is_tagged() { [[ $(job_comment "$(submit --hold -J mine job.sh)") ]]; }
wait_until is_tagged
job_output "$(run_job -J mine job.sh)"
wait_until job_is "$(submit --wrap 'sleep 600')" RUNNING
exit
END
    # shellcheck disable=SC2016
    start_watched sh -c 'exec "$0" shell <"$1"' "$TOP/run" "$BATS_TEST_TMPDIR/typed"
    wait_until -t 180 log_has watched 'token-missing: /nonexistent'
    assert_nothing_is_left
}
