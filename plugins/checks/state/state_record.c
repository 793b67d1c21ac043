/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/state/state_record.h"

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
        pg_add_finding(check->pool, &check->findings,
                       strcasecmp(state, "Running") == 0 ? PG_STATE_RUNNING : PG_STATE_NOT_LOCKED,
                       "%s is %s, and only Locked may start", origin, state);
    return locked;
}

void pg_state_report_unknown(struct pg_check *check, const char *origin, const char *fault)
{
    pg_add_finding(check->pool, &check->findings, PG_STATE_UNKNOWN, "%s %s", origin, fault);
}

/* Shell scripts write 3 as "3", and some serialisers as 3.0. Negative if it is no count. */
static json_int_t count_of(const json_t *value)
{
    uint64_t number;
    if (json_is_string(value))
        return pg_parse_number(json_string_value(value), INT64_MAX, &number) ? (json_int_t)number
                                                                             : -1;
    double real = json_real_value(value);
    if (json_is_real(value) && real >= 0 && real <= UINT32_MAX && real == (uint32_t)real)
        return (json_int_t)real;
    return json_is_integer(value) ? json_integer_value(value) : -1;
}

static void judge_object(struct pg_check *check, const char *origin, const json_t *state_record)
{
    const char *state =
        pg_copy(check->pool, json_string_value(json_object_get(state_record, "state")));
    const json_t *count = json_object_get(state_record, "lock_count");
    if (!is_word(state))
        pg_state_report_unknown(check, origin, "has no state word in a member \"state\"");
    else if (!judge_word(check, origin, state) || !count || json_is_null(count))
        return;
    else if (count_of(count) < 0)
        pg_state_report_unknown(check, origin, "has a lock_count that is not a whole number");
    else
        pg_pairs_add_number(check->pool, &check->facts, PG_FACT_LOCK_COUNT, count_of(count));
}

/* Jansson ends its message with a piece of the text, which is cut off here. */
static const char *describe_bad_json(struct pg_pool *pool, const json_error_t *fault)
{
    const char *quotation = strstr(fault->text, " near '");
    size_t length = quotation ? (size_t)(quotation - fault->text) : strlen(fault->text);
    return pg_format(pool,
                     "is neither a state word nor a valid JSON object: line %d, column %d: %.*s",
                     fault->line, fault->column, (int)length, fault->text);
}

void pg_state_judge(struct pg_check *check, const char *origin, const char *state_record)
{
    const char *text = pg_trim(check->pool, pg_skip_bom(state_record));
    if (is_word(text)) {
        judge_word(check, origin, text);
        return;
    }
    if (!*text) {
        pg_state_report_unknown(check, origin, "is empty");
        return;
    }
    json_error_t fault;
    json_t *value = json_loads(pg_skip_bom(state_record), JSON_REJECT_DUPLICATES, &fault);
    if (json_is_object(value))
        judge_object(check, origin, value);
    else
        pg_state_report_unknown(check, origin,
                                value ? "is a JSON array, and not one object"
                                      : describe_bad_json(check->pool, &fault));
    json_decref(value);
}
