-- SPDX-License-Identifier: GPL-2.0-or-later
function pilot_submit(job)
    if job.captures.site == "OLD" then
        return pilot.refuse("site OLD has closed; send its pilots to STFC")
    end
    if job.time_limit ~= slurm.NO_VAL and job.time_limit > 120 then
        job.time_limit = 120
    end
end
