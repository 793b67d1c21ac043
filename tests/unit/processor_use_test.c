/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job's processor time, from a made-up /proc with the cgroups that a private cluster lacks. */
#include "spank/workers/processor_use.h"

#include <unistd.h>

#include "tests/unit/unit.h"

#define JOB_IN_V2 "/system.slice/slurmstepd.scope/job_7"
#define JOB_IN_V1 "/slurm/uid_1000/job_7"
#define STEPD 10

static void add(int pid, int parent, const char *name, long seconds, const char *cgroup)
{
    struct pg_text line = {.pool = pool};
    pg_text_format(&line, "%d (%s) S %d 0 0 0 0 0 0 0 0 0 %ld", pid, name, parent,
                   seconds * sysconf(_SC_CLK_TCK));
    for (int i = 0; i < 30; i++)
        pg_text_add(&line, " 0");
    scratch_file(pg_format(pool, "proc/%d/stat", pid), pg_text_string(&line));
    scratch_file(pg_format(pool, "proc/%d/cgroup", pid), cgroup);
}

static void add_job(const char *task, const char *cgroup)
{
    add(1, 0, "init", 0, "");
    add(STEPD, 1, "slurmstepd", 50, "");
    scratch_file("proc/10/cmdline", "slurmstepd: [7.batch]");
    add(11, STEPD, task, 2, cgroup);
}

static struct pg_processor_use use_of(uint32_t job_id)
{
    return pg_processor_use_of(pool, pg_processes_read(pool, scratch_path("")), STEPD, job_id,
                               geteuid());
}

TEST(the_counter_of_a_cgroup_of_version_2_has_what_the_processes_have_lost)
{
    add_job("sh", "0::" JOB_IN_V2 "/step_batch/user/task_0\n");
    scratch_file("sys/fs/cgroup" JOB_IN_V2 "/cpu.stat", "usage_usec 90000000\nuser_usec 1\n");
    assert_int_equal(use_of(7).time, 90 * PG_SECOND);

    add(20, 1, "of another job", 300,
        "0::/system.slice/slurmstepd.scope/job_8/step_0/user/task_0\n");
    add(21, 1, "came by ssh", 5, "0::/user.slice\n");
    assert_int_equal(use_of(7).time, 95 * PG_SECOND);
}

TEST(version_1_has_a_counter_only_with_cpuacct)
{
    add_job("a) S 1 (b",
            "3:freezer:" JOB_IN_V1 "/step_batch\n2:cpu,cpuacct:" JOB_IN_V1 "/step_batch/task_0\n");
    assert_int_equal(use_of(7).time, 2 * PG_SECOND);
    scratch_file("sys/fs/cgroup/cpu,cpuacct" JOB_IN_V1 "/cpuacct.usage", "40000000000\n");
    assert_int_equal(use_of(7).time, 40 * PG_SECOND);
}

TEST(the_pid_of_another_jobs_step_is_no_step_of_this_one)
{
    add_job("sh", "");
    assert_true(use_of(7).is_running && !use_of(7).is_unknown);
    assert_false(use_of(70).is_running);
}

TEST(work_that_docker_does_cannot_be_measured)
{
    add_job("docker", "");
    assert_true(use_of(7).is_unknown);
}

RUN(CASE(the_counter_of_a_cgroup_of_version_2_has_what_the_processes_have_lost),
    CASE(version_1_has_a_counter_only_with_cpuacct),
    CASE(the_pid_of_another_jobs_step_is_no_step_of_this_one),
    CASE(work_that_docker_does_cannot_be_measured))
