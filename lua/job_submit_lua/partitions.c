/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "lua/job_submit_lua/partitions.h"

#include <search.h>
#include <string.h>

#include "lua/job_submit_lua/binding.h"

/*
 * An entry of part_list is a bare pointer to its record. So each name keeps one record for good,
 * which follows the partition as slurmctld's own does, and stays as it last was after a deletion.
 */
struct partition {
    const char *name;
    struct pg_pool texts;
    _Alignas(max_align_t) char record[PG_JOB_SUBMIT_LUA_LARGEST_RECORD];
};

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct partition *)a)->name, ((const struct partition *)b)->name);
}

static struct partition *find_or_add(const char *name)
{
    static struct pg_pool lasting;
    static void *tree;
    static struct partition wanted;
    wanted.name = name;
    struct partition *const *found = (struct partition *const *)tfind(&wanted, &tree, by_name);
    if (found)
        return *found;
    struct partition *added = pg_alloc(&lasting, 1, sizeof *added);
    added->name = pg_copy(&lasting, name);
    if (!tsearch(added, &tree, by_name))
        pg_pool_run_out(&lasting);
    return added;
}

static char *keep(const char *record)
{
    const struct pg_job_submit_lua_texts *texts = &pg_job_submit_lua_binding.layout.partition;
    const char *name =
        pg_job_submit_lua_records_pointer(record, pg_job_submit_lua_binding.partition_name_at);
    struct partition *partition = find_or_add(name ? name : "");
    pg_pool_clear(&partition->texts);
    memcpy(partition->record, record, sizeof partition->record);
    for (size_t i = 0; i < texts->count; i++) {
        const char *text = pg_job_submit_lua_records_pointer(record, texts->at[i]);
        pg_job_submit_lua_records_set_pointer(partition->record, texts->at[i],
                                              pg_copy(&partition->texts, text));
    }
    return partition->record;
}

void pg_job_submit_lua_partitions_update(struct pg_pool *scratch, const char *value)
{
    static struct pg_pool list_pool;
    pg_job_submit_lua_records sent = pg_job_submit_lua_records_decode(
        scratch, &pg_job_submit_lua_binding.layout.partition, value);
    pg_job_submit_lua_records kept = {0};
    pg_pool_clear(&list_pool);
    PG_EACH (record, sent)
        PG_PUSH(&list_pool, &kept, keep(*record));
    pg_job_submit_lua_binding_set_partitions(kept);
}
