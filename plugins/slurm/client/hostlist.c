/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "slurm/client/hostlist.h"

#include <slurm/slurm.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define MOST_NAMES (1 << 20)

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 11, 0)
typedef hostlist_t *handle;
#else
typedef hostlist_t handle;
#endif

pg_strings pg_hostlist_expand(struct pg_pool *pool, const char *hostlist)
{
    pg_strings names = {0};
    handle hosts = pg_empty(hostlist) ? NULL : slurm_hostlist_create(hostlist);
    if (!hosts)
        return names;
    int count = slurm_hostlist_count(hosts);
    for (int i = 0; i < count && count <= MOST_NAMES; i++) {
        char *name = slurm_hostlist_shift(hosts);
        if (name)
            PG_PUSH(pool, &names, pg_copy(pool, name));
        free(name);
    }
    slurm_hostlist_destroy(hosts);
    /* Slurm takes a bracket that is never closed for part of a name. */
    PG_EACH (name, names)
        if (strpbrk(*name, "[]"))
            return (pg_strings){0};
    return names;
}

bool pg_hostlist_has(const char *hostlist, const char *name)
{
    handle hosts = pg_empty(hostlist) ? NULL : slurm_hostlist_create(hostlist);
    if (!hosts)
        return false;
    bool found = slurm_hostlist_find(hosts, name) >= 0;
    slurm_hostlist_destroy(hosts);
    return found;
}

const char *pg_hostlist_format(struct pg_pool *pool, pg_strings names)
{
    handle hosts = slurm_hostlist_create(NULL);
    PG_EACH (name, names)
        slurm_hostlist_push_host(hosts, *name);
    slurm_hostlist_uniq(hosts);
    size_t size = 32;
    char *text;
    do {
        size *= 2;
        text = pg_alloc(pool, size, 1);
    } while (slurm_hostlist_ranged_string(hosts, size, text) < 0);
    slurm_hostlist_destroy(hosts);
    return text;
}
