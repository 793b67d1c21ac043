-- SPDX-License-Identifier: GPL-2.0-or-later

local function from(site)
    return { profile = "factory", environment = { GLIDEIN_Site = site } }
end

test("a job with the factory's variable is its pilot", {
    hook = "pilot_classify",
    job = from("FNAL"),
    expect = { profile = "factory" },
})

test("any other job is not", { hook = "pilot_classify", job = { name = "analysis" } })

test("the site's folder is exported and checked", {
    job = from("FNAL"),
    expect = {
        edits = { environment = { PILOT_SCRATCH = "/scratch/FNAL" } },
        binds = { "/scratch/FNAL:rw" },
    },
})

test("a site cannot lead out of /scratch", {
    job = from("../etc"),
    expect = { verdict = "refuse" },
})

local findings = {
    { reason = "bind-missing", message = "/scratch/FNAL does not exist" },
    "token-expired",
}

test("on a cloud node the missing folder is waived, and nothing else", {
    hook = "pilot_launch",
    node = "cloud-3",
    findings = findings,
    expect = { waived = { "bind-missing" } },
})

test("elsewhere nothing is", { hook = "pilot_launch", node = "c1", findings = findings })
