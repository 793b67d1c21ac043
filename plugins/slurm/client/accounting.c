/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "slurm/client/accounting.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "os/random.h"
#include "os/worker.h"
#include "slurm/compat.h"

#define LONGEST_WAIT_MS (20 * PG_SECOND)
#define LONGEST_WAIT_ONCE_ANSWERED_MS (30 * PG_MINUTE)
#define DISABLED "accounting storage is disabled"
#define CUTS_EXIT_CODES (PG_SLURM_YYMM < 2511)

/* sacct and slurmdbd hold a whole answer in memory, so a period is read in windows. */
#define FIRST_WINDOW_S 600
#define RUNS_IN_WINDOW 60000
#define MOST_GROWTH 4
#define IDS_IN_QUERY 5000
#define EARLIEST_S 86400 /* sacct's start must be after the epoch */

#define FORMAT                                                                                     \
    "JobIDRaw,JobID,UID,State,ExitCode,Submit,Eligible,Start,End,ElapsedRaw,TotalCPU,AllocTRES,"   \
    "NodeList,AdminComment,Comment,JobName"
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
    RUN_TIME,
    USED,
    ALLOCATED,
    NODES,
    ADMIN_COMMENT,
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

/* "[DAYS-][HOURS:]MINUTES:SECONDS[.MILLISECONDS]", or else 0. */
static pg_millis processor_time(char *text)
{
    pg_millis days = strchr(text, '-') ? number(strsep(&text, "-")) : 0;
    char *clock = strsep(&text, ".");
    pg_seconds seconds = 0;
    for (int part = 0; clock && part < 3; part++)
        seconds = seconds * 60 + number(strsep(&clock, ":"));
    return days * PG_DAY + seconds * PG_SECOND + (text ? number(text) : 0);
}

static struct pg_queued_job run_of(char **cells)
{
    const char *state = strsep(&cells[STATE], " "); /* less "by 1000" */
    uint32_t code = number(strsep(&cells[EXIT_CODE], ":")) & 0xff;
    uint32_t signal = cells[EXIT_CODE] ? number(cells[EXIT_CODE]) & 0x7f : 0;
    return (struct pg_queued_job){
        .id = number(cells[ID]),
        .label = cells[LABEL],
        .user_id = number(cells[USER]),
        .name = cells[NAME],
        .admin_comment = cells[ADMIN_COMMENT],
        .comment = cells[COMMENT],
        .state = state,
        .exit_code_is_cut = CUTS_EXIT_CODES && code && code < 128,
        .wait_status = (int)(code << 8 | signal),
        .nodes = pg_equal(cells[NODES], "None assigned") ? NULL : cells[NODES],
        .allocated = cells[ALLOCATED],
        .run_time_s = number(cells[RUN_TIME]),
        .submitted = number(cells[SUBMITTED]),
        .eligible = number(cells[ELIGIBLE]),
        .started = number(cells[STARTED]),
        .ended = number(cells[ENDED]),
    };
}

/* One call of sacct. Every cell ends with the separator, which no job's name can guess. */
struct query {
    struct pg_accounting_reader *reader;
    const char *separator;
    struct pg_text unread;
};

/* Quicker than strstr, since the separator's first byte is rare in a cell. */
static char *find_separator(char *text, const char *separator, size_t width)
{
    while ((text = strchr(text, *separator)) && strncmp(text, separator, width) != 0)
        text++;
    return text;
}

/* Returns the text after the row, or NULL, having changed nothing, if the row is not whole yet. */
static char *take_row(const struct query *query, char *row)
{
    char *cells[COLUMNS + 1] = {row};
    size_t width = strlen(query->separator);
    for (size_t i = 1; i <= COLUMNS; i++) {
        char *separator = find_separator(cells[i - 1], query->separator, width);
        if (!separator)
            return NULL;
        cells[i] = separator + width;
    }
    for (size_t i = 1; i <= COLUMNS; i++)
        *(cells[i] - width) = '\0';

    char *line_end = strrchr(row, '\n'); /* of the row before, or of a warning */
    cells[ID] = line_end ? line_end + 1 : row;
    const struct pg_queued_job run = run_of(cells);
    if (run.id) /* or else it is a step, whose time the job's row includes */
        query->reader->take(query->reader->context, &run, processor_time(cells[USED]));
    return cells[COLUMNS];
}

static void take_rows(void *context, const char *bytes, size_t length)
{
    struct query *query = context;
    pg_text_add_bytes(&query->unread, bytes, length);
    char *start = pg_text_string(&query->unread);
    char *rest = start;
    for (char *next; (next = take_row(query, rest));)
        rest = next;
    query->unread.length -= (size_t)(rest - start);
    memmove(start, rest, query->unread.length);
}

/* `options` are words with spaces between them. In UTC, no time of day comes twice. */
static bool ask(struct pg_pool *pool, const char *options, pg_millis wait,
                struct pg_accounting_reader *reader, struct pg_error *error)
{
    struct query query = {
        reader, pg_format(pool, "|%08" PRIx32, (uint32_t)pg_random()), {.pool = pool}};
    const char *command = pg_format(pool,
                                    "/usr/bin/env TZ=UTC0 SLURM_TIME_FORMAT=%%s sacct --noheader "
                                    "--parsable --delimiter=%s --format=" FORMAT " %s",
                                    query.separator, options);
    struct pg_program program = {
        .argv = pg_split(pool, command, ' '),
        .with_stderr = true,
        .take = take_rows,
        .context = &query,
        .deadline = pg_deadline_in(wait),
    };
    for (char **variable = environ; *variable; variable++)
        PG_PUSH(pool, &program.environment, *variable);
    int status;
    if (!pg_worker_run_program(pool, &program, &status, error))
        return error->number == ETIMEDOUT
                   ? pg_fail(pool, error, "sacct gave no answer in %s",
                             pg_format_duration(pool, wait))
                   : pg_fail(pool, error, "cannot ask sacct: %s", error->message);

    const char *complaint = pg_text_string(&query.unread);
    reader->is_disabled = status != 0 && strstr(complaint, DISABLED);
    pg_strings lines = pg_split(pool, complaint, '\n');
    return status == 0 || reader->is_disabled ||
           pg_fail(pool, error, "sacct failed: %s", lines.count ? lines.items[0] : "no output");
}

struct loading {
    struct pg_pool *pool;
    pg_queue *jobs;
};

static void keep(void *context, const struct pg_queued_job *run, pg_millis used)
{
    (void)used;
    const struct loading *loading = context;
    struct pg_queued_job job = *run;
    const char **texts[] = {&job.label, &job.name,  &job.admin_comment, &job.comment,
                            &job.state, &job.nodes, &job.allocated};
    for (size_t i = 0; i < PG_COUNT(texts); i++)
        *texts[i] = pg_copy(loading->pool, *texts[i]);
    PG_PUSH(loading->pool, loading->jobs, job);
}

static bool load(struct pg_pool *pool, const char *selection, pg_queue *jobs,
                 struct pg_error *error)
{
    struct pg_accounting_reader reader = {.take = keep, .context = &(struct loading){pool, jobs}};
    return ask(pool, pg_concat(pool, "--allocations ", selection), LONGEST_WAIT_MS, &reader, error);
}

bool pg_accounting_load_job(struct pg_pool *pool, const char *id, pg_queue *jobs,
                            struct pg_error *error)
{
    return load(pool, pg_concat(pool, "--jobs=", id), jobs, error);
}

static const char *time_text(struct pg_pool *pool, time_t time)
{
    struct tm utc = {0};
    char text[32] = "";
    time = time > EARLIEST_S ? time : EARLIEST_S;
    strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", gmtime_r(&time, &utc));
    return pg_copy(pool, text);
}

bool pg_accounting_load_user(struct pg_pool *pool, uint32_t user_id, pg_unix_time since,
                             pg_queue *jobs, struct pg_error *error)
{
    const char *who = user_id == UINT32_MAX ? "--allusers" : pg_format(pool, "--user=%u", user_id);
    return load(pool, pg_format(pool, "%s --starttime=%s", who, time_text(pool, since)), jobs,
                error);
}

struct run_name {
    uint32_t id, submitted;
    bool is_taken;
};

/* A run is in every window that it overlaps, and belongs to the one in which it ends. */
struct window {
    struct pg_accounting_reader *reader;
    struct pg_pool pool;
    pg_unix_time from, to;
    bool is_latest; /* so it also has the runs that end later, or not yet */
    size_t runs;
    PG_LIST(struct run_name) put_off; /* for their processor time */
};

static void take_in_window(void *context, const struct pg_queued_job *run, pg_millis used)
{
    (void)used; /* that is in the steps, which were not asked for */
    struct window *window = context;
    struct pg_accounting_reader *reader = window->reader;
    bool ends_later = !run->ended || run->ended >= window->to;
    if (ends_later ? !window->is_latest : run->ended < window->from)
        return;
    window->runs++;
    if (reader->wants_use && reader->wants_use(reader->context, run))
        PG_PUSH(&window->pool, &window->put_off,
                (struct run_name){run->id, (uint32_t)run->submitted, false});
    else
        reader->take(reader->context, run, 0);
}

static int by_name(const void *one, const void *other)
{
    const struct run_name *left = one;
    const struct run_name *right = other;
    if (left->id != right->id)
        return left->id < right->id ? -1 : 1;
    return (left->submitted > right->submitted) - (left->submitted < right->submitted);
}

/* An id also brings its job's other runs, and its array's other tasks. */
static void take_if_put_off(void *context, const struct pg_queued_job *run, pg_millis used)
{
    struct window *window = context;
    const struct run_name key = {run->id, (uint32_t)run->submitted, false};
    struct run_name *name =
        bsearch(&key, window->put_off.items, window->put_off.count, sizeof key, by_name);
    if (name && !name->is_taken) {
        name->is_taken = true;
        window->reader->take(window->reader->context, run, used);
    }
}

/* By their ids, since sacct leaves a job's steps outside a window out of its TotalCPU. */
static bool read_put_off(struct window *window, struct pg_error *error)
{
    struct pg_accounting_reader reader = {.take = take_if_put_off, .context = window};
    size_t count = window->put_off.count;
    PG_SORT(window->put_off, by_name);
    for (size_t at = 0; at < count;) {
        struct pg_text ids = {.pool = &window->pool};
        for (size_t end = at + IDS_IN_QUERY; at < count && at < end; at++)
            pg_text_format(&ids, "%s%u", ids.length ? "," : "", window->put_off.items[at].id);
        const char *options = pg_concat(
            &window->pool, "--allusers --local --duplicates --jobs=", pg_text_string(&ids));
        if (!ask(&window->pool, options, LONGEST_WAIT_ONCE_ANSWERED_MS, &reader, error))
            return false;
    }
    return true;
}

static bool read_window(struct window *window, struct pg_error *error)
{
    struct pg_pool *pool = &window->pool;
    struct pg_accounting_reader reader = {.take = take_in_window, .context = window};
    const char *options =
        pg_format(pool, "--allocations --allusers --local --duplicates --starttime=%s --endtime=%s",
                  time_text(pool, window->from - 1), time_text(pool, window->to + 1));
    pg_millis wait = window->is_latest ? 3 * LONGEST_WAIT_MS : LONGEST_WAIT_ONCE_ANSWERED_MS;
    bool fine = ask(pool, options, wait, &reader, error) && read_put_off(window, error);
    window->reader->is_disabled = reader.is_disabled;
    return fine;
}

static pg_seconds next_length(pg_seconds length, size_t runs)
{
    if (runs < RUNS_IN_WINDOW / MOST_GROWTH)
        return length * MOST_GROWTH;
    length = length * RUNS_IN_WINDOW / (pg_seconds)runs;
    return length > FIRST_WINDOW_S ? length : FIRST_WINDOW_S;
}

bool pg_accounting_read(struct pg_pool *pool, pg_unix_time since, pg_unix_time until,
                        struct pg_accounting_reader *reader, struct pg_error *error)
{
    pg_seconds length = FIRST_WINDOW_S;
    pg_unix_time to = until;
    since = since > EARLIEST_S ? since : EARLIEST_S;
    do {
        struct window window = {reader, .from = to - length > since ? to - length : since, .to = to,
                                .is_latest = to == until};
        bool fine = read_window(&window, error) || pg_fail(pool, error, "%s", error->message);
        pg_pool_clear(&window.pool);
        if (!fine)
            return false;
        length = next_length(length, window.runs);
        to = window.from;
    } while (to > since && !reader->is_disabled);
    return true;
}
