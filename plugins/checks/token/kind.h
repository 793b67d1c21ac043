/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kinds of credential, so that one that is given in another's place can be named. */
#ifndef PG_CHECKS_TOKEN_KIND_H
#define PG_CHECKS_TOKEN_KIND_H

#include "checks/token/jwt.h"
#include "core/config_types.h"

enum pg_credential_kind {
    PG_KIND_UNKNOWN,
    PG_KIND_IDTOKEN,
    PG_KIND_BEARER,
    PG_KIND_PROXY,
};

enum pg_credential_kind pg_kind_of_jwt(const struct pg_jwt *jwt);

/* Of the first credential in a file's text. */
enum pg_credential_kind pg_kind_of_text(struct pg_pool *pool, const char *text);

/* Such as "an X.509 proxy, which Proxy= reads". */
const char *pg_kind_text(enum pg_credential_kind kind);

/* The items of TokenIssuer that are for this kind of token: a bearer token's issuer is a URL. */
pg_strings pg_token_issuers(struct pg_pool *pool, const struct pg_profile *profile,
                            enum pg_credential_kind kind);

#define PG_KIND_REMEDY "Give it to that key, or put the right kind of credential there."

#endif
