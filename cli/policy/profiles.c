/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/policy/profiles.h"

#include "base/text.h"
#include "cli/misses.h"
#include "core/profile.h"
#include "policy/wire_keys.h"

static const struct pg_reason unknown_profile = {
    .name = "policy-profile", .remedy = "Define it in pilotguard.conf, or name one that is there."};

static const char *closest_profile(struct pg_pool *pool, const struct pg_config *config,
                                   const char *name)
{
    pg_strings names = {0};
    PG_EACH (profile, config->profiles)
        PG_PUSH(pool, &names, profile->name);
    return pg_closest(name, names);
}

/*
 * A name like none of them may belong to another cluster's configuration, and only warns. So does
 * the wrong letter case in a name that is returned: the plugin takes that, but Lua's == does not.
 */
static void look_up(struct pg_pool *pool, const struct pg_config *config, const char *place,
                    const char *name, bool is_returned, pg_findings *findings)
{
    if (config->is_default || !name)
        return;
    const struct pg_profile *in_any_case = pg_config_profile(config, name);
    if (in_any_case && pg_equal(in_any_case->name, name))
        return;
    const char *meant = in_any_case ? in_any_case->name : closest_profile(pool, config, name);
    bool is_error = meant && !(in_any_case && is_returned);
    const char *message = pg_format(pool, "%sthe configuration has no profile \"%s\"%s", place,
                                    name, in_any_case ? " in that letter case" : "");
    PG_PUSH(pool, findings,
            (struct pg_finding){&unknown_profile, is_error ? PG_ERROR : PG_WARNING,
                                pg_printable(pool, message),
                                .remedy = meant ? pg_format(pool, "Did you mean \"%s\"?", meant)
                                                : unknown_profile.remedy});
}

void pg_policy_lint_profiles(struct pg_pool *pool, const struct pg_config *config, pg_pairs reply,
                             pg_findings *findings)
{
    pg_strings names = pg_pairs_get_all(pool, reply, PG_WIRE_LINT_PROFILE);
    pg_strings places = pg_pairs_get_all(pool, reply, PG_WIRE_LINT_PROFILE_PLACE);
    pg_strings uses = pg_pairs_get_all(pool, reply, PG_WIRE_LINT_PROFILE_USE);
    for (size_t i = 0; i < names.count && i < places.count && i < uses.count; i++)
        look_up(pool, config, places.items[i], names.items[i], pg_equal(uses.items[i], "returned"),
                findings);
}

pg_findings pg_policy_case_profiles(struct pg_pool *pool, const struct pg_config *config,
                                    pg_pairs values)
{
    pg_findings findings = {0};
    look_up(pool, config, "", pg_pairs_get(values, "job.profile"), false, &findings);
    look_up(pool, config, "", pg_pairs_get(values, "expect.profile"), true, &findings);
    return findings;
}

/* A case may name its user without an id. If its job's name fits, it may leave the rest out. */
static bool fits(struct pg_pool *pool, const struct pg_profile *profile,
                 const struct pg_policy_call *call)
{
    bool is_named = profile->match_name.count && call->job->name;
    pg_misses misses = pg_misses_find(pool, profile, call->job);
    PG_EACH (miss, misses) {
        bool is_named_user = pg_equal(miss->key, "MatchUser") && call->user_name;
        if (miss->is_given ||
            !(is_named_user ? pg_strings_have(miss->wanted, call->user_name) : is_named))
            return false;
    }
    return pg_profile_has_match(profile);
}

static const struct pg_profile *profile_of(struct pg_pool *pool, const struct pg_config *config,
                                           const struct pg_policy_call *call)
{
    pg_pairs captures = {0};
    const struct pg_profile *matched = pg_profile_find(pool, config, call->job, &captures);
    PG_EACH (profile, config->profiles)
        if (profile == matched || fits(pool, profile, call))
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
