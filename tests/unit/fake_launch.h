/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A launch for a unit test to adjust, and to run one check on. */
#ifndef PG_TESTS_UNIT_FAKE_LAUNCH_H
#define PG_TESTS_UNIT_FAKE_LAUNCH_H

#include <unistd.h>

#include "checks/check.h"
#include "tests/unit/unit.h"

#define NOW 1800000000

struct trial {
    struct pg_config config;
    struct pg_profile profile;
    struct pg_job job;
    struct pg_launch launch;
    struct pg_check check;
};

static inline struct trial *trial_create(void)
{
    struct trial *trial = PG_NEW(pool, struct trial);
    trial->profile.name = "gateway";
    trial->job = pg_job_unset();
    trial->job.work_dir = scratch_path(".");
    trial->launch = (struct pg_launch){.config = &trial->config,
                                       .profile = &trial->profile,
                                       .job = &trial->job,
                                       .user = {.uid = getuid()},
                                       .cluster = "main",
                                       .node = "c1",
                                       .now = NOW,
                                       .deadline = pg_deadline_in(PG_MINUTE),
                                       .state_key = "work-1"};
    trial->check = (struct pg_check){.pool = pool, .launch = &trial->launch, .channel = -1};
    return trial;
}

/* The reasons found, with "?" after each that only warns. */
static inline const char *trial_reasons(const struct trial *trial)
{
    pg_strings names = {0};
    PG_EACH (finding, trial->check.findings)
        PG_PUSH(pool, &names,
                pg_format(pool, "%s%s", finding->reason->name,
                          finding->severity == PG_ERROR ? "" : "?"));
    return pg_join(pool, names, " ");
}

/* All that a user would read. */
static inline const char *trial_text(const struct trial *trial)
{
    pg_strings texts = {0};
    PG_EACH (finding, trial->check.findings)
        PG_PUSH(pool, &texts, pg_finding_text(pool, finding));
    return pg_join(pool, texts, "\n");
}

#define assert_found(trial, reasons, part)                                                         \
    (assert_string_equal(trial_reasons(trial), reasons), assert_contains(trial_text(trial), part))

#endif
