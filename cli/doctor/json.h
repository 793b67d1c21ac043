/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The doctor's stored JSON: its memory, and a look that is saved for a bug report. */
#ifndef PG_CLI_DOCTOR_JSON_H
#define PG_CLI_DOCTOR_JSON_H

#include <jansson.h>

#include "cli/doctor/analysis.h"

/* Members may be added within a version: readers ignore the unknown, and take the absent as 0. */
#define PG_DOCTOR_FORMAT 1

/* All that an analysis depends on. */
struct pg_look {
    struct pg_snapshot snapshot;
    struct pg_memory memory;
    struct pg_doctor_limits limits;
};

/* A compact line of JSON, with its newline. Releases the object. NULL if memory ran out. */
const char *pg_doctor_json_line(struct pg_pool *pool, json_t *object);

const char *pg_memory_encode(struct pg_pool *pool, const struct pg_memory *memory);
bool pg_memory_decode(struct pg_pool *pool, const char *text, struct pg_memory *memory,
                      struct pg_error *error);

const char *pg_look_encode(struct pg_pool *pool, const struct pg_look *look);
bool pg_look_decode(struct pg_pool *pool, const char *text, struct pg_look *look,
                    struct pg_error *error);

#endif
