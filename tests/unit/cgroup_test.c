/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "os/cgroup.h"
#include "os/file.h"
#include "tests/unit/unit.h"

#define ROOT "/sys/fs/cgroup"
#define SCOPE "/system.slice/c1_slurmstepd.scope"

static const char *outside(const char *listing)
{
    return pg_join(pool, pg_cgroups_parse(pool, listing).outside, " ");
}

TEST(every_place_in_a_step_has_the_scopes_own_cgroup_outside_it)
{
    const char *places[] = {"/job_7/step_batch/user/task_0", "/job_7/step_0/user/task_special",
                            "/job_7/step_batch/slurm", "/sEKNKTV3WPV500/step_12/user/task_31"};
    for (size_t i = 0; i < PG_COUNT(places); i++) {
        const char *listing = pg_format(pool, "0::" SCOPE "%s\n", places[i]);
        assert_string_equal(outside(listing), ROOT SCOPE "/system");
        assert_string_equal(pg_join(pool, pg_cgroups_parse(pool, listing).inside, " "),
                            pg_concat(pool, ROOT SCOPE, places[i]));
    }
}

TEST(version_1_leaves_each_hierarchy_that_slurm_uses_and_no_other)
{
    assert_string_equal(outside("9:name=systemd:/system.slice/slurmd.service\n"
                                "6:freezer:/slurm/uid_5/job_7/step_batch\n"
                                "4:cpu,cpuacct:/slurm_c1/uid_5/job_7/step_batch/task_0\n"
                                "3:pids:/system.slice/slurmd.service\n0::/\n"),
                        ROOT "/freezer/slurm " ROOT "/cpu,cpuacct/slurm_c1");
}

TEST(a_process_outside_any_step_has_nowhere_to_go)
{
    const char *listings[] = {"",
                              "\n",
                              "0::/\n",
                              "0:\n",
                              "0::/system.slice/slurmd.service\n",
                              ("0::" SCOPE "/system\n"),
                              "0::/machine/user/slurm\n",
                              "4:memory:/slurm/uid_5\n"};
    for (size_t i = 0; i < PG_COUNT(listings); i++)
        assert_string_equal(outside(listings[i]), "");
}

TEST(a_move_writes_the_process_to_each_folder_and_names_the_one_that_fails)
{
    const char *procs = scratch_file("a/cgroup.procs", "");
    pg_strings folders = {0};
    PG_PUSH(pool, &folders, scratch_path("a"));
    struct pg_error error;
    struct pg_file file;
    assert_true(pg_cgroups_move(pool, folders, 42, &error));
    assert_true(pg_file_read(pool, procs, 100, &file, &error));
    assert_string_equal(file.bytes, "42");
    PG_PUSH(pool, &folders, scratch_path("gone"));
    assert_false(pg_cgroups_move(pool, folders, 42, &error));
    assert_contains(error.message, "/gone: No such file");
}

RUN(CASE(every_place_in_a_step_has_the_scopes_own_cgroup_outside_it),
    CASE(version_1_leaves_each_hierarchy_that_slurm_uses_and_no_other),
    CASE(a_process_outside_any_step_has_nowhere_to_go),
    CASE(a_move_writes_the_process_to_each_folder_and_names_the_one_that_fails))
