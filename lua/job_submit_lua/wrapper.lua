-- SPDX-License-Identifier: GPL-2.0-or-later
-- The script that Slurm's plugin runs in the worker. It loads the site's script beside itself, and
-- gives it job_rec, slurm.jobs and slurm.reservations from the controller.
--
-- It runs under Slurm's Lua, from 5.1 on, and keeps what it uses in locals: the site's script may
-- change any global. lua/job_submit_lua/host.c describes `host`, and
-- plugins/job_submit_lua/protocol.h the keys.
local host = ...
local globals, slurm, package = _G, slurm, package
local assert, error, next, pcall, rawget, rawset = assert, error, next, pcall, rawget, rawset
local getmetatable, setmetatable, tonumber, type = getmetatable, setmetatable, tonumber, type
local find, format, gmatch, gsub, match =
    string.find, string.format, string.gmatch, string.gsub, string.match
local open, compile, load_from_disk = io.open, loadstring or load, loadfile

local tasks = {}

-- The values of one key of the order in hand, and the values that stand `after` places later.
local function ordered(wanted, after)
    local keys, values = host.order()
    local found, later = {}, {}
    for i = 1, #keys do
        if keys[i] == wanted then
            found[#found + 1], later[#found + 1] = values[i], values[i + (after or 0)]
        end
    end
    return found, later
end

-- Files ------------------------------------------------------------------------------------------

local texts = {} -- of this version, by path; they stand in for the disk
local is_loading = false

local function report(path, fingerprint, text)
    host.put("@file", path)
    host.put("@fingerprint", fingerprint)
    host.put("@file_text", text)
end

-- Like loadfile, it skips a first line that starts with #.
local function compile_text(text, path, ...)
    return compile((gsub(text, "^#[^\n]*", "")), "@" .. path, ...)
end

local function load_file(path, ...)
    if texts[path] then return compile_text(texts[path], path, ...) end
    local fingerprint = host.fingerprint(path)
    local file = open(path, "rb")
    local text = file and file:read("*a")
    if file then file:close() end
    local chunk = text and not find(text, "\0", 1, true) and compile_text(text, path, ...)
    texts[path] = chunk and text or nil
    report(path, fingerprint, texts[path])
    if chunk then return chunk end
    return load_from_disk(path, ...)
end

local function is_known(path)
    return texts[path]
end

local function is_on_disk(path)
    local file = open(path, "rb")
    return file and file:close()
end

local function search(name, templates, exists)
    if type(templates) ~= "string" then return nil end
    local file_name = gsub(name, "%.", "/")
    for template in gmatch(templates, "[^;]+") do
        local path = gsub(template, "%?", function() return file_name end)
        if exists(path) then return path end
    end
end

local function watch_modules()
    local searchers = package.searchers or package.loaders
    local search_lua = searchers[2]
    searchers[2] = function(name)
        local path = search(name, package.path, is_known) or search(name, package.path, is_on_disk)
        local chunk = path and load_file(path)
        if chunk then return chunk, path end
        local native = not path and search(name, package.cpath, is_on_disk)
        if native then report(native, host.fingerprint(native)) end
        return search_lua(name)
    end
end

-- In a call, these two read the disk each time, as the script expects of them.
local function watch_included_files()
    local run_from_disk = dofile
    function globals.loadfile(path, ...)
        if is_loading and type(path) == "string" then return load_file(path, ...) end
        return load_from_disk(path, ...)
    end
    function globals.dofile(path)
        if not is_loading or type(path) ~= "string" then return run_from_disk(path) end
        local chunk, fault = load_file(path)
        return (chunk or error(fault, 0))()
    end
end

local function is_mentioned(word)
    for _, text in next, texts do
        if find(text, word, 1, true) then return true end
    end
end

-- Would a plain require("NAME") in this version have found that file, and now find none?
local function is_missed(path)
    local function is_it(other) return other == path end
    for _, text in next, texts do
        for name in gmatch(gsub(text, "%-%-[^\n]*", ""), "require[%s(]*[\"']([^\"'\n]+)") do
            if search(name, package.path, is_it) and not search(name, package.path, is_on_disk) then
                return true
            end
        end
    end
end

-- A module that only a call requires must compile now, unless an edit has dropped its name. One
-- that is gone may have been optional, as under pcall(require, NAME).
local function check_module(path, is_script_edited)
    local name = match(path, "([^/]+)/init%.lua$") or match(path, "([^/]+)%.lua$")
    if not name or texts[path] or (is_script_edited and not is_mentioned(name)) then return end
    local chunk, fault = load_file(path)
    if not chunk and (is_on_disk(path) or is_missed(path)) then error(fault, 0) end
end

local function check_modules()
    local paths, earlier = ordered("@module", 1)
    local is_edited = false
    for i = 1, #paths do
        local text = texts[paths[i]]
        is_edited = is_edited or (text and text ~= earlier[i])
    end
    for i = 1, #paths do check_module(paths[i], is_edited) end
end

function tasks.load()
    local paths, given = ordered("@file", 2)
    for i = 1, #paths do texts[paths[i]] = given[i] or nil end
    watch_modules()
    watch_included_files()
    globals.slurm_job_submit, globals.slurm_job_modify = nil, nil

    local script = ordered("@script")[1]
    is_loading = true
    local code = tonumber((globals.dofile(script)) or 0) or 0
    is_loading = false
    if code >= 1 or code <= -1 then error(format("%s: returned %s on load", script, code), 0) end
    for _, name in next, { "slurm_job_submit", "slurm_job_modify" } do
        if type(globals[name]) ~= "function" then
            error(format("%s: missing required function %s", script, name), 0)
        end
    end
    check_modules()
end

-- Jobs -------------------------------------------------------------------------------------------

-- One job's field costs a round trip. On a busy host that is as much as this many in a column.
local JOBS_IN_A_ROUND_TRIP = 256
-- A script is read from its file, and a table is made anew for each reader.
local NEVER_A_COLUMN = { script = true, argv = true, spank_job_env = true }

local id_of = setmetatable({}, { __mode = "k" })
local earlier_jobs = {}
local call = {} -- what the call in hand has fetched

local function field_name(field)
    if type(field) == "string" then return field end
    if type(field) == "number" then return field .. "" end
    error(format("bad argument #2 to '?' (string expected, got %s)", type(field)), 3)
end

local function fetch_field(id, field)
    local reads = (call.reads[field] or 0) + 1
    call.reads[field] = reads
    if id ~= "" and not NEVER_A_COLUMN[field] and reads == call.reads_before_column then
        local column, is_partial = host.jobs(field)
        if not is_partial then
            call.columns[field] = column
            return column[id]
        end
    end
    return host.jobs(field, id)[id]
end

local no_columns = {}
local queued_job = {
    __index = function(job, field)
        local column = (call.columns or no_columns)[field]
        if column then return column[id_of[job]] end
        call.reads = call.reads or {}
        return fetch_field(id_of[job], field_name(field))
    end,
}

local updated_job = {
    __index = function(_, field)
        return host.jobs(field_name(field), "")[""]
    end,
}

local function fetch_jobs()
    local ids, jobs, count = host.jobs("job_id"), {}, 0
    for id in next, ids do
        local job = earlier_jobs[id]
        if not job then
            job = setmetatable({}, queued_job)
            id_of[job] = id
        end
        jobs[id], count = job, count + 1
    end
    earlier_jobs, call.columns = jobs, { job_id = ids }
    call.reads_before_column = 1 + (count - count % JOBS_IN_A_ROUND_TRIP) / JOBS_IN_A_ROUND_TRIP
    return jobs
end

-- Reservations -----------------------------------------------------------------------------------

-- Slurm has listed the decoy under its name, which is the offset of that name.
local reservation_name_at, decoy_reservation = next(slurm.reservations)
local read_reservation = getmetatable(decoy_reservation).__index
local fields = {} -- the names that this release has, as a set for each kind of record

local function fetch_reservations()
    local reservations = {}
    for name, record in next, host.reservations(reservation_name_at) do
        -- The record is gone after this call, and the script may keep the table.
        local reader = setmetatable({}, { __index = read_reservation, _resv_ptr = record })
        local values = {}
        for field in next, fields.reservation do values[field] = reader[field] end
        reservations[name] = setmetatable({}, { __index = values })
    end
    return reservations
end

-- Calls ------------------------------------------------------------------------------------------

local fetch = { jobs = fetch_jobs, reservations = fetch_reservations }

-- As under Slurm's plugin, each stays the same table until the controller's stamp moves.
local tables, stamps = {}, {}

local function renew(name)
    local fresh, stamp = fetch[name](), ordered("@" .. name .. "_stamp")[1]
    if stamp and stamp == stamps[name] then
        -- The stamp has whole seconds, so Slurm's own table misses what changed within this one.
        local kept = tables[name]
        for key in next, kept do kept[key] = fresh[key] end
        for key, value in next, fresh do kept[key] = value end
    else
        tables[name], stamps[name] = fresh, stamp
    end
    return tables[name]
end

slurm.jobs, slurm.reservations = nil, nil
setmetatable(slurm, {
    __index = function(_, name)
        if not fetch[name] then return nil end
        call[name] = call[name] or renew(name)
        return call[name]
    end,
})

local hooks = {}

function hooks.slurm_job_modify(hook, job_desc, _, ...)
    return hook(job_desc, setmetatable({}, updated_job), ...)
end

-- Slurm looks the function up for each call, and finds ours there until it has been entered.
local function intercept(name)
    local hook = rawget(globals, name)
    if hook == nil then return end
    rawset(globals, name, function(...)
        rawset(globals, name, hook)
        return hooks[name](hook, ...)
    end)
end

-- Only offline, where there is a hook for it: otherwise Slurm calls the script's function itself.
function tasks.submit()
    intercept("slurm_job_submit")
end

function tasks.modify()
    intercept("slurm_job_modify")
end

-- After an order in which the controller was asked anything.
function tasks.forget()
    call = {}
end

-- Probes: see lua/job_submit_lua/probe.c ----------------------------------------------------------

local probes = {}

local function fields_of(read)
    pcall(read, host.no_such_field)
    local names = host.compared_fields()
    return assert(next(names) and names, "it compares no names")
end

local function measure_texts(kind, read)
    fields[kind] = fields_of(read)
    for field in next, fields[kind] do
        local offset = read(field)
        if type(offset) == "string" then host.put(kind .. "." .. field, offset) end
    end
end

function probes.measure(job_desc, job_rec)
    fields.request = fields_of(function(field) return job_desc[field] end)
    fields.writable = fields_of(function(field) job_desc[field] = "" end)
    fields.job = fields_of(function(field) return job_rec[field] end)
    measure_texts("partition", function(field)
        return globals._get_part_rec_field(host.decoy, field)
    end)
    measure_texts("reservation", function(field)
        return setmetatable({}, { __index = read_reservation, _resv_ptr = host.decoy })[field]
    end)
    host.put("reservation.name", reservation_name_at)
    return true
end

function probes.sees_partition(...)
    return select(-2, ...).probe ~= nil
end

function probes.sees_no_partition(...)
    return next((select(-2, ...))) == nil
end

function probes.sees_user_name(job_desc)
    return job_desc.user_name == "pilotguard-probe"
end

function probes.reads_account(job_desc)
    return job_desc.default_account == nil
end

function tasks.probe(name)
    local function hook(...) return probes[name](...) and 1 or 0 end
    globals.slurm_job_submit, globals.slurm_job_modify = hook, hook
end

function tasks.go_offline()
    assert(compile(host.offline, "=pilotguard"))(host, {
        tasks = tasks, hooks = hooks, fetch = fetch, fields = fields, texts = texts,
        ordered = ordered,
    })
end

return function(task, argument)
    return tasks[task](argument)
end
