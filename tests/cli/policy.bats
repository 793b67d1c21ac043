#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The policy's API and sandbox, and `pilotguard policy lint`, `test` and `diff`.
# shellcheck disable=SC2016 # the backticks are Markdown's

load ../harness/bats

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export SLURM_CONF=$PWD/slurm.conf
    cat >pilotguard.conf <<END
DataDir=$PWD/data PolicyTimeout=5s
Profile=gateway MatchName=pilot-{site}-*
Profile=scripted MatchScript=condor_master
END
}

# passes: runs the cases on standard input against p.lua.
passes() {
    cat >p_test.lua
    pilotguard policy test p.lua
}

# fails_with CODE TEXT: that body of pilot_submit is an error on its line, which is 2.
fails_with() {
    printf 'function pilot_submit(job)\n%s\nend\n' "$1" >p.lua
    passes <<<"test('x', { expect = { verdict = 'error', text = [[p.lua:2: $2]] } })"
}

# lint_finds LINE TEXT...: the policy on standard input has this one mistake.
lint_finds() {
    local text
    cat >p.lua
    run -1 pilotguard policy lint p.lua
    assert_equal "${#lines[@]}" 2
    assert_contains "$output" " p.lua:$1: "
    for text in "${@:2}"; do
        assert_contains "$output" "$text"
    done
}

# Prints TYPE ACCESS UNSET NAME for each field of the reference.
reference_fields() {
    awk -F ' *[|] *' '$3 ~ /^(read|write)$/ {
        gsub(/`/, ""); count = split($5, names, " ")
        for (i = 1; i <= count; i++) print $2, $3, $4, names[i]
    }' "$TOP/docs/reference/lua.md"
}

@test "the installed examples lint clean and pass their tests" {
    echo Profile=factory >>pilotguard.conf
    local cases=("$PREFIX"/share/pilotguard/examples/*_test.lua)
    ((${#cases[@]} >= 5))
    run -0 pilotguard policy lint "${cases[@]/%_test.lua/.lua}"
    assert_lacks "$output" warning
    run -0 --separate-stderr pilotguard policy test "${cases[@]}"
    assert_equal "${lines[0]}" "1..$(grep -c '^ok ' <<<"$output")"
}

@test "the reference and the annotations list exactly the fields of the tables" {
    local tables
    tables=$(grep -ohP '^(TEXT|NUMBER)\(\K\w+|^    \{"\K\w+(?=", push_)' "$TOP/plugins/core/fields.def" "$TOP"/lua/api/*.c | sort)
    assert_equal "$(reference_fields | cut -d ' ' -f 4 | sort)" "$tables"
    assert_equal "$(sed -n '/@class Job/,/^$/s/^---@field \(\w*\).*/\1/p' "$PREFIX/share/pilotguard/pilotguard.d.lua" | sort)" "$tables"
}

@test "each field has the type, the access and the unset value that the reference gives it" {
    {
        reference_fields | sed 's/\(.*\) \(.*\) \(.*\) \(.*\)/{ "\1", "\2", \3, "\4" },/; s/empty/{}/' |
            cat <(echo 'local rows = {') - <(echo '}')
        cat <<'END'
function pilot_submit(job)
    for _, row in ipairs(rows) do
        local kind, access, unset, name = table.unpack(row, 1, 4)
        local sample = ({ string = "gres/x", integer = 7, table = {} })[kind]
        if type(unset) == "table" then
            for key in pairs(job[name]) do error(name .. " holds " .. key) end
        else
            assert(job[name] == unset or name == "profile", name .. " is " .. tostring(job[name]))
        end
        assert(pcall(function() job[name] = sample end) == (access == "write"), name)
        if access == "write" then
            assert(job[name] == sample and (math.type(job[name]) or "string") == kind, name)
            job[name] = nil
            assert(job[name] == unset, name .. " was not unset")
        end
    end
    return pilot.refuse("%d rows", #rows)
end
END
    } >p.lua
    passes <<<"test('x', { expect = { verdict = 'refuse', text = '$(reference_fields | wc -l) rows' } })"
}

@test "the reference and the annotations name every function, and the annotations every constant" {
    local name
    cat >p.lua <<'END'
function pilot_submit()
    local names = {}
    for _, library in ipairs({ "pilot", "slurm" }) do
        for name in pairs(_G[library]) do names[#names + 1] = library .. "." .. name end
    end
    for i = 1, #names, 10 do print(table.concat(names, " ", i, math.min(i + 9, #names))) end
end
END
    run -0 passes <<<"test('x', {})"
    assert_contains "$output" pilot.refuse
    while read -r name; do
        grep -qE "^(function $name\(|---@field ${name#*.} )" "$TOP/lua/pilotguard.d.lua" || fail "no annotation: $name"
        [[ $name == *[A-Z]* ]] || grep -qwF "$name" "$TOP/docs/reference/lua.md" || fail "no reference: $name"
    done < <(grep -oE '\b(pilot|slurm)\.\w+' <<<"$output")
}

@test "a wrong write is an error with its line" {
    fails_with 'job.time_limt = 5' 'job.time_limt is no field; did you mean time_limit?'
    fails_with 'job.time_limit = "5"' 'job.time_limit takes a number, not a string'
    fails_with 'job.time_limit = 1.5' 'job.time_limit takes a whole number'
    fails_with 'job.time_limit = -1' 'job.time_limit takes a whole number'
    fails_with 'job.cpus_per_task = 65536' 'job.cpus_per_task takes a whole number from 0 to 65535'
    fails_with 'job.min_mem_per_cpu = -5' 'job.min_mem_per_cpu cannot be negative'
    fails_with 'job.partition = {}' 'job.partition takes a string, not a table'
    fails_with 'job.user_id = 0' 'job.user_id cannot be written'
    fails_with 'job.name = "a\0b"' 'a string with a NUL byte'
    fails_with 'job.environment["A=B"] = ""' '"A=B" is no name for a variable'
    fails_with 'for i = 1, 999 do job.environment["V" .. i] = "" end' 'a policy may make at most 256 edits'
    fails_with 'pilot.add_bind("scratch")' 'pilot.add_bind takes an absolute path'
    fails_with 'pilot.waive({})' 'pilot.waive works only in pilot_launch'
    fails_with 'error({})' 'a table was raised as an error'
    fails_with 'error("bare", 0)' 'bare'
}

@test "a job_submit.lua snippet works unchanged" {
    cat >p.lua <<'END'
function pilot_submit(job_desc)
    if job_desc.default_account == nil and job_desc.pn_min_memory == slurm.NO_VAL64 then
        job_desc.min_mem_per_cpu = 2048 * 1.5
        job_desc.comment = string.format("%s/%d/%s", job_desc.argv[0], job_desc.argc, job_desc.user_name)
        return slurm.SUCCESS
    end
    slurm.log_user("%d MB is too much", job_desc.min_mem_per_node)
    slurm.log_user("100%")
    return job_desc.qos and slurm.ESLURM_OF_A_LATER_RELEASE or slurm.ESLURM_INVALID_TASK_MEMORY
end
END
    passes <<'END'
test("edits", { job = { argv = { "run.sh", "a" }, user_id = 0 },
    expect = { edits = { min_mem_per_cpu = 3072, comment = "run.sh/2/root" } } })
test("a code", { job = { min_mem_per_node = 9 },
    expect = { verdict = "refuse", text = "ESLURM_INVALID_TASK_MEMORY", notice = "9 MB is too much 100%" } })
test("an unlisted code", { job = { min_mem_per_node = 9, qos = "q" }, expect = { verdict = "refuse" } })
END
}

@test "the environment can be read, gone through and edited" {
    cat >p.lua <<'END'
function pilot_submit(job)
    local env, seen = job.environment, {}
    env.NEW, env.GONE = env.KEPT .. "!", nil
    for name, value in pairs(env) do seen[#seen + 1] = name .. ":" .. value .. ":" .. env[name] end
    table.sort(seen)
    job.comment = table.concat(seen, " ") .. tostring(env.ABSENT)
end
END
    passes <<'END'
test("x", { job = { environment = { KEPT = "a=b", GONE = "1" } }, expect = { edits = {
    comment = "KEPT:a=b:a=b NEW:a=b!:a=b!nil", environment = { NEW = "a=b!", GONE = false } } } })
END
}

@test "at launch a policy cannot edit the job or waive the state check" {
    cat >p.lua <<'END'
function pilot_launch(job, node, findings)
    if findings[1] then findings[1].reason = "token-x"; pilot.waive(findings[1]) else job.qos = "x" end
end
END
    passes <<'END'
test("edit", { hook = "pilot_launch", expect = { verdict = "error", text = "only in pilot_submit" } })
test("state", { hook = "pilot_launch", findings = { "state-running" },
    expect = { verdict = "error", text = "state-running cannot be waived" } })
END
}

@test "a result that is no verdict is an error" {
    echo 'function pilot_submit() return false end' >p.lua
    passes <<<'test("x", { expect = { verdict = "error", text = "p.lua:1: pilot_submit returned a boolean" } })'
}

@test "the sandbox has no files, programs, native modules or bytecode" {
    fails_with 'assert(io or package or debug or coroutine or load or dofile or loadfile, "none")' none
    fails_with 'assert(os.execute or os.getenv or os.remove or os.exit or ("").dump, "none")' none

    mkdir elsewhere
    echo 'return 1' >elsewhere/m.lua
    LUA_PATH="$PWD/elsewhere/?.lua" LUA_INIT='x(' fails_with 'require("m")' 'cannot read'
    fails_with 'pilot.read("../pilotguard.conf")' "../pilotguard.conf is outside the policy's folder"
    fails_with "pilot.read('$PWD/pilotguard.conf')" "$PWD/pilotguard.conf is outside"

    printf '\033Lua' >p.lua
    run -1 pilotguard policy lint p.lua
    assert_contains "$output" "binary chunk"
}

@test "PolicyMemory bounds what a policy keeps, and not its garbage" {
    sed -i '1s/$/ PolicyMemory=4M/' pilotguard.conf
    local limit='the policy needs more memory than PolicyMemory'
    fails_with 'local t = {} for i = 1, 8 do t[i] = ("x"):rep(1e6) end' "$limit"
    fails_with 'pcall(string.rep, "x", 1e8)' "$limit"
    echo 'function pilot_submit() for _ = 1, 50 do local _ = ("x"):rep(1e3):rep(1e3) end end' >p.lua
    passes <<<'test("garbage", {})'
}

@test "modules and data come from the policy's folder, however they were saved" {
    mkdir -p site/lib
    printf '\357\273\277#!/usr/bin/lua\r\nfunction pilot_submit(job)\r\n job.comment = require("lib.m").text end' >site/p.lua
    echo 'return { text = table.concat(pilot.lines("d.txt"), "|") }' >site/lib/m.lua
    printf '\357\273\277# sites\r\n\r\n\t a b \r\nc' >site/d.txt
    echo 'test("x", { expect = { edits = { comment = "a b|c" } } })' >cases.lua
    pilotguard policy test site/p.lua cases.lua

    fails_with 'pilot.read("d" .. ".txt")' 'd.txt was not read when the policy loaded'
}

@test "a policy and its data read alike with LF, CRLF and CR line ends" {
    echo 'test("x", { expect = { edits = { comment = "a|b # sites/a//b/" } } })' >cases.lua
    for end in $'\n' $'\r\n' $'\r'; do
        printf "%s$end" '# sites' a '' b >d.txt
        printf "%s$end" '#!/usr/bin/lua' '-- a comment' 'function pilot_submit(job)' \
            'local text = pilot.read("d.txt"):gsub("\n", "/")' \
            'job.comment = table.concat(pilot.lines("d.txt"), "|") .. " " .. text end' >p.lua
        pilotguard policy test p.lua cases.lua
    done
}

@test "lint names each kind of mistake, its line and a remedy" {
    lint_finds 2 policy-load <<<$'x = 1\nif x then = end'
    lint_finds 1 'attempt to' <<<'local x = 1 + {}'
    lint_finds 1 'Did you mean pilot_submit?' <<<'function pilot_sumbit() end'
    lint_finds 1 'Name it pilot_submit' <<<'function slurm_job_submit() end'
    lint_finds 1 'is local' <<<'local function pilot_submit() end'
    lint_finds 2 'Did you mean j.partition?' <<<$'pilot_submit = function(j)\nreturn j.partiton and 1 end'
    lint_finds 1 'cannot be written' <<<'function pilot_modify(u) u["user_id"] = 0 end'
    lint_finds 1 'node.nmae' <<<'function pilot_launch(_, node) return node.nmae end'
    lint_finds 2 'Did you mean limit?' <<<$'local limit = 1\nfunction pilot_submit() return limit + limt end'
    lint_finds 2 'inner is never set' <<<$'function pilot_submit() do local inner = 1 end\nreturn inner end'
    lint_finds 1 'Did you mean slurm.log_user?' <<<'function pilot_submit() slurm.log_usr("x") end'
    lint_finds 1 'io is not available' pilot.read <<<'local f = io.open("x")'
    lint_finds 1 'os.execute is not available' <<<'function pilot_submit() os.execute("x") end'
    lint_finds 1 'posix.lua' <<<'function pilot_submit() require "posix" end'
    lint_finds 1 'return pilot.refuse' <<<'function pilot_submit(job) if job.qos then pilot.refuse("x") end end'
}

@test "lint finds the parameters that only job_submit.lua's hooks get" {
    lint_finds 2 'submit_uid is always nil' job.user_id <<<$'function pilot_submit(job_desc, part_list, submit_uid)\nif submit_uid == 0 then return end end'
    lint_finds 1 'job_rec is always nil' <<<'function pilot_modify(job_desc, job_rec) return job_rec.nice end'
    echo 'function pilot_submit(job, _, uid) uid = job.user_id; print(uid) end
          function pilot_launch(job, node, findings) print(job, node, findings) end' >p.lua
    run -0 pilotguard policy lint p.lua
}

@test "lint looks through modules, and is not misled by sound code" {
    cat >p.lua <<'END'
local m <const>, other = require "m", nil
function string.trim(s) return s:match("^%s*(.-)%s*$") end
count, total = 0, 0 --[[ io.open ]]
local t = { io = 1, [other or 1] = function(job_name) return job_name.x end, s = [==[ os.exit ]] ]==] }
function t:go(...) return self.io, ... end
function pilot_submit(job)
    for key, value in pairs(t) do if key == value then goto next else count = count + 1 end ::next:: end
    repeat local done = shared(1e3, 0x1p2, "\"io") until done
    do local job = { anything = 1 }; total = total + job.anything end
    return job.name and string.trim(job.name) == m and pilot.refuse("x") or nil
end
END
    echo 'function shared() return true end' >m.lua
    run -0 pilotguard policy lint p.lua
    assert_equal "$output" "p.lua: no mistake found"

    echo 'function shared() return ture end' >m.lua
    run -1 pilotguard policy lint --json p.lua
    assert_matches "$(jq -r '.findings[] | .reason + " " + .message' <<<"$output")" '^policy-global m.lua:1: ture '
}

@test "lint tries each hook on a plain job, and check warns of what it finds" {
    for hook in pilot_{classify,submit,modify,launch}; do
        lint_finds 1 policy-fails "in $hook for" <<<"function $hook(job) return job.comment:find('x') end"
    done
    echo "Policy=$PWD/p.lua" >>pilotguard.conf
    run -0 pilotguard check
    assert_contains "$output" "warning: policy-fails: "
}

@test "each profile's job has what it matches by, and a failure for some only warns" {
    cat >p.lua <<'END'
function pilot_submit(job)
    if job.profile == "gateway" then job.comment = job.captures.site .. job.name:match("^pilot%-") end
    if job.profile == "scripted" then job.comment = job.script:match("condor_%a+") .. job.qos end
    if job.profile == "opt-in" then return pilot.refuse("no") end
end
END
    run -0 pilotguard policy lint p.lua
    assert_matches "${lines[0]}" '^warning: policy-fails: p.lua:3: .*qos.* of profile "scripted"$'
}

@test "lint takes the configured policy, and cannot do without one" {
    run -2 pilotguard policy lint
    assert_contains "$output" "has no Policy="
    run -2 pilotguard policy lint absent.lua
    echo "Policy=$PWD/p.lua" >>pilotguard.conf
    : >p.lua
    run -0 pilotguard policy lint
    assert_contains "$output" "defines no hook"
}

@test "a failing case shows expected against actual, as TAP" {
    echo 'function pilot_submit(job) calls = (calls or 0) + 1; job.time_limit = calls end' >p.lua
    run -1 passes <<'END'
test("right", { expect = { edits = { time_limit = 1 } } })
test("wrong # SKIP", { expect = { edits = { time_limit = 2 } } })
test("unforeseen edit", {})
test("no such hook", { hook = "pilot_modify" })
END
    assert_equal "$output" "$(
        cat <<'END'
1..4
ok 1 - right
not ok 2 - wrong \# SKIP
# p_test.lua:2:
#   expected: edits.time_limit = 2
#   actual:   edits.time_limit = 1
not ok 3 - unforeseen edit
# p_test.lua:3:
#   expected: nothing of the kind
#   actual:   edits.time_limit = 1
not ok 4 - no such hook
# p_test.lua:4:
#   the policy defines no pilot_modify
END
    )"
    run -1 pilotguard policy test --json p_test.lua
    assert_equal "$(jq -c '[.ok, [.cases[].ok], (.findings | length)]' <<<"$output")" '[false,[true,false,false,false],3]'
}

@test "a mistake in the cases stops the run, with its line" {
    echo 'function pilot_submit() end' >p.lua
    run -2 passes <<<'test("x", { expcet = {} })'
    assert_contains "$output" "p_test.lua:1: a case has no expcet; did you mean expect?"
    run -2 passes <<<'test("x", { job = { time_limit = "1h" } })'
    assert_contains "$output" "p_test.lua:1: job.time_limit takes a number"
    run -2 passes <<<'test("x", { expect = { verdict = "deny" } })'
    assert_contains "$output" "p_test.lua:1: expect.verdict takes"
    run -2 passes </dev/null
    assert_contains "$output" "holds no test"
}

two_policies() {
    echo 'function pilot_submit(job) job.time_limit = math.min(job.time_limit, 600) end' >old.lua
    cat >new.lua <<'END'
function pilot_submit(job)
    if job.captures.site == "GONE" then return pilot.refuse("retired") end
    job.time_limit = math.min(job.time_limit, 300)
    if job.comment then job.environment.KEY = "hush" .. tostring(job.script) end
end
END
}

@test "diff lists the scripts that would be decided differently, and shows no secret" {
    two_policies
    printf '#!/bin/sh\n#SBATCH -J pilot-A-1 -t 60\n' >short.sh
    printf '#!/bin/sh\n#SBATCH -J pilot-A-2 -t 400 --comment=x\n' >long.sh
    printf '#!/bin/sh\n#SBATCH -J pilot-GONE-1 -t 60\n' >gone.sh
    printf '#!/bin/sh\n#SBATCH -t 400\n' >plain.sh
    run -1 pilotguard policy diff old.lua new.lua short.sh long.sh gone.sh plain.sh
    assert_matches "$output" $'^long.sh\n  \\+ environment.KEY = \\(not shown\\)\n  \\+ time_limit = 300\ngone.sh\n  - accepted\n'
    assert_matches "$output" $'\\+ policy-refused: [^\n]*retired\n2 of 4 jobs'
    assert_lacks "$output" hush
    run -0 pilotguard policy diff old.lua old.lua short.sh long.sh
    run -2 pilotguard policy diff old.lua absent.lua short.sh
    run -2 pilotguard policy diff --since 1h old.lua new.lua short.sh
    assert_contains "$output" "--since"
}

@test "test and diff see the addresses that a policy adds" {
    echo 'function pilot_submit() pilot.add_address("old:1") end' >old.lua
    echo 'function pilot_submit() pilot.add_address("new:1") end' >p.lua
    passes <<<'test("named", { expect = { addresses = { "new:1" } } }) test("not named", {})'
    run -1 passes <<<'test("wrong", { expect = { addresses = { "old:1" } } })'
    assert_contains "$output" "actual:   addresses = new:1"

    printf '#!/bin/sh\n#SBATCH -J pilot-A-1\n' >job.sh
    run -1 pilotguard policy diff old.lua p.lua job.sh
    assert_contains "$output" $'  - address old:1\n  + address new:1\n'
}

# record PROFILE AGE FIELDS
record() {
    mkdir -p data
    printf '{"v":1,"time":%d,"event":"submit","outcome":"allowed","profile":"%s","uid":1000,"mode":"enforce","job":{%s}}\n' \
        $((EPOCHSECONDS - $2)) "$1" "$3" >>data/journal.jsonl
}

@test "diff replays recorded jobs, and says when a policy reads what they lack" {
    two_policies
    run -2 pilotguard policy diff old.lua new.lua
    record gateway 90000 '"name":"pilot-A-old","time_limit":"900","comment":"x"'
    record gateway 60 '"name":"pilot-A-short","time_limit":"60"'
    record scripted 60 '"name":"by-script","time_limit":"900"'
    run -1 pilotguard policy diff old.lua new.lua
    assert_contains "$output" "new.lua reads job.script, which a recorded job lacks"
    assert_contains "$output" "2 of 3 jobs"

    run -1 pilotguard policy diff --json --since 1h old.lua new.lua
    assert_equal "$(jq -c '[.jobs, (.findings[] | .job[:9], .old, .new)]' <<<"$output")" \
        '[2,"by-script",["time_limit = 600"],["time_limit = 300"]]'
}

@test "diff goes on after a runaway" {
    sed -i 's/=5s/=3s/' pilotguard.conf
    echo 'function pilot_submit() end' >old.lua
    echo 'function pilot_submit(job) while job.comment do end end' >new.lua
    record gateway 60 '"name":"pilot-A-1","comment":"x"'
    record gateway 60 '"name":"pilot-A-2"'
    run -1 pilotguard policy diff old.lua new.lua
    assert_contains "$output" "+ policy-error"
    assert_contains "$output" "1 of 2 jobs"
}
