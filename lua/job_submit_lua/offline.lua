-- SPDX-License-Identifier: GPL-2.0-or-later
-- What the command's worker has beyond lua/job_submit_lua/wrapper.lua. A file of cases stands in
-- for the controller. These orders are added:
--
--   cases  runs the file "@cases", before the script is loaded. Each test(NAME, CASE) in it is
--          answered with "case" and "place". What its cluster(WORLD) gives holds for every call.
--   test   runs case number "@case", and answers with "expected" and "actual" lines, and "because".
--          Given a hook's name instead, it tries that on a plain job, and may answer "raised".
local host, wrapper = ...
local globals, slurm, format, concat, sort = _G, slurm, string.format, table.concat, table.sort
local error, ipairs, pairs, pcall, type = error, ipairs, pairs, pcall, type
local getmetatable, setmetatable = getmetatable, setmetatable
local tonumber, tostring = tonumber, tostring
local unpack = table.unpack or unpack
local tasks, hooks, fields = wrapper.tasks, wrapper.hooks, wrapper.fields

local USER = 1000
local ORDERS = { slurm_job_submit = "submit", slurm_job_modify = "modify" }
local VERDICTS = { accept = true, refuse = true, error = true }
local SHAPES = {
    cluster = { partitions = "table", jobs = "table", reservations = "table" },
    case = { hook = "string", uid = "number", job = "table", record = "table", expect = "table",
             partitions = "table", jobs = "table", reservations = "table" },
    expect = { verdict = "string", code = "string", text = "string", edits = "table" },
}
local DEFAULTS = {
    submit = { name = "job.sh", script = "#!/bin/sh\n", work_dir = "/", user_name = "user",
               user_id = USER, group_id = USER },
    job = { job_id = 1, name = "job.sh", user_id = USER, group_id = USER, job_state = 0 },
    partition = { flag_default = 0, flags = 0, state_up = 3, max_time = slurm.INFINITE,
                  default_time = slurm.NO_VAL, min_nodes = 0, min_nodes_orig = 0,
                  max_nodes = slurm.INFINITE, max_nodes_orig = slurm.INFINITE,
                  max_cpus_per_node = slurm.INFINITE, def_mem_per_node = 0, max_mem_per_node = 0,
                  max_share = 1, max_oversubscribe = 1, priority_job_factor = 1, priority_tier = 1,
                  total_cpus = 0, total_nodes = 0 },
}

local cluster, cases = {}, {}
local case = {} -- the one in hand
local given_job = {} -- its job_desc, with the defaults

-- The controller ---------------------------------------------------------------------------------

-- In a case, false takes a default away.
local function merged(...)
    local all = {}
    for _, values in ipairs({ ... }) do
        for key, value in pairs(values) do all[key] = value or nil end
    end
    return all
end

-- Like Slurm's, it shows nothing to pairs, and its numbers are floats.
local function record(...)
    local values = merged(...)
    for key, value in pairs(values) do
        if type(value) == "number" then values[key] = value + 0.0 end
    end
    return setmetatable({}, { __index = values })
end

local function part_list()
    local partitions = {}
    for name, values in pairs(case.partitions or cluster.partitions or {}) do
        partitions[name] = record(DEFAULTS.partition, { name = name }, values)
    end
    if not case.has_every_partition then return partitions end
    return setmetatable(partitions, {
        __index = function(_, name) return name and record(DEFAULTS.partition, { name = name }) end,
    })
end

function wrapper.fetch.jobs()
    local jobs = {}
    for i, values in ipairs(case.jobs or cluster.jobs or {}) do
        jobs[format("%d", values.job_id or i)] = record(DEFAULTS.job, { job_id = i }, values)
    end
    return jobs
end

function wrapper.fetch.reservations()
    local reservations = {}
    for name, values in pairs(case.reservations or cluster.reservations or {}) do
        reservations[name] = setmetatable({}, { __index = values })
    end
    return reservations
end

-- Calls ------------------------------------------------------------------------------------------

-- Through Slurm's own code, in a fixed order, since some fields share a member.
local function assign(job_desc, values)
    local names = {}
    for name in pairs(values) do names[#names + 1] = fields.writable[name] and name or nil end
    sort(names)
    for _, name in ipairs(names) do
        if not pcall(function() job_desc[name] = values[name] end) then
            error(format("%s cannot be %s", name, tostring(values[name])), 0)
        end
    end
    for name, value in pairs(values.environment or {}) do job_desc.environment[name] = value end
end

local function prepare(job_desc)
    assign(job_desc, given_job)
    local meta, fixed = getmetatable(job_desc), record(given_job)
    local read = meta.__index
    function meta.__index(request, name)
        if fixed[name] == nil or fields.writable[name] or name == "environment" then
            return read(request, name)
        end
        return fixed[name]
    end
end

local raised

local function run_hook(hook, job_desc, ...)
    local returned, result = pcall(prepare, job_desc)
    if returned then returned, result = pcall(hook, job_desc, ...) end
    if returned then return result end
    raised = tostring(result)
    error(result, 0)
end

function hooks.slurm_job_submit(hook, job_desc, _, uid)
    return run_hook(hook, job_desc, part_list(), uid)
end

function hooks.slurm_job_modify(hook, job_desc, _, _, uid)
    return run_hook(hook, job_desc, record(DEFAULTS.job, case.record or {}), part_list(), uid)
end

-- Returns the members of the request that are set afterwards, with "@result" and "@message".
local function call_slurm()
    local order = ORDERS[case.hook]
    local arguments = { "@order", order, "@caller", format("%d", case.uid) }
    local function add(key, value)
        arguments[#arguments + 1], arguments[#arguments + 2] = key, value
    end
    if given_job.user_id then add("user_id", format("%d", given_job.user_id)) end
    if given_job.script then add("environment", "0") end
    raised = nil
    tasks[order]()
    local keys, values = host.call(unpack(arguments))
    local members = {}
    for i, key in ipairs(keys) do
        if key == "" then
            local name, value = values[i]:match("^([^=]*)=(.*)")
            members["environment." .. name] = value
        elseif key ~= "environment" then
            members[key] = values[i] or nil
        end
    end
    return members
end

-- The request that a script would leave if it made just these edits.
local function edited(edits)
    globals[case.hook] = function(job_desc) assign(job_desc, edits) end
    local members = call_slurm()
    if raised then error(raised, 0) end
    return members
end

local function take(chosen)
    case = chosen
    given_job = merged(case.hook == "slurm_job_submit" and DEFAULTS.submit or {}, case.job or {})
end

-- The file of cases ------------------------------------------------------------------------------

local function check_shape(what, values)
    if type(values) ~= "table" then error(what .. " takes a table", 0) end
    for key, value in pairs(values) do
        local wanted = SHAPES[what][key] or error(format("%s has no %s", what, tostring(key)), 0)
        if type(value) ~= wanted then error(format("%s takes a %s", key, wanted), 0) end
    end
end

local function check_fields(what, values, known)
    if type(values) ~= "table" then error(what .. " takes a table of fields", 0) end
    for name in pairs(values) do
        if not known[name] then
            error(format("%s cannot have %s in this release of Slurm", what, tostring(name)), 0)
        end
    end
end

local function check_world(world)
    for _, values in pairs(world.partitions or {}) do
        check_fields("a partition", values, fields.partition)
    end
    for _, values in pairs(world.jobs or {}) do check_fields("a queued job", values, fields.job) end
    for _, values in pairs(world.reservations or {}) do
        check_fields("a reservation", values, fields.reservation)
    end
end

local function add_case(name, given, place)
    if type(name) ~= "string" then error("test takes a name and a case", 0) end
    check_shape("case", given)
    local new = merged({ hook = "slurm_job_submit", expect = {} }, given)
    local expect = new.expect
    check_shape("expect", expect)
    check_world(new)
    check_fields("job", new.job or {}, merged(fields.request, fields.writable))
    check_fields("record", new.record or {}, fields.job)
    check_fields("expect.edits", expect.edits or {},
                 merged(fields.writable, { environment = true }))
    if not ORDERS[new.hook] then error("hook takes slurm_job_submit or slurm_job_modify", 0) end
    if not VERDICTS[expect.verdict or "accept"] then
        error("expect.verdict takes accept, refuse or error", 0)
    end
    if expect.code and type(slurm[expect.code]) ~= "number" then
        error("this release of Slurm has no slurm." .. expect.code, 0)
    end
    new.uid = new.uid or (new.job or {}).user_id or (new.record or {}).user_id or USER
    take(new)
    new.unedited, new.edited = edited({}), edited(expect.edits or {})
    cases[#cases + 1] = new
    host.put("case", name)
    host.put("place", place)
end

local function set_cluster(world)
    check_shape("cluster", world)
    check_world(world)
    cluster = world
end

-- Blames a fault on the line that calls it.
local function located(run)
    return function(first, second)
        local caller = debug.getinfo(2, "Sl")
        local place = format("%s:%d", caller.source:sub(2), caller.currentline)
        local done, fault = pcall(run, first, second, place)
        if not done then error(format("%s: %s", place, fault), 0) end
    end
end

function tasks.cases()
    local scope = { test = located(add_case), cluster = located(set_cluster) }
    setmetatable(scope, { __index = globals })
    local chunk, fault = loadfile(wrapper.ordered("@cases")[1], "t", scope)
    if not chunk then error(fault, 0) end
    if setfenv then setfenv(chunk, scope) end
    chunk()
    take({})
end

-- Judging ----------------------------------------------------------------------------------------

local function put_line(side, key, value)
    host.put(side, concat({ key, " = ", tostring(value) }))
end

local function put_edits(side, members)
    for name in pairs(merged(case.unedited, members)) do
        if name:sub(1, 1) ~= "@" and members[name] ~= case.unedited[name] then
            put_line(side, "edits." .. name, members[name])
        end
    end
end

-- The script must not fail for want of the site's own partitions and accounts.
local function try_plain_job(hook)
    local submission = { default_account = "account", default_qos = "normal", alloc_node = "login",
                         argc = 1, argv = { [0] = "job.sh" },
                         environment = { HOME = "/", PATH = "/usr/bin", USER = "user" } }
    take({ hook = hook, uid = USER, has_every_partition = true,
           job = hook == "slurm_job_submit" and submission or { time_limit = 60 },
           partitions = { main = { flag_default = 1, nodes = "node1" } },
           record = { account = "account", partition = "main", qos = "normal", work_dir = "/",
                      time_limit = 10, priority = 1, min_cpus = 1, min_nodes = 1 } })
    call_slurm()
    if raised then host.put("raised", raised) end
end

function tasks.test()
    local chosen = wrapper.ordered("@case")[1]
    if ORDERS[chosen] then return try_plain_job(chosen) end
    take(cases[tonumber(chosen)])
    local expect, members = case.expect, call_slurm()
    local code, text = tonumber(members["@result"]), raised or members["@message"]
    local verdict = raised and "error" or code == 0 and "accept" or "refuse"
    put_line("expected", "verdict", expect.verdict or expect.code and "refuse" or "accept")
    put_line("actual", "verdict", verdict)
    if expect.code then
        put_line("expected", "code", expect.code)
        put_line("actual", "code", code == slurm[expect.code] and expect.code or members["@result"])
    end
    if expect.text then
        put_line("expected", "text", expect.text)
        put_line("actual", "text", text and text:find(expect.text, 1, true) and expect.text or text)
    end
    put_edits("expected", case.edited)
    if verdict == "accept" then put_edits("actual", members) end
    host.put("because", text)
end

-- For lua/job_submit_lua/lint.c -------------------------------------------------------------------

-- Reads the modules that only a call would require.
local function read_required_modules()
    local texts = merged(wrapper.texts)
    for _, text in pairs(texts) do
        for name in text:gmatch("require%s*%(?%s*[\"']([%w_.%-]+)[\"']") do
            pcall((package.searchers or package.loaders)[2], name)
        end
    end
    for path in pairs(wrapper.texts) do
        if not texts[path] then return read_required_modules() end
    end
end

function tasks.list_names()
    read_required_modules()
    for path, text in pairs(wrapper.texts) do host.put("text." .. path, text) end
    for kind, names in pairs(merged(fields, { slurm = merged(slurm, wrapper.fetch) })) do
        for name in pairs(names) do host.put(kind, tostring(name)) end
    end
end
