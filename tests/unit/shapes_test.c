/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Verdicts on whole scripts, each of which real bash then runs to show what becomes of it. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "os/file.h"
#include "os/worker.h"
#include "tests/unit/fake_launch.h"

#define ROUNDS 200

/* `make check` says where the sources are, and `./run test` starts there. */
static const char *in_scripts(const char *name)
{
    char top[PATH_MAX];
    assert_non_null(realpath(getenv("srcdir") ? getenv("srcdir") : ".", top));
    return pg_format(pool, "%s/tests/scripts/%s", top, name);
}

/* Makes the folder that healthy.txt describes. */
static const char *make_home(void)
{
    static unsigned count;
    const char *name = pg_format(pool, "home%u", ++count);
    const char *home = scratch_path(name);
    scratch_file(pg_format(pool, "%s/here/file", name), "");
    scratch_file(pg_format(pool, "%s/site.sh", name), "DIR=here\n");
    chmod(scratch_file(pg_format(pool, "%s/make.sh", name), "#!/bin/sh\nmkdir gone\nexec \"$@\"\n"),
          0700);
    assert_int_equal(symlink("here", pg_format(pool, "%s/link", home)), 0);
    assert_int_equal(symlink("gone", pg_format(pool, "%s/dangling", home)), 0);
    return home;
}

static bool works(const struct pg_job *job)
{
    struct pg_program bash = {.environment = job->environment,
                              .most_bytes = PG_MIB,
                              .deadline = pg_deadline_in(PG_MINUTE)};
    const char *flags = pg_after(job->script, "#!/bin/bash -e") ? "-ec" : "-c";
    const char *words[] = {"/usr/bin/env", "-C", job->work_dir, "bash", flags, job->script};
    for (size_t i = 0; i < PG_COUNT(words); i++)
        PG_PUSH(pool, &bash.argv, words[i]);
    int status;
    struct pg_error error;
    assert_non_null(pg_worker_run_program(pool, &bash, &status, &error));
    return access(pg_env_get(job->environment, "WORKED"), F_OK) == 0;
}

static struct trial *judge(const char *script)
{
    struct trial *trial = trial_create();
    const char *home = make_home();
    trial->profile.scan_binds = PG_SCAN_ENFORCE;
    trial->job.script = script;
    trial->job.work_dir = home;
    trial->job.environment =
        pg_split(pool,
                 pg_format(pool, "HOME=%s;WORKED=%s.worked;USER=u;PATH=%s:/usr/bin:/bin", home,
                           home, in_scripts("bin")),
                 ';');
    /* A check with several findings no longer searches for a missing path, which is slow. */
    for (int i = 0; i < 4; i++)
        pg_add_finding(pool, &trial->check.findings, PG_SHORT_RUN, "filler");
    pg_check_script(&trial->check);
    trial->check.findings.items += 4;
    trial->check.findings.count -= 4;
    return trial;
}

/* Each with its title, as a comment at its end. */
static pg_strings read_shapes(const char *path)
{
    struct pg_file file;
    struct pg_error error;
    assert_true(pg_file_read(pool, path, PG_MIB, &file, &error));
    pg_strings shapes = {0};
    for (char *title = strstr(file.bytes, "\n--- "), *next; title; title = next) {
        next = strstr(title + 1, "\n--- ");
        if (next)
            *next = '\0';
        char *script = strchr(title + 1, '\n');
        *script = '\0';
        PG_PUSH(pool, &shapes, pg_format(pool, "%s\n# %s\n", script + 1, title + 1));
    }
    assert_true(shapes.count > 0);
    return shapes;
}

static void check_shapes(const char *path, bool healthy)
{
    pg_strings shapes = read_shapes(path);
    size_t wrong = 0;
    PG_EACH (shape, shapes) {
        const struct trial *trial = judge(*shape);
        bool refused = pg_findings_error(trial->check.findings);
        bool worked = works(&trial->job);
        if (refused == healthy || worked != healthy) {
            print_error("%s%s, and %s\n%s\n\n", *shape, refused ? "was refused" : "passed",
                        worked ? "worked" : "failed", trial_text(trial));
            wrong++;
        }
    }
    assert_int_equal(wrong, 0);
}

TEST(no_healthy_shape_is_refused)
{
    check_shapes(in_scripts("healthy.txt"), true);
}

TEST(every_plainly_doomed_shape_is_refused)
{
    check_shapes(in_scripts("doomed.txt"), false);
}

#define PICK(choices) (choices)[random_below(PG_COUNT(choices))]

/* NOLINTNEXTLINE(misc-no-recursion): `depth` ends it. */
static const char *random_statement(unsigned depth)
{
    static const char *const simple[] = {"D=gone",
                                         "D=here",
                                         "D=file",
                                         "E=$D",
                                         "D=${E:-here}",
                                         "unset D",
                                         "unset E",
                                         ": ${D:=gone}",
                                         "export APPTAINER_BIND=$D:/n",
                                         "APPTAINER_BIND=gone:/m",
                                         "export APPTAINER_BIND",
                                         "unset APPTAINER_BIND",
                                         "mkdir -p $D",
                                         "touch ${E:-x}",
                                         "cd here",
                                         "cd gone",
                                         "cd",
                                         "true",
                                         "false",
                                         "set -e",
                                         "set +e",
                                         "set -a",
                                         "exit",
                                         "f",
                                         "cp -R here $D",
                                         "apptainer exec -B ${D:-here}:/m image",
                                         "apptainer exec -B gone:/m image"};
    static const char *const compound[][3] = {
        {"if ", "; then ", "; fi"}, {"{ ", " && ", "; }"},     {"{ ", " || ", "; }"},
        {"( ", "; ", " )"},         {"{ ", "; ", "; }"},       {"f() { ", "; ", "; }"},
        {"X=$( ", "; ", " )"},      {"{ ", " | true; ", "; }"}};
    if (!depth || random_below(3))
        return PICK(simple);
    const char *const *form = PICK(compound);
    const char *first = random_statement(depth - 1);
    const char *second = random_statement(depth - 1);
    bool recurses = *form[0] == 'f' && (strchr(first, 'f') || strchr(second, 'f'));
    return recurses ? first
                    : pg_format(pool, "%s%s%s%s%s", form[0], first, form[1], second, form[2]);
}

TEST(no_random_script_that_is_refused_would_have_worked)
{
    size_t refusals = 0;
    for (int round = 0; round < ROUNDS; round++) {
        struct pg_text script = {.pool = pool};
        pg_text_add(&script, "D=gone\n");
        for (size_t left = 1 + random_below(6); left; left--)
            pg_text_format(&script, "%s\n", random_statement(2));
        pg_text_add(&script, "apptainer exec -B \"${D:-here}:/m\" image\n");
        const struct trial *trial = judge(pg_text_string(&script));
        if (!pg_findings_error(trial->check.findings))
            continue;
        refusals++;
        if (works(&trial->job))
            fail_msg("%s\n%s", trial->job.script, trial_text(trial));
    }
    assert_true(refusals > ROUNDS / 10);
}

RUN(CASE(no_healthy_shape_is_refused), CASE(every_plainly_doomed_shape_is_refused),
    CASE(no_random_script_that_is_refused_would_have_worked))
