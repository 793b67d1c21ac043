#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# JobSubmitLua: edits, the last good version, and that the script is never dropped.

load ../harness/bats
load ../harness/dead_mount
load ../harness/job_submit_lua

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
    run -1 pilotguard status
    assert_matches "$output" 'job_submit.lua +BAD +it does not load'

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
    assert_matches "$(pilotguard status)" 'job_submit.lua +ok'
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

@test "a call's module stays if it is deleted, or broken under a name that the script works out" {
    write_module needed 'return "a"'
    write_module site7 'return "b"'
    write_module optional 'return "c"'
    write_script 'require("needed") .. require("site" .. 7) .. (pcall(require, "optional") and "c" or "")'
    cluster_start
    says abc
    rm "$CLUSTER/etc/optional.lua"
    wait_until says ab

    write_module site7 'return return'
    wait_until log_has slurmctld 'site7.lua:1: .*the last good version stays in force'
    says ab
    write_module site7 'return "B"'
    wait_until says aB
    rm "$CLUSTER/etc/needed.lua"
    wait_until log_has slurmctld 'cannot open .*needed.lua.*the last good version stays in force'
    lose_worker
    says aB

    write_module site7 'return return'
    write_script two '-- require("needed")'
    wait_until says two
}

@test "a part_list that the script keeps follows each partition, and outlives it" {
    slurm_conf "PartitionName=spare Nodes=ALL MaxTime=5"
    write_script '(function() kept = kept or part_list
        return kept.main.name .. kept.main.max_time .. kept.spare.name .. kept.spare.max_time end)()'
    cluster_start
    scontrol update PartitionName=main MaxTime=10
    says main10spare5
    scontrol update PartitionName=main MaxTime=20
    scontrol update PartitionName=spare Priority=9
    says main20spare5
    scontrol delete PartitionName=spare
    scontrol create PartitionName=other Nodes=ALL MaxTime=7
    says main20spare5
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

@test "while lost workers cannot be replaced, jobs wait even under OnJobSubmitLuaError=allow" {
    guard_conf <<<"JobSubmitLua=$SCRIPT OnJobSubmitLuaError=allow"
    write_script one "assert(not io.open('$WORK/down'), 'the database is down')"
    cluster_start
    job=$(submit -H --wrap true)
    touch "$WORK/down"
    site_worker | xargs kill -KILL
    wait_until log_has slurmctld 'cannot start another worker: .*database is down'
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

# start_preloaded SOURCE [CC_OPTION...]: starts slurmctld with that library.
start_preloaded() {
    need_root
    cc -shared -fPIC -D_GNU_SOURCE "${@:2}" -o "$CLUSTER/preload.so" "$BATS_TEST_DIRNAME/$1"
    munge_start
    LD_PRELOAD=$CLUSTER/preload.so controller_start
}

@test "a broken pilotguard.conf keeps the script's other keys, and its repair leaves no gap" {
    guard_conf <<<"Mode=loud"$'\n'"JobSubmitLua=$SCRIPT OnJobSubmitLuaError=allow"
    : >"$CLUSTER/hang"
    start_preloaded hung_names.c -DHANG_FILE="\"$CLUSTER/hang\""
    submit -H -J exit --wrap true
    guard_conf <<<"JobSubmitLau=$SCRIPT"
    wait_until log_has slurmctld 'unknown key'
    says one
    guard_conf <<<"JobSubmitLua=$SCRIPT"$'\n'"Profile=bobs MatchUser=bob"
    wait_until log_has slurmctld 'waits for the name service'
    holds_for 1 says one
}

@test "while DataDir hangs as slurmctld starts, no job gets past the script" {
    need_root
    mount_dead "$CLUSTER/data"
    cluster_start
    run as_user timeout 3 sbatch -H --wrap true
    unmount_dead "$CLUSTER/data"
    assert_lacks "$output" "Submitted"
    log_has slurmctld 'still loading JobSubmitLua'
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
    guard_conf <<<"JobSubmitLua=none"
    wait_until says ""
    wait_until sh -c "! pgrep -P $(daemon_pid slurmctld) pilotguard-job" # nor a zombie
}

@test "if a release breaks what the worker relies on, Slurm's plugin runs the script in the daemon" {
    damage_plugin _get_part_rec_field
    cluster_start
    log_has slurmctld 'error: pilotguard: .*JobSubmitLua IS NOT CONTAINED'
    says one
    has_no_worker
    wait_until gauge_is uncontained 1
    run -1 pilotguard check
    assert_contains "$output" "job-submit-lua-uncontained: $SCRIPT would run inside slurmctld"
    run -1 pilotguard status
    assert_matches "$output" 'job_submit.lua +BAD +it runs inside slurmctld'

    job=$(submit -H --wrap true)
    put_file "$SCRIPT" <<<'function slurm_job_submit() return 0 end
        function slurm_job_modify(job_desc) job_desc.comment = "modified" return 0 end'
    touch -d '+1 minute' "$SCRIPT"
    as_user scontrol update "JobId=$job" Comment=mine
    assert_equal "$(job_field "$job" Comment)" modified
}

@test "so it does if the plugin needs a function that the worker lacks, though no test calls it" {
    damage_plugin assoc_mgr_fill_in_qos
    cluster_start
    log_has slurmctld 'IS NOT CONTAINED.*undefined symbol: assoc_mgr_fill_in_qoX'
    says one
}

@test "so it does if slurmctld's own partitions do not fit what the worker has measured" {
    start_preloaded job_submit_lua/huge_records.c
    says one
    log_has slurmctld "IS NOT CONTAINED.*partitions have an unknown layout"
}

@test "a test that failed beside a sound worker never lets the script into the daemon" {
    local program="io.open('/proc/self/comm'):read('*l')"
    damage_plugin no_such_name
    write_script "$program" 'os.execute("sleep 0.3")'
    cluster_start
    damage_plugin _get_part_rec_field
    touch "$SCRIPT"
    wait_until log_has slurmctld 'no new worker can run'
    damage_plugin no_such_name
    lose_worker
    says pilotguard-job-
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
