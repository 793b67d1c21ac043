/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One line of a token file: the claims that HTCondor reads from it, or why it reads none. */
#ifndef PG_CHECKS_TOKEN_JWT_H
#define PG_CHECKS_TOKEN_JWT_H

#include <stdint.h>

#include "base/pool.h"

struct pg_jwt_time {
    enum {
        PG_TIME_ABSENT,
        PG_TIME_GIVEN,
        PG_TIME_NOT_INTEGER
    } kind;
    int64_t seconds;
    bool has_fraction; /* no integer, but a number, whose whole seconds are given */
};

/* A claim that is absent, or is no string, is NULL. The signature is the secret and is not kept. */
struct pg_jwt {
    const char *alg, *kid, *iss, *sub, *scope, *jti, *wlcg_version;
    struct pg_jwt_time iat, exp, nbf;
    size_t signature_length; /* in characters */
};

/* Takes a trimmed line. False if HTCondor would pass over it as no token. */
bool pg_jwt_parse(struct pg_pool *pool, const char *line, struct pg_jwt *jwt);

/* Is there a token anywhere in this text? */
bool pg_jwt_appears_in(const char *text);

/* Does this line look like the rest of a token that began on the line before? */
bool pg_jwt_continues(const char *next);

/*
 * What happened to a line that does not parse, as in "is in quotes"; NULL if it bears no trace of
 * a token. `next` is the following line, or "". The result never quotes either.
 */
const char *pg_jwt_damage(const char *line, const char *next);

#endif
