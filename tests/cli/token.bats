#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# pilotguard token.

load ../harness/bats

setup() {
    FOLDER=$BATS_TEST_TMPDIR/tokens.d TOKEN=$BATS_TEST_TMPDIR/tokens.d/idtoken
    mint_token "$TOKEN" pool.test 7500 site
}

# Prints the exit status, then the severity and reason of each finding.
verdict() {
    local result status=0
    result=$(as_user pilotguard token --json "$@") || status=$?
    jq -r --arg status "$status" '[$status, (.findings[] | .severity, .reason)] | join(" ")' <<<"$result"
}

@test "it shows subject, issuer, scopes and time left, and never the signature" {
    run -0 as_user pilotguard token "$FOLDER"
    assert_matches "$output" "Subject +pilot@pool.test.*Issuer +pool.test.*Scopes +not limited"
    assert_matches "$output" "Time left +2h"
    assert_lacks "$output$(as_user pilotguard token --json "$FOLDER")" "$(cut -d. -f3 "$TOKEN")"
}

@test "--json gives the claims, even of an expired token" {
    mint_token "$TOKEN" pool.test -600
    run -1 as_user pilotguard token --json "$TOKEN"
    assert_equal "$(jq -c '[.ok, .token.issuer, .token.key_id, .token.seconds_left <= -600]' <<<"$output")" \
        '[false,"pool.test","POOL",true]'
}

@test "the options stand for the profile's keys" {
    assert_equal "$(verdict --issuer pool.test --key-id POOL,site --strict "$TOKEN")" 0
    assert_equal "$(verdict --issuer other.test "$TOKEN")" "1 error token-issuer"
    assert_equal "$(verdict --key-id POOL "$TOKEN")" "1 error token-key"
    assert_equal "$(verdict --min-life 3h "$TOKEN")" "1 error token-short-lived"
    run -2 pilotguard token --min-life soon "$TOKEN"
}

@test "an open mode warns, and fails under --strict" {
    chmod 644 "$TOKEN"
    assert_equal "$(verdict "$FOLDER")" "0 warning token-access"
    assert_equal "$(verdict --strict "$FOLDER")" "1 error token-access"
}

@test "a file or folder that the user cannot read is unreadable, not missing" {
    chmod 200 "$TOKEN"
    assert_equal "$(verdict "$FOLDER")" "1 error token-unreadable"
    chmod 0 "$FOLDER"
    assert_equal "$(verdict "$FOLDER")" "1 error token-unreadable"
    assert_equal "$(verdict "$TOKEN")" "1 error token-unreadable"
    chmod 700 "$FOLDER"
}

@test "a variable can hold the token" {
    assert_equal "$(IDTOKEN=$(<"$TOKEN") verdict env:IDTOKEN)" 0
}

@test "a key or a wrapped token in the place of the path is not shown" {
    for secret in "$(base64 -w 0 "$TOKEN")" "key: $(openssl genpkey -algorithm ed25519)"; do
        run -1 as_user pilotguard token "$secret"
        assert_lacks "$output" "${secret:40:20}"
        assert_contains "$output" "a token itself"
    done
}

@test "a missing token is found one folder deeper" {
    run -1 as_user pilotguard token "$BATS_TEST_TMPDIR/idtoken"
    assert_contains "$output" "It exists at $TOKEN"
}

@test "the mount of the deepest folder is named" {
    need_root
    mount -t tmpfs "scratch volume" "$FOLDER"
    run pilotguard token "$FOLDER/SITE/idtoken"
    umount "$FOLDER"
    assert_contains "$output" "exists is $FOLDER, on the mount $FOLDER (tmpfs, from scratch volume)"
}

@test "a dead mount nearby ends the search, not the verdict" {
    need_root
    mkdir "$FOLDER/dead"
    exec {unanswered}<>/dev/fuse
    mount -i -t fuse -o "fd=$unanswered,rootmode=40000,user_id=0,group_id=0,allow_other" dead "$FOLDER/dead"
    run as_user timeout 60 pilotguard token "$FOLDER/SITE/idtoken"
    exec {unanswered}>&-
    umount --lazy "$FOLDER/dead"
    assert_equal "$status" 1
    assert_contains "$output" "A search for it nearby did not end in time"
}

@test "a folder of more than 1000 files is refused" {
    (cd "$FOLDER" && touch {1..1000})
    run -1 as_user pilotguard token "$FOLDER"
    assert_contains "$output" "limit of 1000 files"
}
