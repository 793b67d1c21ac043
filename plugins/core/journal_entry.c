/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "core/journal_entry.h"

#include <string.h>

#define MOST_FINDINGS 16

const char *const pg_event_names[] = {"submit", "update", "launch", "step", "end"};
const char *const pg_outcome_names[] = {"allowed", "refused", "would-refuse", "ended-early",
                                        "failed"};

static const char *keep(struct pg_pool *pool, const char *text)
{
    if (!text)
        return NULL;
    size_t length = strnlen(text, PG_JOURNAL_MAX_TEXT + 1);
    if (length > PG_JOURNAL_MAX_TEXT)
        return pg_format(pool, "%.*s...", PG_JOURNAL_MAX_TEXT, text);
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
                                        keep(pool, finding->remedy), finding->blames_node});
    return kept;
}

struct pg_journal_entry pg_journal_entry_copy(struct pg_pool *pool,
                                              const struct pg_journal_entry *entry)
{
    struct pg_journal_entry copy = *entry;
    copy.reason = keep(pool, entry->reason);
    copy.submission = keep(pool, entry->submission);
    copy.array_task = keep(pool, entry->array_task);
    copy.node = keep(pool, entry->node);
    copy.profile = keep(pool, entry->profile);
    copy.captures = keep_pairs(pool, entry->captures);
    copy.findings = keep_findings(pool, entry->findings);
    copy.job = keep_pairs(pool, entry->job);
    copy.edits = (pg_strings){0};
    PG_EACH (edit, entry->edits)
        PG_PUSH(pool, &copy.edits, keep(pool, *edit));
    return copy;
}

struct pg_job *pg_journal_entry_copy_job(struct pg_pool *pool, const struct pg_job *job)
{
    struct pg_job *copy = PG_NEW(pool, struct pg_job);
#define TEXT(name, access) copy->name = &job->name == &job->script ? NULL : keep(pool, job->name);
#define NUMBER(name, access, bits) copy->name = job->name;
#include "core/fields.def"
    return copy;
}

struct pg_job pg_journal_entry_job(struct pg_pool *pool, const struct pg_journal_entry *entry)
{
    struct pg_job job = pg_job_unset();
    pg_job_decode(pool, entry->job, &job);
    job.user_id = entry->user_id;
    return job;
}

bool pg_journal_entry_is_failure(const struct pg_journal_entry *entry)
{
    if (entry->event != PG_EVENT_LAUNCH || entry->outcome == PG_OUTCOME_ALLOWED)
        return entry->outcome == PG_OUTCOME_ENDED_EARLY || entry->exit_counts;
    const struct pg_reason *reason = pg_reason_named(entry->reason);
    return reason && (reason->exit_code == PG_EXIT_NEEDED || reason->exit_code == PG_EXIT_UNKNOWN);
}

bool pg_journal_entry_blames_node(const struct pg_journal_entry *entry, bool account_is_named)
{
    bool blames = entry->event == PG_EVENT_END && account_is_named;
    PG_EACH (finding, entry->findings)
        blames |= finding->blames_node && finding->severity == PG_ERROR;
    return blames && pg_journal_entry_is_failure(entry);
}

const char *pg_journal_entry_captures(struct pg_pool *pool, const struct pg_journal_entry *entry)
{
    struct pg_text text = {.pool = pool};
    PG_EACH (capture, entry->captures) {
        pg_text_add(&text, text.length ? "," : "");
        pg_text_add(&text, capture->key);
        pg_text_add_char(&text, '=');
        pg_text_add(&text, capture->value ? capture->value : "");
    }
    return pg_text_string(&text);
}
