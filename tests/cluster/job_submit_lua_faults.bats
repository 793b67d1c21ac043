#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# JobSubmitLua: what a fault of the script costs, and its place beside the profiles.

load ../harness/bats
load ../harness/job_submit_lua

setup_file() {
    [[ ! ${SANDBOX_IS_PRIVATE-} ]] || export SLURM_USER=daemon
    cluster_create 1
    guard_on
    provide_modules
    put_file "$CLUSTER/etc/job_submit.lua" <<END
local faults, kept, calls = {}, {}, 0
function faults.loop() while true do end end
function faults.caught() while true do pcall(function() while true do end end) end end
function faults.pattern() return ("a "):rep(3000):match("(.*) (.*) (.*) (.*)%.sif") and 1 end
function faults.child() os.execute("timeout 600 sh -c 'echo \$\$ >$WORK/child; exec sleep 600'") end
function faults.exit() os.exit(0) end
function faults.crash() require("native").crash() end
function faults.memory() for i = 1, 1e9 do kept[i] = ("x"):rep(4000) .. i end end
function faults.chatter() while true do local _ = slurm.jobs["1"].script end end
function faults.killed() os.execute("kill -KILL \$PPID") end
function faults.qos(job_desc) return job_desc.assoc_qos end
function faults.error() error("a slip") end
function slurm_job_submit(job_desc)
    calls = calls + 1
    job_desc.comment, job_desc.requeue = "call " .. calls, 1
    if faults[job_desc.name] then faults[job_desc.name](job_desc) end
    if job_desc.name == "rename" then job_desc.name, job_desc.admin_comment = "pilot-1", "ours" end
    return slurm.SUCCESS
end
function slurm_job_modify(job_desc, job_rec)
    local file = io.open("$WORK/updates", "a")
    file:write(job_rec.name, " ", tostring(job_desc.comment), "\n")
    file:close()
    if faults[job_desc.comment or ""] then faults[job_desc.comment](job_desc) end
    if job_desc.comment == "requeue" then job_desc.requeue = 1 end
    return slurm.SUCCESS
end
END
    write_conf
    cluster_start
    submit -H --wrap true
}

write_conf() {
    guard_conf <<END
JobSubmitLua=job_submit.lua JobSubmitLuaTimeout=50s JobSubmitLuaMemory=16M $*
Profile=gateway MatchName=pilot-*
END
}

reconfigure() {
    logs_anew slurmctld 'loaded .*pilotguard.conf' write_conf "$@" "# $SRANDOM"
}

gets_through() {
    [[ $(job_field "$(submit -H --wrap true)" Comment) == call ]]
}

has_loaded_script() {
    daemon_log slurmctld | grep -E "$1|loaded .*job_submit.lua" | tail -n 2 | xargs -0 | grep -zq "$1.*loaded"
}

# costs_one_job FAULT TEXT: under a new version, which owes no time for earlier runaways.
costs_one_job() {
    local said version=version-$SRANDOM
    echo "slurm.log_info('$version')" >>"$CLUSTER/etc/job_submit.lua"
    wait_until has_loaded_script "$version"
    said=$(submit -H -J "$1" --wrap true 2>&1) && fail "it was accepted: $said"
    gets_through && assert_contains "$said" "$2"
}

# The line is known only if the worker gets a processor within milliseconds, so this may take tries.
names_its_line() {
    wait_until costs_one_job "$1" "job_submit.lua:$2: $3"
}

@test "a loop costs one job, also under pcall, and its line is named" {
    reconfigure JobSubmitLuaTimeout=1s
    names_its_line loop 2 "took longer than 1s"
    names_its_line caught 3 "took longer than 1s"
    log_has slurmctld 'JobSubmitLua: .*job_submit.lua:2: took longer than 1s; refused a request of uid'
}

@test "so does a costly pattern, and a loop that keeps asking the controller" {
    reconfigure JobSubmitLuaTimeout=1s
    names_its_line pattern 4 "took longer"
    names_its_line chatter 9 "took longer"
}

@test "a child that hangs is killed with the script, even in a process group of its own" {
    reconfigure JobSubmitLuaTimeout=1s
    names_its_line child 5 "took longer"
    wait_until process_is_gone "$(<"$WORK/child")"
}

@test "os.exit, a segfault, a kill and too much memory each cost one job" {
    reconfigure
    controller=$(daemon_pid slurmctld)
    costs_one_job exit "job_submit.lua:6: tried to end the process"
    costs_one_job crash "job_submit.lua:7: crashed with signal 11"
    costs_one_job killed "job_submit.lua: its worker failed"
    costs_one_job memory "job_submit.lua:8: needed more than JobSubmitLuaMemory"
    assert_equal "$(daemon_pid slurmctld)" "$controller"
}

@test "assoc_qos without an association does not end slurmctld" {
    run submit -H -J qos --wrap true
    [[ $(slurmd -V) != *" 24.11."* ]] || assert_contains "$output" "job_submit.lua:11: crashed"
    gets_through
}

@test "an update that fails is refused, and changes nothing" {
    job=$(submit -H --wrap true)
    run -1 as_user scontrol update "JobId=$job" Comment=exit
    assert_equal "$(job_field "$job" Comment)" call
    as_user scontrol update "JobId=$job" Comment=fine
}

@test "the worker runs as SlurmUser, and one that dies while idle costs no job" {
    gets_through
    workers=$(site_worker | xargs)
    assert_equal "$(ps -o uid= -p "$workers" | sort -u | xargs)" "$(id -u "${SLURM_USER:-$UID}")"
    for worker in $workers; do
        kill -KILL "$worker" || : # one may just have been replaced
        wait_until process_is_gone "$worker"
    done
    gets_through
}

@test "the script runs before the profiles, and no-requeue and the tag come after it" {
    job=$(submit -H -J rename --wrap true)
    assert_equal "$(job_field "$job" Requeue)" 0
    assert_matches "$(job_comment "$job")" '^ours.*pilotguard.*gateway'
    run -1 as_user scontrol update "JobId=$job" Comment=requeue
    assert_equal "$(job_field "$job" Requeue)" 0
    assert_equal "$(job_field "$(submit -H --no-requeue --wrap true)" Requeue)" 1
}

@test "it never sees a node's verdict" {
    : >"$WORK/updates"
    job=$(run_job -J pilot-2 --wrap true)
    assert_contains "$(job_comment "$job")" c1
    as_user scontrol update JobId=1 Comment=seen
    assert_equal "$(<"$WORK/updates")" "wrap seen"
}

@test "OnJobSubmitLuaError=allow lets that one job pass unedited, and Mode=off changes nothing" {
    reconfigure OnJobSubmitLuaError=allow Mode=off
    run -0 --separate-stderr submit -H -J exit --wrap true
    # shellcheck disable=SC2154 # run sets it
    assert_contains "$stderr" "tried to end the process, the job goes on without it"
    assert_equal "$(job_field "$output" Comment)" ""
    gets_through
}

@test "a user whose jobs keep failing is told to wait, and nobody gets past the script" {
    need_root
    reconfigure OnJobSubmitLuaError=allow
    for user in alice bob root; do
        for _ in 1 2 3; do
            as "$user" sbatch -H -J exit --wrap true
        done
    done
    assert_equal "$(job_field "$(as daemon sbatch --parsable -H --wrap true)" Comment)" call
    is_told_to_wait() {
        [[ $(as_user scontrol update JobId=1 Comment=exit 2>&1) == *"temporarily unavailable"* ]]
    }
    wait_until is_told_to_wait
    gets_through
}

@test "calls, failures and latency are in the metrics" {
    run submit -H -J error --wrap true
    has_counted() {
        pilotguard metrics | grep -F 'job_submit_lua_failures_total{cause="lua-error"} 1'
    }
    wait_until has_counted
    run -0 pilotguard metrics
    for cause in timeout memory exit crash; do
        assert_matches "$output" "job_submit_lua_failures_total.cause=\"$cause\". [1-9]"
    done
    assert_matches "$output" 'job_submit_lua_calls_total.hook="modify". [1-9]'
    assert_matches "$output" 'job_submit_lua_seconds_count [1-9][0-9]'
}

@test "a worker that hangs, and its child, end with slurmctld" {
    reconfigure
    rm -f "$WORK/child"
    as "$OTHER_USER" timeout 20 sbatch -H -J child --wrap true 3>&- &
    wait_until test -s "$WORK/child"
    workers=$(site_worker)
    daemon_stop slurmctld KILL
    for worker in $workers; do
        wait_until process_is_gone "$worker"
    done
    wait_until process_is_gone "$(<"$WORK/child")"
}
