/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The grammar that pilotguard.conf shares with slurm.conf: lines of Key=Value. */
#ifndef PG_CORE_CONFIG_SYNTAX_H
#define PG_CORE_CONFIG_SYNTAX_H

#include "base/error.h"
#include "base/list.h"

#define PG_VALUE_MAX_BYTES 16384

struct pg_setting {
    const char *key;
    const char *value; /* without its quotes */
    unsigned line;
};
typedef PG_LIST(struct pg_setting) pg_settings;

struct pg_cursor {
    const char *at;
    unsigned line;
};

struct pg_cursor pg_settings_open(struct pg_pool *pool, const char *text);

/*
 * Reads one line and its continuations; "Include FILE" reads as Include=FILE. On a fault, *line is
 * where it lies, and the cursor moves on to the next line all the same.
 */
bool pg_settings_read(struct pg_pool *pool, struct pg_cursor *cursor, pg_settings *settings,
                      unsigned *line, struct pg_error *error);

/* The items of a comma list, trimmed. "\," is a comma inside an item. */
pg_strings pg_settings_items(struct pg_pool *pool, const char *value);

/* The line on which a key was last set. */
unsigned pg_settings_line(pg_settings settings, const char *key, unsigned otherwise);

#endif
