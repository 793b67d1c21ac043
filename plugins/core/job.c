/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "core/job.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

const struct pg_field pg_fields[] = {
#define READ false
#define WRITE true
#define TEXT(name, access) {#name, offsetof(struct pg_job, name), 0, access},
#define NUMBER(name, access, bits) {#name, offsetof(struct pg_job, name), bits, access},
#include "core/fields.def"
};
const size_t pg_field_count = PG_COUNT(pg_fields);

const struct pg_field *pg_field_named(const char *name)
{
    for (size_t i = 0; i < pg_field_count; i++)
        if (*pg_fields[i].name == *name && strcmp(pg_fields[i].name, name) == 0)
            return &pg_fields[i];
    return NULL;
}

static uint64_t largest(const struct pg_field *field)
{
    return UINT64_MAX >> (64 - field->bits);
}

static uint64_t unset_number(const struct pg_field *field)
{
    bool zero = field->offset == offsetof(struct pg_job, begin_time) ||
                field->offset == offsetof(struct pg_job, mail_type) ||
                field->offset == offsetof(struct pg_job, warn_flags) ||
                field->offset == offsetof(struct pg_job, warn_signal) ||
                field->offset == offsetof(struct pg_job, warn_time);
    return zero ? 0 : largest(field) - 1;
}

struct pg_job pg_job_unset(void)
{
    struct pg_job job = {0};
    for (size_t i = 0; i < pg_field_count; i++)
        pg_job_set(&job, &pg_fields[i], NULL);
    return job;
}

static uint64_t number_in(const struct pg_job *job, const struct pg_field *field)
{
    uint64_t number;
    memcpy(&number, (const char *)job + field->offset, sizeof number);
    return number;
}

const char *pg_job_get(struct pg_pool *pool, const struct pg_job *job, const struct pg_field *field)
{
    if (field->bits)
        return pg_format(pool, "%" PRIu64, number_in(job, field));
    const char *text;
    memcpy(&text, (const char *)job + field->offset, sizeof text);
    return text;
}

bool pg_job_set(struct pg_job *job, const struct pg_field *field, const char *value)
{
    char *place = (char *)job + field->offset;
    if (!field->bits) {
        memcpy(place, &value, sizeof value);
        return true;
    }
    uint64_t number = unset_number(field);
    if (value && !pg_parse_number(value, largest(field), &number))
        return false;
    memcpy(place, &number, sizeof number);
    return true;
}

static const char *value_of(const char *variable, const char *name)
{
    return pg_after(pg_after(variable, name), "=");
}

const char *pg_env_get(pg_strings environment, const char *name)
{
    PG_EACH (variable, environment) {
        const char *value = value_of(*variable, name);
        if (value)
            return value;
    }
    return NULL;
}

/* The list must be a copy of the job's own. */
static void edit_variable(struct pg_pool *pool, pg_strings *environment, const char *name,
                          const char *value)
{
    size_t kept = 0;
    PG_EACH (variable, *environment)
        if (!value_of(*variable, name))
            environment->items[kept++] = *variable;
    environment->count = kept;
    if (value)
        PG_PUSH(pool, environment, pg_format(pool, "%s=%s", name, value));
}

bool pg_job_edit(struct pg_pool *pool, struct pg_job *job, pg_pairs edits, struct pg_error *error)
{
    struct pg_job edited = *job;
    PG_EACH (edit, edits) {
        const char *variable = pg_after(edit->key, PG_EDIT_ENV);
        const struct pg_field *field = variable ? NULL : pg_field_named(edit->key);
        if (variable && *variable && !strchr(variable, '=')) {
            if (edited.environment.items == job->environment.items)
                edited.environment = pg_strings_copy(pool, job->environment);
            edit_variable(pool, &edited.environment, variable, edit->value);
        } else if (!field || !field->writable) {
            return pg_fail(pool, error, "job.%s cannot be written", edit->key);
        } else if (!pg_job_set(&edited, field, edit->value)) {
            return pg_fail(pool, error, "job.%s takes a whole number from 0 to %" PRIu64,
                           field->name, largest(field));
        }
    }
    *job = edited;
    return true;
}

void pg_job_encode(struct pg_pool *pool, pg_pairs *message, const struct pg_job *job)
{
    for (const struct pg_field *field = pg_fields; field < pg_fields + pg_field_count; field++) {
        if (field->bits && number_in(job, field) == unset_number(field))
            continue;
        const char *value = pg_job_get(pool, job, field);
        if (value)
            pg_pairs_add(pool, message, field->name, value);
    }
    if (job->job_id)
        pg_pairs_add_number(pool, message, "job_id", job->job_id);
    pg_pairs_add_all(pool, message, "argv", job->argv);
    pg_pairs_add_all(pool, message, "environment", job->environment);
    pg_pairs_add_all(pool, message, "spank_job_env", job->spank_job_env);
}

static void decode_list(struct pg_pool *pool, pg_pairs message, const char *key, pg_strings *list)
{
    if (pg_pairs_get(message, key))
        *list = pg_pairs_get_all(pool, message, key);
}

void pg_job_decode(struct pg_pool *pool, pg_pairs message, struct pg_job *job)
{
    for (const struct pg_field *field = pg_fields; field < pg_fields + pg_field_count; field++) {
        const char *value = pg_pairs_get(message, field->name);
        if (value)
            pg_job_set(job, field, value);
    }
    job->job_id = (uint32_t)pg_pairs_get_number(message, "job_id", job->job_id);
    decode_list(pool, message, "argv", &job->argv);
    decode_list(pool, message, "environment", &job->environment);
    decode_list(pool, message, "spank_job_env", &job->spank_job_env);
}
