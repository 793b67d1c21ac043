-- SPDX-License-Identifier: GPL-2.0-or-later

test("a listed user may send pilots for a listed site", {
    job = { user_name = "gateway", captures = { site = "CERN" } },
})

test("but not for another user's site", {
    job = { user_name = "gateway", captures = { site = "FNAL" } },
    expect = { verdict = "refuse", text = "for FNAL" },
})

test("a user who is not listed may send none", {
    job = { user_name = "guest", captures = { site = "CERN" } },
    expect = { verdict = "refuse", text = "guest may not" },
})
