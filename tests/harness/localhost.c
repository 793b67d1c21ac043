/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Preloaded into Slurm's daemons, which listen on every address or else on that of the machine's
 * name. This keeps them to loopback where the sandbox cannot rename the machine.
 */
#include <stdio.h>

int gethostname(char *name, size_t size);

int gethostname(char *name, size_t size)
{
    snprintf(name, size, "localhost");
    return 0;
}
