#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The IDTOKEN check against real HTCondor: its tokens, its collector's verdicts, and a whole pilot.

load ../harness/bats
load ../harness/htcondor

setup() {
    if ! command -v condor_master && grep -qx VERSION_CODENAME=bookworm /etc/os-release; then
        skip "Debian 12 has no HTCondor"
    fi
    need_tool condor_master
}

setup_file() {
    command -v condor_master >/dev/null || return 0
    cluster_create
    guard_on
    guard_conf <<END
Profile=htcondor MatchName=pilot-{site} TokenIssuer=pool.test TokenKeyId=POOL,site \\
    TokenAccess=strict Token=$WORK/absent/{site},$WORK/pool/{site}/tokens.d
END
    cluster_start
    pool_start
    pool_configure client
    GOOD=$(pool_token -lifetime 3600) EXPIRED=$(pool_token -lifetime 1)
    FOREIGN=$(_CONDOR_TRUST_DOMAIN=other.test pool_token)
    export GOOD EXPIRED FOREIGN TOKENS=$POOL/client/tokens.d
    wait_until has_expired "$EXPIRED"
}

has_expired() {
    local claims
    claims=$(jq -R 'split(".")[1] | gsub("-"; "+") | gsub("_"; "/") | @base64d | fromjson' <<<"$1")
    (($(jq .exp <<<"$claims") + 2 < EPOCHSECONDS))
}

# agree VERDICT: both the collector and pilotguard accept, or both reject, the client's folder.
agree() {
    local theirs=accept ours=accept
    pool_run client condor_ping -type collector ADVERTISE_STARTD || theirs=reject
    as_user pilotguard token --strict --issuer pool.test --key-id POOL,site "$TOKENS" || ours=reject
    rm -f "$TOKENS"/* "$TOKENS"/.[!.]*
    assert_equal "HTCondor $theirs, pilotguard $ours" "HTCondor $1, pilotguard $1"
}

# agree_on VERDICT TEXT...: on a folder of each text in turn.
agree_on() {
    local text
    for text in "${@:2}"; do
        printf %s "$text" | pool_secret "$TOKENS/idtoken"
        agree "$1"
    done
}

# pilot_of SITE TOKEN: writes the token, and prints the pilot's script.
pilot_of() {
    pool_configure "$1" "DAEMON_LIST=MASTER STARTD" "STARTD_NAME=$1" SEC_USE_FAMILY_SESSION=false \
        NUM_CPUS=1 RUNBENCHMARKS=false UPDATE_INTERVAL=2 \
        'MASTER.DAEMON_SHUTDOWN_FAST=(STARTD_StartTime =?= 0)' MASTER_UPDATE_INTERVAL=2 \
        "SEC_TOKEN_DIRECTORY=\$ENV(PILOTGUARD_TOKEN_PATH)"
    pool_secret "$POOL/$1/tokens.d/idtoken" <<<"$2"
    echo "CONDOR_CONFIG=$POOL/$1/config exec condor_master -f"
}

@test "pilotguard token reads what condor_token_create writes" {
    pool_token -key site -lifetime 7200 -authz READ -authz ADVERTISE_STARTD | pool_secret "$WORK/minted"
    run -0 as_user pilotguard token --json "$WORK/minted"
    assert_equal "$(jq -c '[.findings, (.token | .subject, .key_id, .scopes, .expires_at - .issued_at)]' <<<"$output")" \
        "[[],\"$JOB_USER@pool.test\",\"site\",[\"condor:/READ\",\"condor:/ADVERTISE_STARTD\"],7200]"
}

@test "the collector and pilotguard accept the same files" {
    agree_on accept "$GOOD" $'# note\r\n\r\n\t'"$GOOD"$' \r\n' $'some prose\n'"$GOOD" \
        "$FOREIGN"$'\n'"$GOOD" "$GOOD"$'\n'"$EXPIRED" "$(pool_token -key site)" \
        "${GOOD%??}"$'\n'"$GOOD"
}

@test "the collector and pilotguard reject the same files" {
    agree_on reject "" $'\xEF\xBB\xBF'"$GOOD" "\"$GOOD\"" "Bearer $GOOD" "$GOOD # mine" "$GOOD=" \
        "$(fold -w 64 <<<"$GOOD")" "${GOOD%????}" "$(basenc --base64 -w 0 <<<"$GOOD")" \
        "$EXPIRED" "$FOREIGN" "$EXPIRED"$'\n'"$GOOD" "${GOOD%????}"$'\n'"$GOOD"
}

@test "the collector and pilotguard ask the same of a token's claims" {
    header='{"alg":"HS256","kid":"site"}' who='"iss":"pool.test","jti":"1","sub":"a@pool.test"'
    agree_on accept "$(pool_sign "$header" "{$who}")" \
        "$(pool_sign "$header" "{$who,\"iat\":4000000000,\"nbf\":4000000000}")"
    agree_on reject "$(pool_sign "$header" "{$who,\"exp\":0}")" \
        "$(pool_sign "$header" "{$who,\"exp\":\"4000000000\"}")" \
        "$(pool_token -authz READ)" "$(pool_token -authz ADVERTISE_MASTER -authz ADVERTISE_SCHEDD)" \
        "$(pool_sign "${header/HS/RS}" "{$who}")" "$(pool_sign "${header/site/gone}" "{$who}")"
}

@test "the collector and pilotguard read a folder alike" {
    pool_secret "$TOKENS/a" <<<"$GOOD"
    pool_secret "$TOKENS/B" <<<"$EXPIRED"
    agree reject

    for name in .a '#a' a~ a.sh a.py a.pl a.rpmsave a.rpmnew a.dpkg-old a.dpkg-dist a.cfsaved a.open; do
        pool_secret "$TOKENS/$name" <<<"$EXPIRED"
    done
    chmod 640 "$TOKENS/a.open"
    pool_secret "$TOKENS/b" <<<"$GOOD"
    agree accept
}

@test "a guarded pilot joins the pool and runs a payload, while one with an expired token is refused" {
    token=$(pool_token -lifetime 3600 -authz ADVERTISE_STARTD -authz ADVERTISE_MASTER -authz READ)
    good=$(submit -J pilot-good --wrap "$(pilot_of good "$token")")
    stale=$(run_job -J pilot-stale --wrap "$(pilot_of stale "$EXPIRED")")
    assert_equal "$(job_field "$stale" ExitCode)" 78:0
    assert_contains "$(job_output "$stale")" "pilotguard: token-expired: "
    assert_equal "$(ls "$POOL/stale/log")" ""

    pool_run manager condor_submit executable=/usr/bin/printenv arguments=_CONDOR_SCRATCH_DIR \
        transfer_executable=false should_transfer_files=yes output=payload.out - <<<queue
    wait_until -t 120 test -s "$WORK/payload.out"
    assert_contains "$(<"$WORK/payload.out")" "$POOL/good/execute/"
    job_is "$good" RUNNING
    scancel "$good"
}

@test "unguarded, the pilot with the expired token never joins, and looks successful" {
    job=$(submit -J unguarded \
        --wrap "PILOTGUARD_TOKEN_PATH=$POOL/blind/tokens.d $(pilot_of blind "$EXPIRED")")
    wait_until -t 120 grep -q "Failed to authenticate" "$POOL/blind/log/StartLog"
    assert_lacks "$(pool_run manager condor_status -af Name)" blind

    echo STARTD_NOCLAIM_SHUTDOWN=1 >>"$POOL/blind/config"
    scancel --batch --signal HUP "$job"
    wait_until -t 120 job_has_ended "$job"
    assert_equal "$(job_field "$job" JobState)" COMPLETED
}
