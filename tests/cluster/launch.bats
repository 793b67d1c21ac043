# SPDX-License-Identifier: GPL-2.0-or-later
# spank_pilotguard: the checks before a pilot's script starts, and what a refusal looks like.

load ../harness/bats

# contained.bats runs this file again, with more lines for slurm.conf in LAUNCH_SETTINGS.
setup_file() {
    cluster_create 2
    read -ra settings <<<"${LAUNCH_SETTINGS-}"
    slurm_conf "${settings[@]}"
    if [[ ${settings[*]} == *job_container/tmpfs* ]]; then
        install -d "$CLUSTER"/jobs/{c1,c2}
        put_file "$CLUSTER/etc/job_container.conf" <<<"BasePath=$CLUSTER/jobs"
    fi
    guard_on
    guard_conf <<END
Profile=DEFAULT BackoffAfter=0 AvoidNodes=0
Profile=gateway MatchName=pilot-{site}-* Token=$WORK/{site}/idtoken TokenIssuer=pool.example.org
Profile=binds MatchName=binds-{dir} Bind=$WORK/{dir}:rw
Profile=state MatchName=work-* MatchUser=$JOB_USER State=file StateSource=$WORK/{name}.state
Profile=env MatchName=env-{site} SetEnv=WHO={user}@{site},JOB={job_id},LACKS={env:ABSENT}
Profile=watched MatchName=watched Token=/absent SetEnv=CHANGED=1 Mode=observe
Profile=lenient MatchName=lenient Token=/absent Warn=token-missing
Profile=ageing MatchName=ageing Token=$WORK/ageing/idtoken TokenMinLife=20m
Profile=brief MatchName=brief MinRunTime=1h
Profile=counted MatchName=counted MatchUser=$JOB_USER Token=$WORK/counted/idtoken \\
    State=command StateSource=$WORK/count-state
END
    cluster_start
    mint_token "$WORK/GOOD/idtoken"
}

# assert_refused JOB EXIT_CODE REASON
assert_refused() {
    assert_equal "$(job_field "$1" JobState) $(job_field "$1" ExitCode)" "FAILED $2:0"
    assert_contains "$(job_comment "$1")" "launch=refused,reason=$3,node=c"
    assert_contains "$(job_output "$1")" "pilotguard: $3: "
    assert_lacks "$(job_output "$1")" "script ran"
}

pilot() {
    run_job -J "$@" --wrap 'echo script ran'
}

nodes_are_idle() {
    node_is c1 IDLE && node_is c2 IDLE
}

@test "a good pilot starts, silently, with the start mark and its token's path" {
    job=$(run_job -J pilot-GOOD-1 -w c1 --wrap 'printenv PILOTGUARD_TOKEN_PATH')
    assert_equal "$(job_output "$job")" "$WORK/GOOD/idtoken"
    assert_equal "$(job_comment "$job")" pilotguard:profile=gateway,site=GOOD,launch=started,node=c1
}

@test "each fault of a token is refused with its own reason" {
    mint_token "$WORK/OLD/idtoken" pool.example.org -60
    mint_token "$WORK/FOREIGN/idtoken" other.example.org
    mint_token "$WORK/SHUT/idtoken" && chmod 0 "$WORK/SHUT/idtoken"
    mint_token "$WORK/JUNK/idtoken" && echo junk >"$WORK/JUNK/idtoken"
    assert_refused "$(pilot pilot-NONE-1)" 78 token-missing
    assert_refused "$(pilot pilot-OLD-1)" 78 token-expired
    assert_refused "$(pilot pilot-FOREIGN-1)" 78 token-issuer
    assert_refused "$(pilot pilot-SHUT-1)" 78 token-unreadable
    assert_refused "$(pilot pilot-JUNK-1)" 78 token-malformed
    wait_until nodes_are_idle
}

@test "a FIFO in the token's place is refused, and nothing is left completing" {
    mkdir "$WORK/FIFO" && mkfifo "$WORK/FIFO/idtoken"
    assert_refused "$(pilot pilot-FIFO-1)" 78 token-unreadable
    wait_until nodes_are_idle
}

@test "a job's name cannot steer a path to another folder" {
    job=$(pilot "pilot-../${WORK##*/}/GOOD-1")
    assert_refused "$job" 78 token-missing
    assert_contains "$(job_output "$job")" "{site} holds a /"
}

@test "renaming a queued pilot changes neither its captures nor its state's key" {
    echo Running >"$WORK/work-a.state" && echo Locked >"$WORK/work-b.state"
    job=$(submit --hold -J work-a --wrap 'echo script ran')
    as_user scontrol update JobId="$job" JobName=work-b
    scontrol release "$job"
    wait_until job_has_ended "$job"
    assert_refused "$job" 77 state-running
}

@test "a bind must exist, and be writable by the job's user if it is :rw" {
    install -d -o "$JOB_USER" "$WORK/open"
    install -d -m 555 "$WORK/shut"
    assert_refused "$(pilot binds-none)" 78 bind-missing
    assert_refused "$(pilot binds-shut)" 78 bind-unusable
    job_is "$(pilot binds-open)" COMPLETED
}

@test "--pilot-token and --pilot-bind add checks" {
    assert_refused "$(pilot mine --pilot-token=absent)" 78 token-missing
    assert_refused "$(pilot pilot-GOOD-1 --pilot-bind=/absent --pilot-bind=/)" 78 bind-missing
    job_is "$(pilot mine --pilot-token=GOOD/idtoken --pilot-bind=/)" COMPLETED
}

@test "only a Locked record starts" {
    echo Locked >"$WORK/work-1.state" && echo Queued >"$WORK/work-2.state"
    job_is "$(pilot work-1)" COMPLETED
    assert_refused "$(pilot work-2)" 77 state-not-locked
    assert_refused "$(pilot work-3)" 75 state-unknown
}

@test "SetEnv fills its templates, and warns of one that it cannot" {
    job=$(run_job -J env-RAL --export=ALL,WHO=nobody --wrap 'printenv WHO JOB')
    assert_contains "$(job_output "$job")" "$JOB_USER@RAL"$'\n'"$job"
    assert_contains "$(job_output "$job")" "variable-unset: LACKS is not set"
}

@test "observe mode records the refusal that it does not make, and sets nothing" {
    job=$(run_job -J watched -w c1 --wrap 'printenv CHANGED || echo unchanged')
    assert_contains "$(job_output "$job")" unchanged
    assert_equal "$(job_comment "$job")" \
        pilotguard:profile=watched,mode=observe,launch=started,reason=token-missing,node=c1
}

@test "a reason under Warn= only warns" {
    job=$(pilot lenient)
    job_is "$job" COMPLETED
    assert_contains "$(job_output "$job")" "pilotguard: warning: token-missing"
    assert_contains "$(job_comment "$job")" warn=token-missing
}

@test "a pilot that ends before MinRunTime is recorded as a short run" {
    job=$(pilot brief)
    job_is "$job" COMPLETED
    assert_contains "$(job_comment "$job")" launch=started,reason=short-run
}

@test "a running pilot's steps run although its token has gone, and never repeat the state check" {
    mint_token "$WORK/counted/idtoken"
    printf '#!/bin/sh\necho asked >>%s\necho Locked\n' "$WORK/asked" |
        install /dev/stdin "$WORK/count-state"
    job=$(run_job -J counted -N 2 -n 6 --ntasks-per-node 3 --wrap '
        srun -N 1 -n 1 -w c1 --export=NONE /usr/bin/printenv PILOTGUARD_TOKEN_PATH
        : >counted/idtoken; srun -Q --export=NONE /bin/echo second; echo "exit $?"')
    assert_equal "$(job_output "$job" | uniq -c | xargs)" "1 $WORK/counted/idtoken 6 second 1 exit 0"
    assert_equal "$(cat "$WORK/asked")" asked
    assert_matches "$(job_comment "$job")" 'launch=started,node=c1$'
}

@test "a running pilot's steps run with less than TokenMinLife left" {
    mint_token "$WORK/ageing/idtoken"
    mint_token "$WORK/ageing/old" pool.example.org 600
    job=$(run_job -J ageing -N 2 --wrap 'cat ageing/old >ageing/idtoken
        srun --export=NONE /usr/bin/printenv PILOTGUARD_TOKEN_PATH')
    assert_equal "$(job_output "$job" | uniq -c | xargs)" "2 $WORK/ageing/idtoken"
    assert_refused "$(pilot ageing)" 78 token-short-lived
}

@test "a step has its binds checked on a node that the pilot reaches for the first time, and only there" {
    install -d -o "$JOB_USER" "$WORK/fleeting"
    job=$(run_job -J binds-fleeting -N 2 -n 6 --ntasks-per-node 3 --wrap '
        chmod 555 fleeting; srun printenv SLURMD_NODENAME; echo "exit $?"')
    assert_equal "$(job_output "$job" | grep '^c[12]$' | xargs)" "c1 c1 c1"
    assert_equal "$(job_output "$job" | grep -c '^pilotguard: bind-unusable.* on c2')" 1
    assert_contains "$(job_output "$job")" "exit 78"
    assert_contains "$(job_comment "$job")" launch=started,node=c1,warn=bind-unusable
}

@test "a pilot started by srun alone is checked and marked like a batch one" {
    run -0 as_user srun -Q -J pilot-GOOD-srun -n 2 -w c2 printenv PILOTGUARD_TOKEN_PATH
    assert_equal "$output" "$WORK/GOOD/idtoken"$'\n'"$WORK/GOOD/idtoken"
    job=$(squeue -h -t all -n pilot-GOOD-srun -o %A)
    assert_contains "$(job_comment "$job")" launch=started,node=c2

    run -78 as_user srun -J pilot-NONE-srun echo script ran
    assert_contains "$output" "pilotguard: token-missing: "
    assert_lacks "$output" "script ran"
    run -78 as_user srun --pilot-token=absent echo script ran
}

@test "when srun alone spans nodes, the first node's state check stops them all" {
    echo Running >"$WORK/work-wide.state"
    run -77 as_user srun -J work-wide -N 2 echo script ran
    assert_lacks "$output" "script ran"
    echo Locked >"$WORK/work-wide.state"
    run -0 as_user srun -Q -J work-wide -N 2 echo script ran
    assert_equal "$output" $'script ran\nscript ran'
}

@test "a forged marker does not make a pilot of an ordinary srun" {
    run -0 as_user env SLURM_PILOTGUARD_TAG=pilotguard:profile=gateway,site=NONE srun -Q echo script ran
    assert_equal "$output" "script ran"
}

@test "a pilot whose AdminComment was overwritten is still checked, and the new text is kept" {
    job=$(submit --hold -J pilot-NONE-1 --wrap 'echo script ran')
    scontrol update JobId="$job" AdminComment="ticket 42"
    scontrol release "$job"
    wait_until job_has_ended "$job"
    assert_refused "$job" 78 token-missing
    assert_contains "$(job_comment "$job")" "ticket 42 pilotguard:profile=gateway"
}

# requests [KIND]: how many slurmctld has had, by default of every kind that a launch may send.
requests() {
    sdiag | awk -v kind="REQUEST_(${1-JOB_INFO_SINGLE|UPDATE_JOB|JOB_WILL_RUN}) " \
        '$0 ~ kind { sub(/.*count:/, ""); sum += $1 } END { print sum + 0 }'
}

@test "other jobs cost no RPC" {
    before=$(requests)
    as_user sbatch --wrap 'srun true; touch ordinary-done'
    as_user srun -n 2 true
    wait_until test -e "$WORK/ordinary-done"
    assert_equal "$(requests)" "$before"
    as_user srun -J pilot-GOOD-1 true
    assert_equal "$(requests)" $((before + 2))
}

@test "a healthy batch pilot costs two requests, one of them a write, and its steps none" {
    before=$(requests) writes=$(requests UPDATE_JOB)
    submit -J pilot-GOOD-1 -N 2 --wrap 'srun true; srun --export=NONE /bin/true; srun -N 1 true'
    wait_until queue_is_empty
    assert_equal "$(($(requests) - before)) $(($(requests UPDATE_JOB) - writes))" "2 1"
}

# bats test_tags=slow
@test "200 bad pilots in a row drain nothing" {
    for _ in {1..200}; do submit -J pilot-NONE-storm -c 8 --wrap 'echo script ran'; done >/dev/null
    wait_until -t 300 queue_is_empty
    assert_equal "$(squeue -h -t all -n pilot-NONE-storm -O State,exit_code | uniq -c | xargs)" \
        "200 FAILED $(squeue -h -t all -n pilot-NONE-storm -O exit_code | head -n 1 | xargs)"
    assert_equal "$(squeue -h -t all -n pilot-NONE-storm -O admin_comment:99 | grep -c token-missing)" 200
    wait_until nodes_are_idle
}
