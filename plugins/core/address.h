/* SPDX-License-Identifier: GPL-2.0-or-later */
/* HOST:PORT, as Reach= and a policy give it. */
#ifndef PG_CORE_ADDRESS_H
#define PG_CORE_ADDRESS_H

#include "base/error.h"

struct pg_address {
    const char *host; /* a name or a number; an IPv6 one has lost its brackets */
    const char *port; /* digits */
};

/* The error does not quote the text, which may be a URL with a password in it. */
bool pg_address_parse(struct pg_pool *pool, const char *text, struct pg_address *address,
                      struct pg_error *error);

#endif
