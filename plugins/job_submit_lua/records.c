/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit_lua/records.h"

#include <string.h>

static bool read_offset(const char *value, size_t *at)
{
    uint64_t number;
    if (!value ||
        !pg_parse_number(value, PG_JOB_SUBMIT_LUA_LARGEST_RECORD - sizeof(char *), &number))
        return false;
    *at = (size_t)number;
    return *at % sizeof(char *) == 0;
}

static bool add_text(const char *value, struct pg_job_submit_lua_texts *texts)
{
    return texts->count < PG_JOB_SUBMIT_LUA_MOST_TEXTS &&
           read_offset(value, &texts->at[texts->count++]);
}

bool pg_job_submit_lua_layout_read(pg_pairs message, struct pg_job_submit_lua_layout *layout)
{
    *layout = (struct pg_job_submit_lua_layout){0};
    bool good = true;
    PG_EACH (pair, message) {
        if (pg_equal(pair->key, PG_JOB_SUBMIT_LUA_PARTITION_TEXT_AT))
            good &= add_text(pair->value, &layout->partition);
        else if (pg_equal(pair->key, PG_JOB_SUBMIT_LUA_RESERVATION_TEXT_AT))
            good &= add_text(pair->value, &layout->reservation);
        else if (pg_equal(pair->key, PG_JOB_SUBMIT_LUA_USERS_AT))
            good &= read_offset(pair->value, &layout->users_at);
        else if (pg_equal(pair->key, PG_JOB_SUBMIT_LUA_USER_COUNT_AT))
            good &= read_offset(pair->value, &layout->user_count_at);
        else if (pg_equal(pair->key, PG_JOB_SUBMIT_LUA_NAME_AT))
            good &= read_offset(pair->value, &layout->name_at);
    }
    return good && layout->partition.count && layout->reservation.count && layout->users_at;
}

const void *pg_job_submit_lua_records_pointer(const void *record, size_t at)
{
    const void *pointer;
    memcpy((void *)&pointer, (const char *)record + at, sizeof pointer);
    return pointer;
}

void pg_job_submit_lua_records_set_pointer(void *record, size_t at, const void *pointer)
{
    memcpy((char *)record + at, (void *)&pointer, sizeof pointer);
}

enum pg_job_submit_lua_access
pg_job_submit_lua_records_access(const struct pg_job_submit_lua_layout *layout,
                                 const void *partition, uint32_t uid)
{
    const uint32_t *users = pg_job_submit_lua_records_pointer(partition, layout->users_at);
    int count = 0;
    if (layout->user_count_at)
        memcpy(&count, (const char *)partition + layout->user_count_at, sizeof count);
    if (!users || (layout->user_count_at && !count))
        return PG_JOB_SUBMIT_LUA_ALL_USERS;
    for (int i = 0; layout->user_count_at ? i < count : users[i] != 0; i++)
        if (users[i] == uid)
            return PG_JOB_SUBMIT_LUA_LISTED;
    return PG_JOB_SUBMIT_LUA_UNLISTED;
}

/* In a snapshot, a record is its size and its bytes, and then each text that is not NULL. */
bool pg_job_submit_lua_records_add(struct pg_text *snapshot,
                                   const struct pg_job_submit_lua_texts *texts, const void *record,
                                   size_t size)
{
    if (size > PG_JOB_SUBMIT_LUA_LARGEST_RECORD)
        return false;
    pg_text_add_bytes(snapshot, (const char *)&size, sizeof size);
    pg_text_add_bytes(snapshot, record, size);
    for (size_t i = 0; i < texts->count; i++) {
        if (texts->at[i] + sizeof(char *) > size)
            return false;
        const char *text = pg_job_submit_lua_records_pointer(record, texts->at[i]);
        if (text)
            pg_text_add_bytes(snapshot, text, strlen(text) + 1);
    }
    return true;
}

/* A value holds no NUL, so each byte is spelt as two letters from 'a' to 'p'. */
const char *pg_job_submit_lua_records_encode(struct pg_pool *pool, const struct pg_text *snapshot)
{
    char *value = pg_alloc(pool, snapshot->length + 1, 2);
    for (size_t i = 0; i < snapshot->length; i++) {
        value[2 * i] = (char)('a' + ((unsigned char)snapshot->bytes[i] >> 4));
        value[2 * i + 1] = (char)('a' + (snapshot->bytes[i] & 15));
    }
    return value;
}

pg_job_submit_lua_records
pg_job_submit_lua_records_decode(struct pg_pool *pool, const struct pg_job_submit_lua_texts *texts,
                                 const char *value)
{
    size_t length = value ? strlen(value) / 2 : 0;
    char *bytes = pg_alloc(pool, length + 1, 1);
    for (size_t i = 0; i < length; i++)
        bytes[i] = (char)((value[2 * i] - 'a') << 4 | (value[2 * i + 1] - 'a'));

    pg_job_submit_lua_records records = {0};
    for (char *at = bytes; at < bytes + length;) {
        size_t size;
        memcpy(&size, at, sizeof size);
        char *record =
            memcpy(pg_alloc(pool, PG_JOB_SUBMIT_LUA_LARGEST_RECORD, 1), at + sizeof size, size);
        at += sizeof size + size;
        for (size_t i = 0; i < texts->count; i++) {
            if (pg_job_submit_lua_records_pointer(record, texts->at[i])) {
                pg_job_submit_lua_records_set_pointer(record, texts->at[i], at);
                at += strlen(at) + 1;
            }
        }
        PG_PUSH(pool, &records, record);
    }
    return records;
}
