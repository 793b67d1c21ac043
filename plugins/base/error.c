/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/error.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"

bool pg_fail(struct pg_pool *pool, struct pg_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    *error = (struct pg_error){pg_printable(pool, pg_vformat(pool, format, arguments)), 0};
    va_end(arguments);
    return false;
}

bool pg_fail_errno(struct pg_pool *pool, struct pg_error *error, const char *format, ...)
{
    int number = errno;
    va_list arguments;
    va_start(arguments, format);
    pg_fail(pool, error, "%s: %s", pg_vformat(pool, format, arguments), strerror(number));
    va_end(arguments);
    error->number = number;
    return false;
}
