/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A line of the journal, read back. */
#include "core/record.h"

#include <string.h>

#include "core/json.h"

#define LAST_TIME 253402300799 /* the end of the year 9999 */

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
                        struct pg_record *record)
{
    if (is(key, "time"))
        record->time = (time_t)pg_json_take_number(json, LAST_TIME);
    else if (is(key, "event"))
        record->event = take_name(json, pg_event_names, PG_EVENT_COUNT);
    else if (is(key, "outcome"))
        record->outcome = take_name(json, pg_outcome_names, PG_OUTCOME_COUNT);
    else if (is(key, "reason"))
        record->reason = pg_json_take_text(json);
    else if (is(key, "submission"))
        record->submission = pg_json_take_text(json);
    else if (is(key, "job_id"))
        record->job_id = take_id(json);
    else if (is(key, "array_task"))
        record->array_task = pg_json_take_text(json);
    else if (is(key, "node"))
        record->node = pg_json_take_text(json);
    else if (is(key, "profile"))
        record->profile = pg_json_take_text(json);
    else if (is(key, "uid"))
        record->user_id = take_id(json);
    else if (is(key, "captures"))
        take_pairs(pool, json, &record->captures);
    else if (is(key, "mode"))
        record->observe = is(pg_json_take_text(json), "observe");
    else if (is(key, "findings"))
        take_findings(pool, json, &record->findings);
    else if (is(key, "failures"))
        record->failures = take_id(json);
    else if (is(key, "delay"))
        record->delay = take_id(json);
    else if (is(key, "edits"))
        take_strings(pool, json, &record->edits);
    else if (is(key, "job"))
        take_pairs(pool, json, &record->job);
    else
        pg_json_skip(json);
}

bool pg_record_parse(struct pg_pool *pool, char *line, struct pg_record *record)
{
    struct pg_json json = {0};
    json.at = line;
    uint32_t version = 0;
    *record = (struct pg_record){.event = PG_EVENT_COUNT, .outcome = PG_OUTCOME_COUNT};
    PG_JSON_MEMBERS (key, &json) {
        if (is(key, "v"))
            version = take_id(&json);
        else
            take_member(pool, &json, key, record);
    }
    return pg_json_finish(&json) && version == PG_RECORD_VERSION && record->time &&
           record->event < PG_EVENT_COUNT && record->outcome < PG_OUTCOME_COUNT && record->profile;
}
