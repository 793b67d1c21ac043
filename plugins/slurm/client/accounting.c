/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "slurm/client/accounting.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "os/worker.h"

#define LONGEST_WAIT_MS (20 * PG_SECOND)
#define SEPARATOR "\x1f"
/* The name is last: its owner can put anything into it, a newline included. */
#define FORMAT "JobIDRaw,JobID,UID,State,ExitCode,Submit,Eligible,Start,End,AdminComment,JobName"
enum column {
    ID,
    LABEL,
    USER,
    STATE,
    EXIT_CODE,
    SUBMITTED,
    ELIGIBLE,
    STARTED,
    ENDED,
    COMMENT,
    NAME,
    COLUMNS
};

/* 0 for "Unknown" and "None". */
static uint32_t number(const char *text)
{
    uint64_t value = 0;
    pg_parse_number(text, UINT32_MAX, &value);
    return (uint32_t)value;
}

static void add_row(struct pg_pool *pool, char *row, pg_queue *jobs)
{
    char *cells[COLUMNS];
    for (size_t i = 0; i < COLUMNS; i++)
        if (!(cells[i] = strsep(&row, SEPARATOR)))
            return;
    uint32_t code = number(strsep(&cells[EXIT_CODE], ":"));
    PG_PUSH(pool, jobs,
            (struct pg_queued_job){
                .id = number(cells[ID]),
                .label = cells[LABEL],
                .user_id = number(cells[USER]),
                .name = cells[NAME],
                .admin_comment = cells[COMMENT],
                .state = strsep(&cells[STATE], " "), /* less "by 1000" */
                .wait_status = (int)((code & 0xff) << 8 | (number(cells[EXIT_CODE]) & 0x7f)),
                .submitted = number(cells[SUBMITTED]),
                .eligible = number(cells[ELIGIBLE]),
                .started = number(cells[STARTED]),
                .ended = number(cells[ENDED]),
            });
}

static struct pg_program sacct(struct pg_pool *pool, pg_strings selection)
{
    struct pg_program program = {
        .argv = pg_split(pool,
                         "/usr/bin/env SLURM_TIME_FORMAT=%s sacct --noheader --parsable2 "
                         "--allocations --delimiter=" SEPARATOR " --format=" FORMAT,
                         ' '),
        .with_stderr = true,
        .most_bytes = 64 * PG_MIB,
        .deadline = pg_deadline_in(LONGEST_WAIT_MS),
    };
    PG_EACH (option, selection)
        PG_PUSH(pool, &program.argv, *option);
    for (char **variable = environ; *variable; variable++)
        PG_PUSH(pool, &program.environment, *variable);
    return program;
}

static bool load(struct pg_pool *pool, pg_strings selection, pg_queue *jobs, struct pg_error *error)
{
    struct pg_program program = sacct(pool, selection);
    int status;
    const char *output = pg_worker_run_program(pool, &program, &status, error);
    if (!output)
        return pg_fail(pool, error, "cannot ask sacct: %s", error->message);
    pg_strings rows = pg_split(pool, output, '\n');
    if (status != 0 && !strstr(output, "accounting storage is disabled"))
        return pg_fail(pool, error, "sacct failed: %s", rows.count ? rows.items[0] : "no output");
    PG_EACH (row, rows)
        add_row(pool, pg_copy(pool, *row), jobs);
    return true;
}

bool pg_accounting_load_job(struct pg_pool *pool, const char *id, pg_queue *jobs,
                            struct pg_error *error)
{
    const char *selection[] = {"--jobs", id};
    return load(pool, (pg_strings){selection, PG_COUNT(selection), 0}, jobs, error);
}

bool pg_accounting_load_user(struct pg_pool *pool, uint32_t user_id, pg_unix_time since,
                             pg_queue *jobs, struct pg_error *error)
{
    const char *selection[] = {pg_format(pool, "--user=%u", user_id),
                               pg_format(pool, "--starttime=now-%lld", (long long)(time(NULL) - since))};
    return load(pool, (pg_strings){selection, PG_COUNT(selection), 0}, jobs, error);
}
