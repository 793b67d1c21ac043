/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/check.h"

#include "base/pairs_codec.h"
#include "os/channel.h"

void pg_check_awaits(struct pg_check *check, const char *what_format, ...)
{
    if (check->channel < 0)
        return;
    struct pg_pool *pool = check->pool;
    pg_pairs message = {0};
    va_list arguments;
    va_start(arguments, what_format);
    pg_pairs_add(pool, &message, "awaits", pg_vformat(pool, what_format, arguments));
    va_end(arguments);
    pg_findings_encode(pool, &message, check->findings);

    struct pg_error ignored;
    pg_channel_send(pool, check->channel, message, check->launch->deadline, &ignored);
}
