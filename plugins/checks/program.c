/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/program.h"

#include <string.h>
#include <sys/wait.h>

#include "base/text.h"
#include "core/credential_text.h"
#include "os/worker.h"

#define MOST_LINES 4
#define LONGEST_LINE 300

pg_strings pg_program_site_environment(struct pg_pool *pool, const struct pg_launch *launch)
{
    const struct pg_pair variables[] = {
        {"PATH", "/usr/local/bin:/usr/bin:/bin"},
        {"HOME", launch->user.home},
        {"USER", launch->user.name},
        {"SLURM_JOB_ID", pg_format(pool, "%u", launch->job->job_id)},
        {"SLURMD_NODENAME", launch->node},
    };
    pg_strings environment = {0};
    for (size_t i = 0; i < PG_COUNT(variables); i++)
        if (variables[i].value)
            PG_PUSH(pool, &environment,
                    pg_format(pool, "%s=%s", variables[i].key, variables[i].value));
    return environment;
}

const char *pg_program_describe_end(struct pg_pool *pool, int status)
{
    return WIFEXITED(status) ? pg_format(pool, "exited with status %d", WEXITSTATUS(status))
                             : pg_format(pool, "was killed by signal %d", WTERMSIG(status));
}

const char *pg_program_describe_command(struct pg_pool *pool, pg_strings argv)
{
    pg_strings shown = {0};
    PG_EACH (word, argv)
        PG_PUSH(pool, &shown, pg_credential_find(*word) ? "(a credential)" : *word);
    return pg_format(pool, "`%s`", pg_join(pool, shown, " "));
}

static const char *shown_line(struct pg_pool *pool, const char *line)
{
    if (strlen(line) > LONGEST_LINE)
        line = pg_format(pool, "%.*s...", LONGEST_LINE, line);
    return pg_printable(pool, line);
}

/* In UTF-16, every other byte of a token is a NUL. */
static const char *without_nuls(struct pg_pool *pool, const char *line)
{
    struct pg_text text = {.pool = pool};
    for (const char *nul; (nul = strstr(line, PG_SPELT_NUL)); line = nul + strlen(PG_SPELT_NUL))
        pg_text_add_bytes(&text, line, (size_t)(nul - line));
    pg_text_add(&text, line);
    return pg_trim(pool, pg_text_string(&text));
}

/* The line on which the first credential starts, even if it is folded; or the number of lines. */
static size_t first_secret_line(struct pg_pool *pool, pg_strings lines)
{
    pg_strings pieces = {0};
    PG_EACH (line, lines)
        PG_PUSH(pool, &pieces, without_nuls(pool, *line));
    const char *unfolded = pg_join(pool, pieces, "");
    const char *start = pg_credential_find(unfolded);
    size_t length = 0;
    for (size_t i = 0; start && i < pieces.count; i++) {
        length += strlen(pieces.items[i]);
        if (unfolded + length > start)
            return i;
    }
    return lines.count;
}

static pg_strings trimmed_lines(struct pg_pool *pool, const char *output)
{
    pg_strings trimmed = {0};
    pg_strings lines = pg_split(pool, output, '\n');
    PG_EACH (line, lines) {
        const char *text = pg_trim(pool, *line);
        if (*text)
            PG_PUSH(pool, &trimmed, text);
    }
    return trimmed;
}

pg_strings pg_program_first_lines(struct pg_pool *pool, const char *output)
{
    pg_strings shown = {0};
    pg_strings lines = trimmed_lines(pool, output);
    size_t secret = first_secret_line(pool, lines);
    for (size_t i = 0; i < lines.count && i < MOST_LINES && i <= secret; i++) {
        const char *line = lines.items[i];
        if (i < secret)
            PG_PUSH(pool, &shown, shown_line(pool, line));
        else
            PG_PUSH(pool, &shown,
                    strstr(line, "PRIVATE KEY") ? "(a private key)"
                                                : "(a line that holds a token)");
    }
    return shown;
}
