-- SPDX-License-Identifier: GPL-2.0-or-later
-- Knows a factory's pilots by a variable, and checks each site's scratch folder. Nodes named
-- cloud-* make that folder themselves once the job has started, so there it may be missing.
-- pilotguard.conf needs the line Profile=factory.

function pilot_classify(job)
    if job.environment.GLIDEIN_Site then
        return "factory"
    end
end

function pilot_submit(job)
    local site = job.environment.GLIDEIN_Site
    if job.profile ~= "factory" or not site then
        return
    end
    if not site:match("^[%w_-]+$") then
        return pilot.refuse("GLIDEIN_Site must be one plain word")
    end
    job.environment.PILOT_SCRATCH = "/scratch/" .. site
    pilot.add_bind(job.environment.PILOT_SCRATCH .. ":rw")
end

function pilot_launch(job, node, findings)
    for _, finding in ipairs(findings) do
        if node.name:match("^cloud%-") and finding.reason == "bind-missing"
            and finding.message:find("/scratch/", 1, true) then
            pilot.waive(finding)
        end
    end
end
