/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "slurm/descriptor.h"

#include <string.h>

#include "base/text.h"
#include "core/decide.h"
#include "slurm/compat.h"

_Static_assert(PG_NO_VAL == NO_VAL && PG_NO_VAL16 == NO_VAL16 && PG_NO_VAL64 == NO_VAL64 &&
                   PG_INFINITE == INFINITE && PG_MEM_PER_CPU == MEM_PER_CPU,
               "core/job.h repeats these from slurm.h");

static pg_strings view_list(char **items, uint32_t count)
{
    return (pg_strings){.items = (const char **)items, .count = items ? count : 0};
}

struct pg_job pg_descriptor_view(const job_desc_msg_t *descriptor)
{
    uint32_t job_id = PG_DESCRIPTOR_JOB_ID(descriptor);
    return (struct pg_job){
#define TEXT(name, access) .name = descriptor->name,
#define NUMBER(name, access, bits) .name = (uint64_t)descriptor->name,
#include "core/fields.def"
#undef TEXT
#undef NUMBER
        .argv = view_list(descriptor->argv, descriptor->argc),
        .environment = view_list(descriptor->environment, descriptor->env_size),
        .spank_job_env = view_list(descriptor->spank_job_env, descriptor->spank_job_env_size),
        .job_id = job_id == NO_VAL ? 0 : job_id,
        .from_scrontab = descriptor->bitflags & CRON_JOB,
    };
}

static void replace(char **text, const char *value)
{
    if (*text == value)
        return;
    char *old = *text;
    *text = slurm_xstrdup(value);
    slurm_xfree((void **)&old);
}

/* Slurm walks these lists by their count in some places, and up to a NULL in others. */
static void append(char ***list, uint32_t *count, const char *variable)
{
    slurm_xrecalloc((void **)list, *count + 2, sizeof **list, true, false, __FILE__, __LINE__,
                    __func__);
    (*list)[(*count)++] = slurm_xstrdup(variable);
    (*list)[*count] = NULL;
}

static void remove_where(char **list, uint32_t *count, bool (*test)(const char *, const char *),
                         const char *name)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; list && i < *count; i++) {
        if (list[i] && test(list[i], name))
            slurm_xfree((void **)&list[i]);
        else if (kept++ < i)
            list[kept - 1] = list[i];
    }
    for (; list && *count > kept; --*count)
        list[*count - 1] = NULL;
}

static bool is_named(const char *variable, const char *name)
{
    return pg_after(pg_after(variable, name), "=");
}

static bool is_marker(const char *variable, const char *name)
{
    (void)name;
    return (*variable == 'P' || *variable == 'S') && pg_tag_is_marker(variable);
}

/* Left in the environment, the options would make a pilot of every job that this one submits. */
static bool is_marker_or_option(const char *variable, const char *name)
{
    return is_marker(variable, name) ||
           (*variable == 'S' && pg_after(variable, "SLURM_SPANK_" PG_OPTION_PILOT));
}

void pg_descriptor_unmark(job_desc_msg_t *descriptor)
{
    remove_where(descriptor->environment, &descriptor->env_size, is_marker_or_option, NULL);
    remove_where(descriptor->spank_job_env, &descriptor->spank_job_env_size, is_marker, NULL);
}

void pg_descriptor_add_variable(job_desc_msg_t *descriptor, const char *variable)
{
    if (descriptor->environment)
        append(&descriptor->environment, &descriptor->env_size, variable);
}

void pg_descriptor_add_spank_variable(job_desc_msg_t *descriptor, const char *variable)
{
    append(&descriptor->spank_job_env, &descriptor->spank_job_env_size, variable);
}

/* Slurm's numbers are of several sizes. */
static void set_number(void *member, size_t size, uint64_t number)
{
    if (size == sizeof(uint16_t))
        *(uint16_t *)member = (uint16_t)number;
    else if (size == sizeof(uint32_t))
        *(uint32_t *)member = (uint32_t)number;
    else
        *(uint64_t *)member = number;
}

static void edit_field(job_desc_msg_t *descriptor, const struct pg_field *field, const char *value)
{
    /* In the order of pg_fields. */
    static const struct {
        uint16_t offset, size;
    } members[] = {
#define TEXT(name, access) {offsetof(job_desc_msg_t, name), 0},
#define NUMBER(name, access, bits) {offsetof(job_desc_msg_t, name), sizeof descriptor->name},
#include "core/fields.def"
    };
    void *member = (char *)descriptor + members[field - pg_fields].offset;
    struct pg_job job;
    if (!field->bits)
        replace(member, value);
    else if (pg_job_set(&job, field, value))
        set_number(member, members[field - pg_fields].size,
                   *(const uint64_t *)(const void *)((const char *)&job + field->offset));
}

void pg_descriptor_edit(struct pg_pool *pool, job_desc_msg_t *descriptor, pg_pairs edits)
{
    PG_EACH (edit, edits) {
        const char *name = pg_after(edit->key, PG_EDIT_ENV);
        if (!name) {
            edit_field(descriptor, pg_field_named(edit->key), edit->value);
            continue;
        }
        remove_where(descriptor->environment, &descriptor->env_size, is_named, name);
        if (edit->value)
            pg_descriptor_add_variable(descriptor, pg_format(pool, "%s=%s", name, edit->value));
    }
}

void pg_descriptor_tell(struct pg_pool *pool, char **message, const char *lines)
{
    if (message && *lines)
        replace(message, *message ? pg_format(pool, "%s\n%s", *message, lines) : lines);
}

/* Slurm frees the old values, since only it knows every member of this release. */
void pg_descriptor_only_comment(job_desc_msg_t *descriptor, const char *admin_comment,
                                uint32_t tasks)
{
    job_desc_msg_t *old = NULL;
    slurm_xrecalloc((void **)&old, 1, sizeof *old, true, false, __FILE__, __LINE__, __func__);
    *old = *descriptor;
    slurm_init_job_desc_msg(descriptor);
    PG_DESCRIPTOR_JOB_ID(descriptor) = PG_DESCRIPTOR_JOB_ID(old);
    descriptor->user_id = old->user_id;
    if (PG_UPDATE_COUNTS_TASKS && tasks)
        descriptor->num_tasks = tasks;
    descriptor->job_id_str = old->job_id_str;
    descriptor->array_bitmap = old->array_bitmap;
    descriptor->admin_comment = slurm_xstrdup(admin_comment);
    old->job_id_str = NULL;
    old->array_bitmap = NULL;
    if (slurm_free_job_desc_msg)
        slurm_free_job_desc_msg(old);
}

/* A record's copy has its environment in one block, which slurm_free_job_desc_msg gets wrong. */
static void free_copy(job_desc_msg_t *copy)
{
    if (copy->environment && copy->env_size)
        slurm_xfree((void **)&copy->environment[0]);
    slurm_xfree((void **)&copy->environment);
    copy->env_size = 0;
    slurm_free_job_desc_msg(copy);
}

struct copying {
    const char *text;
};

static void copy_text(struct pg_pool *pool, void *context)
{
    struct copying *copying = context;
    copying->text = pg_copy(pool, copying->text);
}

bool pg_descriptor_identify(struct pg_pool *pool, void *record, const char *name,
                            const char **value, uint32_t *job_id)
{
    if (!copy_job_record_to_job_desc || !slurm_free_job_desc_msg || !record)
        return false;
    job_desc_msg_t *copy = copy_job_record_to_job_desc(record);
    if (!copy)
        return false;
    struct pg_job job = pg_descriptor_view(copy);
    struct copying copying = {pg_env_get(job.spank_job_env, name)};
    bool copied = pg_pool_try(pool, copy_text, &copying);
    *value = copying.text;
    *job_id = job.job_id;
    free_copy(copy);
    if (!copied)
        pg_pool_run_out(pool);
    return true;
}
