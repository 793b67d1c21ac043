/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A SPANK plugin for tests: while the file GATE exists, a launch adds a byte to it and waits. */
#include <fcntl.h>
#include <slurm/spank.h>
#include <unistd.h>

#ifndef GATE
#define GATE "gate"
#endif

SPANK_PLUGIN(gate, 1)

int slurm_spank_task_init_privileged(spank_t spank, int ac, char *argv[])
{
    (void)spank, (void)ac, (void)argv;
    int fd = open(GATE, O_WRONLY | O_APPEND);
    if (fd >= 0 && write(fd, ".", 1) == 1)
        while (access(GATE, F_OK) == 0)
            usleep(50000);
    close(fd);
    return 0;
}
