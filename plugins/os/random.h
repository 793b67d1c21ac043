/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Random numbers, for ids and for spreading retries. */
#ifndef PG_OS_RANDOM_H
#define PG_OS_RANDOM_H

#include <stdint.h>

/* Never 0. Never waits, even early in a boot. */
uint64_t pg_random(void);

#endif
