/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/this_host.h"

#include <limits.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/text.h"

bool pg_this_host_is(const char *name)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    host[strcspn(host, ".")] = '\0';
    size_t length = strcspn(name, ".(");
    return (length == strlen(host) && strncasecmp(name, host, length) == 0) ||
           (length == strlen("localhost") && pg_after(name, "localhost"));
}

enum pg_host_role pg_this_host_role(struct pg_pool *pool, pg_slurm_conf conf)
{
    static const char *const keys[] = {"slurmctldhost", "controlmachine", "backupcontroller"};
    enum pg_host_role role = PG_HOST_PRIMARY_CONTROLLER;
    for (size_t i = 0; i < PG_COUNT(keys); i++) {
        PG_EACH (line, conf) {
            pg_strings names = pg_split(pool, pg_pairs_get(*line, keys[i]), ',');
            PG_EACH (name, names)
                if (pg_this_host_is(*name))
                    return role;
            if (names.count)
                role = PG_HOST_BACKUP_CONTROLLER;
        }
    }
    return PG_HOST_OTHER;
}
