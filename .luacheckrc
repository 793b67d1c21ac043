-- SPDX-License-Identifier: GPL-2.0-or-later
std = "lua54"
max_line_length = 100
-- A hook names all its arguments, as documentation.
unused_args = false

globals = { "pilot_classify", "pilot_submit", "pilot_modify", "pilot_launch" }
read_globals = { "pilot", "slurm" }

files["**/job_submit*.lua"] = { globals = { "slurm_job_submit", "slurm_job_modify" } }
-- These run under Slurm's own Lua, whichever version that is.
files["lua/job_submit_lua"] = { std = "max", globals = { "slurm" } }
files["tests/cluster/job_submit_lua"] = {
    std = "max",
    globals = { "slurm_job_submit", "slurm_job_modify", "calls" },
}
files["**/*_test.lua"] = { read_globals = { "test", "cluster" } }
