-- SPDX-License-Identifier: GPL-2.0-or-later
-- Caps each site's wall time. The profile captures the site: MatchName=pilot-{site}-*

local HOUR = 60 -- Slurm counts minutes
local caps = { STFC = 48 * HOUR, CERN = 96 * HOUR }
local other_sites = 12 * HOUR

local function cap_of(job)
    return caps[job.captures.site] or other_sites
end

function pilot_submit(job)
    local cap = cap_of(job)
    if job.time_limit == slurm.NO_VAL then
        job.time_limit = cap
    elseif job.time_limit > cap then
        slurm.log_user("The time limit was lowered to this site's %d hours.", cap // HOUR)
        job.time_limit = cap
    end
end

function pilot_modify(update)
    if update.time_limit ~= slurm.NO_VAL and update.time_limit > cap_of(update) then
        return pilot.refuse("this site's pilots may run for %d hours", cap_of(update) // HOUR)
    end
end
