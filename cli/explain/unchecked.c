/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/explain/unchecked.h"

#include <string.h>

#include "base/text.h"
#include "core/config_keys.h"
#include "core/credential_text.h"
#include "core/template.h"

/* `variables` are those that SetEnv builds from the id. */
static bool needs_job_id(struct pg_pool *pool, const char *template, pg_strings variables)
{
    pg_strings words = {0};
    struct pg_error ignored;
    pg_template_words(pool, template, &words, &ignored);
    PG_EACH (name, variables)
        if (pg_equal(pg_after(template, "env:"), *name) ||
            strstr(template, pg_format(pool, "{env:%s}", *name)))
            return true;
    return pg_strings_have(words, "job_id");
}

static pg_strings variables_from_job_id(struct pg_pool *pool, const struct pg_profile *profile)
{
    pg_strings names = {0};
    PG_EACH (assignment, profile->set_env)
        if (needs_job_id(pool, *assignment, names))
            PG_PUSH(pool, &names, pg_copy_bytes(pool, *assignment, strcspn(*assignment, "=")));
    return names;
}

/* Token= lists places to try, so the others prove nothing without one of them. */
static void drop_values(struct pg_pool *pool, const struct pg_key *key, pg_strings variables,
                        struct pg_profile *known, pg_strings *left_out)
{
    pg_strings values = pg_key_values(pool, key, known);
    pg_strings kept = {0};
    PG_EACH (value, values)
        if (!needs_job_id(pool, *value, variables))
            PG_PUSH(pool, &kept, *value);
    if (kept.count == values.count)
        return;
    if (pg_equal(key->name, "Token"))
        kept.count = 0;
    PG_EACH (value, values)
        if (!pg_strings_have(kept, *value))
            PG_PUSH(pool, left_out,
                    pg_format(pool, "%s=%s", key->name,
                              pg_credential_find(*value) ? "(with a credential)" : *value));
    if (key->type == PG_KEY_LIST)
        memcpy((char *)known + key->offset, &kept, sizeof kept);
    else
        memset((char *)known + key->offset, 0, sizeof(const char *));
}

/* The script may name a variable, and a container's runtime reads some, such as APPTAINER_BIND. */
static bool may_reach_container(const char *script, pg_strings variables)
{
    PG_EACH (name, variables)
        if ((script && strstr(script, *name)) || strstr(*name, "_BIND") || strstr(*name, "_MOUNT"))
            return true;
    return false;
}

static void drop_container_checks(struct pg_pool *pool, struct pg_profile *known,
                                  pg_strings *left_out)
{
    if (known->scan_binds == PG_SCAN_ENFORCE) {
        known->scan_binds = PG_SCAN_WARN;
        PG_PUSH(pool, left_out, "ScanBinds");
    }
    if (known->try_image == PG_TRY_IMAGE_YES) {
        known->try_image = PG_TRY_IMAGE_NO;
        PG_PUSH(pool, left_out, "TryImage");
    }
}

const struct pg_profile *pg_unchecked_without_job_id(struct pg_pool *pool, const struct pg_job *job,
                                                     const struct pg_profile *profile,
                                                     pg_strings *left_out)
{
    struct pg_profile *known = PG_NEW(pool, struct pg_profile);
    *known = *profile;
    pg_strings variables = variables_from_job_id(pool, profile);
    for (const struct pg_key *key = pg_keys; key < pg_keys + pg_key_count; key++)
        if (key->is_template && !pg_equal(key->name, "SetEnv"))
            drop_values(pool, key, variables, known, left_out);
    pg_unchecked_drop_dependents(pool, profile, known, left_out);
    if (may_reach_container(job->script, variables))
        drop_container_checks(pool, known, left_out);
    return known;
}

void pg_unchecked_drop_dependents(struct pg_pool *pool, const struct pg_profile *profile,
                                  struct pg_profile *known, pg_strings *left_out)
{
    if (!known->state_source || !known->state_key)
        known->state = PG_STATE_NONE;
    if (profile->image && !known->image && known->require_command.count) {
        known->require_command = (pg_strings){0};
        PG_PUSH(pool, left_out, "RequireCommand");
    }
}
