-- SPDX-License-Identifier: GPL-2.0-or-later
-- The soak's policy. Each edit gives it a new REVISION.
local REVISION = 0

function pilot_classify(job)
    if job.name:find("^pilot%-classified") then return "named" end
end

function pilot_submit(job)
    if job.name:find("^pilot%-banned") then
        return pilot.refuse("banned by revision %d.", REVISION)
    end
    if job.name == "pilot-named-greedy" then job.comment = ("x"):rep(1e9) end
    job.comment = "judged"
    job.environment.SEEN = job.environment.VARIABLE_299 or job.script
    job.requeue = 1
end

function pilot_modify(update)
    update.comment = update.comment and "judged"
end

function pilot_launch(job)
    if job.name:find("^policy%-refused") then return pilot.refuse("not on a node") end
end
