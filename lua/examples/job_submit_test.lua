-- SPDX-License-Identifier: GPL-2.0-or-later

cluster({
    partitions = {
        main = { flag_default = 1, max_time = 1440 },
        debug = { max_time = 30 },
    },
})

test("a job without a time gets the default partition's", {
    expect = { edits = { time_limit = 1440 } },
})

test("a time that the user gave stands", {
    job = { time_limit = 10 },
})

test("a third job in debug is refused", {
    job = { partition = "debug" },
    jobs = { { partition = "debug" }, { partition = "debug", job_state = 1 } },
    expect = { code = "ESLURM_ACCOUNTING_POLICY", text = "2 jobs in debug" },
})

test("jobs that have ended, and those of others, do not count", {
    job = { partition = "debug" },
    jobs = {
        { partition = "debug" },
        { partition = "debug", job_state = 3 },
        { partition = "debug", user_id = 2000 },
    },
    expect = { edits = { time_limit = 30 } },
})

test("a user cannot move a job to debug", {
    hook = "slurm_job_modify",
    job = { partition = "debug" },
    record = { partition = "main" },
    expect = { verdict = "refuse" },
})

test("root can", {
    hook = "slurm_job_modify",
    uid = 0,
    job = { partition = "debug" },
    record = { partition = "main" },
})
