# SPDX-License-Identifier: GPL-2.0-or-later
# What `policy test` and `policy lint` take from the configuration's profiles.

load ../harness/bats

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export SLURM_CONF=$PWD/slurm.conf
    cat >pilotguard.conf <<END
PolicyTimeout=5s
Profile=gateway MatchName=pilot-{site}-* MatchUser=root MatchAccount=grid MatchComment=ce-{ce}
Profile=factory MatchQOS=glide
END
    cat >p.lua <<'END'
function pilot_submit(job)
    return pilot.refuse(("<%s %s %s>"):format(job.profile, job.captures.site, job.captures.ce))
end
END
}

# sees JOB TEXT: the policy gets that profile and those captures.
sees() {
    echo "test('x', { job = { $1 }, expect = { verdict = 'refuse', text = '<$2>' } })" >p_test.lua
    pilotguard policy test p.lua
}

@test "a case's job gives its profile and captures, unless it states them" {
    sees 'name = "pilot-RAL-1"' 'gateway RAL nil'
    sees 'name = "pilot-RAL-1", comment = "ce-7", user_name = "root"' 'gateway RAL 7'
    sees 'name = "pilot-RAL-1", captures = { site = "own" }' 'gateway own nil'
    sees 'name = "pilot-RAL-1", profile = "factory"' 'factory nil nil'
    sees 'qos = "glide"' 'factory nil nil'
    sees 'name = "pilot-RAL-1", account = "other"' 'opt-in nil nil'
    sees 'name = "pilot-RAL-1", user_name = "other"' 'opt-in nil nil'
    sees 'name = "analysis"' 'opt-in nil nil'
}

@test "a misspelt profile fails its case, and a strange one warns" {
    run -1 sees 'profile = "gatewy"' 'gatewy nil nil'
    assert_contains "$output" 'no profile "gatewy". Did you mean "gateway"?'
    run -0 sees 'profile = "elsewhere"' 'elsewhere nil nil'
    assert_contains "$output" '# warning: the configuration has no profile "elsewhere"'

    echo 'function pilot_classify() return "factroy" end' >p.lua
    echo 'test("x", { hook = "pilot_classify", expect = { profile = "factroy" } })' >p_test.lua
    run -1 pilotguard policy test p.lua
    assert_contains "$output" 'Did you mean "factory"?'
}

@test "lint finds a profile that is compared or returned, and no other string" {
    cat >p.lua <<'END'
function pilot_classify(job)
    local function kind() return "inner" end
    if job.name == "name" or job.qos == kind() then return "factroy" end
    if job.qos == "q" then return "gate" .. "way" end
    return job.account == "account" and "gateway" or "elsewhere"
end
function pilot_submit(job)
    if job.profile == "gatewy" or "gatway" ~= job["profile"] then job.nice = 1 end
    if job.profile == "opt-in" or job.profile == "fact" .. "ory" then job.nice = 2 end
end
END
    run -1 pilotguard policy lint --json p.lua
    assert_equal "$(jq -r '.findings[] | "\(.severity) \(.reason) \(.message)"' <<<"$output")" \
        'error policy-profile p.lua:3: the configuration has no profile "factroy"
warning policy-profile p.lua:5: the configuration has no profile "elsewhere"
error policy-profile p.lua:8: the configuration has no profile "gatewy"
error policy-profile p.lua:8: the configuration has no profile "gatway"'

    rm pilotguard.conf
    run -0 pilotguard policy lint p.lua
    assert_contains "$output" "no mistake found"
}

@test "a profile in the wrong letter case is found, and is an error where it can never be equal" {
    run -1 sees 'profile = "Gateway"' 'gateway nil nil'
    assert_contains "$output" 'Did you mean "gateway"?'
    cat >p.lua <<'END'
function pilot_classify() return "FACTORY" end
function pilot_submit(job)
    if job.profile == "GATEWAY" then job.nice = 1 end
end
END
    run -1 pilotguard policy lint --json p.lua
    assert_equal "$(jq -r '.findings[] | "\(.severity) \(.remedy)"' <<<"$output")" \
        'warning Did you mean "factory"?
error Did you mean "gateway"?'
}

@test "a case's user gives a profile that asks for no name" {
    echo 'Profile=both MatchUser=daemon MatchQOS=long
Profile=by-user MatchUser=daemon' >>pilotguard.conf
    sees 'user_name = "daemon"' 'by-user nil nil'
    sees 'user_name = "daemon", name = "any", qos = "long"' 'both nil nil'
    sees 'user_name = "other"' 'opt-in nil nil'
    sees 'name = "any"' 'opt-in nil nil'
}
