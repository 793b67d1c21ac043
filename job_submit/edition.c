/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit/edition.h"

#include <pthread.h>
#include <stdlib.h>

#include "os/accounts.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct pg_edition *in_force;

struct pg_edition *pg_edition_borrow(void)
{
    pthread_mutex_lock(&lock);
    struct pg_edition *edition = in_force;
    if (edition)
        edition->holders++;
    pthread_mutex_unlock(&lock);
    return edition;
}

void pg_edition_give_back(struct pg_edition *edition)
{
    if (edition && --edition->holders == 0) {
        pg_pool_clear(&edition->pool);
        free(edition);
    }
}

static void put_in_force(struct pg_edition *edition)
{
    pthread_mutex_lock(&lock);
    struct pg_edition *old = in_force;
    in_force = edition;
    pthread_mutex_unlock(&lock);
    pg_edition_give_back(old);
}

void pg_edition_withdraw(void)
{
    put_in_force(NULL);
}

struct making {
    struct pg_edition *edition;
    struct pg_sources *sources;
    const char *path;
    struct pg_edition *earlier; /* of the same files, or NULL */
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
    pg_strings *unknown = &making->edition->unknown_accounts;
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
    making->edition->config = config;
}

bool pg_edition_publish(struct pg_sources *sources, const char *path, bool same_files)
{
    struct pg_edition *edition = calloc(1, sizeof *edition);
    if (!edition)
        return false;
    edition->holders = 1;
    struct making making = {edition, sources, path, same_files ? pg_edition_borrow() : NULL};
    bool made = pg_pool_try(&edition->pool, make, &making);
    pg_edition_give_back(making.earlier);
    if (made)
        put_in_force(edition);
    else
        pg_edition_give_back(edition);
    return made;
}
