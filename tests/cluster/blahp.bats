# SPDX-License-Identifier: GPL-2.0-or-later
# The manual's profiles for an HTCondor-CE, behind the real blahp.

load ../harness/bats
load ../harness/manual
load ../harness/proxy

setup_file() {
    command -v blahpd >/dev/null || return 0
    unset BEARER_TOKEN BEARER_TOKEN_FILE XDG_RUNTIME_DIR X509_USER_PROXY
    cluster_create 1
    guard_on
    guard_conf </dev/null
    guard_policy <<'END'
function pilot_submit(job)
    if job.time_limit == 7 then
        return pilot.refuse("no pilots of seven minutes")
    end
end
END
    cp "$GUARD_CONF" "$WORK/start.conf"
    cluster_start
    make_authority
    make_certificate user 10
    printf '#!/bin/sh\necho payload ran\n' | install /dev/stdin "$WORK/payload"
}

setup() {
    if ! command -v blahpd && grep -qx VERSION_CODENAME=bookworm /etc/os-release; then
        skip "Debian 12 has no HTCondor"
    fi
    need_tool blahpd grid-proxy-init
}

# use_example PROFILE: as docs/grid.md has it, for JOB_USER.
use_example() {
    {
        sed 's/^DataDir=[^ ]*//' "$WORK/start.conf"
        echo Profile=DEFAULT BackoffAfter=0 AvoidNodes=0
        local_example grid-credentials | grep "^Profile=$1 "
    } | guard_conf_in_force
}

has_result() {
    echo RESULTS && grep -q '^1 ' "$WORK/answers"
}

# blahp_submit ATTRIBUTES: speaks to it as HTCondor's gridmanager does, and prints its answer.
blahp_submit() {
    local ad="[Cmd=\"$WORK/payload\";GridType=\"slurm\";Iwd=\"$WORK\";Out=\"$WORK/out\";$1]"
    rm -f "$WORK/out" "$WORK/answers"
    {
        echo "BLAH_JOB_SUBMIT 1 $ad"
        until has_result; do sleep 0.2; done
        echo QUIT
    } | as_user timeout 120 blahpd >"$WORK/answers"
    grep '^1 ' "$WORK/answers" | tr -d '\r'
}

# blahp_run ATTRIBUTES: prints the job's id once it has ended.
blahp_run() {
    local answer
    answer=$(blahp_submit "$1")
    assert_matches "$answer" '^1 0 .*slurm/[0-9]+/[0-9]+$' &&
        wait_until job_has_ended "${answer##*/}" && echo "${answer##*/}"
}

assert_payload_ran() {
    assert_equal "$(<"$WORK/out") $(job_field "$1" JobState)" "payload ran COMPLETED" &&
        assert_contains "$(job_comment "$1")" launch=started
}

# assert_judged_good JOB: with no warning, so its credential was read.
assert_judged_good() {
    assert_payload_ran "$1" && assert_lacks "$(job_comment "$1")" check-failed
}

status_says() {
    assert_matches "$(as_user pilotguard status)" "$1"
}

# assert_owner_learns JOB MESSAGE: the wrapper sends the job's own output to /dev/null.
assert_owner_learns() {
    assert_equal "$(job_field "$1" ExitCode) $(job_field "$1" StdErr)" "78:0 /dev/null" &&
        [[ ! -e $WORK/out ]] && wait_until status_says "job $1 on c1 refused: $2"
}

@test "a job with a good bearer token runs, and the owner of one without finds out why not" {
    use_example ce-token
    mint_bearer good 21600
    mint_bearer stale -600
    assert_judged_good "$(blahp_run "Environment=\"BEARER_TOKEN_FILE=$WORK/grid/good\"")"
    assert_judged_good "$(blahp_run "Environment=\"BEARER_TOKEN=$(<"$WORK/grid/good")\"")"
    assert_owner_learns "$(blahp_run "Environment=\"BEARER_TOKEN_FILE=$WORK/grid/stale\"")" \
        "token-expired.*$WORK/grid/stale expired"
    assert_owner_learns "$(blahp_run "")" token-missing
}

@test "a token that the wrapper copies into the job's folder never refuses" {
    use_example ce-token
    mint_bearer sent
    assert_payload_ran "$(blahp_run \
        "TransferInput=\"$WORK/grid/sent\";Environment=\"BEARER_TOKEN_FILE=sent\"")"
}

@test "a job with a good proxy runs, and one whose VOMS attributes have expired does not" {
    need_tool voms-proxy-fake
    use_example ce-proxy
    make_voms_proxy good.pem -vomslife 24
    make_voms_proxy past.pem -vomslife 1 -pastac 2:00
    assert_judged_good "$(blahp_run "X509UserProxy=\"$WORK/grid/good.pem\"")"
    assert_owner_learns "$(blahp_run "X509UserProxy=\"$WORK/grid/past.pem\"")" \
        "proxy-expired.*VOMS extension"
}

@test "the owner finds a rejected submission with status" {
    use_example ce-token
    assert_matches "$(blahp_submit "BatchRuntime=420")" '^1 [1-9]'
    wait_until status_says "refused: policy-refused.*no pilots of seven minutes"
}
