-- SPDX-License-Identifier: GPL-2.0-or-later

local function routed(name, job, partition)
    test(name, { job = job, expect = { edits = { partition = partition } } })
end

routed("a plain pilot goes to pilots", {}, "pilots")
routed("one with a GPU goes to gpu", { gres = "gpu:a100:1" }, "gpu")
routed("much memory a node goes to bigmem", { min_mem_per_node = 500000 }, "bigmem")
routed("so does much memory a CPU", { min_mem_per_cpu = 8000, cpus_per_task = 64 }, "bigmem")

test("a partition that the submitter chose stands", {
    job = { partition = "debug", gres = "gpu:1" },
})
