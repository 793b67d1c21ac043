/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "spank/workers/last_good.h"

#include "base/text.h"
#include "os/worker.h"

#define NOT_SAVED "not_saved" /* why */

static const struct pg_config_file *file_to_keep;

static void keep(struct pg_pool *pool, pg_pairs *facts)
{
    struct pg_error error = {0};
    if (!pg_config_file_keep(pool, file_to_keep, &error))
        pg_pairs_add(pool, facts, NOT_SAVED, error.message);
}

static void keep_in_worker(struct pg_pool *pool, void *context)
{
    (void)context;
    struct pg_error ignored;
    pg_pairs facts = {0};
    keep(pool, &facts);
    pg_channel_send(pool, PG_WORKER_CHANNEL, facts, PG_NEVER, &ignored);
}

static void keep_in_check(struct pg_check *check)
{
    keep(check->pool, &check->facts);
}

bool pg_last_good_keep(struct pg_pool *pool, const struct pg_config_file *file, pg_log_fn *log)
{
    struct pg_worker worker = {0};
    struct pg_error error;
    pg_pairs facts = {0};
    file_to_keep = file;
    bool answered = pg_worker_fork(pool, &worker, keep_in_worker, NULL, &error) &&
                    pg_channel_receive(pool, worker.channel, &facts,
                                       pg_deadline_in(file->config->launch_timeout / 5), &error);
    pg_worker_kill(&worker);
    if (!answered)
        pg_pairs_add(pool, &facts, PG_FACT_CHORE_UNDONE, error.message);
    pg_last_good_log_chore(pool, facts, log);
    return answered;
}

void pg_last_good_keep_as_chore(struct pg_launch *launch, const struct pg_config_file *file)
{
    file_to_keep = file;
    launch->chore = file->errors.count ? NULL : keep_in_check;
}

void pg_last_good_log_chore(struct pg_pool *pool, pg_pairs facts, pg_log_fn *log)
{
    const char *silence = pg_pairs_get(facts, PG_FACT_CHORE_UNDONE);
    const char *failure = pg_pairs_get(facts, NOT_SAVED);
    if (silence)
        failure = pg_format(pool, "cannot use %s: %s", file_to_keep->config->data_dir, silence);
    if (failure)
        log(PG_LOG_ERROR, failure);
}
