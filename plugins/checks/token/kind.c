/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/token/kind.h"

#include <string.h>

#include "base/text.h"

/* A pool signs with a shared secret, and the issuers of bearer tokens with a private key. */
enum pg_credential_kind pg_kind_of_jwt(const struct pg_jwt *jwt)
{
    if (pg_equal(jwt->alg, "HS256"))
        return PG_KIND_IDTOKEN;
    return pg_after(jwt->alg, "RS") || pg_after(jwt->alg, "PS") || pg_after(jwt->alg, "ES") ||
                   pg_equal(jwt->alg, "EdDSA")
               ? PG_KIND_BEARER
               : PG_KIND_UNKNOWN;
}

enum pg_credential_kind pg_kind_of_text(struct pg_pool *pool, const char *text)
{
    if (strstr(text, "-----BEGIN CERTIFICATE-----"))
        return PG_KIND_PROXY;
    const char *start = strstr(text, "eyJ");
    struct pg_jwt jwt;
    return start && pg_jwt_parse(pool, pg_copy_bytes(pool, start, strcspn(start, " \t\r\n")), &jwt)
               ? pg_kind_of_jwt(&jwt)
               : PG_KIND_UNKNOWN;
}

const char *pg_kind_text(enum pg_credential_kind kind)
{
    static const char *const texts[] = {
        [PG_KIND_UNKNOWN] = "no credential",
        [PG_KIND_IDTOKEN] = "an HTCondor IDTOKEN, which Token= reads",
        [PG_KIND_BEARER] = "a SciToken or WLCG token, which BearerToken= reads",
        [PG_KIND_PROXY] = "an X.509 proxy or certificate, which Proxy= reads",
    };
    return texts[kind];
}

pg_strings pg_token_issuers(struct pg_pool *pool, const struct pg_profile *profile,
                            enum pg_credential_kind kind)
{
    if (!profile->bearer_token)
        return profile->token_issuer;
    pg_strings issuers = {0};
    PG_EACH (issuer, profile->token_issuer)
        if ((strstr(*issuer, "://") != NULL) == (kind == PG_KIND_BEARER))
            PG_PUSH(pool, &issuers, *issuer);
    return issuers;
}
