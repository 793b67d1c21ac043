/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A SPANK plugin for tests: makes PAUSE_FILE, and holds the task's launch until it is removed. */
#include <fcntl.h>
#include <slurm/spank.h>
#include <unistd.h>

#ifndef PAUSE_FILE
#define PAUSE_FILE "paused"
#endif

SPANK_PLUGIN(pause, 1)

int slurm_spank_task_init_privileged(spank_t spank, int ac, char *argv[])
{
    (void)spank, (void)ac, (void)argv;
    close(creat(PAUSE_FILE, 0644));
    while (access(PAUSE_FILE, F_OK) == 0)
        usleep(10000);
    return 0;
}
