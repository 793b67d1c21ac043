/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "spank/workers/guess.h"

#include <string.h>

#include "base/text.h"
#include "core/profile.h"
#include "os/accounts.h"

enum match {
    NO,
    MAYBE,
    YES
};

static enum match names_user(struct pg_pool *pool, pg_strings names, struct pg_user *user)
{
    if (!names.count || pg_strings_have(names, pg_format(pool, "%u", user->uid)))
        return YES;
    if (!user->name)
        pg_user_look_up(pool, user);
    if (!user->name)
        return MAYBE;
    return pg_strings_have(names, user->name) ? YES : NO;
}

static enum match names_group(struct pg_pool *pool, pg_strings names, const struct pg_job *job,
                              pg_ids groups)
{
    enum match match = names.count ? NO : YES;
    PG_EACH (name, names) {
        gid_t gid;
        if (!pg_group_find(pool, *name, &gid)) {
            match = MAYBE;
            continue;
        }
        if (gid == job->group_id)
            return YES;
        PG_EACH (group, groups)
            if (*group == gid)
                return YES;
    }
    return match;
}

static bool policy_classifies(struct pg_pool *pool, const struct pg_config_file *file)
{
    struct pg_reader *reader = &file->on_disk->reader;
    struct pg_error error;
    const char *text =
        file->config->policy ? reader->read(reader, pool, file->config->policy, &error) : NULL;
    return text && strstr(text, "pilot_classify");
}

/* A step is never told its job's comment, nor its QOS where there is no accounting. */
static enum match describes_step(struct pg_pool *pool, const struct pg_profile *profile,
                                 const struct pg_job *job, bool may_read_job)
{
    struct pg_profile visible = *profile;
    visible.match_comment = (pg_strings){0};
    if (pg_empty(job->qos))
        visible.match_qos = (pg_strings){0};
    pg_pairs captures = {0};
    if (!pg_profile_describes(pool, &visible, job, &captures))
        return NO;
    if (!profile->match_comment.count && visible.match_qos.count == profile->match_qos.count)
        return YES;
    /* With no other key to go by, every step of every job would ask from each of its nodes. */
    return pg_profile_has_match(&visible) || may_read_job ? MAYBE : NO;
}

struct pg_guess pg_guess_pilot(struct pg_pool *pool, const struct pg_config_file *file,
                               const struct pg_job *job, pg_ids groups, bool is_alone,
                               bool may_read_job)
{
    if (file->config->mode == PG_MODE_OFF)
        return (struct pg_guess){0};
    struct pg_user user = {.uid = (uid_t)job->user_id};
    bool may_be_pilot = false;
    PG_EACH (profile, file->config->profiles) {
        if (profile->mode == PG_MODE_OFF || !pg_profile_has_match(profile))
            continue;
        enum match by_job = describes_step(pool, profile, job, may_read_job);
        enum match by_user = by_job ? names_user(pool, profile->match_user, &user) : NO;
        enum match by_group = by_user ? names_group(pool, profile->match_group, job, groups) : NO;
        if (by_group && by_job == YES)
            return (struct pg_guess){true, by_user == YES && by_group == YES ? profile : NULL};
        may_be_pilot |= by_group != NO;
    }
    /* Any job may be one that the policy chose, so only the cheapest case is worth an RPC. */
    return (struct pg_guess){.may_be_pilot =
                                 may_be_pilot || (is_alone && policy_classifies(pool, file))};
}
