/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "lua/job_submit_lua/symbols.h"

#include <slurm/slurm_errno.h>
#include <stdio.h>
#include <string.h>

#include "lua/job_submit_lua/link.h"

void *job_list, *part_list, *resv_list;
time_t last_job_update, last_resv_update;

static char *wrapper_path;
static const char *script_path;
static bool has_lua_error;
static char last_error[512];
static struct pg_pool field_pool;
static pg_strings fields;
static bool is_reading_qos_list;

void *get_job_script(const void *job);
char *slurm_get_extra_conf_path(const char *name);
int slurm_xstrcmp(const char *one, const char *other);
int slurm_get_log_level(void);
void slurm_log_var(int level, const char *format, ...) PG_PRINTF(2);
int slurm_error(const char *format, ...) PG_PRINTF(1);

/* Slurm's plugin uses either name. */
#define ALSO_NAMED(name)                                                                           \
    extern __typeof__(slurm_##name)(name) __attribute__((alias("slurm_" #name)))
ALSO_NAMED(get_extra_conf_path);
ALSO_NAMED(xstrcmp);
ALSO_NAMED(get_log_level);
ALSO_NAMED(log_var);
ALSO_NAMED(error);

/* No job's record is read in this process. */
void *get_job_script(const void *job)
{
    (void)job;
    return NULL;
}

void pg_job_submit_lua_symbols_set_script(char *path)
{
    wrapper_path = path;
}

void pg_job_submit_lua_symbols_rename_script(const char *path)
{
    script_path = path;
}

char *slurm_get_extra_conf_path(const char *name)
{
    (void)name;
    return wrapper_path;
}

int slurm_xstrcmp(const char *one, const char *other)
{
    if (!one || !other)
        return (one != NULL) - (other != NULL);
    if (!script_path && strcmp(one, PG_JOB_SUBMIT_LUA_NO_SUCH_FIELD) == 0)
        PG_PUSH(&field_pool, &fields, other);
    int order = strcmp(one, other);
    if (order == 0)
        is_reading_qos_list = strcmp(other, "assoc_qos") == 0;
    return order;
}

bool pg_job_submit_lua_symbols_is_reading_qos_list(void)
{
    return is_reading_qos_list;
}

pg_strings pg_job_submit_lua_symbols_take_fields(void)
{
    pg_strings taken = fields;
    fields = (pg_strings){0};
    return taken;
}

int slurm_get_log_level(void)
{
    return pg_job_submit_lua_link.log_level;
}

__attribute__((format(printf, 2, 0))) static void log_line(int level, const char *format,
                                                           va_list arguments)
{
    struct pg_pool pool = {0};
    const char *line = pg_vformat(&pool, format, arguments);
    const char *wrapper = script_path ? strstr(line, wrapper_path) : NULL;
    /* In a call, no other error names the script. */
    has_lua_error |= wrapper && level == PG_JOB_SUBMIT_LUA_LEVEL_ERROR;
    if (wrapper)
        line = pg_format(&pool, "%.*s%s%s", (int)(wrapper - line), line, script_path,
                         wrapper + strlen(wrapper_path));
    if (level <= PG_JOB_SUBMIT_LUA_LEVEL_ERROR)
        snprintf(last_error, sizeof last_error, "%s", line);
    if (level <= pg_job_submit_lua_link.log_level)
        pg_job_submit_lua_link_log(level, line);
    pg_pool_clear(&pool);
}

void slurm_log_var(int level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    log_line(level, format, arguments);
    va_end(arguments);
}

int slurm_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    log_line(PG_JOB_SUBMIT_LUA_LEVEL_ERROR, format, arguments);
    va_end(arguments);
    return SLURM_ERROR;
}

bool pg_job_submit_lua_symbols_take_lua_error(void)
{
    bool had = has_lua_error;
    has_lua_error = false;
    return had;
}

const char *pg_job_submit_lua_symbols_last_error(void)
{
    return last_error;
}
