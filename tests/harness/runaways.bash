# SPDX-License-Identifier: GPL-2.0-or-later
# Every known way for Lua to hang or bloat a daemon that embeds it.

# Prints a policy that runs the line which a job's comment names, or else sets the time limit to 7.
runaway_policy() {
    cat <<'END'
local function spin() while true do end end
local runaways = {
    loop = function() while true do end end,
    pcall_loop = function() while true do pcall(spin) end end,
    swallowed_timeout = function() pcall(spin) end,
    handler = function() xpcall(error, spin) end,
    coroutine = function() coroutine.wrap(spin)() end,
    finalizer = function() setmetatable({}, { __gc = spin }); collectgarbage() end,
    close = function() local _ <close> = setmetatable({}, { __close = spin }) end,
    error_object = function() error(setmetatable({}, { __tostring = spin })) end,
    pattern = function() (" "):rep(600):match("(.*) (.*) (.*)%.sif") end,
    needle = function() ("a"):rep(4e6):find(("a"):rep(2e6) .. "b", 1, true) end,
    empty_rep = function() (""):rep(math.maxinteger) end,
    large_rep = function() ("x"):rep(1e9) end,
    concat = function() local s, t = ("x"):rep(1e6), {} for i = 1, 999 do t[i] = s end table.concat(t) end,
    move = function() table.move({}, 1, math.maxinteger - 1, 2) end,
    insert = function() table.insert(setmetatable({}, { __len = function() return 1 << 60 end }), 1, 1) end,
    sort = function() local s, t = ("\0"):rep(2e6), {} for i = 1, 9999 do t[i] = s end table.sort(t) end,
    costly_steps = function() local a, b = ("\0"):rep(2e6), ("\0"):rep(2e6) while a <= b do end end,
    growth = function() local t = {} while true do t[#t + 1] = {} end end,
    swallowed_memory = function() pcall(string.rep, "x", 1e9) end,
    recursion = function() local function f() return 1 + f() end f() end,
    bytecode = function() load(string.dump(spin))() end,
    edits = function(job) local s = ("x"):rep(1e6) while true do job.account = s end end,
    logging = function() while true do slurm.log_info("again") end end,
    asking = function(job) for i = 1, math.maxinteger do local _ = job.environment["V" .. i] end end,
}
function pilot_submit(job)
    job.time_limit = 7
    if job.comment then runaways[job.comment](job) end
end
END
}

runaway_names() {
    runaway_policy | sed -n 's/^    \(\w*\) = function.*/\1/p'
}
