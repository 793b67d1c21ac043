/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit/live_config.h"

#include <pthread.h>
#include <stdlib.h>

#include "store/config_load.h"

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

struct making {
    struct pg_live_config *live;
    struct pg_fileset *sources;
    const char *path;
    struct pg_live_config *earlier; /* of the same files, or NULL */
};

static void keep_longer(struct pg_pool *pool, pg_ids *ids, pg_ids earlier)
{
    if (ids->count >= earlier.count)
        return;
    ids->count = 0;
    PG_EACH (id, earlier)
        PG_PUSH(pool, ids, *id);
}

static void make(struct pg_pool *pool, void *context)
{
    const struct making *making = context;
    pg_strings *unknown = &making->live->unknown_accounts;
    pg_strings errors = {0};
    struct pg_config *config =
        making->sources ? pg_config_parse(pool, &making->sources->reader, making->path, &errors)
                        : pg_config_default(pool);
    /* The off switch must work while the name service does not. */
    for (size_t i = 0; config->mode != PG_MODE_OFF && i < config->profiles.count; i++) {
        struct pg_profile *profile = &config->profiles.items[i];
        size_t unknown_before = unknown->count;
        pg_accounts_resolve(pool, profile, unknown);
        if (unknown->count == unknown_before || !making->earlier)
            continue;
        const struct pg_profile *earlier = &making->earlier->config->profiles.items[i];
        keep_longer(pool, &profile->user_ids, earlier->user_ids);
        keep_longer(pool, &profile->group_ids, earlier->group_ids);
        keep_longer(pool, &profile->group_member_ids, earlier->group_member_ids);
    }
    making->live->config = config;
}

bool pg_live_config_publish(struct pg_fileset *sources, const char *path, bool same_files)
{
    struct pg_live_config *live = calloc(1, sizeof *live);
    if (!live)
        return false;
    live->holders = 1;
    struct making making = {live, sources, path, same_files ? pg_live_config_acquire() : NULL};
    bool made = pg_pool_try(&live->pool, make, &making);
    pg_live_config_release(making.earlier);
    if (made)
        put_in_force(live);
    else
        pg_live_config_release(live);
    return made;
}
