/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Image and RequireCommand, where no container has to start. */
#include <sys/stat.h>

#include "tests/unit/fake_launch.h"

static struct trial *prepare(const char *image, const char *commands)
{
    struct trial *trial = trial_create();
    PG_PUSH(pool, &trial->job.environment, pg_format(pool, "PATH=/gone:%s:", scratch_path("bin")));
    trial->launch.image = image;
    trial->launch.commands = pg_split(pool, commands, ',');
    return trial;
}

static const struct trial *check(const char *image, const char *commands)
{
    struct trial *trial = prepare(image, commands);
    (image ? pg_check_image : pg_check_node_commands)(&trial->check);
    return trial;
}

static void program(const char *name, const char *text)
{
    assert_int_equal(chmod(scratch_file(name, text), 0700), 0);
}

TEST(a_command_on_the_node_is_found_as_the_jobs_shell_finds_it)
{
    program("bin/tool", "");
    program("local", "");
    scratch_file("bin/plain", "");
    scratch_file("bin/folder/file", "");
    assert_string_equal(trial_reasons(check(NULL, "tool,local,bin/tool,/bin/sh")), "");
    assert_found(check(NULL, "plain,folder,sh"), "command-missing command-missing command-missing",
                 "sh is not in the job's PATH on c1");
}

TEST(an_image_must_exist_and_not_be_empty)
{
    scratch_file("empty.sif", "");
    scratch_file("full.sif", "x");
    assert_found(check("gone.sif", "sh"), "image-missing", "gone.sif does not exist on c1");
    assert_found(check("empty.sif", ""), "image-missing", "is empty");
    assert_string_equal(trial_reasons(check("full.sif", "")), "");
}

TEST(an_image_in_a_registry_is_not_pulled)
{
    assert_string_equal(trial_reasons(check("docker://example.org/pilot", "")), "");
    assert_found(check("docker://example.org/pilot", "sh"), "check-failed?", "not pulled");
}

TEST(a_runtime_that_is_absent_or_fails_leaves_the_answer_unknown)
{
    scratch_file("full.sif", "x");
    assert_found(check("full.sif", "sh"), "check-failed", "neither apptainer nor singularity");
    program("bin/singularity",
            "#!/bin/sh\necho secret; echo 'FATAL: no loop device' >&2; exit 255\n");
    assert_found(check("full.sif", "sh"), "check-failed",
                 "did not start\n  FATAL: no loop device\n");
}

TEST(a_runtime_that_hangs_is_a_timeout)
{
    scratch_file("full.sif", "x");
    program("bin/apptainer", "#!/bin/sh\nexec /bin/sleep 60\n");
    struct trial *trial = prepare("full.sif", "sh");
    trial->launch.deadline = pg_deadline_in(100);
    pg_check_image(&trial->check);
    assert_found(trial, "check-timeout", "gave no answer");
}

RUN(CASE(a_command_on_the_node_is_found_as_the_jobs_shell_finds_it),
    CASE(an_image_must_exist_and_not_be_empty), CASE(an_image_in_a_registry_is_not_pulled),
    CASE(a_runtime_that_is_absent_or_fails_leaves_the_answer_unknown),
    CASE(a_runtime_that_hangs_is_a_timeout))
