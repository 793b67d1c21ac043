-- SPDX-License-Identifier: GPL-2.0-or-later

local midnight = 1900022400 -- 2030-03-18T00:00Z

test("a token that outlives the job passes", {
    hook = "pilot_launch",
    job = { end_time = midnight, claims = { exp = midnight + 3600 } },
})

test("one that does not is refused, with the node and the time", {
    hook = "pilot_launch",
    node = "c7",
    job = { end_time = midnight, claims = { exp = midnight - 3600 } },
    expect = { verdict = "refuse", text = "on c7 expires at 2030-03-17T23:00Z" },
})

test("a job without a time limit outlives any token that expires", {
    hook = "pilot_launch",
    job = { claims = { exp = midnight } },
    expect = { verdict = "refuse", text = "no time limit" },
})

test("a token that never expires passes", {
    hook = "pilot_launch",
    job = { claims = { iss = "pool.example.org" } },
})
