/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Image and RequireCommand, where no container has to start. */
#include <elf.h>
#include <sys/stat.h>

#include "os/file.h"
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

TEST(a_script_needs_its_interpreter_and_whatever_that_needs)
{
    program("bin/orphan", "#! /gone/python -u\n");
    program("bin/nested", pg_format(pool, "#!%s\n", scratch_path("bin/orphan")));
    program("bin/searched", "#!/usr/bin/env -S python0 -u\n");
    program("bin/windows", "#!/bin/sh\r\n");
    assert_found(check(NULL, "orphan"), "command-missing", "on c1: it needs /gone/python,");
    assert_found(check(NULL, "nested"), "command-missing", "bin/nested cannot start");
    assert_found(check(NULL, "nested"), "command-missing", "needs /gone/python,");
    assert_found(check(NULL, "searched"), "command-missing", "needs python0,");
    assert_found(check(NULL, "windows"), "command-missing", "needs /bin/sh\\x0");

    struct trial *trial = prepare(NULL, "bin/searched,bin/orphan");
    trial->job.script = "#!/bin/sh\n. ./activate\n";
    pg_check_node_commands(&trial->check);
    assert_string_equal(trial_reasons(trial), "command-missing? command-missing");
}

TEST(a_program_that_may_start_is_not_refused)
{
    program("bin/twice", "#!/gone/python\n");
    program("twice", "#!/bin/sh\n");
    program("bin/searched", "#!/usr/bin/env twice\n");
    program("bin/assigns", "#!/usr/bin/env -S PATH=/opt python0\n");
    program("bin/relative", "#!venv/python\n");
    program("bin/empty", "#!\n");
    program("bin/long", pg_format(pool, "#!/%0300d\n", 0));
    program("bin/circle", "#!/usr/bin/env circle\n");
    program("bin/cut", "\177ELF\2");
    const char *all = "twice,searched,assigns,relative,empty,long,circle,cut";
    assert_string_equal(trial_reasons(check(NULL, all)), "");
}

#ifdef __x86_64__
static const struct trial *check_narrow_elf(uint16_t machine, uint32_t loader_size)
{
    struct narrow_elf {
        Elf32_Ehdr header;
        Elf32_Phdr segments[2];
        char loader[16];
    } file = {
        {.e_ident = ELFMAG "\1", .e_machine = machine, .e_phoff = sizeof file.header, .e_phnum = 2},
        {[1] = {PT_INTERP, offsetof(struct narrow_elf, loader), .p_filesz = loader_size}},
        "/gone/ld.so.2"};
    assert_true(pg_file_replace(pool, scratch_path("old"), (const char *)&file, sizeof file, 0700,
                                &(struct pg_error){0}));
    return check(NULL, "old");
}
#endif

TEST(a_32_bit_program_needs_its_loader_but_another_machines_is_not_judged)
{
#ifdef __x86_64__
    assert_found(check_narrow_elf(EM_386, 14), "command-missing", "needs /gone/ld.so.2,");
    assert_string_equal(trial_reasons(check_narrow_elf(EM_ARM, 14)), "");
    assert_string_equal(trial_reasons(check_narrow_elf(EM_386, 100)), "");
    assert_string_equal(trial_reasons(check_narrow_elf(EM_386, UINT32_MAX)), "");
#else
    skip();
#endif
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
    CASE(a_script_needs_its_interpreter_and_whatever_that_needs),
    CASE(a_program_that_may_start_is_not_refused),
    CASE(a_32_bit_program_needs_its_loader_but_another_machines_is_not_judged),
    CASE(an_image_must_exist_and_not_be_empty), CASE(an_image_in_a_registry_is_not_pulled),
    CASE(a_runtime_that_is_absent_or_fails_leaves_the_answer_unknown),
    CASE(a_runtime_that_hangs_is_a_timeout))
