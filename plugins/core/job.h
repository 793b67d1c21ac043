/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job as decisions see it, wherever it came from: slurmctld, a node, a script or the journal. */
#ifndef PG_CORE_JOB_H
#define PG_CORE_JOB_H

#include <stdint.h>

#include "base/error.h"
#include "base/list.h"

/* Slurm's marks for "not given" and "no limit". */
#define PG_NO_VAL16 UINT64_C(0xfffe)
#define PG_NO_VAL UINT64_C(0xfffffffe)
#define PG_NO_VAL64 UINT64_C(0xfffffffffffffffe)
#define PG_INFINITE UINT64_C(0xffffffff)
#define PG_MEM_PER_CPU UINT64_C(0x8000000000000000)

/* A view: the strings belong to whoever made it. An unset text is NULL. */
struct pg_job {
#define TEXT(name, access) const char *name;
#define NUMBER(name, access, bits) uint64_t name;
#include "core/fields.def"
#undef TEXT
#undef NUMBER
    pg_strings argv;
    pg_strings environment;   /* NAME=value */
    pg_strings spank_job_env; /* NAME=value */
    uint32_t job_id;          /* 0 until Slurm has given one */
    bool from_scrontab;
    bool lacks_environment; /* it was read back from Slurm, which does not give that out */
};

struct pg_field {
    const char *name;
    size_t offset;
    unsigned bits; /* 0 for a text */
    bool writable;
};

extern const struct pg_field pg_fields[];
extern const size_t pg_field_count;

/* NULL if there is none of that name. */
const struct pg_field *pg_field_named(const char *name);

/* A job with every field at the value that Slurm gives one that was not asked for. */
struct pg_job pg_job_unset(void);

/* A field as text, a number in decimal. */
const char *pg_job_get(struct pg_pool *pool, const struct pg_job *job,
                       const struct pg_field *field);

/* NULL unsets the field. False if a number is none, or too large for its field. */
bool pg_job_set(struct pg_job *job, const struct pg_field *field, const char *value);

/* The value of NAME in a list of NAME=value, or NULL. */
const char *pg_env_get(pg_strings environment, const char *name);

/* An edit's key is a writable field, or this prefix and a variable's name. NULL unsets. */
#define PG_EDIT_ENV "environment."

/* Applies every edit or, with an error, none. The strings that the job viewed are not changed. */
bool pg_job_edit(struct pg_pool *pool, struct pg_job *job, pg_pairs edits, struct pg_error *error);

/* The whole job inside a message. Fields that a message lacks stay as they are. */
void pg_job_encode(struct pg_pool *pool, pg_pairs *message, const struct pg_job *job);
void pg_job_decode(struct pg_pool *pool, pg_pairs message, struct pg_job *job);

/* Could a job still start, or be running? */
enum pg_queued {
    PG_QUEUED_NO,
    PG_QUEUED_YES,
    PG_QUEUED_UNKNOWN,
};

#endif
