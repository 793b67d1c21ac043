/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Any lines as a step's environment, and the first as its job's AdminComment: what is taken from
 * them is bounded, its carried profile can be read, and a step reports only the job's own profile.
 */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "core/carried_profile.h"
#include "core/size_limits.h"
#include "launch/node/identify.h"
#include "launch/node/send.h"

#define JOB_ID 7

static struct pg_job_info info;

static pg_deadline now(void)
{
    return 0;
}

static uint64_t draw(void)
{
    return 1;
}

static struct pg_rpc_reply ask(struct pg_io *io, const struct pg_rpc *rpc, pg_deadline deadline)
{
    (void)deadline;
    struct pg_report report;
    struct pg_tag own;
    if (pg_report_from_list(io->pool, rpc->report, &report) &&
        !(pg_tag_read(io->pool, info.admin_comment, &own) &&
          pg_equal(own.profile, report.tag.profile)))
        abort();
    return (struct pg_rpc_reply){PG_RPC_DONE, .info = info};
}

static bool is_bounded(const struct pg_guarded_step *guarded)
{
    const struct pg_tag *tag = &guarded->tag;
    pg_strings unusable = {0};
    struct pg_profile profile =
        pg_carried_profile_read(guarded->pool, tag->profile, guarded->carried, &unusable);
    size_t bytes = 0;
    PG_EACH (bind, profile.bind)
        bytes += strlen(*bind);
    return tag->binds.count <= PG_JOB_MAX_PATHS && tag->tokens.count <= PG_JOB_MAX_PATHS &&
           tag->addresses.count <= PG_JOB_MAX_PATHS && bytes <= PG_CARRIED_MAX_BYTES &&
           (!guarded->report.submission || strlen(guarded->report.submission) == 16);
}

static void launch(struct pg_pool *pool, pg_strings environment, bool in_batch_job)
{
    struct pg_io io = {.pool = pool, .now = now, .random = draw, .ask = ask};
    struct pg_step step = {.job = {.job_id = JOB_ID, .environment = environment}, .node = "c1"};
    struct pg_guarded_step guarded = {pool, &io, &step, .began_at = 0};
    info.is_batch = in_batch_job;
    pg_identify_job(&step.job);
    pg_identify_trigger(&step);
    pg_identify_may_ask(&step);
    if (!pg_identify_admitted(&guarded) && !pg_identify_pilot(&guarded))
        return;
    if (!is_bounded(&guarded))
        abort();
    guarded.report.message.moment = PG_AT_STEP;
    pg_send_report(&io, &guarded.report, NULL, 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pg_pool pool = {0};
    pg_strings lines = pg_split(&pool, pg_copy_bytes(&pool, (const char *)data, size), '\n');
    info = (struct pg_job_info){true, .admin_comment = lines.count ? lines.items[0] : NULL};
    launch(&pool, lines, true);
    launch(&pool, lines, false);
    pg_pool_clear(&pool);
    return 0;
}
