/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/state/record.h"

#include <jansson.h>
#include <string.h>

#include "base/text.h"

#define LONGEST_STATE 32
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

/* Anything else may be another file's contents, and is never shown. */
static bool is_word(const char *text)
{
    size_t length = text ? strspn(text, LETTERS "_-") : 0;
    return length > 0 && length <= LONGEST_STATE && !text[length];
}

/* True for Locked. */
static bool judge_word(struct pg_check *check, const char *origin, const char *state)
{
    bool locked = strcasecmp(state, "Locked") == 0;
    pg_pairs_add(check->pool, &check->facts, PG_FACT_STATE, locked ? "Locked" : state);
    if (!locked)
        pg_find(check->pool, &check->findings,
                strcasecmp(state, "Running") == 0 ? PG_STATE_RUNNING : PG_STATE_NOT_LOCKED,
                "%s is %s, and only Locked may start", origin, state);
    return locked;
}

void pg_state_report_unknown(struct pg_check *check, const char *origin, const char *fault)
{
    pg_find(check->pool, &check->findings, PG_STATE_UNKNOWN, "%s %s", origin, fault);
}

static void judge_object(struct pg_check *check, const char *origin, const json_t *record)
{
    const char *state = pg_copy(check->pool, json_string_value(json_object_get(record, "state")));
    const json_t *count = json_object_get(record, "lock_count");
    if (!is_word(state))
        pg_state_report_unknown(check, origin, "has no state word in a member \"state\"");
    else if (!judge_word(check, origin, state) || !count || json_is_null(count))
        return;
    else if (!json_is_integer(count) || json_integer_value(count) < 0)
        pg_state_report_unknown(check, origin, "has a lock_count that is not a whole number");
    else
        pg_pairs_add_number(check->pool, &check->facts, PG_FACT_LOCK_COUNT,
                            json_integer_value(count));
}

void pg_state_judge(struct pg_check *check, const char *origin, const char *record)
{
    const char *text = pg_trim(check->pool, pg_skip_bom(record));
    if (is_word(text)) {
        judge_word(check, origin, text);
        return;
    }
    json_t *object = json_loads(text, JSON_REJECT_DUPLICATES, NULL);
    if (json_is_object(object))
        judge_object(check, origin, object);
    else
        pg_state_report_unknown(
            check, origin, *text ? "is neither a state word nor a valid JSON object" : "is empty");
    json_decref(object);
}
