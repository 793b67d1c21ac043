/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "core/journal_record.h"

#include <string.h>

#define MOST_FINDINGS 16

const char *const pg_event_names[] = {"submit", "update", "launch", "step", "end"};
const char *const pg_outcome_names[] = {"allowed", "refused", "would-refuse", "ended-early",
                                        "failed"};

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
        return record->outcome == PG_OUTCOME_ENDED_EARLY || record->exit_counts;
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
