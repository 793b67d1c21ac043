-- SPDX-License-Identifier: GPL-2.0-or-later
-- An ordinary job_submit.lua, for JobSubmitLua= or for Slurm's own plugin. It gives a job its
-- partition's longest time, limits each user's jobs in "debug", and keeps users from moving there.
local MOST_DEBUG_JOBS = 2
local LAST_ACTIVE_STATE = 2 -- pending, running and suspended come first

local function partition_of(job_desc, part_list)
    for name, partition in pairs(part_list) do
        if name == job_desc.partition or not job_desc.partition and partition.flag_default == 1 then
            return partition
        end
    end
end

local function debug_jobs_of(user_id)
    local count = 0
    for _, job in pairs(slurm.jobs) do
        if job.user_id == user_id and job.partition == "debug"
            and job.job_state % 256 <= LAST_ACTIVE_STATE then
            count = count + 1
        end
    end
    return count
end

function slurm_job_submit(job_desc, part_list, submit_uid)
    if job_desc.partition == "debug" and debug_jobs_of(job_desc.user_id) >= MOST_DEBUG_JOBS then
        slurm.log_user("You may have %d jobs in debug at a time.", MOST_DEBUG_JOBS)
        return slurm.ESLURM_ACCOUNTING_POLICY
    end
    local partition = partition_of(job_desc, part_list)
    if partition and job_desc.time_limit == slurm.NO_VAL then
        job_desc.time_limit = partition.max_time
    end
    return slurm.SUCCESS
end

function slurm_job_modify(job_desc, job_rec, part_list, modify_uid)
    if modify_uid ~= 0 and job_desc.partition == "debug" and job_rec.partition ~= "debug" then
        return slurm.ESLURM_ACCESS_DENIED
    end
    return slurm.SUCCESS
end
