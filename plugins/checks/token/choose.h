/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Which token would HTCondor choose from these files, and would its pool take it? Files are offered
 * in HTCondor's order. Nothing here reads a file or a clock, and no signature is verified.
 */
#ifndef PG_CHECKS_TOKEN_CHOOSE_H
#define PG_CHECKS_TOKEN_CHOOSE_H

#include <time.h>

#include "checks/token/jwt.h"
#include "core/config.h"
#include "os/file.h"

struct pg_idtoken {
    struct pg_jwt jwt;
    const char *file;
    size_t line;
    bool continued;           /* seemingly, on the next line */
    const char *access_fault; /* why HTCondor would not read that file, or NULL */
};

/* Why there is no token, from the least specific cause to the most. */
enum pg_idtoken_miss {
    PG_MISS_NONE,
    PG_MISS_EMPTY,
    PG_MISS_JUNK,
    PG_MISS_NAME,
    PG_MISS_KIND,
    PG_MISS_ISSUER,
    PG_MISS_KEY,
    PG_MISS_DAMAGE,
    PG_MISS_UNREADABLE,
    PG_MISS_ACCESS,
    PG_MISS_HANG,
};

/* Starts with its first five members set. */
struct pg_idtoken_choice {
    struct pg_pool *pool;
    const struct pg_profile *profile; /* for its Token... keys */
    uid_t reader;
    time_t now, end_time;

    bool settled;                      /* no later file can change the verdict */
    PG_LIST(struct pg_idtoken) chosen; /* several only while it is unknown which fits the pool */
    const struct pg_idtoken *hidden;   /* a good one that HTCondor never gets to */
    enum pg_idtoken_miss miss;
    const char *miss_message;
};

/* A file that is not regular, such as a variable's value, has no owner or mode to judge. */
void pg_idtoken_offer(struct pg_idtoken_choice *choice, const char *name,
                      const struct pg_file *file);

/* Notes something that was passed over. The most specific note is reported if no token is found. */
void pg_idtoken_note(struct pg_idtoken_choice *choice, enum pg_idtoken_miss miss,
                     const char *format, ...) PG_PRINTF(3);

/* Adds the findings. Returns the token that they are about, or NULL if there is none. */
const struct pg_idtoken *pg_idtoken_verdict(const struct pg_idtoken_choice *choice,
                                            pg_findings *findings);

/* Negative once it has expired. Capped at centuries, which is also what one without exp gets. */
pg_millis pg_idtoken_life_left(const struct pg_jwt *jwt, time_t at);

#endif
