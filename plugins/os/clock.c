/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "os/clock.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <time.h>

int64_t pg_clock_read_ns(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return now.tv_sec * PG_SECOND * PG_NS_PER_MS + now.tv_nsec;
}

pg_deadline pg_clock_now_ns(void)
{
    return pg_clock_read_ns(CLOCK_MONOTONIC);
}

pg_deadline pg_deadline_in(pg_millis duration)
{
    return pg_clock_now_ns() + duration * PG_NS_PER_MS;
}

pg_deadline pg_deadline_sooner(pg_deadline one, pg_deadline other)
{
    return one < other ? one : other;
}

pg_millis pg_deadline_left_ms(pg_deadline deadline)
{
    pg_deadline now = pg_clock_now_ns();
    return deadline > now ? (deadline - now - 1) / PG_NS_PER_MS + 1 : 0;
}

bool pg_deadline_pause(pg_deadline deadline, pg_millis duration)
{
    bool has_time = pg_deadline_left_ms(deadline) > 0;
    pg_deadline_poll(pg_deadline_sooner(deadline, pg_deadline_in(duration)), -1, 0);
    return has_time;
}

bool pg_deadline_poll(pg_deadline deadline, int fd, short events)
{
    struct pollfd wanted = {.fd = fd, .events = events};
    for (;;) {
        pg_millis left = pg_deadline_left_ms(deadline);
        int ready = poll(&wanted, 1, left < INT_MAX ? (int)left : INT_MAX);
        if (ready > 0)
            return true;
        if (left == 0 || (ready < 0 && errno != EINTR))
            return false;
    }
}
