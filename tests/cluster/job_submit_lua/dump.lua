-- SPDX-License-Identifier: GPL-2.0-or-later
-- Writes down all that a script can read. $SEEN is the folder for it, and has the file "names" with
-- every word of Slurm's plugin, so that no list of fields is taken on trust.
local dump = { names = {} }
local folder = os.getenv("SEEN")
for name in io.lines(folder .. "/names") do table.insert(dump.names, name) end

-- In a job's record, these depend on the clock.
local TIMES = { submit_time = true, start_time = true, end_time = true, sluid = true,
                original_sluid = true }

local function sorted_keys(set)
    local keys = {}
    for key in pairs(set) do table.insert(keys, key) end
    table.sort(keys)
    return keys
end

local function show(value)
    if type(value) == "number" then return string.format("%.17g", value) end
    if type(value) ~= "table" then return type(value) .. " " .. tostring(value) end
    local items = {}
    for _, key in ipairs(sorted_keys(value)) do
        table.insert(items, key .. "=" .. show(value[key]))
    end
    return "{" .. table.concat(items, ", ") .. "}"
end

function dump.line(topic, ...)
    local file = assert(io.open(folder .. "/" .. topic, "a"))
    file:write(table.concat({ ... }, " "), "\n")
    file:close()
end

function dump.record(topic, label, record, hidden)
    local lines = {}
    for _, name in ipairs(dump.names) do
        local value = record[name]
        if value ~= nil then
            value = (hidden or {})[name] and type(value) or show(value)
            table.insert(lines, label .. "." .. name .. " " .. value)
        end
    end
    dump.line(topic, table.concat(lines, "\n"))
end

function dump.job(topic, label, job)
    dump.record(topic, label, job, TIMES)
end

function dump.each(topic, label, records, one)
    for _, key in ipairs(sorted_keys(records)) do
        (one or dump.record)(topic, label .. "[" .. key .. "]", records[key])
    end
end

function dump.request(topic, job_desc)
    dump.record(topic, "job_desc", job_desc)
    if job_desc.script then
        for _, name in ipairs({ "GIVEN", "ADDED", "EMPTY", "HOME" }) do
            dump.line(topic, "environment." .. name, show(job_desc.environment[name]))
        end
    end
end

return dump
