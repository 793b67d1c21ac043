/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "core/output_name.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define WIDEST 10
#define MAKES_FOLDERS_FROM 2302
#define HAS_LAST_DIGIT_FROM 2411 /* %b */
#define REWRITTEN_FROM 2511      /* with %r and %S, and Slurm's name for the node as %N */

bool pg_output_makes_folders(unsigned slurm_release)
{
    return slurm_release >= MAKES_FOLDERS_FROM;
}

static bool is_pattern(const struct pg_output_context *context, char letter)
{
    return letter && (strchr("AaJjNnstux", letter) ||
                      (letter == 'b' && context->slurm_release >= HAS_LAST_DIGIT_FROM) ||
                      (strchr("rS", letter) && context->slurm_release >= REWRITTEN_FROM));
}

/* Outside an array, Slurm prints its value for "none" as the task. */
static unsigned long number_of(const struct pg_output_context *context, char letter)
{
    const char *task = context->array_task;
    unsigned long index = task ? strtoul(strchr(task, '_') + 1, NULL, 10) : PG_NO_VAL;
    switch (letter) {
    case 'A':
        return task ? strtoul(task, NULL, 10) : context->job->job_id;
    case 'a':
        return index;
    case 'b':
        return index % 10;
    default:
        return context->job->job_id;
    }
}

/* NULL if it is not known. */
static const char *value_of(struct pg_pool *pool, const struct pg_output_context *context,
                            char letter, int width)
{
    bool has_id = context->job->job_id && context->job->job_id != PG_NO_VAL;
    switch (letter) {
    case 'N':
        return context->slurm_release >= REWRITTEN_FROM ? context->node : context->host;
    case 'n':
    case 't':
        return pg_format(pool, "%0*d", width, 0);
    case 'r':
        return pg_format(pool, "%0*u", width, context->restarts);
    case 'S':
        return NULL;
    case 's':
        return "batch";
    case 'u':
        return context->user;
    case 'x':
        return context->job->name;
    default:
        return has_id ? pg_format(pool, "%0*lu", width, number_of(context, letter)) : NULL;
    }
}

/* Returns where it had to stop, or NULL at the end. */
static const char *expand(struct pg_text *path, const struct pg_output_context *context,
                          const char *at)
{
    while (*at) {
        if (*at != '%' || at[1] == '%') {
            pg_text_add_char(path, *at);
            at += *at == '%' ? 2 : 1;
            continue;
        }
        size_t digits = strspn(at + 1, "0123456789");
        unsigned long width = digits ? strtoul(at + 1, NULL, 10) : 0;
        char letter = at[1 + digits];
        if (!is_pattern(context, letter)) {
            if (digits)
                return at; /* the releases garble this in different ways */
            pg_text_add_char(path, *at++);
            continue;
        }
        const char *value =
            value_of(path->pool, context, letter, (int)(width < WIDEST ? width : WIDEST));
        if (!value)
            return at;
        pg_text_add(path, value);
        at += digits + 2;
    }
    return NULL;
}

/* A backslash anywhere turns all patterns off. */
static void unescape(struct pg_text *path, bool keeps_doubled, const char *at)
{
    for (; *at; at++)
        if (*at != '\\' || (keeps_doubled && at[1] == '\\' && at++))
            pg_text_add_char(path, *at);
}

struct pg_output_name pg_output_name(struct pg_pool *pool, const struct pg_output_context *context,
                                     const char *pattern)
{
    if (pg_empty(pattern))
        pattern = context->array_task ? "slurm-%A_%a.out" : "slurm-%j.out";
    bool is_old = context->slurm_release < REWRITTEN_FROM;
    bool is_escaped = strchr(pattern, '\\');
    /* A number names the one task that has the file, and a script is task 0. */
    if (is_old && !pattern[strspn(pattern, "0123456789")] && pattern[strspn(pattern, "0")])
        return (struct pg_output_name){"/dev/null", true, true};

    struct pg_text path = {.pool = pool};
    const char *folder = context->job->work_dir;
    bool omits_slash = is_old && is_escaped; /* a fault of those releases */
    if (*pattern != '/' && folder)
        pg_text_format(&path, "%s%s", folder, omits_slash || pg_ends_with(folder, "/") ? "" : "/");
    const char *rest = NULL;
    if (is_escaped)
        unescape(&path, is_old, pattern);
    else
        rest = expand(&path, context, pattern);
    return (struct pg_output_name){pg_text_string(&path), !rest, !rest || !strchr(rest, '/')};
}
