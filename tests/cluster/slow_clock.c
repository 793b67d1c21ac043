/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Preloaded into a node's daemons, whose clock it sets five seconds back. */
#include <time.h>

time_t time(time_t *timer)
{
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    now.tv_sec -= 5;
    if (timer)
        *timer = now.tv_sec;
    return now.tv_sec;
}
