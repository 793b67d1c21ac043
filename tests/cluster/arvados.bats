#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# State=arvados, against a stand-in for the API server.

load ../harness/bats
load ../harness/arvados

# profile NAME [KEY=VALUE...]: for the jobs that have VIA=NAME in their environment.
profile() {
    local -A keys=([StateSource]=$ARVADOS_URL [StateCaFile]=$ARVADOS/ca.pem
        [StateTokenFile]=$ARVADOS/reader.token)
    local key line="Profile=$1 MatchEnv=VIA=$1 MatchUser=$JOB_USER State=arvados BackoffAfter=0"
    for key in "${@:2}"; do
        keys[${key%%=*}]=${key#*=}
    done
    for key in "${!keys[@]}"; do
        line+=" $key=${keys[$key]}"
    done
    echo "$line"
}

setup() {
    need_tool socat curl
    [[ -e $PREFIX/libexec/pilotguard/pilotguard-arvados ]] || lacking "a build with libcurl"
}

setup_file() {
    command -v socat >/dev/null || return 0
    cluster_create
    arvados_start
    arvados_certify misnamed api.example.org
    arvados_listen 22 misnamed
    install -m 644 "$ARVADOS"/{reader,open}.token
    install -m 600 -o "$JOB_USER" "$ARVADOS"/{reader,own}.token
    guard_on
    guard_conf <<END
ClaimDir=$CLUSTER/claims
$(profile good)
$(profile lenient OnUnknown=allow)
$(for token in revoked narrow stranger open own; do
        profile "$token" "StateTokenFile=$ARVADOS/$token.token"
    done)
$(profile untrusted "StateCaFile=$ARVADOS/misnamed.pem")
$(profile misnamed "StateCaFile=$ARVADOS/misnamed.pem" "StateSource=https://localhost:$(cluster_port 22)")
$(profile down "StateSource=https://localhost:$(cluster_port 23)")
END
    install -D /dev/stdin "$CLUSTER/claims/.pilotguard-claims" <<<"version=1 id=0123456789abcdef"
    cluster_start
}

# launch PROFILE UUID [SBATCH_OPTION...]: sets job and output.
launch() {
    job=$(VIA=$1 run_job -J "$2" "${@:3}" --wrap 'echo the script ran; env')
    output=$(job_output "$job")
}

assert_started() {
    assert_equal "$(job_field "$job" JobState)" COMPLETED
    assert_contains "$output" "the script ran"
}

# assert_refused EXIT_CODE REASON CAUSE
assert_refused() {
    assert_contains "$output" "pilotguard: $2: "
    assert_contains "$output" "$3"
    assert_lacks "$output" "the script ran"
    assert_lacks "$output" tokenofthetests
    assert_equal "$(job_field "$job" JobState) $(job_field "$job" ExitCode)" "FAILED $1:0"
}

@test "a Locked container starts, and neither its job nor a log sees the credential" {
    uuid=$(arvados_container)
    launch good "$uuid"
    assert_started
    assert_lacks "$output" tokenofthetests
    assert_lacks "$(cat "$CLUSTER"/log/*.log)" tokenofthetests
    assert_contains "$(grep "$uuid" "$ARVADOS/requests")" "?select="
}

@test "no other state starts, and the refused job leaves the queue" {
    launch good "$(arvados_container Running)"
    assert_refused 77 state-running "is Running"
    for state in Queued Complete Cancelled; do
        launch good "$(arvados_container "$state")"
        assert_refused 77 state-not-locked "is $state"
    done
    wait_until queue_is_empty
}

@test "Arvados takes Running after Running, so the claim is what stops a second start" {
    uuid=$(arvados_container)
    launch good "$uuid"
    assert_started
    launch good "$uuid"
    assert_refused 77 already-claimed "lock 1 of $uuid"

    arvados_call PUT "$uuid" Running
    arvados_call PUT "$uuid" Running
    run ! arvados_call PUT "$uuid" Locked
}

@test "a container that is unlocked and locked again starts again" {
    uuid=$(arvados_container)
    launch good "$uuid"
    arvados_call POST "$uuid/unlock"
    arvados_call POST "$uuid/lock"
    launch good "$uuid"
    assert_started
}

@test "401, 403 and 404 are told apart, and are not retried" {
    uuid=$(arvados_container)
    launch revoked "$uuid"
    assert_refused 75 state-unknown "HTTP 401 for $uuid: it does not accept the credential"
    launch narrow "$uuid"
    assert_refused 75 state-unknown "HTTP 403 for $uuid: the credential's scopes"
    launch stranger "$uuid"
    assert_refused 75 state-unknown "HTTP 404 for $uuid: there is no such container"
    assert_equal "$(arvados_requests "$uuid")" 3
}

@test "429, 5xx and a reply that is cut short are retried" {
    uuid=$(arvados_container Locked cut 429 500 503 none)
    launch good "$uuid"
    assert_started
    assert_equal "$(arvados_requests "$uuid")" 5
}

@test "a server that stays overloaded, or only trickles, is given up inside the deadline" {
    slow=$(VIA=good submit -J "$(arvados_container Locked slow)" --wrap 'echo the script ran')
    launch good "$(arvados_container Locked 503)"
    assert_refused 75 state-unknown "https://localhost"
    job=$slow
    wait_until job_has_ended "$job"
    output=$(job_output "$job")
    assert_refused 75 state-unknown "no whole reply came in time"
    wait_until node_is c1 IDLE
}

@test "a Retry-After beyond the deadline is not waited for, nor defied" {
    uuid=$(arvados_container Locked later)
    launch good "$uuid"
    assert_refused 75 state-unknown "HTTP 503"
    assert_equal "$(arvados_requests "$uuid")" 1
}

@test "a reply that is cut, too large, or not this container's record is no state" {
    launch good "$(arvados_container Locked cut)"
    assert_refused 75 state-unknown "cut short"
    launch good "$(arvados_container Locked huge)"
    assert_refused 75 state-unknown "limit of 1 MiB"
    for fault in page other; do
        launch good "$(arvados_container Locked "$fault")"
        assert_refused 75 state-unknown "is not the JSON record of"
    done
}

@test "a redirect is not followed" {
    launch good "$(arvados_container Locked redirect)"
    assert_refused 75 state-unknown "HTTP 302"
    assert_lacks "$(<"$ARVADOS/requests")" /moved
}

@test "a certificate from another authority or for another name gets no request" {
    uuid=$(arvados_container)
    for via in untrusted misnamed; do
        ARVADOS_API_HOST_INSECURE=1 SSL_CERT_FILE=$ARVADOS/ca.pem launch "$via" "$uuid"
        assert_refused 75 state-unknown "certificate is not trusted"
    done
    assert_equal "$(arvados_requests "$uuid")" 0
}

@test "a server that is down is named" {
    launch down "$(arvados_container)"
    assert_refused 75 state-unknown "cannot ask https://localhost:$(cluster_port 23)"
}

@test "the job's proxy and Arvados variables change nothing" {
    nowhere=localhost:$(cluster_port 23)
    https_proxy=http://$nowhere ALL_PROXY=http://$nowhere no_proxy='' ARVADOS_API_HOST=$nowhere \
        ARVADOS_API_TOKEN=revoked launch good "$(arvados_container)"
    assert_started
}

@test "a job's name cannot alter the URL" {
    uuid=$(arvados_container)
    launch good "$uuid?select=state"
    assert_refused 75 state-unknown "is not a container's UUID"
    assert_equal "$(arvados_requests "$uuid")" 0
}

@test "a credential that others can read is not used" {
    launch open "$(arvados_container)"
    assert_refused 75 state-unknown "open.token has mode 0644"
}

@test "a credential that belongs to the job's user is not used" {
    need_root
    launch own "$(arvados_container)"
    assert_refused 75 state-unknown "own.token belongs to uid $(id -u "$JOB_USER")"
}

@test "pilotguard check asks the server, and names only the profiles that cannot work" {
    run -1 pilotguard check --json
    findings=$(jq -r '.findings[].message' <<<"$output")
    assert_matches "$findings" "revoked[^"$'\n'"]*HTTP 401"
    assert_contains "$findings" "certificate is not trusted"
    assert_lacks "$findings" "HTTP 404"
}

@test "OnUnknown=allow starts without a state, but not against one" {
    launch lenient "$(arvados_container Locked 422)"
    assert_started
    assert_contains "$output" "warning: state-unknown"
    launch lenient "$(arvados_container Running)"
    assert_refused 77 state-running "is Running"
}
