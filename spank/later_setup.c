/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "spank/later_setup.h"

#include <dlfcn.h>
#include <link.h>

#include "base/text.h"
#include "slurm/compat.h"
#include "slurm/release.h"

/* Plugins are loaded, and called, in the order of plugstack.conf. The scan knows what pyxis does.
 */
static const char *later_plugin(struct pg_pool *pool, void *library, bool *follows_ours)
{
    const char *name =
        pg_equal(dlsym(library, "plugin_type"), "spank") ? dlsym(library, "plugin_name") : NULL;
    *follows_ours |= pg_equal(name, "pilotguard");
    if (!name || pg_equal(name, "pilotguard") || pg_equal(name, "pyxis"))
        return NULL;
    bool runs_later = dlsym(library, "slurm_spank_task_init") ||
                      (*follows_ours && dlsym(library, "slurm_spank_task_init_privileged"));
    return runs_later ? pg_concat(pool, "The SPANK plugin ", name) : NULL;
}

const char *pg_later_setup_find(struct pg_pool *pool)
{
    if (&slurm_conf && !pg_release_is_other_series() && !pg_empty(slurm_conf.task_prolog))
        return "TaskProlog";
    const char *found = NULL;
    bool follows_ours = false;
    struct link_map *map = NULL;
    void *program = dlopen(NULL, RTLD_LAZY);
    if (!program || dlinfo(program, RTLD_DI_LINKMAP, (void *)&map) != 0)
        return NULL;
    while (!found && (map = map->l_next)) {
        void *library = dlopen(map->l_name, RTLD_LAZY | RTLD_NOLOAD);
        if (!library)
            continue;
        found = later_plugin(pool, library, &follows_ours);
        dlclose(library);
    }
    dlclose(program);
    return found;
}
