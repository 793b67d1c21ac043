/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Builds the request for one call of a hook, and validates the worker's answer.
 *
 * A question holds the hook, the time, and those facts about the job that the policy has read
 * before. The worker asks for any other fact, and ends with a verdict. A fact that is a list starts
 * with a pair that has no value.
 */
#ifndef PG_POLICY_PROTOCOL_H
#define PG_POLICY_PROTOCOL_H

#include "core/policy.h"
#include "policy/wire_keys.h"

#define PG_POLICY_MAX_EDITS 256
#define PG_POLICY_MAX_LINES 64 /* in one answer, of each kind: notices, log lines, paths */
#define PG_POLICY_MAX_LINE 1024

/* The Lua functions' names, by enum pg_hook. */
extern const char *const pg_hook_names[PG_HOOK_COUNT];

/* The facts that may hold secrets, and that the journal therefore lacks. */
extern const char *const pg_private_facts[4];

/* The facts that one hook has asked for. Starts as {0}. What does not fit is asked for again. */
struct pg_facts_read {
    struct pg_fact_read {
        char key[64];
        const struct pg_field *field;
    } facts[48];
    size_t count;
};

pg_pairs pg_policy_wire_question(struct pg_pool *pool, const struct pg_policy_call *call,
                                 const struct pg_facts_read *facts_read);

/* The reply to PG_WIRE_WANT. */
pg_pairs pg_policy_wire_fact(struct pg_pool *pool, const struct pg_job *job, const char *key,
                             struct pg_facts_read *facts_read);

/* Takes any message at all: one that breaks a rule is a failure. */
struct pg_policy_answer pg_policy_wire_answer(struct pg_pool *pool,
                                              const struct pg_policy_call *call, pg_pairs message);

/* Text from the worker as one printable line, with "..." where it was too long. */
const char *pg_policy_wire_line(struct pg_pool *pool, const char *text);

/* May a policy read the file of this name? It must lie in the policy's folder, or below. */
bool pg_policy_wire_allows_file(const char *name);

#endif
