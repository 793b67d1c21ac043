/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The one question that the Arvados worker is asked, and its answer.
 *
 * The two ends may be of different builds while a package is upgraded. So each message gives its
 * version, and one without is of version 1. Adding a key that may be ignored keeps the version. In
 * every version, a worker that cannot serve a question says why under PG_ARVADOS_ERROR.
 */
#ifndef PG_CHECKS_STATE_ARVADOS_PROTOCOL_H
#define PG_CHECKS_STATE_ARVADOS_PROTOCOL_H

#include "base/error.h"
#include "base/list.h"

#define PG_ARVADOS_PROGRAM "pilotguard-arvados"
#define PG_ARVADOS_PROTOCOL_VERSION 1

/* In both. */
#define PG_ARVADOS_PROTOCOL "protocol"

/* The question. */
#define PG_ARVADOS_URL "url"
#define PG_ARVADOS_TOKEN_FILE "token_file"
#define PG_ARVADOS_CA_FILE "ca_file"
#define PG_ARVADOS_TIMEOUT_MS "millis"

/* The answer: an error, or else the other three. */
#define PG_ARVADOS_ERROR "error"
#define PG_ARVADOS_HTTP_STATUS "status"
#define PG_ARVADOS_BODY "body"
#define PG_ARVADOS_ATTEMPTS "attempts"

static inline long long pg_arvados_version_of(pg_pairs message)
{
    return pg_pairs_get_number(message, PG_ARVADOS_PROTOCOL, 1);
}

static inline bool pg_arvados_versions_agree(struct pg_pool *pool, long long caller,
                                             long long worker, struct pg_error *error)
{
    return caller == worker ||
           pg_fail(pool, error,
                   PG_ARVADOS_PROGRAM " speaks protocol %lld, but its caller speaks %lld; "
                                      "install one version of pilotguard on this host",
                   worker, caller);
}

#endif
