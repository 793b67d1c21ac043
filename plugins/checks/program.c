/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/program.h"

#include <string.h>
#include <sys/wait.h>

#include "base/text.h"
#include "checks/token/jwt.h"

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

static const char *shown_line(struct pg_pool *pool, const char *line)
{
    if (pg_jwt_appears_in(line))
        return "(a line that holds a token)";
    if (strlen(line) > LONGEST_LINE)
        line = pg_format(pool, "%.*s...", LONGEST_LINE, line);
    return pg_printable(pool, line);
}

pg_strings pg_program_first_lines(struct pg_pool *pool, const char *output)
{
    pg_strings shown = {0};
    pg_strings lines = pg_split(pool, output, '\n');
    for (size_t i = 0; i < lines.count && shown.count < MOST_LINES; i++) {
        const char *line = pg_trim(pool, lines.items[i]);
        if (strstr(line, "PRIVATE KEY-----")) {
            PG_PUSH(pool, &shown, "(a private key)");
            break;
        }
        if (*line)
            PG_PUSH(pool, &shown, shown_line(pool, line));
    }
    return shown;
}
