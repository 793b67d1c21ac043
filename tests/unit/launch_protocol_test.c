/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Orders of messages that are too rare for the few thousand schedules of simulation_test.c. */
#include <stdlib.h>

#include "launch/protocol.h"
#include "unit.h"

#define LOCK 77

static struct pg_ledger *ledger;

static struct pg_launch_message question(uint32_t job_id)
{
    return (struct pg_launch_message){.launch = 100 + job_id,
                                      .job = job_id,
                                      .lock = LOCK,
                                      .job_id = job_id,
                                      .node = "c1",
                                      .starts = true,
                                      .asks = true};
}

static struct pg_launch_heard hear(struct pg_launch_message message)
{
    return pg_launch_hear(ledger, &message, PG_MODE_ENFORCE, 0);
}

/* Job 1 is granted the lock, misses the answer and refuses. Returns what job 2 is then told. */
static enum pg_answer answer_after_missed_grant(bool is_shared)
{
    ledger = pg_ledger_create(16);
    struct pg_launch_message first = question(1);
    first.is_shared = is_shared;
    assert_int_equal(hear(first).reply.answer, PG_ANSWER_TAKEN);
    first.starts = first.asks = false;
    struct pg_launch_heard refusal = hear(first);
    assert_true(refusal.is_news);
    assert_int_equal(refusal.is_outdated, is_shared);
    assert_false(hear(first).is_news);
    enum pg_answer answer = hear(question(2)).reply.answer;
    free(ledger);
    return answer;
}

TEST(a_batch_job_that_missed_its_grant_gives_the_lock_back)
{
    assert_int_equal(answer_after_missed_grant(false), PG_ANSWER_TAKEN);
}

TEST(a_step_that_missed_its_grant_keeps_the_lock_for_the_other_steps)
{
    assert_int_equal(answer_after_missed_grant(true), PG_ANSWER_CLAIMED);
}

TEST(late_news_of_an_earlier_holder_does_not_take_the_lock_back)
{
    ledger = pg_ledger_create(16);
    struct pg_launch_message first = question(1);
    struct pg_launch_message second = question(2);
    second.replaces = 1;
    hear(first);
    assert_int_equal(hear(second).reply.answer, PG_ANSWER_TAKEN);
    first.asks = false;
    first.moment = PG_AT_END;
    hear(first);
    first.moment = PG_AT_LAUNCH;
    hear(first);
    assert_int_equal(hear(question(3)).reply.holder, 2);
    free(ledger);
}

RUN(CASE(a_batch_job_that_missed_its_grant_gives_the_lock_back),
    CASE(a_step_that_missed_its_grant_keeps_the_lock_for_the_other_steps),
    CASE(late_news_of_an_earlier_holder_does_not_take_the_lock_back))
