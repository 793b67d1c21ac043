#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Nodes that have no pilotguard.conf, or another one than the controller.

load ../harness/bats

setup_file() {
    cluster_create 4
    guard_on
    export NODE_CONF=$CLUSTER/etc/node.conf
    sed -i "s|\$| config=$NODE_CONF|" "$CLUSTER/etc/plugstack.conf"
    mint_token "$WORK/good/idtoken"
    guard_conf < <(profiles)
    cluster_start
}

teardown() {
    report_on_failure
    cancel_all_jobs
    rm -f "$NODE_CONF"
    grep -lsF "$NODE_CONF" "$PREFIX"/var/lib/pilotguard/last-good.* | xargs -r rm
    configure
}

profiles() {
    cat <<END
LaunchTimeout=40s
Profile=DEFAULT BackoffAfter=0
Profile=gateway MatchName=pilot-{site}-* Token=$WORK/{site}/idtoken SetEnv="SITE={site},LIST=a\\,b c=%41"
Profile=binds MatchName=binds-{folder} Bind=$WORK/{folder}:rw RequireCommand=sh
Profile=warns MatchName=warns Bind=/absent Warn=bind-missing
Profile=state MatchName=state MatchUser=$JOB_USER State=file StateSource=$WORK/record
Profile=doubt MatchName=doubt MatchUser=$JOB_USER State=file StateSource=$WORK/record OnUnknown=allow
END
}

# configure [LINE...]: the controller's file, with these lines after the profiles.
configure() {
    guard_conf_in_force < <(profiles && printf '%s\n' "$@")
}

# node_conf [SED_SCRIPT]: gives the nodes the controller's file, so edited.
node_conf() {
    sed "${1-}" "$GUARD_CONF" | put_file "$NODE_CONF"
}

# is_said_to_differ TEXT [NAME]: a new pilot's history has that warning. Edits take time to settle.
is_said_to_differ() {
    local job
    job=$(run_job -J "${2-pilot-good-1}" -w c1 --wrap true)
    [[ $(job_comment "$job") == *warn=config-differs* ]] && wait_until why_says "$job" "$1"
}

why_says() {
    [[ $(pilotguard why "$1") == *"$2"* ]]
}

does_not_differ() {
    [[ $(job_comment "$(run_job -J "${1-pilot-good-1}" --wrap true)") != *config-differs* ]]
}

@test "a node with no file refuses a pilot without its token, and runs its healthy twin" {
    for export in ALL NONE; do
        job=$(run_job -J pilot-bad-1 --export=$export --wrap 'echo ran')
        assert_equal "$(job_field "$job" ExitCode)" 78:0
        assert_contains "$(job_output "$job")" "token-missing: $WORK/bad/idtoken does not exist"
        job=$(run_job -J pilot-good-1 --export=$export --wrap 'printenv SITE LIST PILOTGUARD_TOKEN_PATH')
        assert_equal "$(job_output "$job")" $'good\na,b c=%41\n'"$WORK/good/idtoken"
        assert_matches "$(job_comment "$job")" '^pilotguard:profile=gateway,site=good,launch=started,node=c.$'
    done
}

@test "binds, commands and Warn= come with the job too" {
    as_user mkdir own
    job=$(run_job -J binds-own --wrap true)
    job_is "$job" COMPLETED
    job=$(run_job -J binds-gone --wrap true)
    assert_contains "$(job_comment "$job")" launch=refused,reason=bind-missing
    job=$(run_job -J warns --wrap true)
    assert_matches "$(job_comment "$job")" 'launch=started,node=c.,warn=bind-missing$'
}

@test "a submitter cannot replace what the job carries" {
    job=$(run_job -J pilot-bad-1 --export=ALL,SLURM_PILOTGUARD_CHECKS=LaunchTimeout=1s --wrap true)
    assert_contains "$(job_comment "$job")" reason=token-missing
}

@test "pilots of srun and salloc alone are checked, on one node and on two" {
    for nodes in 1 2; do
        run -78 as_user srun -N $nodes -J pilot-bad-1 echo ran
        assert_contains "$output" token-missing
        assert_lacks $'\n'"$output" $'\nran'
        run -0 as_user srun -N $nodes -J pilot-good-1 printenv SITE
        assert_equal "${lines[*]: -1} $(grep -c '^good$' <<<"$output")" "good $nodes"
    done
    run -78 as_user salloc -J pilot-bad-1 sh -c 'srun echo ran; srun echo ran'
    assert_equal "$(grep -c '^pilotguard: token-missing' <<<"$output")" 2
}

@test "other jobs run as if there were no plugin" {
    run -0 as_user srun -Q -N 2 -J plain sh -c 'env | grep -c PILOTGUARD || :'
    assert_equal "$output" $'0\n0'
    job=$(run_job -J plain --wrap 'env | grep -c PILOTGUARD || :')
    assert_equal "$(job_output "$job")" 0
}

@test "State= on a node with no file follows OnUnknown, and says that the node needs the file" {
    echo Locked | put_file "$WORK/record"
    job=$(run_job -J state -w c1 --wrap 'echo ran')
    assert_equal "$(job_field "$job" ExitCode)" 75:0
    assert_contains "$(job_output "$job")" "state-unknown: c1 needs profile \"state\" in its own $NODE_CONF"
    job=$(run_job -J doubt --wrap 'srun true')
    job_is "$job" COMPLETED
    assert_contains "$(job_comment "$job")" warn=state-unknown
    wait_until is_said_to_differ "a job cannot carry the controller's StateSource" doubt
}

@test "the job carries LaunchTimeout" {
    printf '#!/bin/sh\nexec sleep 600\n' | install -D -m 755 /dev/stdin "$WORK/bin/apptainer"
    echo image | put_file "$WORK/image.sif"
    configure "Profile=slow MatchName=slow Image=$WORK/image.sif RequireCommand=sh" LaunchTimeout=3s
    job=$(PATH=$WORK/bin:$PATH run_job -J slow --wrap true)
    assert_contains "$(job_comment "$job")" reason=check-timeout
    configure "Profile=slow MatchName=slow Image=$WORK/image.sif RequireCommand=sh" LaunchTimeout=2m
    printf '#!/bin/sh\nsleep 12; echo pilotguard done.\n' >"$WORK/bin/apptainer"
    job=$(PATH=$WORK/bin:$PATH run_job -J slow --wrap true)
    job_is "$job" COMPLETED
}

@test "Mode=observe and Mode=off, on the controller alone, reach queued pilots" {
    for has_file in false true; do
        for mode in observe off; do
            configure
            ! $has_file || node_conf
            job=$(submit --hold -J pilot-bad-1 --wrap 'srun echo ran')
            configure Mode=$mode
            scontrol release "$job"
            wait_until job_has_ended "$job"
            assert_equal "$(job_field "$job" ExitCode) $(job_output "$job" | tail -n 1)" "0:0 ran"
            assert_lacks "$(job_comment "$job")" config-differs
        done
    done
}

@test "and they reach every node of a queued srun" {
    for mode in observe off; do
        configure
        rm -f "$WORK/said"
        as_user srun --hold -N 2 -J pilot-bad-1 echo ran >"$WORK/said" 2>&1 3>&- &
        srun=$!
        wait_until grep -q queued "$WORK/said"
        configure Mode=$mode
        scontrol release "$(squeue -h -t PD -o %i)"
        wait $srun || fail "$(<"$WORK/said")"
        assert_equal "$(grep -c '^ran$' "$WORK/said")" 2
    done
}

@test "a node whose file lacks the profile checks what the job carries, and is said to differ" {
    node_conf /^Profile=gateway/d
    job=$(run_job -J pilot-bad-1 --wrap true)
    assert_contains "$(job_comment "$job")" reason=token-missing
    wait_until is_said_to_differ "config-differs: the configuration on c1 lacks the controller's profile \"gateway\""
}

@test "a node's own profile governs, and its difference shows in why, report and the metrics" {
    node_conf 's| Token=[^ ]*||'
    wait_until is_said_to_differ 'for profile "gateway", c1 differs from the controller in Token' pilot-bad-1
    job_is "$(run_job -J pilot-bad-1 --wrap true)" COMPLETED
    assert_matches "$(pilotguard report)" 'config-differs +[0-9]'
    wait_until sh -c "pilotguard metrics | grep -q '^pilotguard_warnings_total{profile=\"gateway\",reason=\"config-differs\"} [1-9]'"
    does_not_differ binds-own
}

@test "a node that only observes while the controller enforces is said to differ" {
    node_conf '1s/$/ Mode=observe/'
    wait_until is_said_to_differ "c1 differs from the controller in Mode"
}

@test "a launch policy that a node lacks, or has in another version, is said to differ" {
    echo 'function pilot_launch(job) end' | put_file "$CLUSTER/etc/one.lua"
    echo 'function pilot_launch(job) return end' | put_file "$CLUSTER/etc/other.lua"
    configure "Policy=one.lua PolicyTimeout=5s"
    wait_until is_said_to_differ "c1 has no usable pilotguard.conf, and a job cannot carry the controller's Policy"
    node_conf s/one.lua/other.lua/
    wait_until is_said_to_differ "c1 differs from the controller in Policy"
    node_conf
    holds_for 6 does_not_differ
}

@test "comments, matching, back-off, a submit policy and an edit since submission are no difference" {
    echo 'function pilot_submit(job) end' | put_file "$CLUSTER/etc/submit.lua"
    job=$(submit --hold -J binds-own --wrap true)
    configure Policy=submit.lua
    sed -i 's/ RequireCommand=sh/ RequireCommand=sh,env/' "$GUARD_CONF"
    node_conf '/^Policy/d; /^#/d; s/BackoffAfter=0/BackoffAfter=9 MatchGroup=root/'
    holds_for 6 does_not_differ
    rm "$NODE_CONF"
    scontrol release "$job"
    wait_until job_has_ended "$job"
    assert_lacks "$(job_comment "$job")" config-differs
}

@test "the saved copy of a file that was taken away gives way to what the job carries" {
    node_conf 's| Token=[^ ]*||; 1d'
    job_is "$(run_job -J pilot-bad-1 -w c1 --wrap true)" COMPLETED
    grep -qs "$NODE_CONF" "$PREFIX"/var/lib/pilotguard/last-good.*
    rm "$NODE_CONF"
    job=$(run_job -J pilot-bad-1 -w c1 --wrap true)
    assert_matches "$(job_comment "$job")" 'reason=token-missing,node=c1$'
}

@test "a profile too large to carry is said to be unchecked" {
    value=$(printf '%9000s' '' | tr ' ' x)
    configure "Profile=large MatchName=large Bind=/absent SetEnv=ONE=$value SetEnv=TWO=$value"
    job=$(run_job -J large -w c1 --wrap true)
    assert_contains "$(job_output "$job")" "profile-unknown: c1 has no $NODE_CONF, and the job does not carry"
    wait_until is_said_to_differ "a job cannot carry the controller's Bind, SetEnv" large
}

srun_on_four_nodes_reads_job_twice() {
    sdiag --reset &&
        assert_equal "$(as_user srun -Q -N4 printenv SLURMD_NODENAME 2>&1 | sort | xargs)" "c1 c2 c3 c4" &&
        assert_equal "$(sdiag | sed -n 's/^\s*REQUEST_JOB_INFO_SINGLE .*count:\([0-9]*\) .*/\1/p')" 2
}

@test "an ordinary srun costs the controller no request for each node" {
    # A node does ask if its worker takes over a second to start.
    srun_on_four_nodes_reads_job_twice || srun_on_four_nodes_reads_job_twice
    assert_lacks "$(as_user srun -Q -N4 env)" PILOTGUARD
}
