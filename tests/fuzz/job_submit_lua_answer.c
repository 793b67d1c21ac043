/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whatever the worker of a site's script may say: the controller's request must stay whole. */
#include <stdlib.h>
#include <string.h>

#include "base/pairs_codec.h"
#include "job_submit_lua/files.h"
#include "job_submit_lua/records.h"
#include "job_submit_lua/request.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char *copy(const char *string)
{
    return string ? strdup(string) : NULL;
}

static void release(void **memory)
{
    free(*memory);
    *memory = NULL;
}

static void *resize(void **memory, size_t count, size_t size, bool clear, bool may_fail,
                    const char *file, int line, const char *function)
{
    (void)clear, (void)may_fail, (void)file, (void)line, (void)function;
    release(memory);
    return *memory = calloc(count, size);
}

static void check_edits(struct pg_pool *pool, pg_pairs message)
{
    static const struct pg_job_submit_lua_allocator allocator = {copy, release, resize};
    static const job_desc_msg_t empty;
    job_desc_msg_t request = empty;
    job_desc_msg_t edited = request;
    if (!pg_job_submit_lua_request_decode(pool, message, &edited))
        return;
    pg_job_submit_lua_request_assign(&allocator, &request, &edited);
    pg_pairs differences = {0};
    pg_job_submit_lua_request_encode(pool, &differences, &request, &edited);
    if (differences.count || (request.environment && request.environment[request.env_size]))
        abort();
    pg_job_submit_lua_request_assign(&allocator, &request, &empty);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pg_pool pool = {0};
    pg_pairs message;
    if (pg_pairs_decode(&pool, pg_copy_bytes(&pool, (const char *)data, size), size, &message)) {
        check_edits(&pool, message);
        pg_job_submit_lua_layout_read(message, &(struct pg_job_submit_lua_layout){0});
        pg_job_submit_lua_files_decode(message, &(struct pg_fileset){.pool = &pool});
    }
    pg_pool_clear(&pool);
    return 0;
}
