/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "policy/protocol.h"

#include <limits.h>
#include <string.h>

#include "base/pairs_codec.h"

/* A longer fact is sent only when it is asked for, since the next call may not read it. */
#define SHORT_TEXT_BYTES 2048
#define SHORT_LIST_ITEMS 16

const char *const pg_hook_names[PG_HOOK_COUNT] = {
    [PG_HOOK_CLASSIFY] = "pilot_classify",
    [PG_HOOK_SUBMIT] = "pilot_submit",
    [PG_HOOK_MODIFY] = "pilot_modify",
    [PG_HOOK_LAUNCH] = "pilot_launch",
};

const char *const pg_private_facts[] = {"script", PG_WIRE_ENVIRONMENT, PG_WIRE_ARGV,
                                        PG_WIRE_SPANK_JOB_ENV};

static const pg_strings *list_named(const struct pg_job *job, const char *key)
{
    if (pg_equal(key, PG_WIRE_ARGV))
        return &job->argv;
    if (pg_equal(key, PG_WIRE_ENVIRONMENT))
        return &job->environment;
    return pg_equal(key, PG_WIRE_SPANK_JOB_ENV) ? &job->spank_job_env : NULL;
}

static bool is_short(const char *text)
{
    return !text || strnlen(text, SHORT_TEXT_BYTES) < SHORT_TEXT_BYTES;
}

static bool is_short_list(pg_strings list)
{
    if (list.count > SHORT_LIST_ITEMS)
        return false;
    PG_EACH (item, list)
        if (!is_short(*item))
            return false;
    return true;
}

static void add_fact(struct pg_pool *pool, pg_pairs *message, const struct pg_job *job,
                     const char *key, const struct pg_field *field, bool only_if_short)
{
    const pg_strings *list = field ? NULL : list_named(job, key);
    const char *variable = field ? NULL : pg_after(key, PG_EDIT_ENV);
    const char *value = field ? pg_job_get(pool, job, field) : NULL;
    if (variable)
        value = pg_env_get(job->environment, variable);
    if (only_if_short && !(list ? is_short_list(*list) : is_short(value)))
        return;
    pg_pairs_add(pool, message, key, value);
    if (list)
        pg_pairs_add_all(pool, message, key, *list);
}

static void add_launch(struct pg_pool *pool, pg_pairs *question, const struct pg_policy_call *call)
{
    pg_pairs_add(pool, question, PG_WIRE_NODE, call->node);
    if (call->end_time)
        pg_pairs_add_number(pool, question, PG_WIRE_END_TIME, call->end_time);
    pg_pairs_nest(pool, question, PG_WIRE_CLAIM_PREFIX, call->claims);
    pg_findings_encode(pool, question, call->findings);
}

pg_pairs pg_policy_wire_question(struct pg_pool *pool, const struct pg_policy_call *call,
                                 const struct pg_facts_read *facts_read)
{
    pg_pairs question = {0};
    pg_pairs_add(pool, &question, PG_WIRE_HOOK, pg_hook_names[call->hook]);
    pg_pairs_add_number(pool, &question, PG_WIRE_NOW, call->now);
    for (size_t i = 0; i < facts_read->count; i++)
        add_fact(pool, &question, call->job, facts_read->facts[i].key, facts_read->facts[i].field,
                 true);
    if (call->profile)
        pg_pairs_add(pool, &question, PG_WIRE_PROFILE, call->profile);
    if (call->user_name)
        pg_pairs_add(pool, &question, PG_WIRE_USER_NAME, call->user_name);
    if (call->job->job_id)
        pg_pairs_add_number(pool, &question, PG_WIRE_JOB_ID, call->job->job_id);
    pg_pairs_nest(pool, &question, PG_WIRE_CAPTURE_PREFIX, call->captures);
    if (call->hook == PG_HOOK_LAUNCH)
        add_launch(pool, &question, call);
    return question;
}

static void remember_fact(struct pg_facts_read *facts_read, const char *key,
                          const struct pg_field *field)
{
    size_t size = strlen(key) + 1;
    if (facts_read->count == PG_COUNT(facts_read->facts) || size > sizeof facts_read->facts->key)
        return;
    for (size_t i = 0; i < facts_read->count; i++)
        if (pg_equal(facts_read->facts[i].key, key))
            return;
    struct pg_fact_read *fact = &facts_read->facts[facts_read->count++];
    memcpy(fact->key, key, size);
    fact->field = field;
}

pg_pairs pg_policy_wire_fact(struct pg_pool *pool, const struct pg_job *job, const char *key,
                             struct pg_facts_read *facts_read)
{
    const struct pg_field *field = pg_field_named(key);
    pg_pairs reply = {0};
    add_fact(pool, &reply, job, key, field, false);
    remember_fact(facts_read, key, field);
    return reply;
}

const char *pg_policy_wire_line(struct pg_pool *pool, const char *text)
{
    if (strnlen(text, PG_POLICY_MAX_LINE + 1) > PG_POLICY_MAX_LINE)
        text = pg_format(pool, "%.*s...", PG_POLICY_MAX_LINE, text);
    return pg_printable(pool, text);
}

static bool add_line(struct pg_pool *pool, pg_strings *lines, const char *line)
{
    PG_PUSH(pool, lines, line);
    return lines->count <= PG_POLICY_MAX_LINES;
}

static bool add_waiver(struct pg_pool *pool, struct pg_policy_answer *answer, const char *value,
                       size_t findings)
{
    uint64_t index;
    if (answer->waived.count == findings || !pg_parse_number(value, findings - 1, &index))
        return false;
    PG_PUSH(pool, &answer->waived, (size_t)index);
    return true;
}

/* False if the pair breaks a rule. */
static bool take_pair(struct pg_pool *pool, const struct pg_policy_call *call,
                      struct pg_policy_answer *answer, struct pg_pair pair)
{
    const char *edited = pg_after(pair.key, PG_WIRE_EDIT_PREFIX);
    if (edited) {
        pg_pairs_add(pool, &answer->edits, edited, pair.value);
        return answer->edits.count <= PG_POLICY_MAX_EDITS;
    }
    if (!pair.value)
        return false;
    if (pg_equal(pair.key, PG_WIRE_NOTICE))
        return add_line(pool, &answer->notices, pg_policy_wire_line(pool, pair.value));
    if (pg_equal(pair.key, PG_WIRE_TOKEN))
        return strlen(pair.value) < PATH_MAX && add_line(pool, &answer->tokens, pair.value);
    if (pg_equal(pair.key, PG_WIRE_BIND))
        return strlen(pair.value) < PATH_MAX && add_line(pool, &answer->binds, pair.value);
    if (pg_equal(pair.key, PG_WIRE_ADDRESS))
        return strlen(pair.value) < PATH_MAX && add_line(pool, &answer->addresses, pair.value);
    if (pg_equal(pair.key, PG_WIRE_WAIVE))
        return add_waiver(pool, answer, pair.value, call->findings.count);
    if (pg_equal(pair.key, PG_WIRE_PROFILE))
        answer->profile = pg_policy_wire_line(pool, pair.value);
    return true;
}

static struct pg_policy_answer failure(const char *text)
{
    return (struct pg_policy_answer){.verdict = PG_POLICY_FAILS, .text = text};
}

struct pg_policy_answer pg_policy_wire_answer(struct pg_pool *pool,
                                              const struct pg_policy_call *call, pg_pairs message)
{
    static const char malformed[] = "the policy's worker gave an answer that makes no sense";
    const char *verdict = pg_pairs_get(message, PG_WIRE_VERDICT);
    const char *text = pg_pairs_get(message, PG_WIRE_TEXT);
    if (pg_equal(verdict, PG_WIRE_ERROR) && text)
        return failure(pg_policy_wire_line(pool, text));

    struct pg_policy_answer answer = {.verdict = PG_POLICY_ACCEPTS};
    if (pg_equal(verdict, PG_WIRE_REFUSE) && text) {
        long long code = pg_pairs_get_number(message, PG_WIRE_CODE, 0);
        answer.verdict = PG_POLICY_REFUSES;
        answer.text = pg_policy_wire_line(pool, text);
        answer.slurm_error = code > 0 && code <= UINT16_MAX ? (int)code : 0;
    } else if (!pg_equal(verdict, PG_WIRE_ACCEPT)) {
        return failure(malformed);
    }
    PG_EACH (pair, message)
        if (!take_pair(pool, call, &answer, *pair))
            return failure(malformed);
    return answer;
}

bool pg_policy_wire_allows_file(const char *name)
{
    return !pg_empty(name) && *name != '/' && strlen(name) < PATH_MAX && !pg_equal(name, "..") &&
           !pg_after(name, "../") && !strstr(name, "/../") && !pg_ends_with(name, "/..");
}
