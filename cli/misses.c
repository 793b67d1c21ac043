/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/misses.h"

#include <string.h>

#include "base/text.h"
#include "core/config_keys.h"
#include "core/profile.h"
#include "os/accounts.h"

/* Asks the plugins' own code about a profile that has this key alone. */
static bool key_matches(struct pg_pool *pool, const struct pg_key *key,
                        const struct pg_profile *profile, const struct pg_job *job)
{
    struct pg_profile alone = {.user_ids = profile->user_ids,
                               .group_ids = profile->group_ids,
                               .group_member_ids = profile->group_member_ids};
    memcpy((char *)&alone + key->offset, (const char *)profile + key->offset, sizeof(pg_strings));
    pg_pairs captures = {0};
    return pg_profile_admits(&alone, job) && pg_profile_describes(pool, &alone, job, &captures);
}

static const char *id_text(struct pg_pool *pool, uint64_t id)
{
    return id == PG_NO_VAL ? NULL : pg_format(pool, "%u", (unsigned)id);
}

static const char *user_text(struct pg_pool *pool, uint64_t id)
{
    struct pg_user user = {.uid = (uid_t)id};
    if (id != PG_NO_VAL)
        pg_user_look_up(pool, &user);
    return user.name ? user.name : id_text(pool, id);
}

pg_misses pg_misses_find(struct pg_pool *pool, const struct pg_profile *profile,
                         const struct pg_job *job)
{
    struct pg_miss keys[] = {
        {"MatchName", .what = "name", .value = job->name},
        {"MatchUser", .what = "user",
         .value = profile->match_user.count ? user_text(pool, job->user_id) : NULL},
        {"MatchGroup", .what = "group", .value = id_text(pool, job->group_id)},
        {"MatchAccount", .what = "account", .value = job->account},
        {"MatchPartition", .what = "partition", .value = job->partition},
        {"MatchQOS", .what = "QOS", .value = job->qos},
        {"MatchComment", .what = "comment", .value = job->comment},
        {"MatchScript", .what = "script", .is_given = job->script},
        {"MatchEnv", .what = "environment", .is_given = job->environment.count},
    };
    pg_misses misses = {0};
    for (struct pg_miss *miss = keys; miss < keys + PG_COUNT(keys); miss++) {
        const struct pg_key *key = pg_key_named(miss->key, false);
        miss->wanted = pg_key_values(pool, key, profile);
        miss->is_given |= miss->value != NULL;
        if (!key_matches(pool, key, profile, job))
            PG_PUSH(pool, &misses, *miss);
    }
    return misses;
}

void pg_miss_drop_key(const struct pg_miss *miss, struct pg_profile *profile)
{
    memset((char *)profile + pg_key_named(miss->key, false)->offset, 0, sizeof(pg_strings));
}
