/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit/live_config.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "base/text.h"
#include "core/carried_profile.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct pg_live_config *in_force;

struct pg_live_config *pg_live_config_acquire(void)
{
    pthread_mutex_lock(&lock);
    struct pg_live_config *live = in_force;
    if (live)
        live->holders++;
    pthread_mutex_unlock(&lock);
    return live;
}

void pg_live_config_release(struct pg_live_config *live)
{
    if (live && --live->holders == 0) {
        pg_pool_clear(&live->pool);
        free(live);
    }
}

static void put_in_force(struct pg_live_config *live)
{
    pthread_mutex_lock(&lock);
    struct pg_live_config *old = in_force;
    in_force = live;
    pthread_mutex_unlock(&lock);
    pg_live_config_release(old);
}

void pg_live_config_withdraw(void)
{
    put_in_force(NULL);
}

struct parsing {
    struct pg_live_config *live;
    struct pg_fileset *files;
    const char *path;
    const struct pg_account_lookup *accounts;
    const struct pg_standing_script *script;
};

static void parse(struct pg_pool *pool, void *context)
{
    const struct parsing *parsing = context;
    pg_strings errors = {0};
    struct pg_config *config =
        parsing->files ? pg_config_parse(pool, &parsing->files->reader, parsing->path, &errors)
                       : pg_config_default(pool);
    pg_strings unknown = pg_account_lookup_apply(pool, parsing->accounts, config);
    if (unknown.count)
        parsing->live->complaint =
            pg_printable(pool, pg_format(pool, "%s names unknown accounts: %s", parsing->path,
                                         pg_join(pool, unknown, ", ")));
    pg_standing_script_apply(pool, parsing->script, &config->job_submit_lua);
    pg_carried_profile_prepare(pool, config);
    config->loaded_at = time(NULL);
    parsing->live->config = config;
}

struct pg_live_config *pg_live_config_publish(struct pg_fileset *files, const char *path,
                                              const struct pg_account_lookup *accounts,
                                              const struct pg_standing_script *script)
{
    struct pg_live_config *live = calloc(1, sizeof *live);
    if (!live)
        return NULL;
    live->holders = 1;
    if (!pg_pool_try(&live->pool, parse, &(struct parsing){live, files, path, accounts, script})) {
        pg_live_config_release(live);
        return NULL;
    }
    live->holders++;
    put_in_force(live);
    return live;
}
