-- SPDX-License-Identifier: GPL-2.0-or-later

local HOUR = 3600
local opens = 1900130400 -- Tuesday 2030-03-19T06:00Z

test("a pilot that ends before the window is left alone", {
    now = opens - 24 * HOUR,
    job = { time_limit = 600 },
})

test("one that would run into it is shortened", {
    now = opens - 3 * HOUR,
    job = { time_limit = 600 },
    expect = { edits = { time_limit = 180 } },
})

for name, now in pairs({ ["just before"] = opens - 600, during = opens + HOUR }) do
    test("one submitted " .. name .. " the window waits for its end", {
        now = now,
        expect = { edits = { begin_time = opens + 4 * HOUR }, notice = "10:00 UTC" },
    })
end

test("none starts during the window", {
    hook = "pilot_launch",
    now = opens,
    expect = { verdict = "refuse" },
})

test("they start again as it closes", { hook = "pilot_launch", now = opens + 4 * HOUR })
