/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "core/journal_entry.h"

#include <string.h>

#define MOST_FINDINGS 16

const char *const pg_event_names[] = {"submit", "update", "launch", "step", "end", "left"};
const char *const pg_outcome_names[] = {"allowed", "refused", "would-refuse", "ended-early",
                                        "failed"};

/* Each of these replaces what it is given with a copy. */

static void keep(struct pg_pool *pool, const char **text)
{
    size_t length = *text ? strnlen(*text, PG_JOURNAL_MAX_TEXT + 1) : 0;
    if (length > PG_JOURNAL_MAX_TEXT)
        *text = pg_format(pool, "%.*s...", PG_JOURNAL_MAX_TEXT, *text);
    else if (*text)
        *text = pg_copy_bytes(pool, *text, length);
}

static void keep_pairs(struct pg_pool *pool, pg_pairs *pairs)
{
    pg_pairs given = *pairs;
    *pairs = (pg_pairs){0};
    PG_EACH (each, given) {
        struct pg_pair pair = *each;
        keep(pool, &pair.key);
        keep(pool, &pair.value);
        pg_pairs_add(pool, pairs, pair.key, pair.value);
    }
}

static void keep_findings(struct pg_pool *pool, pg_findings *findings)
{
    pg_findings given = *findings;
    *findings = (pg_findings){0};
    PG_EACH (finding, given) {
        if (findings->count >= MOST_FINDINGS && finding != pg_findings_error(given))
            continue;
        struct pg_finding copy = *finding;
        const char **texts[] = {&copy.message, &copy.detail, &copy.remedy};
        for (size_t i = 0; i < PG_COUNT(texts); i++)
            keep(pool, texts[i]);
        PG_PUSH(pool, findings, copy);
    }
}

struct pg_journal_entry pg_journal_entry_copy(struct pg_pool *pool,
                                              const struct pg_journal_entry *entry)
{
    struct pg_journal_entry copy = *entry;
    const char **texts[] = {&copy.reason, &copy.submission, &copy.array_task,
                            &copy.node,   &copy.profile,    &copy.state};
    for (size_t i = 0; i < PG_COUNT(texts); i++)
        keep(pool, texts[i]);
    keep_pairs(pool, &copy.captures);
    keep_findings(pool, &copy.findings);
    keep_pairs(pool, &copy.job);
    copy.edits = pg_strings_copy(pool, entry->edits);
    PG_EACH (edit, copy.edits)
        keep(pool, edit);
    return copy;
}

struct pg_job *pg_journal_entry_copy_job(struct pg_pool *pool, const struct pg_job *job)
{
    /* The fields of fields.def come before all others. */
    struct pg_job *copy = memcpy(PG_NEW(pool, struct pg_job), job, offsetof(struct pg_job, argv));
    copy->script = NULL;
    for (const struct pg_field *field = pg_fields; field < pg_fields + pg_field_count; field++)
        if (!field->bits)
            keep(pool, (const char **)((char *)copy + field->offset));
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

bool pg_journal_entry_blames_node(const struct pg_journal_entry *entry, bool account_is_named)
{
    bool blames = entry->event == PG_EVENT_END && account_is_named;
    PG_EACH (finding, entry->findings)
        blames |= finding->blames_node && finding->severity == PG_ERROR;
    return blames && pg_journal_entry_is_failure(entry);
}
