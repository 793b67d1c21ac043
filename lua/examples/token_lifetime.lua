-- SPDX-License-Identifier: GPL-2.0-or-later
-- Refuses to start a pilot whose token would expire before the job ends.

local MARGIN = 10 * 60 -- seconds, for the pilot to sign off

function pilot_launch(job, node)
    local expiry = job.claims and job.claims.exp
    if not expiry then
        return
    end
    if not job.end_time then
        return pilot.refuse("the job has no time limit, so it would outlive its token")
    end
    if expiry < job.end_time + MARGIN then
        return pilot.refuse("the token on %s expires at %s, too soon for a job that ends at %s",
            node.name, os.date("!%FT%RZ", expiry), os.date("!%FT%RZ", job.end_time))
    end
end
