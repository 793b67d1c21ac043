/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * slurmctld's private records of partitions and reservations, copied to the worker.
 *
 * A copy is the record's bytes and the texts that it points to, so Slurm's own code can read it.
 * Where those pointers lie is measured when a worker starts, on the plugin that is installed.
 */
#ifndef PG_JOB_SUBMIT_LUA_RECORDS_H
#define PG_JOB_SUBMIT_LUA_RECORDS_H

#include "base/text.h"

#define PG_JOB_SUBMIT_LUA_LARGEST_RECORD 4096
#define PG_JOB_SUBMIT_LUA_MOST_TEXTS 64

/* The keys of a layout in a message. */
#define PG_JOB_SUBMIT_LUA_PARTITION_TEXT_AT "@partition_text_at"
#define PG_JOB_SUBMIT_LUA_RESERVATION_TEXT_AT "@reservation_text_at"
#define PG_JOB_SUBMIT_LUA_USERS_AT "@users_at"
#define PG_JOB_SUBMIT_LUA_USER_COUNT_AT "@user_count_at"
#define PG_JOB_SUBMIT_LUA_NAME_AT "@name_at"

/* The offsets of the texts that Slurm's plugin reads in one kind of record. */
struct pg_job_submit_lua_texts {
    size_t at[PG_JOB_SUBMIT_LUA_MOST_TEXTS];
    size_t count;
};

struct pg_job_submit_lua_layout {
    struct pg_job_submit_lua_texts partition, reservation;
    size_t users_at;      /* in a partition: the uids of its AllowGroups */
    size_t user_count_at; /* their number, an int; 0 where the list ends with uid 0 */
    size_t name_at;       /* in a request's identity: the user's name; 0 where it is not read */
};

/* False if an offset cannot be right. */
bool pg_job_submit_lua_layout_read(pg_pairs message, struct pg_job_submit_lua_layout *layout);

/* The pointer at an offset of a record. */
const void *pg_job_submit_lua_records_pointer(const void *record, size_t at);
void pg_job_submit_lua_records_set_pointer(void *record, size_t at, const void *pointer);

/* Whether a partition's AllowGroups has the job's user. */
enum pg_job_submit_lua_access {
    PG_JOB_SUBMIT_LUA_ALL_USERS = '-',
    PG_JOB_SUBMIT_LUA_LISTED = 'y',
    PG_JOB_SUBMIT_LUA_UNLISTED = 'n',
};

enum pg_job_submit_lua_access
pg_job_submit_lua_records_access(const struct pg_job_submit_lua_layout *layout,
                                 const void *partition, uint32_t uid);

/* Appends a record of `size` bytes to a snapshot. False if a text lies beyond its end. */
bool pg_job_submit_lua_records_add(struct pg_text *snapshot,
                                   const struct pg_job_submit_lua_texts *texts, const void *record,
                                   size_t size);

/* A snapshot as a value of a message. */
const char *pg_job_submit_lua_records_encode(struct pg_pool *pool, const struct pg_text *snapshot);

/* The copies of the records in such a value, each of the largest size. NULL has none. */
typedef PG_LIST(char *) pg_job_submit_lua_records;
pg_job_submit_lua_records
pg_job_submit_lua_records_decode(struct pg_pool *pool, const struct pg_job_submit_lua_texts *texts,
                                 const char *value);

#endif
