#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The Arvados worker and a caller of another build, as in the middle of a package upgrade.

load ../harness/bats
load ../harness/arvados
load ../harness/released

WORKER=libexec/pilotguard/pilotguard-arvados

setup() {
    need_tool socat openssl perl
    need_root
    [[ -e $PREFIX/$WORKER ]] || lacking "a build with libcurl"
    cluster_create
    arvados_start
    guard_on
    guard_conf <<END
Profile=p MatchUser=root State=arvados StateSource=$ARVADOS_URL StateCaFile=$ARVADOS/ca.pem \\
    StateTokenFile=$ARVADOS/reader.token
END
}

teardown() {
    cluster_stop
    undo_upgrade
    ! mountpoint -q "$PREFIX/$WORKER" || umount "$PREFIX/$WORKER"
}

# hears_the_server COMMAND: its probe gets both the server's yes and its no.
hears_the_server() {
    run "$1" check
    assert_contains "$output" claim-dir-unset
    assert_lacks "$output" state-unreachable
    cp "$ARVADOS"/{revoked,reader}.token
    run "$1" check
    assert_contains "$output" "does not accept the credential"
}

# framed KEY=VALUE...: a message as a channel carries it.
framed() {
    perl -e 'print pack "L/a*", join "", map "$_\0", @ARGV' "$@"
}

@test "the released caller works with this worker" {
    need_released
    upgrade_workers
    hears_the_server "$RELEASED_PREFIX/bin/pilotguard"
}

@test "this caller works with the released worker" {
    need_released
    downgrade_workers
    hears_the_server "$PREFIX/bin/pilotguard"
}

@test "the caller names a worker of another protocol, and does not believe its answer" {
    framed protocol=2 status=404 body= >"$CLUSTER/answer"
    install /dev/stdin "$CLUSTER/later-worker" <<END
#!/bin/sh
cat $CLUSTER/answer >&0
cat >/dev/null
END
    mount --bind "$CLUSTER/later-worker" "$PREFIX/$WORKER"
    run -1 pilotguard check
    assert_contains "$output" "pilotguard-arvados speaks protocol 2, but its caller speaks 1"
}

@test "the worker names a caller of another protocol, and asks the server nothing" {
    framed protocol=2 "url=$ARVADOS_URL/arvados/v1/containers/x" millis=60000 \
        "token_file=$ARVADOS/reader.token" "ca_file=$ARVADOS/ca.pem" >"$CLUSTER/question"
    answer=$(socat -t 60 - "EXEC:$PREFIX/$WORKER" <"$CLUSTER/question" | tr '\0' '\n')
    assert_contains "$answer" "error=pilotguard-arvados speaks protocol 1, but its caller speaks 2"
    assert_equal "$(<"$ARVADOS/requests")" ""
}
