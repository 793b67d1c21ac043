/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A SPANK plugin for tests: it makes FOLDER just before a task starts. */
#include <slurm/spank.h>
#include <sys/stat.h>

#ifndef FOLDER
#define FOLDER "made"
#endif

SPANK_PLUGIN(maker, 1)

int slurm_spank_task_init_privileged(spank_t spank, int ac, char *argv[])
{
    (void)spank, (void)ac, (void)argv;
    mkdir(FOLDER, 0755);
    return 0;
}
