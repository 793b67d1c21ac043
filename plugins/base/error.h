/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The one error type: the callee says what went wrong, and the caller decides who hears it. */
#ifndef PG_BASE_ERROR_H
#define PG_BASE_ERROR_H

#include "base/pool.h"

struct pg_error {
    const char *message; /* printable, and names the thing and the cause */
    int number;          /* the errno behind it, or 0 */
};

/* Both return false, for `return pg_fail(...)`. */
bool pg_fail(struct pg_pool *pool, struct pg_error *error, const char *format, ...) PG_PRINTF(3);
/* Adds a colon and errno's meaning. */
bool pg_fail_errno(struct pg_pool *pool, struct pg_error *error, const char *format, ...)
    PG_PRINTF(3);

#endif
