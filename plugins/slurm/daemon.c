/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "slurm/daemon.h"

#include <slurm/slurm.h>
#include <slurm/spank.h>

#include "base/text.h"
#include "slurm/compat.h"

const char *pg_daemon_config_path(struct pg_pool *pool)
{
    char *found = slurm_get_extra_conf_path("pilotguard.conf");
    const char *path = pg_copy(pool, found);
    slurm_xfree((void **)&found);
    return path;
}

uid_t pg_daemon_slurm_user(void)
{
    return &slurm_conf ? slurm_conf.slurm_user_id : 0;
}

const char *pg_daemon_cluster(void)
{
    return &slurm_conf && slurm_conf.cluster_name ? slurm_conf.cluster_name : "";
}

const char *pg_daemon_default_partition(void)
{
    return &default_part_name ? default_part_name : NULL;
}

void pg_daemon_log(enum pg_log_level level, const char *line)
{
    static void (*const loggers[])(const char *, ...) = {
        [PG_LOG_ERROR] = slurm_error,
        [PG_LOG_INFO] = slurm_info,
        [PG_LOG_VERBOSE] = slurm_verbose,
        [PG_LOG_DEBUG] = slurm_debug,
    };
    loggers[level]("pilotguard: %s", line);
}

void pg_daemon_log_text(struct pg_pool *pool, enum pg_log_level level, const char *text)
{
    pg_strings lines = pg_split(pool, text, '\n');
    PG_EACH (line, lines) {
        const char *rest = pg_after(*line, "pilotguard: ");
        pg_daemon_log(level, rest ? rest : *line);
    }
}
