/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "policy/failure_log.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "supervisor/breaker.h"

#define PERIOD_MS (10 * PG_SECOND)

static bool admits(struct pg_failure_log *logged, const char *text)
{
    uint64_t hash = pg_hash(text, strlen(text));
    pthread_mutex_lock(&logged->lock);
    bool known = logged->count == PG_COUNT(logged->hashes);
    for (size_t i = 0; i < logged->count; i++)
        known |= logged->hashes[i] == hash;
    if (logged->count == 0)
        logged->until = pg_deadline_in(PERIOD_MS);
    if (known)
        logged->withheld++;
    else
        logged->hashes[logged->count++] = hash;
    pthread_mutex_unlock(&logged->lock);
    return !known;
}

void pg_failure_log_end_period(struct pg_failure_log *logged, pg_log_fn *log, bool at_once)
{
    uint64_t withheld = 0;
    pthread_mutex_lock(&logged->lock);
    if (at_once || !pg_deadline_left_ms(logged->until)) {
        withheld = logged->withheld;
        logged->withheld = logged->count = 0;
    }
    pthread_mutex_unlock(&logged->lock);
    char line[sizeof "policy-error: 18446744073709551615 more failures were not logged"];
    if (withheld &&
        snprintf(line, sizeof line, "policy-error: %" PRIu64 " more failures were not logged",
                 withheld) > 0)
        log(PG_LOG_ERROR, line);
}

void pg_failure_log_call(struct pg_pool *pool, struct pg_failure_log *logged, pg_log_fn *log,
                         const struct pg_policy_call *call,
                         const struct pg_policy_client_result *result)
{
    if (!admits(logged, result->answer.text))
        return;
    log(PG_LOG_ERROR,
        pg_format(pool, "policy-error: %s: %s", pg_hook_names[call->hook], result->answer.text));
    PG_EACH (line, result->traceback)
        log(PG_LOG_ERROR, pg_format(pool, "  traceback: %s", *line));
}

static const char *describe_source(struct pg_pool *pool, const struct pg_policy_call *call)
{
    struct pg_text text = {.pool = pool};
    if (call->profile)
        pg_text_format(&text, "profile %s, ", call->profile);
    pg_text_format(&text, "uid %" PRIu64, call->job->user_id);
    PG_EACH (capture, call->captures)
        pg_text_format(&text, ", %s=%s", capture->key, capture->value);
    return pg_policy_wire_line(pool, pg_text_string(&text));
}

void pg_failure_log_breaker(struct pg_pool *pool, pg_log_fn *log, const struct pg_policy_call *call)
{
    log(PG_LOG_ERROR, pg_format(pool,
                                "%s failed three times in a row for %s, and is skipped for that "
                                "source but for a try every %s",
                                pg_hook_names[call->hook], describe_source(pool, call),
                                pg_format_duration(pool, PG_BREAKER_RETRY_MS)));
}
