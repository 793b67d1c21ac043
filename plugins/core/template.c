/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "core/template.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "core/job.h"
#include "core/size_limits.h"

#define ENV_PREFIX "env:"

size_t pg_template_word_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return isdigit((unsigned char)*text) ? 0 : length;
}

static bool is_path(const char *word)
{
    return pg_equal(word, "home") || pg_equal(word, "work_dir") || pg_after(word, ENV_PREFIX) ||
           pg_after(word, PG_SCRIPT_PREFIX);
}

bool pg_template_is_built_in(const char *word)
{
    return is_path(word) || pg_equal(word, "name") || pg_equal(word, "user") ||
           pg_equal(word, "uid") || pg_equal(word, "job_id");
}

bool pg_template_is_absolute(const char *template)
{
    return *template == '/' || pg_after(template, "{home}") || pg_after(template, "{work_dir}") ||
           pg_after(template, "{" ENV_PREFIX) || pg_after(template, "{" PG_SCRIPT_PREFIX);
}

bool pg_template_reads_script(const char *template)
{
    return template && strstr(template, "{" PG_SCRIPT_PREFIX);
}

/*
 * Copies plain text, then steps over the placeholder that follows and returns its word: "" at the
 * end of the template, and NULL for a { that opens none.
 */
static const char *next_word(const char **at, struct pg_text *plain)
{
    for (; **at && (**at != '{' || (*at)[1] == '{'); ++*at) {
        pg_text_add_char(plain, **at);
        *at += (**at == '{' || **at == '}') && (*at)[1] == **at;
    }
    if (!**at)
        return "";
    const char *word = *at + 1;
    const char *name = pg_after(word, pg_after(word, ENV_PREFIX) ? ENV_PREFIX : PG_SCRIPT_PREFIX);
    if (!name)
        name = word;
    const char *close = name + pg_template_word_length(name);
    if (close == name || *close != '}')
        return NULL;
    *at = close + 1;
    return pg_copy_bytes(plain->pool, word, (size_t)(close - word));
}

static bool fail_syntax(struct pg_pool *pool, struct pg_error *error)
{
    return pg_fail(pool, error,
                   "a { opens no {word}, {env:NAME} or {script:NAME}; write a plain one as {{");
}

bool pg_template_words(struct pg_pool *pool, const char *template, pg_strings *words,
                       struct pg_error *error)
{
    if (!strchr(template, '{'))
        return true;
    struct pg_text plain = {.pool = pool};
    const char *word;
    while (!pg_empty(word = next_word(&template, &plain)))
        if (!pg_after(word, ENV_PREFIX))
            PG_PUSH(pool, words, word);
    return word || fail_syntax(pool, error);
}

/* Could this value, alone or with dots around it, move a path to another folder? */
static bool leaves_folder(const char *value)
{
    return strchr(value, '/') || strspn(value, ".") == strlen(value);
}

static bool add_value(struct pg_text *result, const char *word,
                      const struct pg_template_values *values, enum pg_template_use use,
                      struct pg_error *error)
{
    struct pg_pool *pool = result->pool;
    const char *variable = pg_after(word, ENV_PREFIX);
    const char *value =
        variable ? pg_env_get(values->environment, variable) : pg_pairs_get(values->words, word);
    if (!value || (!*value && use != PG_USE_TEXT))
        return pg_fail(pool, error, "this job has no {%s}", word);
    bool guarded = use == PG_USE_WORD || (use != PG_USE_TEXT && !is_path(word));
    if (guarded && leaves_folder(value))
        return pg_fail(pool, error, "this job's {%s} holds a / or only dots", word);
    if (use >= PG_USE_ARGUMENT && !result->length && *value == '-')
        return pg_fail(pool, error, "this job's {%s} starts with a -", word);
    if (result->length + strlen(value) > PG_EDIT_MAX_BYTES)
        return pg_fail(pool, error, "this job's {%s} makes it larger than the limit of %zu KiB",
                       word, PG_EDIT_MAX_BYTES >> 10);
    pg_text_add(result, value);
    return true;
}

const char *pg_template_expand(struct pg_pool *pool, const char *template,
                               const struct pg_template_values *values, enum pg_template_use use,
                               struct pg_error *error)
{
    struct pg_text result = {.pool = pool};
    const char *word;
    while (!pg_empty(word = next_word(&template, &result)))
        if (!add_value(&result, word, values, use, error))
            return NULL;
    return word || fail_syntax(pool, error) ? pg_text_string(&result) : NULL;
}
