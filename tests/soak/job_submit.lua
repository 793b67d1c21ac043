-- SPDX-License-Identifier: GPL-2.0-or-later
-- The soak's JobSubmitLua. It marks every job with a nice value, and asks the controller for all
-- that a script can. The soak edits REVISION.
local REVISION = 0
local calls = 0

local function walk(records, field)
    local count = 0
    for _, record in pairs(records) do count = count + (record[field] and 1 or 0) end
    return count
end

function slurm_job_submit(job_desc, part_list)
    calls = calls + 1
    if job_desc.name == "site-probe" then slurm.log_user("site revision %d.", REVISION) end
    if job_desc.name == "site-exit" then os.exit() end
    if calls % 100 == 0 then
        slurm.log_verbose("%d %d %d %s", walk(slurm.jobs, "name"), walk(part_list, "nodes"),
                          walk(slurm.reservations, "users"), tostring(job_desc.default_qos))
    end
    if job_desc.script then job_desc.environment.SITE_CALL = calls end
    job_desc.nice = slurm.NICE_OFFSET + 7
    return slurm.SUCCESS
end

function slurm_job_modify(job_desc, job_rec, _, modify_uid)
    -- Only a node's verdict is an update of root's with an AdminComment.
    if modify_uid == 0 and job_desc.admin_comment then return slurm.ESLURM_ACCESS_DENIED end
    return job_rec.name and slurm.SUCCESS or slurm.ESLURM_ACCESS_DENIED
end
