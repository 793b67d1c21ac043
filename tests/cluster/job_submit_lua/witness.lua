-- SPDX-License-Identifier: GPL-2.0-or-later
-- Always runs in Slurm's own plugin, after site.lua, and so sees the request that slurmctld has.
package.path = os.getenv("SCRIPTS") .. "/?.lua;" .. package.path
local dump = require("dump")

local function after(hook)
    return function(job_desc, ...)
        local topic = (job_desc.name or job_desc.comment or ""):match("^%a+")
        local result = slurm.SUCCESS
        if hook then result = hook(job_desc, ...) end
        if topic == "write" or topic == "edit" then
            -- Reading assoc_qos of an account that does not exist ends Slurm 24.11.
            dump.request("witness", setmetatable({}, { __index = function(_, name)
                if name ~= "assoc_qos" then return job_desc[name] end
            end }))
        end
        return result
    end
end

slurm_job_submit, slurm_job_modify = after(slurm_job_submit), after(slurm_job_modify)
