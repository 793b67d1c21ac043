/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Check: runs one of the site's own tests. */
#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "checks/program.h"
#include "os/worker.h"

#define MOST_OUTPUT (16 * 1024)

/* Slurm sets these for the job's GPUs, and a probe must try those and no others. */
static const char *const device_variables[] = {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                                               "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"};

static pg_strings test_environment(struct pg_pool *pool, const struct pg_launch *launch)
{
    pg_strings environment = pg_program_site_environment(pool, launch);
    for (size_t i = 0; i < PG_COUNT(device_variables); i++) {
        const char *value = pg_env_get(launch->job->environment, device_variables[i]);
        if (value)
            PG_PUSH(pool, &environment, pg_format(pool, "%s=%s", device_variables[i], value));
    }
    return environment;
}

/* The arguments are not shown: {env:NAME} may have put a secret there. */
static void report_failure(struct pg_check *check, const char *path, int status, const char *output)
{
    struct pg_pool *pool = check->pool;
    pg_strings lines = pg_program_first_lines(pool, output);
    struct pg_finding *finding =
        pg_add_finding(pool, &check->findings, PG_SITE_CHECK, "%s %s on %s%s%s", path,
                       pg_program_describe_end(pool, status), check->launch->node,
                       lines.count ? ": " : "", lines.count ? lines.items[0] : "");
    /* The job's own memory limit can kill it, or a command of it, which a shell calls 128 + 9. */
    check->spares_node = WIFSIGNALED(status) || WEXITSTATUS(status) == 128 + SIGKILL;
    if (lines.count > 1)
        finding->detail = pg_join(pool, (pg_strings){lines.items + 1, lines.count - 1, 0}, " | ");
}

void pg_check_site_test(struct pg_check *check)
{
    struct pg_pool *pool = check->pool;
    const struct pg_launch *launch = check->launch;
    const struct pg_program program = {.argv = launch->site_tests.items[check->part],
                                       .environment = test_environment(pool, launch),
                                       .with_stderr = true,
                                       .most_bytes = MOST_OUTPUT,
                                       .drops_excess = true,
                                       .deadline = launch->deadline};
    const char *path = program.argv.items[0];
    if (!pg_check_enter_job(check))
        return;
    pg_check_awaits(check, "%s", path);

    int status;
    struct pg_error error;
    const char *output = NULL;
    if (chdir("/") == 0)
        output = pg_worker_run_program(pool, &program, &status, &error);
    else
        pg_fail_errno(pool, &error, "cannot enter /");
    if (!output && error.number == ETIMEDOUT)
        pg_add_finding(pool, &check->findings, PG_CHECK_TIMEOUT, "%s gave no answer on %s in time",
                       path, launch->node);
    else if (!output)
        pg_add_finding(pool, &check->findings, PG_CHECK_FAILED, "%s, on %s", error.message,
                       launch->node)
            ->remedy = "Install it where the job's user can run it, or correct Check=.";
    else if (status != 0)
        report_failure(check, path, status, output);
}
