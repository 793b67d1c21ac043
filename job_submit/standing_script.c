/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit/standing_script.h"

#include <stdio.h>

#include "base/members.h"
#include "base/text.h"

/* These keys are stored. */
#define M(key, member) PG_MEMBER(struct pg_standing_script, key, member)
static const struct pg_member members[] = {M("script", path),
                                           M("timeout", settings.timeout),
                                           M("memory", settings.memory),
                                           M("on_error", settings.on_error),
                                           {0}};

bool pg_standing_script_follow(struct pg_standing_script *script,
                               const struct pg_job_submit_lua_settings *named)
{
    if (!named->script && !named->is_none && !script->has_slurms_plugin)
        return *script->path;
    /* A path that was cut is still too long to open. */
    snprintf(script->path, sizeof script->path, "%s", named->script ? named->script : "");
    script->settings = *named;
    script->settings.script = NULL;
    return false;
}

void pg_standing_script_apply(struct pg_pool *pool, const struct pg_standing_script *script,
                              struct pg_job_submit_lua_settings *settings)
{
    if (settings->script || !*script->path)
        return;
    *settings = script->settings;
    settings->script = pg_copy(pool, script->path);
    settings->is_unlisted = true;
}

void pg_standing_script_encode(struct pg_pool *pool, pg_pairs *pairs,
                               const struct pg_standing_script *script)
{
    if (*script->path)
        pg_members_encode(pool, pairs, members, script);
}

void pg_standing_script_restore(struct pg_standing_script *script, pg_pairs pairs,
                                bool has_slurms_plugin)
{
    script->has_slurms_plugin = has_slurms_plugin;
    if (!has_slurms_plugin)
        pg_members_decode(pairs, members, script);
}
