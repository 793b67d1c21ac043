/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/policy/profiles.h"

#include "base/text.h"
#include "cli/misses.h"
#include "core/profile.h"
#include "policy/wire_keys.h"

static const struct pg_reason unknown_profile = {
    .name = "policy-profile", .remedy = "Define it in pilotguard.conf, or name one that is there."};

/* A name like none of them may belong to another cluster's configuration, and only warns. */
static void look_up(struct pg_pool *pool, const struct pg_config *config, const char *place,
                    const char *name, pg_findings *findings)
{
    if (config->is_default || !name || pg_config_profile(config, name))
        return;
    pg_strings names = {0};
    PG_EACH (profile, config->profiles)
        PG_PUSH(pool, &names, profile->name);
    const char *meant = pg_closest(name, names);
    const char *message = pg_format(pool, "%sthe configuration has no profile \"%s\"", place, name);
    PG_PUSH(pool, findings,
            (struct pg_finding){&unknown_profile, meant ? PG_ERROR : PG_WARNING,
                                pg_printable(pool, message),
                                .remedy = meant ? pg_format(pool, "Did you mean \"%s\"?", meant)
                                                : unknown_profile.remedy});
}

void pg_policy_lint_profiles(struct pg_pool *pool, const struct pg_config *config, pg_pairs reply,
                             pg_findings *findings)
{
    pg_strings names = pg_pairs_get_all(pool, reply, PG_WIRE_LINT_PROFILE);
    pg_strings places = pg_pairs_get_all(pool, reply, PG_WIRE_LINT_PROFILE_PLACE);
    for (size_t i = 0; i < names.count && i < places.count; i++)
        look_up(pool, config, places.items[i], names.items[i], findings);
}

pg_findings pg_policy_case_profiles(struct pg_pool *pool, const struct pg_config *config,
                                    pg_pairs values)
{
    pg_findings findings = {0};
    look_up(pool, config, "", pg_pairs_get(values, "job.profile"), &findings);
    look_up(pool, config, "", pg_pairs_get(values, "expect.profile"), &findings);
    return findings;
}

/* A case need not state the user, or anything else but the name, that a profile asks for. */
static bool fits_by_name(struct pg_pool *pool, const struct pg_profile *profile,
                         const struct pg_policy_call *call)
{
    if (!profile->match_name.count || !call->job->name)
        return false;
    pg_misses misses = pg_misses_find(pool, profile, call->job);
    PG_EACH (miss, misses)
        if (miss->is_given || (pg_equal(miss->key, "MatchUser") && call->user_name &&
                               !pg_strings_have(miss->wanted, call->user_name)))
            return false;
    return true;
}

static const struct pg_profile *profile_of(struct pg_pool *pool, const struct pg_config *config,
                                           const struct pg_policy_call *call)
{
    pg_pairs captures = {0};
    const struct pg_profile *matched = pg_profile_find(pool, config, call->job, &captures);
    PG_EACH (profile, config->profiles)
        if (profile == matched || fits_by_name(pool, profile, call))
            return profile;
    return NULL;
}

void pg_policy_match_case(struct pg_pool *pool, const struct pg_config *config, pg_pairs values,
                          struct pg_policy_call *call)
{
    const char *stated = pg_pairs_get(values, "job.profile");
    const struct pg_profile *profile =
        stated ? pg_config_profile(config, stated) : profile_of(pool, config, call);
    if (!profile || call->hook == PG_HOOK_CLASSIFY)
        return;
    call->profile = profile->name;
    /* Matching stops at the first key that misses, so those that the case leaves out must go. */
    struct pg_profile given = *profile;
    pg_misses misses = pg_misses_find(pool, profile, call->job);
    PG_EACH (miss, misses)
        pg_miss_drop_key(miss, &given);
    pg_pairs captures = {0};
    pg_profile_describes(pool, &given, call->job, &captures);
    PG_EACH (capture, captures)
        if (!pg_pairs_get(call->captures, capture->key))
            PG_PUSH(pool, &call->captures, *capture);
}
