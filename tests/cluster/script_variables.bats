# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2016 # the jobs' own shells expand them
# {script:NAME} and BearerToken=discover.

load ../harness/bats
load ../harness/launch_checks
load ../harness/proxy

setup_file() {
    unset BEARER_TOKEN BEARER_TOKEN_FILE XDG_RUNTIME_DIR
    cluster_create 2
    guard_on
    guard_conf <<END
LaunchTimeout=2m
Profile=DEFAULT BackoffAfter=0 AvoidNodes=0
Profile=discover MatchName=discover BearerToken=discover
Profile=bearer MatchName=bearer BearerToken={script:F}
Profile=idtoken MatchName=idtoken Token=/absent,{script:F}
Profile=bind MatchName=bind Bind={script:F}/grid SetEnv=COPY={script:F}
Profile=check MatchName=check Check="/usr/bin/test -e {script:F}" OnUnknown=refuse
END
    cluster_start
    make_authority
    mint_bearer good
    mint_bearer stale -600
    mint_token "$WORK/grid/idtoken"
    export GOOD=$WORK/grid/good STALE=$WORK/grid/stale
}

# script NAME COMMANDS
script() {
    run_job -J "$1" --wrap "$2; echo script ran"
}

@test "{script:NAME} is the script's value, or else the job's" {
    assert_runs "$(F=$STALE script bearer "D=$WORK/grid; export \"F=\$D/good\"")"
    assert_runs "$(F=$GOOD script bearer true)"
    assert_runs "$(script idtoken "export F=$WORK/grid/idtoken")"
    assert_refused "$(F=$GOOD script bearer "export F=$STALE")" 78 token-expired "$STALE"
    assert_refused "$(script bearer "export F=$WORK/none")" 78 token-missing "$WORK/none"
    assert_refused "$(script idtoken "export F=$WORK/none")" 78 token-missing "$WORK/none"
    assert_refused "$(script bearer true)" 78 token-missing "this job has no {script:F}"
}

@test "a value that only a run can tell never refuses" {
    for commands in 'F=$(cat name)' "F=$STALE; . /dev/null" "if test -e none; then F=$STALE; fi" \
        'cd grid; F=good'; do
        assert_warned "$(script bearer "$commands")" check-failed "was not judged"
    done
    assert_warned "$(script idtoken 'F=$(cat name)')" check-failed "was not judged"
}

@test "a file that the script has yet to stage never refuses" {
    for commands in "F=$WORK/copy; cp $GOOD \$F" ". /dev/null; F=$WORK/none" "F=$WORK/none; htgettoken"; do
        assert_warned "$(script bearer "$commands")" check-failed "yet to put it there"
    done
    assert_warned "$(script idtoken "F=$WORK/id; cp grid/idtoken \$F")" check-failed "yet to put"
    assert_warned "$(script discover "export BEARER_TOKEN_FILE=$WORK/bt; cp $GOOD $WORK/bt")" \
        check-failed "yet to put"
}

@test "a pilot may renew the token that an earlier one left to expire" {
    for commands in 'curl -so $F file:///dev/null' './renew $F; chmod 600 $F'; do
        cp -p "$STALE" "$WORK/renewed"
        assert_warned "$(script bearer "F=$WORK/renewed; $commands")" check-failed "yet to put it there"
    done
}

@test "other keys take {script:NAME} too, and a step runs though the script did not export it" {
    job=$(run_job -J bind -N 2 --wrap "F=$WORK; srun printenv COPY")
    assert_equal "$(job_output "$job")" "$WORK"$'\n'"$WORK"
    assert_refused "$(script bind F=/absent)" 78 bind-missing /absent/grid
}

@test "a job does not escape the site's own test by hiding a value" {
    assert_runs "$(script check "F=$GOOD")"
    assert_refused "$(script check 'F=$(cat name)')" 75 check-failed "only a run can tell"
}

@test "discover takes the first of BEARER_TOKEN, BEARER_TOKEN_FILE and the runtime folder" {
    runtime_file=bt_u$(id -u "$JOB_USER")
    own "$runtime_file" <"$STALE"
    export XDG_RUNTIME_DIR=$WORK/grid
    assert_runs "$(BEARER_TOKEN=" $(<"$GOOD") " BEARER_TOKEN_FILE=$STALE pilot discover)"
    assert_runs "$(script discover "export BEARER_TOKEN=$(<"$GOOD")")"
    assert_runs "$(BEARER_TOKEN='' script discover "export BEARER_TOKEN_FILE=$GOOD")"
    assert_refused "$(BEARER_TOKEN=$(<"$STALE") BEARER_TOKEN_FILE=$GOOD pilot discover)" \
        78 token-expired "variable BEARER_TOKEN"
    assert_refused "$(pilot discover)" 78 token-expired "$runtime_file"
}

@test "discover passes over an absent or blank file, and names where it has looked" {
    runtime_file=bt_u$(id -u "$JOB_USER")
    own "$runtime_file" <"$GOOD"
    echo | own blank
    for file in blank none; do
        assert_runs "$(BEARER_TOKEN_FILE=$WORK/grid/$file XDG_RUNTIME_DIR=$WORK/grid pilot discover)"
    done
    assert_refused "$(BEARER_TOKEN_FILE=$WORK/none pilot discover)" 78 token-missing \
        "$WORK/none or /tmp/$runtime_file"
    job=$(BEARER_TOKEN_FILE=$(<"$GOOD") pilot discover)
    assert_refused "$job" 78 token-missing "itself stands where"
    assert_lacks "$(job_output "$job")" eyJ
}
