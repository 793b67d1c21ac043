#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# JobSubmitLua: edits, the last good version, and that the script is never dropped.

load ../harness/bats
load ../harness/site_lua

setup() {
    cluster_create 0
    slurm_conf "NodeName=absent CPUs=1 State=FUTURE" "PartitionName=main Nodes=ALL Default=YES"
    guard_on
    provide_modules
    SCRIPT=$CLUSTER/etc/job_submit.lua
    guard_conf <<<"JobSubmitLua=$SCRIPT JobSubmitLuaTimeout=30s"
    write_script one
}

teardown() {
    report_on_failure
    cluster_stop
}

# write_script EXPRESSION_OR_WORD [TOP]: its value goes into each job's comment.
write_script() {
    { echo "local one, two, three = 'one', 'two', 'three' ${2-}" &&
        submit_script <<<"if job_desc.name == 'exit' then os.exit() end job_desc.comment = $1"; } |
        put_file "$SCRIPT"
}

# write_module NAME TEXT
write_module() {
    put_file "$CLUSTER/etc/$1.lua" <<<"$2"
}

says() {
    assert_equal "$(job_field "$(submit -H --wrap true)" Comment)" "$1"
}

restart() {
    daemon_stop slurmctld
    controller_start
}

lose_worker() {
    run -1 submit -H -J exit --wrap true
}

is_saved() {
    grep -qF "$1" "$CLUSTER"/data/last-good.*.job_submit.lua
}

# gauge_is NAME VALUE
gauge_is() {
    pilotguard metrics | grep -x "pilotguard_job_submit_lua_$1 $2"
}

@test "an edit takes effect, and a broken one leaves the last good version, across a restart too" {
    cluster_start
    says one
    write_script two
    wait_until says two
    wait_until is_saved "comment = two"

    write_script three 'if then'
    wait_until log_has slurmctld 'job_submit.lua:1: .*the last good version stays in force'
    says two
    lose_worker
    says two
    restart
    says two
    wait_until gauge_is broken 1

    put_file "$SCRIPT" <<<'function slurm_job_submit() end'
    wait_until log_has slurmctld 'missing required function slurm_job_modify'
    write_script three 'do return 1 end'
    wait_until log_has slurmctld 'returned 1 on load'
    write_script three 'os.exit()'
    wait_until log_has slurmctld 'job_submit.lua:1: tried to end the process'
    rm "$SCRIPT"
    wait_until log_has slurmctld 'cannot open .*job_submit.lua'
    says two
    write_script three
    wait_until says three
    wait_until gauge_is broken 0
}

@test "modules are watched, also one that only a call requires" {
    write_module early 'return "a"'
    write_module late 'return "b"'
    write_module included 'return "c"'
    write_script 'early .. require("late") .. included' \
        "local early, included = require('early'), dofile('$CLUSTER/etc/included.lua')"
    cluster_start
    says abc
    write_module early 'return "A"'
    wait_until says Abc
    write_module late 'return "B"'
    wait_until says ABc
    write_module included 'return "C"'
    wait_until says ABC

    write_module late 'return return'
    wait_until log_has slurmctld 'late.lua:1: .*the last good version stays in force'
    rm "$CLUSTER/etc/early.lua"
    lose_worker
    says ABC
}

@test "a touch loads the script again, and the old state's files are closed" {
    write_script 'data' "local data = io.open('$WORK/data'):read('*l')
        kept = io.open('$WORK/kept', 'a') kept:write(data)"
    echo old >"$WORK/data"
    cluster_start
    echo new >"$WORK/data"
    says old
    touch "$SCRIPT"
    wait_until says new
    wait_until grep old "$WORK/kept"
}

@test "with no good version at all, jobs are refused and slurmctld lives" {
    write_script one 'error("no database")'
    cluster_start
    run -1 submit -H --wrap true
    assert_contains "$output" "the site's script does not load"
    log_has slurmctld 'no database; every job follows OnJobSubmitLuaError'
    write_script two
    wait_until says two
}

@test "while a lost worker cannot be replaced, jobs wait even under OnJobSubmitLuaError=allow" {
    guard_conf <<<"JobSubmitLua=$SCRIPT OnJobSubmitLuaError=allow"
    write_script one "assert(not io.open('$WORK/down'), 'the database is down')"
    cluster_start
    job=$(submit -H --wrap true)
    touch "$WORK/down"
    submit -H -J exit --wrap true
    wait_until log_has slurmctld 'jobs must wait until the script loads again: .*database is down'
    run -1 as_user scontrol update "JobId=$job" Comment=x
    assert_contains "$output" "temporarily unavailable"
    rm "$WORK/down"
    says one
}

@test "a broken pilotguard.conf does not drop the script, with or without a last good version" {
    guard_conf <<<"Mode=loud"$'\n'"JobSubmitLua=$SCRIPT"
    cluster_start
    log_has slurmctld 'no usable configuration'
    says one
    guard_conf <<<"JobSubmitLua=$SCRIPT"
    wait_until log_has slurmctld 'loaded .*pilotguard.conf'
    guard_conf <<<"JobSubmitLau=$SCRIPT"
    wait_until log_has slurmctld 'unknown key'
    says one
    restart
    says one
}

has_no_worker() {
    ! site_worker
}

@test "without the key there is no worker and no Lua in slurmctld, and it can come and go" {
    guard_conf </dev/null
    cluster_start
    says ""
    has_no_worker
    run -1 grep -e job_submit_lua -e liblua "/proc/$(daemon_pid slurmctld)/maps"
    guard_conf <<<"JobSubmitLua=$SCRIPT"
    wait_until says one
    scontrol reconfigure
    wait_until controller_is_up
    says one
    guard_conf </dev/null
    wait_until says ""
    wait_until has_no_worker
    run -1 pgrep -P "$(daemon_pid slurmctld)" pilotguard-job
}

@test "if a release breaks what the worker relies on, Slurm's plugin runs the script in the daemon" {
    damage_plugin _get_part_rec_field
    cluster_start
    log_has slurmctld 'error: pilotguard: JobSubmitLua IS NOT CONTAINED'
    says one
    has_no_worker
    wait_until gauge_is uncontained 1
    run -1 pilotguard check
    assert_contains "$output" "job-submit-lua-uncontained: $SCRIPT would run inside slurmctld"
}

@test "if that plugin would run another script, jobs are refused, and the log says what to do" {
    damage_plugin _get_part_rec_field
    mv "$SCRIPT" "$CLUSTER/etc/site.lua"
    guard_conf <<<"JobSubmitLua=site.lua"
    cluster_start
    log_has slurmctld "CANNOT RUN.*Make $SCRIPT a link to $CLUSTER/etc/site.lua"
    run -1 submit -H --wrap true
    ln -s site.lua "$SCRIPT"
    wait_until says one
}
