/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "slurm/release.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>

#include "base/path.h"
#include "base/text.h"

static uint32_t built_for, adopted;

const char *pg_release_text(struct pg_pool *pool, uint32_t release)
{
    return pg_format(pool, "%u.%02u.%u", release >> 16, (release >> 8) & 0xff, release & 0xff);
}

struct search {
    const char *prefix, *found;
};

static int match(struct dl_phdr_info *library, size_t size, void *context)
{
    struct search *search = context;
    (void)size;
    if (pg_after(pg_path_name(library->dlpi_name), search->prefix))
        search->found = library->dlpi_name;
    return search->found != NULL;
}

const char *pg_release_find_loaded(const char *prefix)
{
    struct search search = {prefix, NULL};
    dl_iterate_phdr(match, &search);
    return search.found;
}

static uint32_t release_of(const char *plugin)
{
    void *handle = dlopen(plugin, RTLD_LAZY);
    if (!handle)
        return 0;
    const uint32_t *version = dlsym(handle, "plugin_version");
    uint32_t release = version ? *version : 0;
    dlclose(handle);
    return release;
}

/*
 * No function of Slurm's tells it, but its own plugins have the number. The daemons load one for
 * authentication before ours. 22.05's clients, and slurmstepd for a SPANK prolog, have none yet.
 * They have only just started, so one from the folder of their library will do.
 */
uint32_t pg_release_running(void)
{
    static const char *const plugins[] = {"auth_munge.so", "auth_slurm.so"};
    const char *loaded = pg_release_find_loaded("auth_");
    uint32_t release = loaded ? release_of(loaded) : 0;
    const char *library = release ? NULL : pg_release_find_loaded("libslurmfull.so");
    for (size_t i = 0; library && !release && i < PG_COUNT(plugins); i++) {
        char path[PATH_MAX];
        int length = snprintf(path, sizeof path, "%.*s%s", (int)(pg_path_name(library) - library),
                              library, plugins[i]);
        release = length < PATH_MAX ? release_of(path) : 0;
    }
    return release;
}

/* Where the release cannot be told the number stays, and Slurm's own test decides. */
void pg_release_adopt(uint32_t *version)
{
    uint32_t running = pg_release_running();
    built_for = *version;
    *version = adopted = running ? running : built_for;
}

uint32_t pg_release_adopted(void)
{
    return adopted;
}

bool pg_release_is_other_series(void)
{
    return !PG_SAME_SERIES(built_for, adopted);
}

const char *pg_release_mismatch(struct pg_pool *pool)
{
    return pg_format(pool, "was built for Slurm %s, and cannot work in %s",
                     pg_release_text(pool, built_for), pg_release_text(pool, adopted));
}
