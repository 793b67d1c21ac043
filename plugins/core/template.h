/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Values with {placeholders}, filled in for one job. "{{" and "}}" are plain braces. */
#ifndef PG_CORE_TEMPLATE_H
#define PG_CORE_TEMPLATE_H

#include "base/error.h"
#include "base/list.h"

#define PG_SCRIPT_PREFIX "script:"
/* BearerToken's value for WLCG's Bearer Token Discovery. */
#define PG_DISCOVER "discover"

struct pg_template_values {
    pg_pairs words; /* captures; name, user, uid, home, job_id and work_dir; each script:NAME */
    pg_strings environment;
};

/* What the result is used for, which limits what a job may put into it. */
enum pg_template_use {
    PG_USE_TEXT,     /* anything */
    PG_USE_PATH,     /* only {home}, {work_dir} and variables, which are paths, may add / or .. */
    PG_USE_ARGUMENT, /* as a path, and nothing may make it an option */
    PG_USE_WORD,     /* an id: as an argument, and without those exceptions */
};

/* The length of the identifier that starts here. */
size_t pg_template_word_length(const char *text);

bool pg_template_is_built_in(const char *word);
bool pg_template_is_absolute(const char *template);
/* Has it a {script:NAME}? False for NULL. */
bool pg_template_reads_script(const char *template);

/* Checks the syntax, and adds each placeholder but the {env:NAME} ones to `words`. */
bool pg_template_words(struct pg_pool *pool, const char *template, pg_strings *words,
                       struct pg_error *error);

/* NULL with an error if a value is missing, or not fit for the use. */
const char *pg_template_expand(struct pg_pool *pool, const char *template,
                               const struct pg_template_values *values, enum pg_template_use use,
                               struct pg_error *error);

#endif
