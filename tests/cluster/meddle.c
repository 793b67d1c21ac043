/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Preloaded by tests: runs MEDDLING just before the process's MEDDLE_AT-th load of the nodes. */
#include <dlfcn.h>
#include <slurm/slurm.h>
#include <stdlib.h>

#ifndef MEDDLE_AT
#define MEDDLE_AT 1
#define MEDDLING "true"
#endif

int slurm_load_node(time_t update_time, node_info_msg_t **resp, uint16_t show_flags)
{
    static int loads;
    int (*load)(time_t, node_info_msg_t **, uint16_t);
    *(void **)&load = dlsym(RTLD_NEXT, "slurm_load_node");
    unsetenv("LD_PRELOAD");
    if (++loads == MEDDLE_AT && system(MEDDLING) != 0) /* NOLINT(cert-env33-c) */
        abort();
    return load(update_time, resp, show_flags);
}
