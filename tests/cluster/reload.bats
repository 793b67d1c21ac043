# SPDX-License-Identifier: GPL-2.0-or-later
# Edits of pilotguard.conf under running daemons, good and bad, and life beside job_submit/lua.

load ../harness/bats

setup() {
    cluster_create 1
    guard_on
    guard_conf <<<'Profile=first MatchName=pilot-* Token=/absent AvoidNodes=0'
}

teardown() {
    report_on_failure
    cluster_stop
}

comment_of_new_job() {
    job_comment "$(submit --hold --wrap true -J "${@-pilot-1}")"
}

pilots_get() {
    [[ $(comment_of_new_job) == "$1" ]]
}

break_the_file() {
    sed -i 's/MatchName/MachName/' "$GUARD_CONF"
    wait_until log_has slurmctld 'pilotguard.conf:2: unknown key "MachName"; did you mean MatchName\?'
}

assert_first_is_in_force() {
    local job
    job=$(run_job -J pilot-1 --wrap true)
    assert_contains "$(job_comment "$job")" profile=first,launch=refused,reason=token-missing
    assert_contains "$(job_comment "$job")" warn=config-invalid
}

@test "an edit, an included file's edit and a rollback take effect with no reconfigure" {
    cluster_start
    pilots_get pilotguard:profile=first
    cp -p "$GUARD_CONF" "$CLUSTER/etc/older"

    echo 'Profile=second MatchName=pilot-*' | put_file "$CLUSTER/etc/more.conf"
    guard_conf <<<'Include more.conf'
    wait_until pilots_get pilotguard:profile=second
    sed -i s/second/third/ "$CLUSTER/etc/more.conf"
    wait_until pilots_get pilotguard:profile=third
    mv "$CLUSTER/etc/older" "$GUARD_CONF"
    wait_until pilots_get pilotguard:profile=first
}

@test "a broken edit leaves the last good version in force, through a reconfigure and a restart" {
    cluster_start
    break_the_file
    wait_until log_has slurmctld "the last good configuration stays in force"
    assert_first_is_in_force
    scontrol reconfigure
    pilots_get pilotguard:profile=first
    daemon_stop slurmctld
    controller_start
    assert_first_is_in_force
}

@test "the last good version is found even when the broken file has lost its DataDir" {
    cluster_start
    head -c 2000 /dev/urandom | put_file "$GUARD_CONF"
    daemon_stop slurmctld
    controller_start
    assert_first_is_in_force
}

@test "a file that was emptied is taken for a broken one" {
    cluster_start
    : >"$GUARD_CONF"
    wait_until log_has slurmctld "pilotguard.conf is empty"
    assert_first_is_in_force
}

@test "a file that others may write is not obeyed" {
    cluster_start
    sed s/first/planted/ "$GUARD_CONF" | install -m 666 /dev/stdin "$GUARD_CONF.new"
    mv "$GUARD_CONF.new" "$GUARD_CONF"
    wait_until log_has slurmctld "pilotguard.conf is writable by others"
    assert_first_is_in_force
}

@test "with an absent, broken, looping or unreadable file the daemons start, and --pilot works" {
    # shellcheck disable=SC2016 # the inner shell expands them
    for spoil in 'rm "$0"' 'echo Nonsense >"$0"' 'echo "Include $0" >"$0"' 'rm "$0"; mkfifo "$0"'; do
        sh -c "$spoil" "$GUARD_CONF"
        cluster_start
        pilots_get ""
        job=$(run_job --pilot --wrap true)
        job_is "$job" COMPLETED
        assert_contains "$(job_comment "$job")" pilotguard:profile=opt-in,launch=started
        daemon_stop c1
        daemon_stop slurmctld
    done
}

@test "Mode=off is an off switch, for queued pilots too" {
    cluster_start
    job=$(submit --hold -J pilot-1 --wrap true)
    echo Mode=off >>"$GUARD_CONF"
    wait_until pilots_get ""
    scontrol release "$job"
    wait_until job_is "$job" COMPLETED
}

@test "a job's SLURM_CONF does not choose the node's configuration" {
    cluster_start
    as_user sh -c "mkdir own && echo Mode=off >own/pilotguard.conf && cp $SLURM_CONF own"
    job=$(run_job -J pilot-1 --export="SLURM_CONF=$WORK/own/slurm.conf" --wrap true)
    assert_equal "$(job_field "$job" ExitCode)" 78:0
}

@test "pilot_modify sees the job's owner, whoever asks" {
    guard_policy <<<'function pilot_modify(update) update.comment = update.user_name end'
    cluster_start
    job=$(submit --hold -J pilot-1 --wrap true)
    scontrol update JobId="$job" Nice=1
    assert_equal "$(job_field "$job" Comment)" "$JOB_USER"
}

start_beside_lua() {
    guard_on "$1"
    put_file "$CLUSTER/etc/job_submit.lua" <<'END'
function slurm_job_submit(job)
    slurm.log_user("hello from Lua")
    job.admin_comment = job.comment
    return slurm.SUCCESS
end
function slurm_job_modify() return slurm.SUCCESS end
END
    guard_policy <<<'function pilot_submit(job) job.time_limit = 7 // 2; slurm.log_user("and 5.4") end'
    cluster_start
}

@test "after job_submit/lua, the tag joins its text or its JSON, and both messages arrive" {
    start_beside_lua lua,pilotguard
    assert_equal "$(comment_of_new_job pilot-1 --comment='site note')" "site note pilotguard:profile=first"
    run -0 submit -J pilot-1 --comment='{"a": [1, "}"]}' --wrap true
    assert_contains "$output" "hello from Lua"
    assert_contains "$output" "and 5.4"
    job=${lines[-1]}
    wait_until job_has_ended "$job"
    assert_equal "$(job_field "$job" TimeLimit)" 00:03:00
    assert_equal "$(job_comment "$job" | jq -c '[.a, .pilotguard]')" \
        '[[1,"}"],"profile=first,launch=refused,reason=token-missing,node=c1"]'
}

@test "before a job_submit/lua that overwrites AdminComment, a pilot is still guarded" {
    start_beside_lua pilotguard,lua
    job=$(run_job -J pilot-1 --comment='site note' --requeue --wrap true)
    assert_equal "$(job_field "$job" Requeue) $(job_field "$job" TimeLimit)" "0 00:03:00"
    assert_contains "$(job_comment "$job")" "site note pilotguard:profile=first,asked-requeue=1,launch=refused"
}
