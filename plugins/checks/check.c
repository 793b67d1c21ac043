/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/check.h"

#include "base/pairs_codec.h"
#include "os/channel.h"

void pg_check_awaits(struct pg_check *check, const char *what_format, ...)
{
    if (check->channel < 0)
        return;
    struct pg_pool *pool = check->pool;
    pg_pairs message = {0};
    va_list arguments;
    va_start(arguments, what_format);
    pg_pairs_add(pool, &message, PG_CHECK_AWAITS, pg_vformat(pool, what_format, arguments));
    va_end(arguments);
    pg_findings_encode(pool, &message, check->findings);

    struct pg_error ignored;
    pg_channel_send(pool, check->channel, message, check->launch->deadline, &ignored);
}

bool pg_check_enter_job(struct pg_check *check)
{
    const struct pg_launch *launch = check->launch;
    if (!launch->job_cgroups.count)
        return true;
    pg_pairs request = {0};
    pg_pairs answer;
    struct pg_error error;
    pg_pairs_add(check->pool, &request, PG_CHECK_ENTER_JOB, "");
    const char *failure =
        pg_channel_ask(check->pool, check->channel, request, &answer, launch->deadline, &error)
            ? pg_pairs_get(answer, PG_CHECK_ENTER_JOB)
            : error.message;
    if (failure)
        pg_add_finding(check->pool, &check->findings, PG_CHECK_FAILED,
                       "a program cannot be given the job's limits on %s: %s", launch->node,
                       failure);
    return !failure;
}
