#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A site's job_submit.lua in `pilotguard policy lint`, `test` and `diff`, and in `pilotguard check`.

load ../harness/bats
load ../harness/check
load ../harness/job_submit_lua

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export SLURM_CONF=$PWD/slurm.conf
    echo "DataDir=$PWD/data JobSubmitLuaTimeout=30s" >pilotguard.conf
}

teardown() {
    cluster_stop
}

# script [FILE]: from the body of slurm_job_submit on standard input.
script() {
    submit_script >"${1-s.lua}"
}

# passes: runs the cases on standard input against s.lua.
passes() {
    cat >s_test.lua
    pilotguard policy test s.lua
}

# lint_finds BODY TEXT...: that body has this one mistake, on its first line.
lint_finds() {
    local text
    script <<<"$1"
    run -1 --separate-stderr pilotguard policy lint s.lua
    assert_equal "${#lines[@]}" 2
    for text in " s.lua:2: " "${@:2}"; do
        assert_contains "$output" "$text"
    done
}

@test "the example passes its cases and the linter, with no slurm.conf" {
    example=$PREFIX/share/pilotguard/examples/job_submit.lua
    run -0 pilotguard policy test "$example"
    assert_contains "$output" "ok 6 - "
    run -0 pilotguard policy lint "$example"
    assert_contains "$output" "its commands and writes do run"
}

@test "lint finds fields and constants that this Slurm lacks" {
    lint_finds 'if job_desc.partiton then end' 'job_desc has no partiton' 'Did you mean partition?'
    lint_finds 'job_desc["user_id"] = 0' 'ignores a write to job_desc.user_id'
    lint_finds 'do return slurm.ESLURM_ACESS_DENIED end' 'returning it accepts the job' ESLURM_ACCESS_DENIED
    lint_finds 'for _, p in pairs(part_list) do print(p.maxtime) end' 'a partition has no maxtime'
    lint_finds 'local p = part_list[t[1]] print(p.qoss)' 'a partition has no qoss'
    lint_finds 'for _, j in pairs(slurm.jobs) do print(j.state) end' 'a job has no state'
    lint_finds 'print(slurm.reservations.x.user)' 'a reservation has no user'
    lint_finds 'local function f(x, job_rec) return job_rec.owner end' 'a job has no owner'
    slurm_at_least 23.02 || lint_finds 'do return slurm.ESLURM_INVALID_QOS end' 'is nil in Slurm 22.05'
}

@test "lint follows renamed parameters and modules, and reports a script that does not load" {
    printf 'function slurm_job_submit() require("m") end\nslurm_job_modify = function(a, b)\nreturn b.nme end' >s.lua
    echo 'return slurm.NOVAL' >m.lua
    LUA_PATH='./?.lua' run -1 pilotguard policy lint s.lua
    assert_contains "$output" "s.lua:3: a job has no nme"
    assert_contains "$output" "m.lua:1: slurm.NOVAL is nil"
    echo 'if then' >job_submit.lua
    run -1 pilotguard policy lint job_submit.lua
    assert_contains "$output" "policy-load: job_submit.lua:1: "
}

@test "lint leaves sound code alone" {
    script <<'END'
slurm.mine = 1
local code = slurm.ESLURM_OF_THE_FUTURE or slurm.mine
if slurm.later then slurm.later() end
for _, p in pairs(part_list) do print(p.name, job_desc.environment.ANYTHING) end
for _, p in pairs({}) do print(p.whatever) end
local function f(job_desc_copy, t) return t.job_desc.x, "job_desc.y" end -- job_desc.z
do local job_desc = {} job_desc.mine = 1 end
job_desc.gres, job_desc.min_mem_per_cpu = job_desc.gres or "a", job_desc.min_mem_per_node or 1
END
    pilotguard policy lint s.lua
}

@test "lint tries both hooks on a plain job" {
    lint_finds 'if job_desc.comment:find("x") then end' policy-fails "in slurm_job_submit for a plain job"
    lint_finds 'os.exit()' "tried to end the process"
    printf 'function slurm_job_submit() end\nfunction slurm_job_modify(job) return #job.name end' >s.lua
    run -0 pilotguard policy lint s.lua
    assert_matches "$output" "warning: policy-fails: s.lua:2: .*in slurm_job_modify"
}

@test "that job may be refused, and has any partition and an account" {
    script <<'END'
job_desc.comment = job_desc.default_account .. part_list.gpu.max_time .. job_desc.environment.HOME
if not job_desc.account then return slurm.ERROR end
END
    run -0 pilotguard policy lint s.lua
    assert_contains "$output" "no mistake found"
}

@test "a case gives the request, the caller, partitions, jobs, reservations and a record" {
    cat >s.lua <<'END'
function slurm_job_submit(job, parts, uid)
    job.comment = string.format("%d %d %s %s %d %s %s %s", uid, job.user_id, job.default_account,
        job.argv[0], parts.gpu.max_time, slurm.jobs["7"].name, slurm.reservations.r.users,
        job.environment.A)
    job.environment.B, job.min_mem_per_cpu = "b", 10
    print("to standard output")
end
function slurm_job_modify(job, record) job.comment = record.account .. tostring(job.name) end
END
    run -0 --separate-stderr passes <<'END'
cluster({ partitions = { gpu = { max_time = 5 } } })
test("submit", {
    uid = 0,
    job = { user_id = 12, default_account = "d", argv = { [0] = "x" }, environment = { A = "a" } },
    jobs = { { job_id = 7, name = "n" } },
    reservations = { r = { users = "u" } },
    expect = { edits = { comment = "0 12 d x 5 n u a", environment = { B = "b" }, min_mem_per_cpu = 10 } },
})
test("modify", { hook = "slurm_job_modify", record = { account = "a" }, expect = { edits = { comment = "anil" } } })
END
    assert_equal "$output" $'1..2\nok 1 - submit\nok 2 - modify'
}

@test "a case that fails says what was expected, what happened and why" {
    script <<<'job_desc.time_limit = job_desc.comment'
    run -1 passes <<'END'
test("edit", { job = { comment = "5" }, expect = { edits = { time_limit = 6 } } })
test("error", { job = { comment = "1:00" } })
test("known error", { job = { comment = "1:00" }, expect = { verdict = "error", text = "number expected" } })
test("code", { job = { comment = "5" }, expect = { code = "ESLURM_ACCESS_DENIED" } })
END
    assert_contains "$output" $'not ok 1 - edit\n# s_test.lua:1:\n#   expected: edits.time_limit = 6\n#   actual:   edits.time_limit = 5'
    assert_contains "$output" $'actual:   verdict = error\n#   because:  s.lua:2: bad argument'
    assert_contains "$output" $'\nok 3 - known error'
    assert_contains "$output" "expected: code = ESLURM_ACCESS_DENIED, verdict = refuse"
}

@test "a case that hangs or exits fails alone" {
    echo JobSubmitLuaTimeout=3s >pilotguard.conf
    script <<<'while job_desc.name == "loop" do end if job_desc.name == "exit" then os.exit() end'
    run -1 passes <<<'for _, name in ipairs({ "loop", "exit" }) do test(name, { job = { name = name } }) end'
    assert_contains "$output" "took longer than 3s"
    assert_contains "$output" $'not ok 2 - exit\n# s_test.lua:1:\n#   s.lua:2: tried to end the process'
}

@test "a mistake in a case is named, with its line" {
    script </dev/null
    while IFS='|' read -r case text; do
        run -2 passes <<<$'\n'"test('x', $case)"
        assert_contains "$output" "s_test.lua:2: $text"
    done <<'END'
{ jbo = {} }|case has no jbo
{ job = { partiton = "x" } }|job cannot have partiton
{ job = { time_limit = "1:00" } }|time_limit cannot be 1:00
{ partitions = { a = { maxtime = 1 } } }|a partition cannot have maxtime
{ expect = { edits = { user_id = 1 } } }|expect.edits cannot have user_id
{ expect = { code = "ESLURM_NOPE" } }|this release of Slurm has no slurm.ESLURM_NOPE
{ hook = "pilot_submit" }|hook takes slurm_job_submit
END
}

@test "with no argument, lint and test take the configuration's script" {
    echo JobSubmitLua=s.lua >>pilotguard.conf
    script </dev/null
    echo 'test("x", {})' >s_test.lua
    run -0 pilotguard policy test
    assert_contains "$output" "ok 1 - x"
    run -0 pilotguard policy lint
    assert_contains "$output" "s.lua: no mistake found"
}

@test "diff lists the jobs that two scripts decide differently, and keeps variables secret" {
    script old.lua <<<'job_desc.time_limit = 10'
    script new.lua <<'END'
if job_desc.name == "exit" then os.exit() end
if job_desc.name == "big" then slurm.log_user("too big") return slurm.ESLURM_ACCESS_DENIED end
job_desc.time_limit = job_desc.name == "long" and part_list.main.max_time or 10
if job_desc.name == "long" then job_desc.environment.KEY = "secret" end
END
    echo 'cluster({ partitions = { main = { max_time = 99 } } })' >new_test.lua
    for name in exit big long same; do
        printf '#!/bin/sh\n#SBATCH -J %s\n' "$name" >"$name.sh"
    done
    run -1 pilotguard policy diff old.lua new.lua {exit,big,long,same}.sh
    assert_contains "$output" "+ fails: exit"
    assert_contains "$output" $'+ message: too big\n  + refused: Access/permission denied'
    assert_contains "$output" $'- time_limit = 10\n  + environment.KEY = (not shown)\n  + time_limit = 99'
    assert_contains "$output" "3 of 4 jobs would be decided differently"
    assert_lacks "$output" secret
}

@test "check finds a script that is left to Slurm's plugin, is broken, has mistakes or has no fallback" {
    need_tool jq
    [[ ! ${SANDBOX_IS_PRIVATE-} ]] || export SLURM_USER=bob
    cluster_create
    guard_on
    guard_conf <<<'JobSubmitLua=job_submit.lua'
    installed=$CLUSTER/etc/job_submit.lua
    { submit_script <<<"io.open('$WORK/called', 'w')" && echo "io.open('$WORK/loaded', 'w')"; } | put_file "$installed"
    finds ""
    [[ ! -e $WORK/called ]]
    assert_equal "$(reported job_submit_lua)" "$installed"
    assert_equal "$(stat -c %u "$WORK/loaded")" "$(id -u "${SLURM_USER:-$UID}")"

    guard_on lua,pilotguard
    finds warning:job-submit-lua-twice
    guard_on
    submit_script <<<'print(job_desc.nmae)' | put_file "$installed"
    finds warning:job-submit-lua-mistake
    echo 'if then' | put_file "$installed"
    finds error:job-submit-lua-broken
    submit_script </dev/null | put_file "$CLUSTER/etc/site.lua"
    guard_conf <<<'JobSubmitLua=site.lua'
    finds warning:job-submit-lua-no-fallback
}

@test "check finds each thing that a release of Slurm may take away" {
    need_tool jq
    cluster_create
    guard_on
    guard_conf <<<'JobSubmitLua=job_submit.lua'
    submit_script </dev/null | put_file "$CLUSTER/etc/job_submit.lua"
    for name in slurm_lua_job_record_field _resv_ptr allow_groups default_account; do
        damage_plugin "$name"
        finds error:job-submit-lua-uncontained
    done

    slurm_conf "PluginDir=$(slurm_plugin_folder):$PREFIX/lib/slurm"
    LC_ALL=C sed s/find_job_record/find_job_recorX/g "$(command -v slurmctld)" |
        install -D /dev/stdin "$CLUSTER/bin/slurmctld"
    PATH=$CLUSTER/bin:$PATH finds error:job-submit-lua-uncontained
    assert_contains "$SAID" "slurmctld lacks find_job_record"
}
