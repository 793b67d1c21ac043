-- SPDX-License-Identifier: GPL-2.0-or-later
-- Keeps pilots out of the storage's weekly maintenance: Tuesdays from 06:00 to 10:00 UTC.

local HOUR, DAY = 3600, 86400
local WEEK = 7 * DAY
local OPENS = 5 * DAY + 6 * HOUR -- the clock's weeks begin on a Thursday
local LASTS = 4 * HOUR
local SHORTEST_USEFUL = 60 -- minutes

-- The start of the window that is open at that time, or else of the next one.
local function window_at(time)
    local start = time - (time - OPENS) % WEEK
    return time < start + LASTS and start or start + WEEK
end

function pilot_submit(job)
    local begin = math.max(os.time(), job.begin_time)
    local window = window_at(begin)
    local minutes_left = (window - begin) // 60
    if minutes_left < SHORTEST_USEFUL then
        job.begin_time = window + LASTS
        slurm.log_user("The pilot waits for maintenance to end at %s UTC.",
            os.date("!%R", job.begin_time))
    elseif job.time_limit > minutes_left then
        job.time_limit = minutes_left
    end
end

-- A pilot may have queued for longer than was foreseen.
function pilot_launch()
    if window_at(os.time()) <= os.time() then
        return pilot.refuse("the storage is under maintenance")
    end
end
