/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "os/random.h"

#include <sys/random.h>
#include <unistd.h>

#include "os/clock.h"

uint64_t pg_random(void)
{
    uint64_t chance;
    if (getrandom(&chance, sizeof chance, GRND_NONBLOCK) < 0)
        chance = (uint64_t)getpid() << 40;
    chance ^= (uint64_t)pg_clock_now_ns();
    return chance ? chance : 1;
}
