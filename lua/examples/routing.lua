-- SPDX-License-Identifier: GPL-2.0-or-later
-- Sends a pilot that names no partition to the one that suits its resources.

local BIG_MEMORY = 256 * 1024 -- megabytes a node

local function given(number, unset, default)
    return number ~= unset and number or default
end

local function wants_gpu(job)
    return ((job.tres_per_node or "") .. (job.tres_per_job or "")):find("gpu", 1, true)
end

local function memory_of(job)
    local cpus = given(job.cpus_per_task, slurm.NO_VAL16, 1)
        * given(job.ntasks_per_node, slurm.NO_VAL16, 1)
    return job.min_mem_per_node or (job.min_mem_per_cpu or 0) * cpus
end

function pilot_submit(job)
    if job.partition then
        return
    elseif wants_gpu(job) then
        job.partition = "gpu"
    elseif memory_of(job) > BIG_MEMORY then
        job.partition = "bigmem"
    else
        job.partition = "pilots"
    end
end
