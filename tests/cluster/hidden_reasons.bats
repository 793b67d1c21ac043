#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A CE or slurmrestd hides why a pilot was turned away, and its owner's host has no DataDir.

load ../harness/bats

setup_file() {
    cluster_create 1
    guard_on
    guard_conf <<<"Profile=ce MatchUser=$JOB_USER,$OTHER_USER Token=$WORK/absent BackoffAfter=0 AvoidNodes=0"
    guard_policy <<'END'
function pilot_submit(job)
    if job.name ~= "allowed" then
        return pilot.refuse('no "' .. job.name .. '" {here}, 100% sure')
    end
end
END
    echo "DataDir=$WORK/no-data" | put_file "$WORK/elsewhere.conf"
    cluster_start
}

# status_of ACCOUNT [OPTION...]
status_of() {
    as "$1" pilotguard status --config "$WORK/elsewhere.conf" "${@:2}"
}

# is_told ACCOUNT PATTERN
is_told() {
    assert_matches "$(status_of "$1")" "$2"
}

# rest PATH [CURL_OPTION...]
rest() {
    as_user curl -sS --unix-socket "$WORK/rest.socket" "http://localhost$1" "${@:2}"
}

# rest_submit NAME: prints slurmrestd's answer.
rest_submit() {
    local path environment='["PATH=/usr/bin"]'
    slurm_at_least 23.02 || environment='{"PATH": "/usr/bin"}'
    path=$(rest /openapi/v3 | jq -r '[.paths | keys[] | select(test("v0.*/job/submit$"))] | max')
    rest "$path" --json "{\"script\": \"#!/bin/sh\ntrue\", \"job\": {\"name\": \"$1\",
        \"environment\": $environment, \"current_working_directory\": \"$WORK\",
        \"standard_output\": \"/dev/null\"}}"
}

@test "the owner finds what slurmrestd does not tell: a rejection, and a refusal with its path" {
    need_root # slurmrestd will not run as SlurmUser
    need_tool slurmrestd curl
    plugins=openapi/slurmctld
    slurm_at_least 23.11 || plugins=openapi/v0.0.38
    daemon_start slurmrestd setpriv --reuid "$JOB_USER" --regid "$JOB_USER" --clear-groups \
        slurmrestd -a rest_auth/local -s "$plugins" "unix:$WORK/rest.socket"
    daemon_await slurmrestd test -S "$WORK/rest.socket"

    answer=$(rest_submit rest)
    assert_contains "$answer" "permission denied"
    job=$(rest_submit allowed | jq -e .job_id)
    wait_until job_is "$job" FAILED
    wait_until is_told "$JOB_USER" "refused: policy-refused.*no \"rest\" \{here\}, 100% sure.*\
job $job on c1 refused: token-missing.*$WORK/absent does not exist"
    assert_equal "$(status_of "$JOB_USER" --json | jq -c '[.events[].event]')" '["submit","launch"]'
}

@test "nobody sees another's, and one user's flood costs only that user's older ones" {
    need_root
    run -1 as "$OTHER_USER" sbatch -J private --wrap true
    for n in {1..40}; do
        run -1 submit -J "flood-$n" --wrap true
    done
    wait_until is_told "$JOB_USER" flood-37.*flood-38.*flood-39.*flood-40
    is_told "$OTHER_USER" private
    assert_lacks "$(status_of "$OTHER_USER")" flood
    assert_lacks "$(status_of "$JOB_USER")$(status_of "$JOB_USER" --user "$OTHER_USER")" private
}

@test "asking takes no job id, is no submission, and prints nothing of its own" {
    before=$(submit --hold -J allowed --wrap true)
    run -0 --separate-stderr status_of "$JOB_USER"
    # shellcheck disable=SC2154 # bats sets it
    assert_equal "$stderr" ""
    assert_equal "$(submit --hold -J allowed --wrap true)" $((before + 1))
    run -1 submit -J last --wrap true
    wait_until is_told "$JOB_USER" 'no "last"'
    assert_lacks "$(cat "$CLUSTER"/data/journal*.jsonl)" pilotguard-refusals
}

@test "a plugin that comes before ours is not troubled with the question" {
    put_file "$CLUSTER/etc/job_submit.lua" <<'END'
function slurm_job_submit(job) slurm.log_info("the site saw %s", job.name) return slurm.SUCCESS end
function slurm_job_modify() return slurm.SUCCESS end
END
    guard_on lua,pilotguard
    daemon_stop slurmctld
    controller_start
    submit --hold -J allowed --wrap true
    status_of "$JOB_USER"
    assert_equal "$(daemon_log slurmctld | grep -o 'the site saw.*')" "the site saw allowed"
}
