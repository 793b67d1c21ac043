# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2016 # the jobs' own shells expand them
# Proxy=, BearerToken= and Token=script:, and one kind of credential in another's place.

load ../harness/bats
load ../harness/launch_checks
load ../harness/proxy

setup_file() {
    cluster_create 2
    guard_on
    guard_conf <<END
LaunchTimeout=2m
Profile=DEFAULT BackoffAfter=0 TokenMinLife=2h
Profile=proxy MatchName=proxy-{file} Proxy=$WORK/grid/{file}
Profile=strict MatchName=strict-{file} Proxy=$WORK/grid/{file} TokenAccess=strict
Profile=long MatchName=long-{file} Proxy=$WORK/grid/{file} TokenMinLife=2d
Profile=bearer MatchName=bearer-{file} BearerToken=$WORK/grid/{file} TokenIssuer=$ISSUER
Profile=idtoken MatchName=idtoken-{file} Token=$WORK/grid/{file} TokenIssuer=pool.example.org
Profile=both MatchName=both Token=$WORK/grid/idtoken BearerToken=env:BEARER_TOKEN \\
    TokenIssuer=pool.example.org,$ISSUER
Profile=script MatchName=script Token=script:TOKEN
Profile=bearer-script MatchName=scripted BearerToken=script:TOKEN
Profile=pair MatchName=pair Proxy=$WORK/grid/pair BearerToken=$WORK/grid/pair.token
Profile=given-token MatchName=given-token Token={env:T}
Profile=given-bearer MatchName=given-bearer BearerToken={env:T}
Profile=given-proxy MatchName=given-proxy Proxy={env:T}
Profile=given-bind MatchName=given-bind Bind={env:T}
Profile=given-mount MatchName=given-mount Mount={env:T}
Profile=given-space MatchName=given-space Space={env:T}:1M
Profile=given-reach MatchName=given-reach Reach={env:T}:9618
Profile=given-image MatchName=given-image Image={env:T}
Profile=given-command MatchName=given-command RequireCommand={env:T}
Profile=given-check MatchName=given-check Check="/usr/bin/test {env:T}" SetEnv=COPY={env:T}
Profile=given-state MatchName=given-state MatchUser=$JOB_USER State=command StateKey={name} \\
    StateSource="/bin/false {env:T}"
Profile=DEFAULT Proxy={env:X509_USER_PROXY} BearerToken=/absent
Profile=lenient MatchName=lenient Warn=proxy-missing,token-missing
Profile=watched MatchName=watched Mode=observe
END
    cluster_start
    make_authority
    make_certificate user 10
    ! command -v grid-proxy-init >/dev/null || make_proxy good
    mint_token "$WORK/grid/idtoken"
    mint_bearer sci
}

setup() {
    need_tool grid-proxy-init
    cd "$WORK/grid" || return
}

# assert_hides JOB FILE: nothing that pilotguard said or kept has the end of a line of the file.
assert_hides() {
    run ! grep -rFf <(grep -v -e ----- "$2" | grep -o '.\{20\}$') \
        "$WORK/slurm-$1.out" "$CLUSTER"/{log,data}
}

@test "real proxies start: plain, legacy, limited and a proxy of a proxy" {
    make_proxy legacy -old
    make_proxy limited -limited
    make_proxy second -cert good -key good -valid 6:00
    for file in good legacy limited second; do
        assert_runs "$(pilot "proxy-$file")"
    done
}

@test "an expired proxy is refused, as grid-proxy-info judges it" {
    make_proxy old
    expire_proxy old
    as_user grid-proxy-info -file grid/good -exists
    run -1 as_user grid-proxy-info -file grid/old -exists
    job=$(pilot proxy-old)
    assert_refused "$job" 78 proxy-expired "the proxy $WORK/grid/old expired"
    wait_until why_says "$job" "grid/old expired"
    assert_hides "$job" old
}

@test "TokenMinLife applies to a proxy's whole chain, and the job's time limit warns" {
    make_proxy brief -valid 1:00
    make_proxy lasting -valid 72:00
    make_certificate fading 1
    { sed '/END.*PRIVATE KEY/q' lasting && cat fading.pem; } | own outliving
    assert_refused "$(pilot proxy-brief)" 78 proxy-expired "left, and needs 2h"
    assert_runs "$(pilot long-lasting)"
    assert_refused "$(pilot long-outliving)" 78 proxy-expired "certificate 2 of 2 in the proxy"
    assert_warned "$(pilot proxy-good -t 24:00:00)" proxy-expired "before the job's time limit"
}

@test "the year that backfill gives a job without a time limit is no limit to warn of" {
    assert_runs "$(pilot proxy-good -t 365-0)"
    assert_warned "$(pilot proxy-good -t 364-0)" proxy-expired "before the job's time limit"
}

@test "a proxy lasts no longer than its newest VOMS attributes" {
    need_tool voms-proxy-fake
    make_voms_proxy vo-day -vomslife 24
    make_voms_proxy vo-hour -vomslife 1
    make_voms_proxy vo-past -vomslife 1 -pastac 2:00
    make_proxy vo-delegated -cert vo-past -key vo-past
    { cat vo-day && openssl x509 -in vo-past; } | own vo-renewed
    assert_runs "$(pilot proxy-vo-day)"
    assert_runs "$(pilot proxy-vo-renewed)"
    assert_refused "$(pilot proxy-vo-past)" 78 proxy-expired "VOMS extension" "vo-past expired 1h"
    assert_refused "$(pilot proxy-vo-delegated)" 78 proxy-expired "VOMS extension"
    assert_refused "$(pilot proxy-vo-hour)" 78 proxy-expired "VOMS extension" "left, and needs 2h"
    assert_warned "$(pilot proxy-vo-day -t 2-0)" proxy-expired "before the job's time limit"
}

@test "each way to damage a proxy is named, and its key is never shown" {
    make_proxy other
    own empty </dev/null
    head -c -300 good | own cut
    sed '/BEGIN.*PRIVATE KEY/,/END.*PRIVATE KEY/d' good | own keyless
    sed '/END.*PRIVATE KEY/q' good | own unchained
    { cat keyless && openssl pkey -in other; } | own mismatched
    { cat keyless && openssl pkey -in good -aes128 -passout pass:secret; } | own locked
    for fault in "empty is empty" "cut is damaged or cut short" "keyless holds a certificate but no" \
        "unchained lacks the certificate that signed" "mismatched has a private key that is not" \
        "locked has a private key that needs a password"; do
        job=$(pilot "proxy-${fault%% *}")
        assert_refused "$job" 78 proxy-malformed "$WORK/grid/$fault"
    done
    assert_hides "$job" good
}

@test "a legacy or draft proxy needs the certificate that signed it too" {
    make_proxy older -old
    make_proxy older-limited -old -limited
    make_proxy draft -draft
    for file in older older-limited draft; do
        sed '/END.*PRIVATE KEY/q' "$file" | own "$file-cut"
        assert_runs "$(pilot "proxy-$file")"
        assert_refused "$(pilot "proxy-$file-cut")" 78 proxy-malformed "lacks the certificate that signed"
    done
}

@test "a proxy must be there and readable, and one that others can read warns or is refused" {
    own shut <good && chmod 0 shut
    own open <good && chmod 644 open
    assert_refused "$(pilot proxy-none)" 78 proxy-missing "grid/none does not exist"
    assert_refused "$(pilot proxy-shut)" 78 proxy-missing "Permission denied"
    assert_warned "$(pilot proxy-open)" proxy-malformed "mode 0644"
    assert_refused "$(pilot strict-open)" 78 proxy-malformed
    assert_runs "$(pilot strict-good)"
}

@test "only the proxy's own worker loads OpenSSL" {
    assert_contains "$(ldd "$PREFIX/libexec/pilotguard/pilotguard-proxy")" libcrypto
    assert_lacks "$(ldd "$PREFIX/libexec/pilotguard/pilotguard-launch")" libcrypto
}

@test "a bearer token starts, and each of its faults is refused" {
    mint_bearer stale -600
    mint_bearer short 600
    mint_bearer foreign 86400 https://other.example.org
    mint_bearer early 86400 "$ISSUER" ",\"nbf\":$((EPOCHSECONDS + 7200))"
    head -c -41 sci | own stump
    sed 's/^/Bearer /' sci | own header
    assert_runs "$(pilot bearer-sci)"
    assert_refused "$(pilot bearer-none)" 78 token-missing "correct BearerToken="
    assert_refused "$(pilot bearer-short)" 78 token-short-lived
    assert_refused "$(pilot bearer-foreign)" 78 token-issuer "is from https://other.example.org"
    assert_refused "$(pilot bearer-early)" 78 token-expired "not valid yet"
    assert_refused "$(pilot bearer-stump)" 78 token-malformed "cut short"
    assert_refused "$(pilot bearer-header)" 78 token-malformed '"Bearer" before the token'
    job=$(pilot bearer-stale)
    assert_refused "$job" 78 token-expired "grid/stale expired"
    assert_hides "$job" stale
}

@test "a WLCG token must have an exp, and another bearer token need not" {
    sign_bearer endless "{\"wlcg.ver\":\"1.0\",\"iss\":\"$ISSUER\"}"
    sign_bearer plain "{\"iss\":\"$ISSUER\"}"
    assert_refused "$(pilot bearer-endless)" 78 token-malformed "WLCG token with no exp"
    assert_runs "$(pilot bearer-plain)"
}

@test "a pilot may outlive its bearer token without a warning" {
    assert_runs "$(pilot bearer-sci -t 3-0)"
}

@test "a credential that the script has yet to write never refuses" {
    mint_bearer renewed -600
    mint_token "$WORK/grid/sent"
    for row in "proxy-staged good" "bearer-renewed sci" "idtoken-copied sent"; do
        read -r name file <<<"$row"
        job=$(run_job -J "$name" --wrap "cp grid/$file grid/${name#*-}; echo script ran")
        assert_warned "$job" check-failed "may have yet to put it there"
    done
}

@test "a script that only prepares for a credential, or uses it, does not excuse its absence" {
    script='mkdir -p grid; chmod 600 grid/none; cp grid/none grid/good .; ./pilot grid/none >log'
    for row in "proxy proxy" "bearer token" "idtoken token"; do
        assert_refused "$(run_job -J "${row% *}-none" --wrap "$script")" 78 "${row#* }-missing"
    done
}

@test "a NUL byte in a bearer token's file is refused, and one that spoils a proxy is named" {
    printf '%s\0junk' "$(<sci)" | own nul-token
    printf '\0%s\n' "$(<good)" | own nul-proxy
    assert_refused "$(pilot bearer-nul-token)" 78 token-malformed "holds a NUL byte"
    assert_refused "$(pilot proxy-nul-proxy)" 78 proxy-malformed "holds a NUL byte"
}

@test "a profile with both kinds of token gives each its own issuers" {
    mint_bearer posing 86400 pool.example.org
    assert_runs "$(BEARER_TOKEN=$(<sci) pilot both)"
    assert_refused "$(BEARER_TOKEN=$(<posing) pilot both)" 78 token-issuer "not $ISSUER"
    assert_refused "$(pilot both)" 78 token-missing "BEARER_TOKEN is not set"
}

@test "one kind of credential in another's place is named, with the key that reads it" {
    assert_refused "$(pilot idtoken-good)" 78 token-malformed "X.509 proxy" "which Proxy= reads"
    assert_refused "$(pilot idtoken-sci)" 78 token-malformed "which BearerToken= reads"
    assert_refused "$(pilot bearer-good)" 78 token-malformed "which Proxy= reads"
    assert_refused "$(pilot bearer-idtoken)" 78 token-malformed "IDTOKEN, which Token= reads"
    assert_refused "$(pilot proxy-sci)" 78 proxy-malformed "which BearerToken= reads"
    assert_refused "$(pilot proxy-idtoken)" 78 proxy-malformed "IDTOKEN, which Token= reads"
}

@test "a credential in the place of a path, an address or a command is refused and never shown" {
    base64 -w 0 idtoken >wrapped-token
    base64 good >wrapped-proxy
    for row in "token user.key token-missing" "token wrapped-token token-missing" \
        "bearer wrapped-token token-missing" "proxy wrapped-proxy proxy-missing" \
        "bind idtoken bind-missing" "mount idtoken mount-missing" "space idtoken space-low" \
        "reach idtoken unreachable" "image idtoken image-missing" "command idtoken command-missing"; do
        read -r key file reason <<<"$row"
        job=$(T=$(<"$file") pilot "given-$key")
        assert_hides "$job" "$file"
        assert_refused "$job" 78 "$reason" " itself stands where"
    done
}

@test "a program's argument may be a credential, which is not shown, and a path may resemble one" {
    own ZXlK-eyJ.token <idtoken
    assert_runs "$(T=$WORK/grid/ZXlK-eyJ.token pilot given-token)"
    assert_runs "$(T=$(<idtoken) pilot given-check)"
    job=$(T=$(<sci) pilot given-state)
    assert_hides "$job" sci
    assert_contains "$(job_output "$job")" '`/bin/false (a credential)` exited with status 1'
}

script() {
    run_job -J script --wrap "$1; echo script ran"
}

@test "Token=script: judges the token that the script assigns" {
    mint_token "$WORK/grid/expired" pool.example.org -60
    assert_runs "$(script "export TOKEN=$(<idtoken)")"
    assert_runs "$(script "T='$(<idtoken)'; TOKEN=\$T true")"
    assert_runs "$(TOKEN=$(<idtoken) script true)"
    assert_runs "$(script "TOKEN=$(<expired); if true; then TOKEN=$(<idtoken); fi")"
    assert_refused "$(script true)" 78 token-missing "gives TOKEN no value"
    job=$(TOKEN=$(<idtoken) script "export TOKEN=\"$(<expired)\"")
    assert_refused "$job" 78 token-expired "variable TOKEN (script line 4) expired"
    assert_hides "$job" expired
}

@test "a placeholder before a sourced file warns, and an overwritten token does not count" {
    mint_bearer lapsed -600
    assert_warned "$(script 'TOKEN=placeholder; . /dev/null')" check-failed "(script line 4)"
    job=$(run_job -J scripted --wrap 'TOKEN=placeholder; . /dev/null; echo script ran')
    assert_warned "$job" check-failed "(script line 4) holds no token"
    assert_refused "$(run_job -J scripted --wrap "TOKEN=$(<sci); TOKEN=$(<lapsed)")" 78 token-expired
}

@test "a token that only a run can tell is not refused" {
    assert_warned "$(script 'TOKEN=$(cat grid/idtoken)')" check-failed "only a run can tell"
    assert_warned "$(script '. /dev/null')" check-failed "the token in TOKEN was not judged"
    assert_warned "$(script "env TOKEN=$(<idtoken) true")" check-failed
}

@test "a job's value in a path's template is a path, even if it starts with env: or script:" {
    for kind in env script; do
        assert_refused "$(T=$kind:OWN OWN=$(<idtoken) pilot given-token)" 78 token-missing \
            "/$kind:OWN does not exist"
        assert_refused "$(T=$kind:OWN OWN=$(<sci) pilot given-bearer)" 78 token-missing \
            "/$kind:OWN does not exist"
    done
    assert_runs "$(T=grid/idtoken pilot given-token)"
}

@test "Warn= and observe mode let the pilot start, and explain foresees the refusal" {
    lenient=$(pilot lenient) watched=$(pilot watched)
    for reason in proxy-missing token-missing; do
        assert_warned "$lenient" "$reason"
        assert_warned "$watched" "$reason" "(observe mode: not refused)"
    done
    run -0 as_user pilotguard explain -J proxy-good --wrap true
    run -1 as_user pilotguard explain -J long-good --wrap true
    assert_contains "$output" "refused with exit code 78: proxy-expired"
}

@test "a running pilot's steps run although its proxy and bearer token have gone" {
    own pair <good
    own pair.token <sci
    job=$(run_job -J pair -N 2 --wrap 'rm grid/pair grid/pair.token; srun echo step')
    assert_equal "$(job_output "$job")" $'step\nstep'
}
