# SPDX-License-Identifier: GPL-2.0-or-later
# Reach= and a policy's addresses, and checks that wait side by side. Every address is on the
# loopback of the cluster's own network, and no name is asked of DNS.

load ../harness/bats
load ../harness/dead_mount
load ../harness/launch_checks

setup_file() {
    [[ ${SANDBOX_IS_PRIVATE-} ]] || return 0
    cluster_create 1
    OPEN=$(cluster_port 21) SHUT=$(cluster_port 22) SILENT=$(cluster_port 23)
    export OPEN SHUT SILENT
    sed '/^hosts:/d; $a hosts: files' /etc/nsswitch.conf | put_file "$CLUSTER/nsswitch.conf"
    printf '%s\n' "127.0.0.1 localhost" "127.0.0.2 twin" "127.0.0.1 twin" | put_file "$CLUSTER/hosts"
    mount --bind "$CLUSTER/nsswitch.conf" /etc/nsswitch.conf
    mount --bind "$CLUSTER/hosts" /etc/hosts
    guard_on
    configure 2m
    cluster_start
    daemon_start server socat -u "TCP-LISTEN:$OPEN,bind=127.0.0.1,fork" SYSTEM:"wc -c >>$WORK/heard"
    wait_until is_listening "$OPEN"
}

setup() {
    need_root
}

# configure LAUNCH_TIMEOUT
configure() {
    put_file "$CLUSTER/etc/pilotguard.lua" <<'END'
function pilot_submit(job)
    local address = (job.script or ""):match("tcp://(%S+)")
    if address then pilot.add_address(address) end
end
END
    guard_conf <<END
LaunchTimeout=$1 Policy=$CLUSTER/etc/pilotguard.lua PolicyTimeout=10s
Profile=DEFAULT BackoffAfter=0
Profile=reach MatchName=reach Reach={env:SERVER}
Profile=lenient MatchName=lenient Reach=127.0.0.1:$SHUT Warn=unreachable
Profile=dask MatchName=dask
Profile=slow MatchName=slow Bind=$WORK/dead/a,$WORK/dead/b,$WORK/absent Mount=$WORK/dead \\
    Space=$WORK/dead/c:1M Reach=127.0.0.1:$SILENT,localhost:$SILENT,127.0.0.1:$SHUT
END
}

is_listening() {
    [[ $(ss -Hltn "sport = $1") ]]
}

reach() {
    SERVER=$1 pilot reach
}

@test "a pilot whose server listens starts, after one connection that carries nothing" {
    assert_runs "$(reach "localhost:$OPEN")"
    wait_until test -s "$WORK/heard"
    assert_equal "$(cat "$WORK/heard")" 0
}

@test "one address of a name is enough" {
    assert_runs "$(reach "twin:$OPEN")"
}

@test "a refusal, an unknown name and what is no address are told apart" {
    job=$(reach "127.0.0.1:$SHUT")
    assert_refused "$job" 78 unreachable "cannot reach 127.0.0.1:$SHUT from c1: the connection was refused"
    wait_until why_says "$job" "the connection was refused"
    assert_refused "$(reach "nobody.invalid:$OPEN")" 78 unreachable "the name nobody.invalid is unknown"
    job=$(reach "tcp://me:secret@localhost:$OPEN")
    assert_refused "$job" 78 unreachable "not a URL"
    assert_lacks "$(job_output "$job")" secret
    assert_warned "$(pilot lenient)" unreachable
}

@test "a policy adds the address that it finds in the script" {
    assert_runs "$(run_job -J dask --wrap "echo script ran # tcp://localhost:$OPEN")"
    job=$(run_job -J dask --wrap "echo script ran # tcp://localhost:$SHUT")
    assert_refused "$job" 78 unreachable "localhost:$SHUT"
    assert_contains "$(job_comment "$job")" "reach-address=localhost%3A$SHUT"
    run -1 as_user pilotguard explain -J dask --wrap "worker tcp://localhost:$SHUT"
    assert_contains "$output" "refused with exit code 78: unreachable"
}

has_full_queue() {
    [[ $(ss -Hltn "sport = $1") =~ ^LISTEN\ +1\ +0 ]]
}

@test "paths and addresses that hang leave the others their time, and a silent server times out" {
    [[ -c /dev/fuse ]] || lacking /dev/fuse
    # A listener whose queue is full drops what comes, as a firewall would.
    daemon_start silent socat -u "TCP-LISTEN:$SILENT,bind=127.0.0.1,backlog=0" /dev/null
    wait_until is_listening "$SILENT"
    daemon_signal silent STOP
    wait_until grep -q '^State:.T' "/proc/$(daemon_pid silent)/status"
    socat -u /dev/null "TCP:127.0.0.1:$SILENT"
    wait_until has_full_queue "$SILENT"
    mount_dead "$WORK/dead"
    configure 20s

    job=$(pilot slow)
    unmount_dead "$WORK/dead"
    assert_refused "$job" 78 bind-missing "$WORK/dead"{,/a,/b,/c}" gave no answer" \
        {127.0.0.1,localhost}":$SILENT from c1: the connection timed out" "the connection was refused"
}
