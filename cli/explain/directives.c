/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/explain/directives.h"

#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "slurm/compat.h"

#define BLANKS " \t\r\v\f"
#define MOST_LINES_BEFORE_FOREIGN 100 /* that are no comments */
#define BACKSLASH_KEEPS_A_SPACE (PG_SLURM_YYMM >= 2405)

static bool starts_component(const char *at)
{
    size_t length = strcspn(at, BLANKS);
    return (length == strlen("hetjob") && strncasecmp(at, "hetjob", length) == 0) ||
           (length == strlen("packjob") && strncasecmp(at, "packjob", length) == 0);
}

/* Returns the quote that is left open, or 0. */
static char read_word(const char **place, struct pg_text *word)
{
    const char *at = *place;
    char quote = 0;
    for (; *at && (quote || !strchr(BLANKS "#", *at)); at++) {
        if (*at == '\\') {
            if (at[1] &&
                (quote || !strchr(BLANKS, at[1]) || (at[1] == ' ' && BACKSLASH_KEEPS_A_SPACE)))
                pg_text_add_char(word, *++at);
        } else if (*at == quote) {
            quote = 0;
        } else if (!quote && (*at == '"' || *at == '\'')) {
            quote = *at;
        } else {
            pg_text_add_char(word, *at);
        }
    }
    *place = at;
    return quote;
}

/* An empty word, even "", ends the line. */
static bool read_line(struct pg_pool *pool, const char *at, const char *place,
                      struct pg_directives *directives, struct pg_error *error)
{
    while (!starts_component(at += strspn(at, BLANKS))) {
        if (*at == ':')
            return pg_fail(pool, error, "%s: sbatch takes no \":\" here; write #SBATCH hetjob",
                           place);
        struct pg_text word = {.pool = pool};
        if (read_word(&at, &word))
            return pg_fail(pool, error, "%s: a quote is not closed", place);
        if (!word.length)
            break;
        PG_PUSH(pool, &directives->words, pg_text_string(&word));
        PG_PUSH(pool, &directives->places, place);
    }
    return true;
}

/* Unlike its own directives, sbatch looks for these beyond the first command. */
static bool has_foreign_directives(const char *script)
{
    unsigned other_lines = 0;
    for (const char *line = script; line && other_lines <= MOST_LINES_BEFORE_FOREIGN;
         line = pg_after(strchr(line, '\n'), "\n")) {
        if (pg_after(line, "#PBS") || pg_after(line, "#BSUB"))
            return true;
        other_lines += *line != '#';
    }
    return false;
}

bool pg_directives_read(struct pg_pool *pool, const char *script, const char *path,
                        struct pg_directives *directives, struct pg_error *error)
{
    directives->has_foreign = has_foreign_directives(pg_skip_bom(script));
    unsigned number = 1;
    for (const char *at = pg_skip_bom(script); *at; number++) {
        const char *line = pg_copy_bytes(pool, at, strcspn(at, "\n"));
        at += strlen(line) + (at[strlen(line)] == '\n');
        const char *first = line + strspn(line, BLANKS);
        if (*first && *first != '#')
            break;
        const char *rest = pg_after(line, pg_after(line, "#SLURM") ? "#SLURM" : "#SBATCH");
        if (!rest)
            continue;
        if (starts_component(rest + strspn(rest, BLANKS)))
            break;
        if (!read_line(pool, rest, pg_format(pool, "%s:%u", path, number), directives, error))
            return false;
    }
    return true;
}
