/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/explain/existing_job.h"

#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/explain/unchecked.h"
#include "cli/job_id.h"
#include "cli/misses.h"
#include "core/config.h"
#include "core/config_keys.h"
#include "core/profile.h"
#include "core/template.h"
#include "slurm/client/controller.h"
#include "slurm/client/job_info.h"

bool pg_existing_job_load(struct pg_pool *pool, const char *id, struct pg_existing_job *existing,
                          struct pg_error *error)
{
    struct pg_job *job = &existing->job;
    uint32_t number;
    const char *array_task;
    if (!pg_job_id_read(pool, id, &number, &array_task, error))
        return pg_fail(pool, error, "--job: %s; a name goes after -J", error->message);
    if (!pg_controller_connect(pool, error) ||
        !pg_job_info_load_as_submitted(pool, number, array_task, job, error))
        return false;
    existing->id = job->job_id;
    job->job_id = 0;
    if (!pg_tag_read(pool, job->admin_comment, &existing->tag)) {
        existing->tag = (struct pg_tag){0};
        return true;
    }
    const char *rest = pg_tag_write(pool, job->admin_comment, NULL);
    job->admin_comment = pg_empty(rest) ? NULL : rest;
    return true;
}

const struct pg_tag *pg_existing_job_binding(struct pg_pool *pool, const struct pg_config *config,
                                             const struct pg_existing_job *existing)
{
    const struct pg_job *job = &existing->job;
    const struct pg_profile *own =
        existing->tag.profile ? pg_config_profile(config, existing->tag.profile) : NULL;
    if (!own)
        return NULL;
    pg_pairs captures = {0};
    const struct pg_profile *matched = pg_profile_find(pool, config, job, &captures);
    pg_misses misses = pg_misses_find(pool, own, job);
    bool by_option = !matched && !pg_profile_has_match(own);
    bool by_environment = (!matched || own < matched) && job->lacks_environment &&
                          misses.count == 1 && pg_equal(misses.items[0].key, "MatchEnv");
    if (!by_option && !by_environment)
        return NULL;

    struct pg_tag *tag = PG_NEW(pool, struct pg_tag);
    tag->profile = own->name;
    pg_profile_describes(pool, own, job, &tag->captures);
    PG_EACH (capture, existing->tag.captures)
        if (!pg_pairs_get(tag->captures, capture->key))
            PG_PUSH(pool, &tag->captures, *capture);
    return tag;
}

static void add_lacking(struct pg_pool *pool, pg_strings *paths, pg_strings more)
{
    *paths = pg_strings_copy(pool, *paths);
    PG_EACH (path, more)
        if (!pg_strings_have(*paths, *path))
            PG_PUSH(pool, paths, *path);
}

void pg_existing_job_add_paths(struct pg_pool *pool, const struct pg_existing_job *existing,
                               struct pg_tag *tag)
{
    add_lacking(pool, &tag->tokens, existing->tag.tokens);
    add_lacking(pool, &tag->binds, existing->tag.binds);
}

static bool needs_environment(struct pg_pool *pool, const struct pg_key *key,
                              const struct pg_profile *profile)
{
    pg_strings values = key->is_template ? pg_key_values(pool, key, profile) : (pg_strings){0};
    PG_EACH (value, values)
        if (pg_after(*value, "env:") || strstr(*value, "{env:") ||
            pg_template_reads_script(*value) || pg_equal(*value, PG_DISCOVER))
            return true;
    return false;
}

const struct pg_profile *pg_existing_job_checks(struct pg_pool *pool,
                                                const struct pg_existing_job *existing,
                                                const struct pg_profile *profile,
                                                pg_strings *left_out)
{
    struct pg_profile *known = PG_NEW(pool, struct pg_profile);
    *known = *profile;
    for (const struct pg_key *key = pg_keys; key < pg_keys + pg_key_count; key++) {
        if (!needs_environment(pool, key, profile))
            continue;
        memset((char *)known + key->offset, 0,
               key->type == PG_KEY_LIST ? sizeof(pg_strings) : sizeof(const char *));
        PG_PUSH(pool, left_out, key->name);
    }
    pg_unchecked_drop_dependents(pool, profile, known, left_out);
    /* The script decides what a trial runs, and it would run as the caller. */
    if (known->try_image == PG_TRY_IMAGE_YES && existing->job.user_id != getuid()) {
        known->try_image = PG_TRY_IMAGE_NO;
        PG_PUSH(pool, left_out, "TryImage");
    }
    return known;
}
