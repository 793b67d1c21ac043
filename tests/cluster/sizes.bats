# SPDX-License-Identifier: GPL-2.0-or-later
# What pilotguard adds to a job is bounded. A variable past the kernel's limit fails the Prolog,
# which drains the node.
# shellcheck disable=SC2016,SC2030,SC2031 # the jobs expand their own variables, and runs sets job

load ../harness/bats

setup_file() {
    cluster_create 2
    printf '#!/bin/sh\n' >"$CLUSTER/prolog"
    chmod 755 "$CLUSTER/prolog"
    slurm_conf "Prolog=$CLUSTER/prolog"
    guard_on
    guard_conf <<END
OnPolicyError=allow
Profile=DEFAULT BackoffAfter=0
Profile=watched MatchName=watched MatchEnv=SITE={site} Mode=observe
Profile=lenient MatchName=lenient-{vo} MatchEnv=SITE={site} Warn=tag-too-large,profile-denied
Profile=doubled MatchName=doubled SetEnv=TWICE={env:BIG}{env:BIG},ONCE={env:BIG}
Profile=many MatchName=many SetEnv=$(printf 'V%d={env:BIG},' {1..40})SMALL=1
Profile=edited MatchName=edited-*
Profile=by-env MatchEnv=SITE={site}
Profile=by-name MatchName=named-* SetEnv=NAME={name}
END
    guard_policy <<'END'
function pilot_submit(job)
    if job.name == "edited-variable" then
        job.environment.BIG = ("x"):rep(140000)
    elseif job.name == "edited-comment" then
        job.admin_comment = ("x"):rep(70000)
    elseif job.name:find("^named-") then
        job.name = "short"
    end
end
END
    cluster_start
}

teardown() {
    report_on_failure | cut -c 1-300
    scontrol update NodeName=ALL State=RESUME 2>/dev/null || :
    cancel_all_jobs
}

# repeated BYTE COUNT
repeated() {
    head -c "$2" /dev/zero | tr '\0' "$1"
}

# paths OPTION COUNT BYTE: options for that many paths of 1,024 bytes, which need not exist.
paths() {
    local i filler
    filler=$(repeated "$3" 1019)
    for ((i = 100; i < 100 + $2; i++)); do
        echo "--pilot-$1=/$i/$filler"
    done
}

any_node_drains() {
    [[ $(sinfo -h -o %T) == *drain* ]]
}

has_ended_or_drained() {
    job_has_ended "$1" || any_node_drains
}

# runs SBATCH_ARGUMENT...: sets job, and passes if that completes and leaves the nodes alone.
runs() {
    job=$(submit "$@" 2>"$BATS_TEST_TMPDIR/told")
    wait_until has_ended_or_drained "$job"
    ! any_node_drains || fail "a node was drained: $(sinfo -h -R)"
    assert_equal "$(job_field "$job" JobState)" COMPLETED
}

told() {
    cat "$BATS_TEST_TMPDIR/told"
}

@test "a capture that is too large for the tag is rejected, by name" {
    run ! submit --export="SITE=$(repeated + 44000)" --wrap true
    assert_contains "$output" "tag-too-large: "
    assert_contains "$output" "{site}"
}

@test "the largest capture that is accepted passes the Prolog" {
    runs --export="SITE=$(repeated + 20470)" --wrap true
    assert_contains "$(job_comment "$job")" "site=%2B%2B"
}

@test "observe mode leaves such a capture out, and drains no node" {
    runs -J watched --export="SITE=$(repeated + 44000)" --wrap true
    assert_contains "$(told)" "tag-too-large: "
    assert_contains "$(job_comment "$job")" "pilotguard:profile=watched,mode=observe,launch=started"
}

@test "Warn= leaves such a capture out, keeps the others, and drains no node" {
    runs -J lenient-cms --export="SITE=$(repeated + 44000)" --wrap true
    assert_contains "$(job_comment "$job")" "pilotguard:profile=lenient,vo=cms,launch=started"
    assert_equal "$(job_field "$job" Requeue)" 0
}

@test "a long name is rejected, although the policy has Slurm see a short one" {
    run ! submit -J "named-$(repeated + 44000)" --wrap true
    assert_contains "$output" "tag-too-large: "
    assert_contains "$output" "{name}"
}

@test "16 tokens and 16 binds of 1,024 plain bytes pass the Prolog, in a heterogeneous job too" {
    mapfile -t options < <(paths token 16 a && paths bind 16 a)
    runs -J watched --export=SITE=RAL "${options[@]}" --wrap true
    assert_lacks "$(told)" pilotguard
    assert_equal "$(job_comment "$job" | grep -o ',token=\|,bind=' | wc -l)" 32

    job=$(submit --hold "${options[@]}" -n 1 : "${options[@]}" -n 1 --wrap true)
    assert_equal "$(job_comment "$job+1" | grep -o ',token=\|,bind=' | wc -l)" 32
}

@test "paths that encoding makes too large are rejected, alone or beside a capture" {
    mapfile -t options < <(paths token 16 + && paths bind 16 +)
    run ! submit "${options[@]}" --wrap true
    assert_contains "$output" "tag-too-large: "
    runs -J watched --export="SITE=$(repeated + 15000)" "${options[@]}" --wrap true
}

@test "a later component cannot make its leader's tag too large" {
    mapfile -t options < <(paths bind 16 +)
    run ! submit --export="SITE=$(repeated + 15000)" -n 1 : "${options[@]}" -n 1 --wrap true
    assert_contains "$output" "tag-too-large: "
}

@test "a policy's variable or AdminComment that is too large is the policy's error" {
    runs -J edited-variable --wrap 'test -z "$BIG"'
    assert_contains "$(told)" "policy-error: job.environment.BIG is larger than the limit"
    runs -J edited-comment --wrap true
    assert_contains "$(told)" "policy-error: "
    assert_matches "$(job_comment "$job")" ^pilotguard:profile=edited
}

@test "a value of SetEnv that is too large is left unset, and the script still starts" {
    runs -J doubled --export="BIG=$(repeated x 70000)" --wrap 'echo "${#TWICE} ${#ONCE}"'
    assert_contains "$(job_output "$job")" "variable-unset: TWICE is not set"
    assert_contains "$(job_output "$job")" "0 70000"
}

@test "SetEnv stops at its limit for all variables, and the script still starts" {
    runs -J many --export="BIG=$(repeated x 100000)" --wrap 'echo "${#V5} ${#V6} $SMALL"'
    assert_contains "$(job_output "$job")" "variable-unset: V6 is not set"
    assert_contains "$(job_output "$job")" "100000 0 1"
}

@test "options that are too large themselves drain no node where nothing is rejected" {
    mapfile -t options < <(paths bind 140 a)
    run ! submit "${options[@]}" --wrap true
    assert_contains "$output" "profile-denied: a job takes up to 16"
    runs -J watched --export=SITE=RAL "${options[@]}" --wrap true
    assert_contains "$(told)" "profile-denied: a job takes up to 16"
    runs -J lenient-cms --export=SITE=RAL --pilot-token="$(repeated a 131040)" --wrap true
    runs -J watched --export=SITE=RAL --pilot="$(repeated a 131040)" --wrap true
}
