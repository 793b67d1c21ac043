-- SPDX-License-Identifier: GPL-2.0-or-later
-- A site's script that reads and writes everything. A job's name, or an update's comment, is
-- TOPIC or TOPIC:ARGUMENT, and says what is done with it.
package.path = os.getenv("SCRIPTS") .. "/?.lua;" .. package.path
local dump = require("dump")
calls = 0

local topics = {}

function topics.read(job_desc, _, part_list, uid, job_rec)
    dump.line("read", "caller", uid, "pairs", tostring(next(job_desc)))
    dump.request("read", job_desc)
    dump.each("partitions", "user " .. (job_rec or job_desc).user_id .. " part_list", part_list)
    if job_rec then dump.job("read", "job_rec", job_rec) end
end

function topics.queue()
    dump.each("queue", "jobs", slurm.jobs, dump.job)
    dump.line("queue", tostring(slurm.jobs["999999"]), tostring(slurm.jobs[1]))
    dump.each("reservations", "reservations", slurm.reservations)
end

function topics.constants()
    local lines = {}
    for name, value in pairs(slurm) do
        if type(value) ~= "table" then
            table.insert(lines, name .. " " .. (type(value) == "function" and "()" or value))
        end
    end
    table.sort(lines)
    dump.line("constants", table.concat(lines, "\n"), _VERSION, slurm.time_str2mins("1-2:03"))
    if slurm.get_qos_priority then dump.line("constants", slurm.get_qos_priority("high")) end
    if slurm.to_json then dump.line("constants", slurm.to_json(slurm.from_json('{"a": [1]}'))) end
end

-- Slurm rejects most of what comes of this, but not before the witness has seen it.
function topics.write(job_desc, argument, _, _, job_rec)
    local value = ({ number = 65543.9, digits = "7", text = "two\nlines %s", empty = "" })[argument]
    for _, name in ipairs(dump.names) do
        if name ~= "name" and not (job_rec and name == "comment") then
            local done = pcall(function() job_desc[name] = value end)
            dump.line("write", argument, name, tostring(done))
        end
    end
end

function topics.edit(job_desc, _, _, _, job_rec)
    job_desc.time_limit, job_desc.nice = 90, slurm.NICE_OFFSET + 5
    job_desc.partition, job_desc.qos, job_desc.admin_comment = "small", "high", "by the site"
    if job_rec then return end
    job_desc.min_mem_per_cpu, job_desc.std_out, job_desc.comment = 1, "/dev/null", ""
    if job_desc.script then
        job_desc.script = job_desc.script .. "# added\n"
        job_desc.environment.ADDED, job_desc.environment.GIVEN = "new", "changed"
        job_desc.environment.EMPTY = ""
    end
end

function topics.answer(job_desc, argument)
    job_desc.time_limit = 33
    slurm.log_user("first %s", argument)
    slurm.log_user("second")
    slurm.log_info("answering %s", argument)
    if argument == "error" then job_desc.account = nil end
    if argument == "format" then slurm.log_user("100% %d") end
    return ({ denied = slurm.ESLURM_ACCESS_DENIED, failure = slurm.FAILURE, word = "no",
              digits = "2002", half = 0.5, ["false"] = false, newer = slurm.ESLURM_INVALID_QOS,
            })[argument]
end

function topics.system()
    local command = io.popen("id -u; cat; echo $SEEN | wc -l; umask")
    local output = command:read("*a")
    command:close()
    local native = require("native")
    dump.line("system", output, tostring(os.execute("exit 3")), native.answer, calls)
end

function topics.count(job_desc, argument)
    job_desc.comment = argument .. " of " .. job_desc.user_name
    dump.line("count", calls)
    slurm.log_user("you are %s", argument)
end

local function run(text, job_desc, ...)
    calls = calls + 1
    local topic, argument = (text or ""):match("^(%a+):?(.*)")
    if topics[topic] then return topics[topic](job_desc, argument, ...) end
    return slurm.SUCCESS
end

function slurm_job_submit(job_desc, part_list, submit_uid)
    return run(job_desc.name, job_desc, part_list, submit_uid)
end

function slurm_job_modify(job_desc, job_rec, part_list, modify_uid)
    return run(job_desc.comment, job_desc, part_list, modify_uid, job_rec)
end
