/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "slurm/client/accounting.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "os/random.h"
#include "os/worker.h"

#define LONGEST_WAIT_MS (20 * PG_SECOND)
#define LONGEST_WAIT_FOR_ALL_MS (30 * PG_MINUTE)
#define LONGEST_SPAN_S (10000 * PG_DAY / PG_SECOND) /* sacct's start must be after the epoch */
#define DISABLED "accounting storage is disabled"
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

/* `options` are words with spaces between them. */
static struct pg_program sacct(struct pg_pool *pool, const char *options, pg_millis wait)
{
    const char *command = "/usr/bin/env SLURM_TIME_FORMAT=%s sacct --noheader --allocations ";
    struct pg_program program = {
        .argv = pg_split(pool, pg_concat(pool, command, options), ' '),
        .with_stderr = true,
        .most_bytes = 64 * PG_MIB,
        .deadline = pg_deadline_in(wait),
    };
    for (char **variable = environ; *variable; variable++)
        PG_PUSH(pool, &program.environment, *variable);
    return program;
}

static bool load(struct pg_pool *pool, pg_strings selection, pg_queue *jobs, struct pg_error *error)
{
    struct pg_program program =
        sacct(pool, "--parsable2 --delimiter=" SEPARATOR " --format=" FORMAT, LONGEST_WAIT_MS);
    PG_EACH (option, selection)
        PG_PUSH(pool, &program.argv, *option);
    int status;
    const char *output = pg_worker_run_program(pool, &program, &status, error);
    if (!output)
        return pg_fail(pool, error, "cannot ask sacct: %s", error->message);
    pg_strings rows = pg_split(pool, output, '\n');
    if (status != 0 && !strstr(output, DISABLED))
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
    const char *selection[] = {
        user_id == UINT32_MAX ? "--allusers" : pg_format(pool, "--user=%u", user_id),
        pg_format(pool, "--starttime=now-%lld", (long long)(time(NULL) - since))};
    return load(pool, (pg_strings){selection, PG_COUNT(selection), 0}, jobs, error);
}

#define RUN_FORMAT "JobIDRaw,JobID,UID,State,Submit,Start,End,NodeList,JobName"
enum run_column {
    RUN_ID,
    RUN_LABEL,
    RUN_USER,
    RUN_STATE,
    RUN_SUBMITTED,
    RUN_STARTED,
    RUN_ENDED,
    RUN_NODES,
    RUN_NAME,
    RUN_COLUMNS
};

/* Every cell ends with the separator, which is random so that no job's name can forge a row. */
struct run_stream {
    struct pg_accounting_reader *reader;
    const char *separator;
    struct pg_text unread;
};

/* Returns the text after the row, or NULL, having changed nothing, if the row is not whole yet. */
static char *take_run(const struct run_stream *stream, char *row)
{
    char *cells[RUN_COLUMNS + 1] = {row};
    size_t width = strlen(stream->separator);
    for (size_t i = 1; i <= RUN_COLUMNS; i++) {
        char *separator = strstr(cells[i - 1], stream->separator);
        if (!separator)
            return NULL;
        cells[i] = separator + width;
    }
    for (size_t i = 1; i <= RUN_COLUMNS; i++)
        *(cells[i] - width) = '\0';

    const char *line_end = strrchr(row, '\n'); /* of the row before, or of a warning */
    const char *state = strsep(&cells[RUN_STATE], " ");
    const struct pg_queued_job run = {
        .id = number(line_end ? line_end + 1 : row),
        .label = cells[RUN_LABEL],
        .user_id = number(cells[RUN_USER]),
        .name = cells[RUN_NAME],
        .state = state,
        .nodes = pg_equal(cells[RUN_NODES], "None assigned") ? NULL : cells[RUN_NODES],
        .submitted = number(cells[RUN_SUBMITTED]),
        .started = number(cells[RUN_STARTED]),
        .ended = number(cells[RUN_ENDED]),
    };
    if (run.id)
        stream->reader->take(stream->reader->context, &run);
    return cells[RUN_COLUMNS];
}

static void take_runs(void *context, const char *bytes, size_t length)
{
    struct run_stream *stream = context;
    pg_text_add_bytes(&stream->unread, bytes, length);
    char *start = pg_text_string(&stream->unread);
    char *rest = start;
    for (char *next; (next = take_run(stream, rest));)
        rest = next;
    stream->unread.length -= (size_t)(rest - start);
    memmove(start, rest, stream->unread.length);
}

bool pg_accounting_read(struct pg_pool *pool, pg_seconds span, struct pg_accounting_reader *reader,
                        struct pg_error *error)
{
    struct run_stream stream = {
        reader, pg_format(pool, "|%016" PRIx64, pg_random()), {.pool = pool}};
    const char *options =
        pg_format(pool,
                  "--parsable --delimiter=%s --format=" RUN_FORMAT
                  " --allusers --local --duplicates --starttime=now-%" PRId64 " --endtime=now",
                  stream.separator, span < LONGEST_SPAN_S ? span : LONGEST_SPAN_S);
    struct pg_program program = sacct(pool, options, LONGEST_WAIT_FOR_ALL_MS);
    program.take = take_runs;
    program.context = &stream;
    int status;
    if (!pg_worker_run_program(pool, &program, &status, error))
        return pg_fail(pool, error, "cannot ask sacct: %s", error->message);

    const char *complaint = pg_text_string(&stream.unread);
    reader->is_disabled = status != 0 && strstr(complaint, DISABLED);
    pg_strings lines = pg_split(pool, complaint, '\n');
    return status == 0 || reader->is_disabled ||
           pg_fail(pool, error, "sacct failed: %s", lines.count ? lines.items[0] : "no output");
}
