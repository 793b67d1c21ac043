/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/history/journal_read.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "store/journal_json.h"
#include "store/journal_thin.h"

#define OPEN_FLAGS (O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)
#define LAST_TIME_S 253402300799 /* the end of the year 9999 */

static bool is(const char *key, const char *name)
{
    return *key == *name && strcmp(key, name) == 0;
}

static uint32_t take_id(struct pg_json *json)
{
    return (uint32_t)pg_json_take_number(json, UINT32_MAX);
}

/* The name's index, or `count` for an unknown one. */
static unsigned take_name(struct pg_json *json, const char *const *names, unsigned count)
{
    const char *name = pg_json_take_text(json);
    unsigned index = 0;
    while (index < count && !is(name, names[index]))
        index++;
    return index;
}

static void take_pairs(struct pg_pool *pool, struct pg_json *json, pg_pairs *pairs)
{
    PG_JSON_MEMBERS (key, json)
        pg_pairs_add(pool, pairs, key, pg_json_take_text(json));
}

static void take_strings(struct pg_pool *pool, struct pg_json *json, pg_strings *strings)
{
    PG_JSON_ITEMS (json)
        PG_PUSH(pool, strings, pg_json_take_text(json));
}

static struct pg_finding take_finding(struct pg_json *json)
{
    struct pg_finding finding = {.message = "", .remedy = ""};
    PG_JSON_MEMBERS (key, json) {
        if (is(key, "reason"))
            finding.reason = pg_reason_named(pg_json_take_text(json));
        else if (is(key, "severity"))
            finding.severity = pg_severity_named(pg_json_take_text(json));
        else if (is(key, "message"))
            finding.message = pg_json_take_text(json);
        else if (is(key, "detail"))
            finding.detail = pg_json_take_text(json);
        else if (is(key, "remedy"))
            finding.remedy = pg_json_take_text(json);
        else
            pg_json_skip(json);
    }
    return finding;
}

/* Like pg_findings_decode, this drops a finding whose reason came with a later release. */
static void take_findings(struct pg_pool *pool, struct pg_json *json, pg_findings *findings)
{
    PG_JSON_ITEMS (json) {
        struct pg_finding finding = take_finding(json);
        if (finding.reason)
            PG_PUSH(pool, findings, finding);
    }
}

static void take_member(struct pg_pool *pool, struct pg_json *json, const char *key,
                        struct pg_journal_entry *entry)
{
    if (is(key, "time"))
        entry->time = (time_t)pg_json_take_number(json, LAST_TIME_S);
    else if (is(key, "event"))
        entry->event = take_name(json, pg_event_names, PG_EVENT_COUNT);
    else if (is(key, "outcome"))
        entry->outcome = take_name(json, pg_outcome_names, PG_OUTCOME_COUNT);
    else if (is(key, "reason"))
        entry->reason = pg_json_take_text(json);
    else if (is(key, "submission"))
        entry->submission = pg_json_take_text(json);
    else if (is(key, "job_id"))
        entry->job_id = take_id(json);
    else if (is(key, "array_task"))
        entry->array_task = pg_json_take_text(json);
    else if (is(key, "node"))
        entry->node = pg_json_take_text(json);
    else if (is(key, "profile"))
        entry->profile = pg_json_take_text(json);
    else if (is(key, "uid"))
        entry->user_id = take_id(json);
    else if (is(key, "captures"))
        take_pairs(pool, json, &entry->captures);
    else if (is(key, "mode"))
        entry->observe = is(pg_json_take_text(json), "observe");
    else if (is(key, "findings"))
        take_findings(pool, json, &entry->findings);
    else if (is(key, "failures"))
        entry->failures = take_id(json);
    else if (is(key, "avoided"))
        entry->is_avoided = take_id(json);
    else if (is(key, "blames_node"))
        entry->blames_node = take_id(json);
    else if (is(key, "state"))
        entry->state = pg_json_take_text(json);
    else if (is(key, "exit_code"))
        entry->exit_code = take_id(json);
    else if (is(key, "run_time"))
        entry->run_time_s = take_id(json);
    else if (is(key, "failed_exit"))
        entry->exit_counts = is(pg_json_take_text(json), "backoff");
    else if (is(key, "delay"))
        entry->delay_s = take_id(json);
    else if (is(key, "edits"))
        take_strings(pool, json, &entry->edits);
    else if (is(key, "job"))
        take_pairs(pool, json, &entry->job);
    else
        pg_json_skip(json);
}

bool pg_journal_entry_parse(struct pg_pool *pool, char *line, struct pg_journal_entry *entry)
{
    struct pg_json json = {0};
    json.at = line;
    uint32_t version = 0;
    *entry = (struct pg_journal_entry){.event = PG_EVENT_COUNT, .outcome = PG_OUTCOME_COUNT};
    PG_JSON_MEMBERS (key, &json) {
        if (is(key, "v"))
            version = take_id(&json);
        else
            take_member(pool, &json, key, entry);
    }
    return pg_json_finish(&json) && version == PG_JOURNAL_VERSION && entry->time &&
           entry->event < PG_EVENT_COUNT && entry->outcome < PG_OUTCOME_COUNT && entry->profile;
}

struct reading {
    struct pg_journal_query *query;
    char *buffer; /* of PG_JOURNAL_MAX_LINE bytes */
    struct pg_pool scratch;
};

static void read_gap(struct pg_journal_query *query, char *line)
{
    struct pg_json json = {0};
    json.at = line;
    struct pg_journal_gap gap = {0};
    PG_JSON_MEMBERS (key, &json) {
        if (is(key, "left_out"))
            gap.lines = take_id(&json);
        else if (is(key, "of_uid"))
            gap.user_id = take_id(&json);
        else if (is(key, "time"))
            gap.until = (time_t)pg_json_take_number(&json, LAST_TIME_S);
        else
            pg_json_skip(&json);
    }
    if (!pg_json_finish(&json))
        query->damaged++;
    else if (query->visit_gap && gap.until >= query->since)
        query->visit_gap(&gap, query->context);
}

static void note_time(struct pg_journal_query *query, time_t time)
{
    if (!query->first || time < query->first)
        query->first = time;
}

static void read_line(struct reading *reading, char *line)
{
    struct pg_journal_query *query = reading->query;
    struct pg_journal_entry entry;
    if (!*line || (query->containing && !strstr(line, query->containing)))
        return;
    if (pg_after(line, PG_JOURNAL_GAP)) {
        read_gap(query, line);
    } else if (pg_journal_entry_parse(&reading->scratch, line, &entry)) {
        note_time(query, entry.time);
        if (entry.time >= query->since)
            query->visit(&entry, query->context);
    } else {
        query->damaged++;
    }
    pg_pool_clear(&reading->scratch);
}

/* Returns how many bytes are left over, which it moves to the front. */
static size_t read_lines(struct reading *reading, size_t length)
{
    char *line = reading->buffer;
    char *end = line + length;
    for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1) {
        *newline = '\0';
        /* After a crash, a file system may leave NULs where the last lines were to go. */
        while (!*line && line < newline)
            line++;
        read_line(reading, line);
    }
    memmove(reading->buffer, line, (size_t)(end - line));
    return (size_t)(end - line);
}

/* A last line without its newline may be being written just now, so it is no damage yet. */
static bool read_file(struct reading *reading, int fd)
{
    size_t held = 0;
    ssize_t length;
    while ((length = read(fd, reading->buffer + held, PG_JOURNAL_MAX_LINE - held)) > 0) {
        held = read_lines(reading, held + (size_t)length);
        if (held == PG_JOURNAL_MAX_LINE)
            held = 0; /* its tail will count as the damaged line */
    }
    return length == 0;
}

/* `current` was opened first, and may have been rotated since: what follows it is then too new. */
static bool read_rotated(struct pg_pool *pool, struct reading *reading, const char *data_dir,
                         int current, struct pg_error *error)
{
    struct stat last = {0};
    if (current >= 0)
        fstat(current, &last);
    pg_strings rotated = pg_journal_rotated(pool, data_dir);
    PG_EACH (each, rotated) {
        const char *path = *each;
        struct stat status;
        if (stat(path, &status) < 0)
            continue;
        if (status.st_mtime < reading->query->since) {
            note_time(reading->query, status.st_mtime);
            continue;
        }
        if (status.st_ino == last.st_ino)
            break;
        int fd = open(path, OPEN_FLAGS);
        bool fine = (fd < 0 ? errno == ENOENT : read_file(reading, fd)) ||
                    pg_fail_errno(pool, error, "cannot read %s", path);
        if (fd >= 0)
            close(fd);
        if (!fine)
            return false;
    }
    return true;
}

bool pg_journal_read(struct pg_pool *pool, const char *data_dir, struct pg_journal_query *query,
                     struct pg_error *error)
{
    const char *path = pg_path_join(pool, data_dir, PG_JOURNAL_FILE);
    struct reading reading = {.query = query, .buffer = pg_alloc(pool, PG_JOURNAL_MAX_LINE, 1)};
    int fd = open(path, OPEN_FLAGS);
    if (fd < 0) {
        pg_fail_errno(pool, error, "cannot read %s", path);
        return error->number == ENOENT && pg_journal_rotated(pool, data_dir).count &&
               read_rotated(pool, &reading, data_dir, fd, error);
    }
    bool fine = read_rotated(pool, &reading, data_dir, fd, error) &&
                (read_file(&reading, fd) || pg_fail_errno(pool, error, "cannot read %s", path));
    close(fd);
    return fine;
}
