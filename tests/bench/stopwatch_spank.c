/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Two SPANK plugins, built with and without STOP, that add up the time of the one listed between
 * them: its loading, and every hook before the task runs. The stop appends nanoseconds to the file
 * that is its argument.
 */
#include <fcntl.h>
#include <slurm/spank.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static long long nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

#ifdef STOP
SPANK_PLUGIN(stop, 1)

static long long total;

__attribute__((constructor)) static void click(void)
{
    const char *start = getenv("STOPWATCH");
    total += start ? nanoseconds() - strtoll(start, NULL, 10) : 0;
}
#else
SPANK_PLUGIN(start, 1)

__attribute__((constructor)) static void click(void)
{
    char start[sizeof "9223372036854775807"];
    snprintf(start, sizeof start, "%lld", nanoseconds());
    setenv("STOPWATCH", start, 1);
}
#endif

static int hook(spank_t spank, int ac, char *argv[])
{
    (void)spank, (void)ac, (void)argv;
    click();
    return 0;
}

spank_f slurm_spank_init __attribute__((alias("hook")));
spank_f slurm_spank_init_post_opt __attribute__((alias("hook")));
spank_f slurm_spank_task_init_privileged __attribute__((alias("hook")));

int slurm_spank_task_init(spank_t spank, int ac, char *argv[])
{
    hook(spank, ac, argv);
#ifdef STOP
    int file = open(argv[0], O_WRONLY | O_APPEND | O_CREAT, 0644);
    dprintf(file, "%lld\n", total);
    close(file);
#endif
    return 0;
}
