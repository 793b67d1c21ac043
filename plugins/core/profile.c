/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "core/profile.h"

#include <string.h>

#include "base/text.h"
#include "core/config_keys.h"
#include "core/glob.h"
#include "core/template.h"

#define EARLY_FAILURE_S 60

pg_strings pg_profile_capture_names(struct pg_pool *pool, const struct pg_profile *profile)
{
    const pg_strings lists[] = {profile->match_name,      profile->match_account,
                                profile->match_partition, profile->match_qos,
                                profile->match_comment,   profile->match_env};
    pg_strings words = {0};
    for (size_t i = 0; i < PG_COUNT(lists); i++) {
        PG_EACH (pattern, lists[i]) {
            pg_strings names = pg_glob_captures(pool, *pattern);
            PG_EACH (name, names)
                PG_PUSH(pool, &words, *name);
        }
    }
    return words;
}

const char *pg_profile_capture_value(struct pg_pool *pool, const struct pg_profile *profile,
                                     const char *name, const char *value)
{
    if (!profile->match_account.count && !profile->match_qos.count)
        return value;
    struct pg_profile exact = *profile;
    exact.match_account = exact.match_qos = (pg_strings){0};
    bool is_lowered = pg_strings_have(pg_profile_capture_names(pool, profile), name) &&
                      !pg_strings_have(pg_profile_capture_names(pool, &exact), name);
    return is_lowered ? pg_lower_case(pool, value) : value;
}

static bool validate_templates(struct pg_pool *pool, struct pg_profile *profile,
                               const struct pg_key *key, pg_strings captures,
                               struct pg_error *error)
{
    pg_strings words = {0};
    pg_strings templates = pg_key_values(pool, key, profile);
    PG_EACH (template, templates)
        if (!pg_template_words(pool, *template, &words, error))
            return false;
    PG_EACH (word, words)
        if (!pg_template_is_built_in(*word) && !pg_strings_have(captures, *word))
            return pg_fail(pool, error, "{%s} is not built in, and no Match key captures it%s",
                           *word, pg_suggest(pool, *word, captures));
    profile->uses_name |= pg_strings_have(words, "name");
    return true;
}

/* What is wrong with StateSource, or NULL. */
static const char *state_source_fault(const struct pg_profile *profile)
{
    const char *source = profile->state_source;
    switch (profile->state) {
    case PG_STATE_ARVADOS:
        if (!pg_after(source, "https://"))
            return "State=arvados needs the API server's https:// URL";
        return strpbrk(source, "{@?#") ? "the URL takes no placeholder, credential or query" : NULL;
    case PG_STATE_FILE:
        return source && pg_template_is_absolute(source) ? NULL
                                                         : "State=file needs an absolute path";
    case PG_STATE_COMMAND:
        if (!source || *source != '/')
            return "State=command needs a program's absolute path";
        return source[strcspn(source, " {")] == '{' ? "only its arguments take placeholders" : NULL;
    case PG_STATE_NONE:
        break;
    }
    return source ? "it needs State= to say what kind of source this is" : NULL;
}

static bool validate_state(struct pg_pool *pool, struct pg_profile *profile, const char **key,
                           struct pg_error *error)
{
    const char *fault = state_source_fault(profile);
    *key = fault ? "StateSource" : "State";
    if (fault)
        return pg_fail(pool, error, "%s", fault);
    if (profile->state == PG_STATE_NONE) {
        profile->state_key = NULL;
        return true;
    }
    if (!profile->match_user.count)
        return pg_fail(pool, error, "it needs MatchUser, or anyone could take another's claim");
    if (!profile->state_key)
        return pg_fail(pool, error, "it needs a StateKey");
    if (profile->state == PG_STATE_ARVADOS && !profile->state_token_file)
        return pg_fail(pool, error, "arvados needs StateTokenFile, the file with its credential");
    return true;
}

bool pg_profile_validate(struct pg_pool *pool, struct pg_profile *profile, const char **key,
                         struct pg_error *error)
{
    if (!validate_state(pool, profile, key, error))
        return false;
    pg_strings captures = pg_profile_capture_names(pool, profile);
    for (const struct pg_key *row = pg_keys; row < pg_keys + pg_key_count; row++) {
        *key = row->name;
        if (row->is_template && !validate_templates(pool, profile, row, captures, error))
            return false;
    }
    return true;
}

bool pg_profile_has_match(const struct pg_profile *profile)
{
    return profile->match_user.count || profile->match_group.count ||
           profile->match_account.count || profile->match_partition.count ||
           profile->match_qos.count || profile->match_comment.count || profile->match_name.count ||
           profile->match_script.count || profile->match_env.count;
}

bool pg_profile_counts_failure(const struct pg_profile *profile, uint32_t run_time_s)
{
    return profile->failed_exit == PG_FAILED_EXIT_BACKOFF ||
           (profile->failed_exit == PG_FAILED_EXIT_EARLY && run_time_s < EARLY_FAILURE_S);
}

bool pg_profile_admits(const struct pg_profile *profile, const struct pg_job *job)
{
    return (!profile->match_user.count || pg_ids_have(profile->user_ids, (uint32_t)job->user_id)) &&
           (!profile->match_group.count ||
            pg_ids_have(profile->group_ids, (uint32_t)job->group_id) ||
            pg_ids_have(profile->group_member_ids, (uint32_t)job->user_id));
}

static bool matches_text(struct pg_pool *pool, pg_strings patterns, const char *text,
                         pg_pairs *captures)
{
    PG_EACH (pattern, patterns)
        if (text && pg_glob_match(pool, *pattern, text, captures))
            return true;
    return !patterns.count;
}

/* A job may name several partitions or QOS, and run in any. */
static bool matches_any(struct pg_pool *pool, pg_strings patterns, const char *list,
                        pg_pairs *captures)
{
    if (!patterns.count || !list || !strchr(list, ','))
        return matches_text(pool, patterns, list, captures);
    pg_strings names = pg_split(pool, list, ',');
    PG_EACH (name, names)
        if (matches_text(pool, patterns, *name, captures))
            return true;
    return false;
}

static bool matches_environment(struct pg_pool *pool, pg_strings patterns, pg_strings environment,
                                pg_pairs *captures)
{
    PG_EACH (pattern, patterns) {
        size_t length = strcspn(*pattern, "=");
        PG_EACH (variable, environment) {
            if (**variable != **pattern || strncmp(*variable, *pattern, length) != 0 ||
                (*variable)[length] != '=')
                continue;
            if (!(*pattern)[length] ||
                pg_glob_match(pool, *pattern + length, *variable + length, captures))
                return true;
        }
    }
    return !patterns.count;
}

static bool matches_script(pg_strings parts, const char *script)
{
    PG_EACH (part, parts)
        if (script && strstr(script, *part))
            return true;
    return !parts.count;
}

/* Slurm takes an account or a QOS in any letter case, and lowers it only after our hook. */
static const char *as_stored(struct pg_pool *pool, pg_strings patterns, const char *name)
{
    return patterns.count ? pg_lower_case(pool, name) : name;
}

/* The cheapest tests come first, since this runs for every submission. */
bool pg_profile_describes(struct pg_pool *pool, const struct pg_profile *profile,
                          const struct pg_job *job, pg_pairs *captures)
{
    return matches_text(pool, profile->match_name, job->name, captures) &&
           matches_text(pool, profile->match_account,
                        as_stored(pool, profile->match_account, job->account), captures) &&
           matches_any(pool, profile->match_partition, job->partition, captures) &&
           matches_any(pool, profile->match_qos, as_stored(pool, profile->match_qos, job->qos),
                       captures) &&
           matches_text(pool, profile->match_comment, job->comment, captures) &&
           matches_environment(pool, profile->match_env, job->environment, captures) &&
           matches_script(profile->match_script, job->script);
}

struct pg_name_prefix pg_profile_name_prefix(const struct pg_profile *profile)
{
    struct pg_name_prefix prefix = {.has_match = pg_profile_has_match(profile)};
    for (size_t i = 0; profile->match_name.count && i < sizeof prefix.text - 1; i++) {
        char byte = profile->match_name.items[0][i];
        PG_EACH (pattern, profile->match_name)
            if ((*pattern)[i] != byte || strchr("*?[{\\", byte))
                return prefix;
        prefix.text[i] = byte;
    }
    return prefix;
}

const struct pg_profile *pg_profile_find(struct pg_pool *pool, const struct pg_config *config,
                                         const struct pg_job *job, pg_pairs *captures)
{
    for (size_t i = 0; i < config->profiles.count; i++) {
        const struct pg_profile *profile = &config->profiles.items[i];
        const struct pg_name_prefix *prefix = &config->name_prefixes.items[i];
        if (!prefix->has_match || !pg_after(job->name ? job->name : "", prefix->text))
            continue;
        if (pg_profile_admits(profile, job) && pg_profile_describes(pool, profile, job, captures))
            return profile;
        captures->count = 0;
    }
    return NULL;
}
