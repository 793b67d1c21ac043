/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "core/address.h"

#include <string.h>

#include "base/text.h"

#define NAME_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
#define LONGEST_HOST 253

bool pg_address_parse(struct pg_pool *pool, const char *text, struct pg_address *address,
                      struct pg_error *error)
{
    if (strstr(text, "://"))
        return pg_fail(pool, error, "an address is HOST:PORT, not a URL");
    bool has_brackets = *text == '[';
    const char *host = text + has_brackets;
    size_t length = strspn(host, has_brackets ? NAME_BYTES ":%" : NAME_BYTES);
    const char *port = pg_after(host + length, has_brackets ? "]:" : ":");
    if (!port || !length || length > LONGEST_HOST || strchr(port, ':'))
        return pg_fail(pool, error, "an address is HOST:PORT, or [ADDRESS]:PORT for IPv6");
    uint64_t number;
    if (!pg_parse_number(port, UINT16_MAX, &number) || number == 0)
        return pg_fail(pool, error, "an address ends in a port from 1 to 65535");
    *address = (struct pg_address){pg_copy_bytes(pool, host, length), port};
    return true;
}
