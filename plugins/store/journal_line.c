/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An entry as one line of the journal. */
#include "store/journal.h"

#include "store/journal_json.h"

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

void pg_journal_entry_format(struct pg_text *line, const struct pg_journal_entry *entry)
{
    pg_json_put_open(line, NULL, '{');
    pg_json_put_number(line, "v", PG_JOURNAL_VERSION);
    pg_json_put_number(line, "time", (uint64_t)entry->time);
    pg_json_put_text(line, "event", pg_event_names[entry->event]);
    pg_json_put_text(line, "outcome", pg_outcome_names[entry->outcome]);
    pg_json_put_text(line, "reason", entry->reason);
    pg_json_put_text(line, "submission", entry->submission);
    put_unless_zero(line, "job_id", entry->job_id);
    pg_json_put_text(line, "array_task", entry->array_task);
    pg_json_put_text(line, "node", entry->node);
    pg_json_put_text(line, "profile", entry->profile);
    pg_json_put_number(line, "uid", entry->user_id);
    put_pairs(line, "captures", entry->captures);
    pg_json_put_text(line, "mode", entry->observe ? "observe" : "enforce");
    put_findings(line, entry->findings);
    put_unless_zero(line, "failures", entry->failures);
    put_unless_zero(line, "avoided", entry->is_avoided);
    put_unless_zero(line, "blames_node", entry->blames_node);
    put_unless_zero(line, "exit_code", entry->exit_code);
    pg_json_put_text(line, "state", entry->state);
    if (entry->exit_code || entry->state)
        pg_json_put_number(line, "run_time", entry->run_time_s);
    pg_json_put_text(line, "failed_exit", entry->exit_counts ? "backoff" : NULL);
    put_unless_zero(line, "delay", entry->delay_s);
    put_strings(line, "edits", entry->edits);
    put_pairs(line, "job", entry->job);
    pg_text_add(line, "}\n");
}
