/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whatever a policy's worker may say: the controller must survive it, and apply only sound edits.
 */
#include <stdlib.h>
#include <string.h>

#include "base/pairs_codec.h"
#include "policy/protocol.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void check_answer(struct pg_pool *pool, pg_pairs message)
{
    struct pg_job job = pg_job_unset();
    PG_PUSH(pool, &job.environment, "HOME=/home/alice");
    struct pg_policy_call call = {.hook = PG_HOOK_LAUNCH, .job = &job};
    pg_add_finding(pool, &call.findings, PG_BIND_MISSING, "/scratch");

    struct pg_facts_read facts_read = {0};
    pg_strings wanted = pg_pairs_get_all(pool, message, "want");
    PG_EACH (key, wanted)
        pg_policy_wire_fact(pool, &job, *key, &facts_read);
    pg_policy_wire_question(pool, &call, &facts_read);
    pg_policy_wire_allows_file(pg_pairs_get(message, "file"));

    struct pg_policy_answer answer = pg_policy_wire_answer(pool, &call, message);
    require(answer.verdict == PG_POLICY_ACCEPTS || !strchr(answer.text, '\n'));
    PG_EACH (notice, answer.notices)
        require(!strchr(*notice, '\n'));
    PG_EACH (index, answer.waived)
        require(*index < call.findings.count);
    struct pg_error error;
    pg_job_edit(pool, &job, answer.edits, &error);
    require(job.user_id == PG_NO_VAL && job.time_limit <= UINT32_MAX);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pg_pool pool = {0};
    pg_pairs message;
    if (pg_pairs_decode(&pool, pg_copy_bytes(&pool, (const char *)data, size), size, &message))
        check_answer(&pool, message);
    pg_pool_clear(&pool);
    return 0;
}
