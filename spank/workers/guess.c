/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "spank/workers/guess.h"

#include <string.h>

#include "base/text.h"
#include "core/profile.h"
#include "os/accounts.h"

static bool names_user(struct pg_pool *pool, pg_strings names, struct pg_user *user)
{
    if (!user->name)
        pg_user_look_up(pool, user);
    return !user->name || pg_strings_have(names, user->name) ||
           pg_strings_have(names, pg_format(pool, "%u", user->uid));
}

static bool names_group(struct pg_pool *pool, pg_strings names, const struct pg_job *job,
                        pg_ids groups)
{
    PG_EACH (name, names) {
        gid_t gid;
        if (!pg_group_find(pool, *name, &gid) || gid == job->group_id)
            return true;
        PG_EACH (group, groups)
            if (*group == gid)
                return true;
    }
    return false;
}

static bool policy_classifies(struct pg_pool *pool, const struct pg_config_file *file)
{
    struct pg_reader *reader = &file->on_disk->reader;
    struct pg_error error;
    const char *text =
        file->config->policy ? reader->read(reader, pool, file->config->policy, &error) : NULL;
    return text && strstr(text, "pilot_classify");
}

bool pg_guess_pilot(struct pg_pool *pool, const struct pg_config_file *file,
                    const struct pg_job *job, pg_ids groups, bool is_alone)
{
    if (file->config->mode == PG_MODE_OFF)
        return false;
    struct pg_user user = {.uid = (uid_t)job->user_id};
    PG_EACH (profile, file->config->profiles) {
        pg_pairs captures = {0};
        if (profile->mode != PG_MODE_OFF && pg_profile_has_match(profile) &&
            pg_profile_describes(pool, profile, job, &captures) &&
            (!profile->match_user.count || names_user(pool, profile->match_user, &user)) &&
            (!profile->match_group.count || names_group(pool, profile->match_group, job, groups)))
            return true;
    }
    /* Any job may be one that the policy chose, so only the cheapest case is worth an RPC. */
    return is_alone && policy_classifies(pool, file);
}
