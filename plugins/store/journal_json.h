/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * JSON for the journal. jansson cannot serve here: the controller plugin links libc alone, and a
 * report has no time to build a tree for each of a million lines.
 */
#ifndef PG_STORE_JOURNAL_JSON_H
#define PG_STORE_JOURNAL_JSON_H

#include "base/text.h"

/*
 * Each adds a value, after a comma where one is due, and after its key unless that is NULL.
 * Text is made printable, and a NULL one is left out.
 */
void pg_json_put_text(struct pg_text *json, const char *key, const char *text);
void pg_json_put_number(struct pg_text *json, const char *key, uint64_t number);
/* `bracket` opens an object or an array, which the caller closes. */
void pg_json_put_open(struct pg_text *json, const char *key, char bracket);

/*
 * A place in a text that is decoded where it lies. After a fault every call does nothing, so one
 * look at `failed` at the end is enough.
 */
struct pg_json {
    char *at;
    bool failed;
};

/* Loops over an object's members or an array's items. The body must take each value. */
#define PG_JSON_MEMBERS(key, json)                                                                 \
    for (const char *(key) = pg_json_member(json, true); (key); (key) = pg_json_member(json, false))
#define PG_JSON_ITEMS(json)                                                                        \
    for (bool more = pg_json_item(json, true); more; more = pg_json_item(json, false))

const char *pg_json_member(struct pg_json *json, bool first);
bool pg_json_item(struct pg_json *json, bool first);

/* Never NULL. */
const char *pg_json_take_text(struct pg_json *json);
uint64_t pg_json_take_number(struct pg_json *json, uint64_t most);
void pg_json_skip(struct pg_json *json);

/* Was all of it well formed, with nothing left over? */
bool pg_json_finish(struct pg_json *json);

#endif
