/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "core/record.h"

#include <string.h>

#include "core/json.h"

#define MOST_FINDINGS 16

const char *const pg_event_names[] = {"submit", "update", "launch", "step", "end"};
const char *const pg_outcome_names[] = {"allowed", "refused", "would-refuse", "ended-early"};

static const char *keep(struct pg_pool *pool, const char *text)
{
    if (!text)
        return NULL;
    size_t length = strnlen(text, PG_RECORD_MAX_TEXT + 1);
    if (length > PG_RECORD_MAX_TEXT)
        return pg_format(pool, "%.*s...", PG_RECORD_MAX_TEXT, text);
    return pg_copy_bytes(pool, text, length);
}

static pg_pairs keep_pairs(struct pg_pool *pool, pg_pairs pairs)
{
    pg_pairs kept = {0};
    PG_EACH (pair, pairs)
        pg_pairs_add(pool, &kept, keep(pool, pair->key), keep(pool, pair->value));
    return kept;
}

static pg_findings keep_findings(struct pg_pool *pool, pg_findings findings)
{
    pg_findings kept = {0};
    PG_EACH (finding, findings)
        if (kept.count < MOST_FINDINGS || finding == pg_findings_error(findings))
            PG_PUSH(pool, &kept,
                    (struct pg_finding){finding->reason, finding->severity,
                                        keep(pool, finding->message), keep(pool, finding->detail),
                                        keep(pool, finding->remedy)});
    return kept;
}

struct pg_record pg_record_copy(struct pg_pool *pool, const struct pg_record *record)
{
    struct pg_record copy = *record;
    copy.reason = keep(pool, record->reason);
    copy.submission = keep(pool, record->submission);
    copy.array_task = keep(pool, record->array_task);
    copy.node = keep(pool, record->node);
    copy.profile = keep(pool, record->profile);
    copy.captures = keep_pairs(pool, record->captures);
    copy.findings = keep_findings(pool, record->findings);
    copy.job = keep_pairs(pool, record->job);
    copy.edits = (pg_strings){0};
    PG_EACH (edit, record->edits)
        PG_PUSH(pool, &copy.edits, keep(pool, *edit));
    return copy;
}

struct pg_job *pg_record_copy_job(struct pg_pool *pool, const struct pg_job *job)
{
    struct pg_job *copy = PG_NEW(pool, struct pg_job);
#define TEXT(name, access) copy->name = &job->name == &job->script ? NULL : keep(pool, job->name);
#define NUMBER(name, access, bits) copy->name = job->name;
#include "core/fields.def"
    return copy;
}

struct pg_job pg_record_job(struct pg_pool *pool, const struct pg_record *record)
{
    struct pg_job job = pg_job_unset();
    pg_job_decode(pool, record->job, &job);
    job.user_id = record->user_id;
    return job;
}

bool pg_record_is_failure(const struct pg_record *record)
{
    if (record->event != PG_EVENT_LAUNCH || record->outcome == PG_OUTCOME_ALLOWED)
        return record->outcome == PG_OUTCOME_ENDED_EARLY;
    const struct pg_reason *reason = pg_reason_named(record->reason);
    return reason && (reason->exit_code == PG_EXIT_NEEDED || reason->exit_code == PG_EXIT_UNKNOWN);
}

const char *pg_record_captures(struct pg_pool *pool, const struct pg_record *record)
{
    struct pg_text text = {.pool = pool};
    PG_EACH (capture, record->captures) {
        pg_text_add(&text, text.length ? "," : "");
        pg_text_add(&text, capture->key);
        pg_text_add_char(&text, '=');
        pg_text_add(&text, capture->value ? capture->value : "");
    }
    return pg_text_string(&text);
}

static void put_unless_zero(struct pg_text *line, const char *key, uint32_t number)
{
    if (number)
        pg_json_put_number(line, key, number);
}

static void put_pairs(struct pg_text *line, const char *key, pg_pairs pairs)
{
    if (!pairs.count)
        return;
    pg_json_put_open(line, key, '{');
    PG_EACH (pair, pairs)
        pg_json_put_text(line, pair->key, pair->value);
    pg_text_add_char(line, '}');
}

static void put_strings(struct pg_text *line, const char *key, pg_strings strings)
{
    if (!strings.count)
        return;
    pg_json_put_open(line, key, '[');
    PG_EACH (string, strings)
        pg_json_put_text(line, NULL, *string);
    pg_text_add_char(line, ']');
}

static void put_findings(struct pg_text *line, pg_findings findings)
{
    if (!findings.count)
        return;
    pg_json_put_open(line, "findings", '[');
    PG_EACH (finding, findings) {
        pg_json_put_open(line, NULL, '{');
        pg_json_put_text(line, "reason", finding->reason->name);
        pg_json_put_text(line, "severity", pg_severity_name(finding->severity));
        pg_json_put_text(line, "message", finding->message);
        pg_json_put_text(line, "detail", finding->detail);
        pg_json_put_text(line, "remedy", finding->remedy);
        pg_text_add_char(line, '}');
    }
    pg_text_add_char(line, ']');
}

void pg_record_format(struct pg_text *line, const struct pg_record *record)
{
    pg_json_put_open(line, NULL, '{');
    pg_json_put_number(line, "v", PG_RECORD_VERSION);
    pg_json_put_number(line, "time", (uint64_t)record->time);
    pg_json_put_text(line, "event", pg_event_names[record->event]);
    pg_json_put_text(line, "outcome", pg_outcome_names[record->outcome]);
    pg_json_put_text(line, "reason", record->reason);
    pg_json_put_text(line, "submission", record->submission);
    put_unless_zero(line, "job_id", record->job_id);
    pg_json_put_text(line, "array_task", record->array_task);
    pg_json_put_text(line, "node", record->node);
    pg_json_put_text(line, "profile", record->profile);
    pg_json_put_number(line, "uid", record->user_id);
    put_pairs(line, "captures", record->captures);
    pg_json_put_text(line, "mode", record->observe ? "observe" : "enforce");
    put_findings(line, record->findings);
    put_unless_zero(line, "failures", record->failures);
    put_unless_zero(line, "delay", record->delay);
    put_strings(line, "edits", record->edits);
    put_pairs(line, "job", record->job);
    pg_text_add(line, "}\n");
}
