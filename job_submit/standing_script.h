/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The JobSubmitLua that stands. A site's rules must not end because a line was lost, so the script
 * outlasts its line, until Slurm's own plugin is loaded or JobSubmitLua=none is written.
 */
#ifndef PG_JOB_SUBMIT_STANDING_SCRIPT_H
#define PG_JOB_SUBMIT_STANDING_SCRIPT_H

#include <limits.h>

#include "core/config_types.h"

struct pg_standing_script {
    bool has_slurms_plugin;
    char path[PATH_MAX + 1];                    /* empty for none */
    struct pg_job_submit_lua_settings settings; /* but for their script */
};

/* Takes up what a configuration says. True if that has no line for the script that stands. */
bool pg_standing_script_follow(struct pg_standing_script *script,
                               const struct pg_job_submit_lua_settings *named);

/* Puts it into the settings of a configuration that names none. */
void pg_standing_script_apply(struct pg_pool *pool, const struct pg_standing_script *script,
                              struct pg_job_submit_lua_settings *settings);

void pg_standing_script_encode(struct pg_pool *pool, pg_pairs *pairs,
                               const struct pg_standing_script *script);
void pg_standing_script_restore(struct pg_standing_script *script, pg_pairs pairs,
                                bool has_slurms_plugin);

#endif
