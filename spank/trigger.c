/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "spank/trigger.h"

#include <slurm/slurm.h>
#include <string.h>

#include "base/text.h"
#include "core/profile.h"
#include "core/tag.h"
#include "spank/options.h"
#include "store/config_load.h"

enum pg_trigger pg_trigger_read(spank_t spank)
{
    uint32_t step_id = SLURM_EXTERN_CONT;
    spank_get_item(spank, S_JOB_STEPID, &step_id);
    if (step_id == SLURM_EXTERN_CONT)
        return PG_TRIGGER_NO;

    pg_strings environment = pg_step_environment(spank);
    if (pg_env_get(environment, PG_ENV_PROFILE) || pg_env_get(environment, PG_ENV_TAG))
        return PG_TRIGGER_YES;
    if (step_id == SLURM_BATCH_SCRIPT || pg_equal(pg_env_get(environment, "ENVIRONMENT"), "BATCH"))
        return PG_TRIGGER_NO;
    return pg_options_given() ? PG_TRIGGER_YES : PG_TRIGGER_GUESS;
}

static bool names_user(struct pg_pool *pool, pg_strings names, struct pg_user *user)
{
    if (!user->name)
        pg_user_look_up(pool, user);
    return !user->name || pg_strings_have(names, user->name) ||
           pg_strings_have(names, pg_format(pool, "%u", user->uid));
}

static bool names_group(struct pg_pool *pool, pg_strings names, const struct pg_step *step)
{
    PG_EACH (name, names) {
        gid_t gid;
        if (!pg_group_find(pool, *name, &gid) || gid == step->job.group_id)
            return true;
        PG_EACH (group, step->groups)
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

bool pg_trigger_guess(struct pg_pool *pool, const struct pg_step *step)
{
    struct pg_config_file file = pg_config_file_load(pool, step->config_path, step->trust);
    if (file.config->mode == PG_MODE_OFF)
        return false;
    struct pg_job as_submitted = step->job;
    as_submitted.environment = (pg_strings){0};
    struct pg_user user = {.uid = (uid_t)step->job.user_id};

    PG_EACH (profile, file.config->profiles) {
        pg_pairs captures = {0};
        if (profile->mode != PG_MODE_OFF && pg_profile_has_match(profile) &&
            pg_profile_describes(pool, profile, &as_submitted, &captures) &&
            (!profile->match_user.count || names_user(pool, profile->match_user, &user)) &&
            (!profile->match_group.count || names_group(pool, profile->match_group, step)))
            return true;
    }
    /* Any job may be one that the policy chose, so only the cheapest case is worth an RPC. */
    return step->is_alone && policy_classifies(pool, &file);
}
