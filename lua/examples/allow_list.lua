-- SPDX-License-Identifier: GPL-2.0-or-later
-- Lets a user submit pilots only for the sites that allow_list.txt gives them.

local sites_of = {}
for _, line in ipairs(pilot.lines("allow_list.txt")) do
    local user, sites = line:match("^(%S+)%s+(.+)$")
    assert(user, "allow_list.txt: expected a user and sites in: " .. line)
    sites_of[user] = sites_of[user] or {}
    for site in sites:gmatch("%S+") do
        sites_of[user][site] = true
    end
end

function pilot_submit(job)
    local sites = sites_of[job.user_name]
    if not sites then
        return pilot.refuse("%s may not submit pilots", job.user_name or job.user_id)
    elseif not sites[job.captures.site] then
        return pilot.refuse("%s may not submit pilots for %s", job.user_name, job.captures.site)
    end
end
