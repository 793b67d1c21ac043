-- SPDX-License-Identifier: GPL-2.0-or-later

local stfc = { site = "STFC" }

test("a pilot within its site's cap is left alone", {
    job = { captures = stfc, time_limit = 48 * 60 },
})

test("a longer one is cut, and its submitter is told", {
    job = { captures = stfc, time_limit = slurm.INFINITE },
    expect = { edits = { time_limit = 48 * 60 }, notice = "48 hours" },
})

test("one without a limit gets the cap of a site that is not listed", {
    job = { captures = { site = "NEW" } },
    expect = { edits = { time_limit = 12 * 60 } },
})

test("an update cannot raise the limit past the cap", {
    hook = "pilot_modify",
    job = { captures = stfc, time_limit = 49 * 60 },
    expect = { verdict = "refuse", text = "48 hours" },
})

test("an update of something else passes", {
    hook = "pilot_modify",
    job = { captures = stfc, comment = "renamed" },
})
