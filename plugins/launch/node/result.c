/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "launch/node/result.h"

#include "base/members.h"
#include "base/pairs_codec.h"

#define VARIABLE "variable."
#define REPORT "report."

#define M(member) PG_MEMBER(struct pg_step_result, #member, member)
static const struct pg_member members[] = {M(exit_code),
                                           M(text),
                                           M(if_restarted),
                                           M(report_is_owed),
                                           M(report_is_stored),
                                           M(started_at),
                                           M(min_run_time),
                                           M(timeout),
                                           {0}};

pg_pairs pg_step_result_encode(struct pg_pool *pool, const struct pg_step_result *result)
{
    pg_pairs pairs = {0};
    pg_members_encode(pool, &pairs, members, result);
    pg_pairs_nest(pool, &pairs, VARIABLE, result->variables);
    if (result->report.message.launch)
        pg_pairs_nest(pool, &pairs, REPORT, pg_report_encode(pool, &result->report));
    return pairs;
}

struct pg_step_result pg_step_result_decode(struct pg_pool *pool, pg_pairs pairs)
{
    struct pg_step_result result = {.variables = pg_pairs_nested(pool, pairs, VARIABLE)};
    pg_members_decode(pairs, members, &result);
    pg_report_decode(pool, pg_pairs_nested(pool, pairs, REPORT), &result.report);
    return result;
}

void pg_step_result_settle(struct pg_step_result *result, bool is_restart, struct pg_task_end *end)
{
    if (!result->if_restarted || !is_restart)
        return;
    result->text = result->if_restarted;
    result->exit_code = PG_EXIT_UNKNOWN;
    end->refused_as_restarted = true;
}
