/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/job_id.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "slurm/client/accounting.h"
#include "slurm/client/controller.h"

/* A SLUID is an "s" and 64 bits in Crockford's base 32. */
#define SLUID_DIGITS 13
#define BASE_32 "0123456789ABCDEFGHJKMNPQRSTVWXYZ"

/* 0 if the word is none. */
static uint64_t parse_sluid(const char *word)
{
    if (strlen(word) != 1 + SLUID_DIGITS || toupper((unsigned char)*word) != 'S')
        return 0;
    uint64_t sluid = 0;
    while (*++word) {
        int letter = toupper((unsigned char)*word);
        if (strchr("OIL", letter))
            letter = letter == 'O' ? '0' : '1';
        const char *digits = BASE_32;
        const char *digit = strchr(digits, letter);
        if (!digit)
            return 0;
        sluid = sluid << 5 | (uint64_t)(digit - digits);
    }
    return sluid;
}

/* The job's id as squeue or sacct shows it; NULL on failure. */
static const char *look_up_sluid(struct pg_pool *pool, const char *word, uint64_t sluid,
                                 struct pg_error *error)
{
    pg_queue jobs = {0};
    bool connected = pg_controller_connect(pool, error);
    if (connected ? !pg_queue_load_sluid(pool, sluid, &jobs, error) : error->number != ECONNREFUSED)
        return NULL;
    if (!jobs.count && !pg_accounting_load_job(pool, word, &jobs, error))
        return NULL;
    if (jobs.count) {
        const struct pg_queued_job *job = jobs.items;
        return strchr(job->label, '[') ? pg_format(pool, "%u", job->id) : job->label;
    }
    if (connected)
        pg_fail(pool, error, "neither the queue nor accounting has the SLUID %s", word);
    return NULL;
}

bool pg_job_id_read(struct pg_pool *pool, const char *word, uint32_t *id, const char **array_task,
                    struct pg_error *error)
{
    uint64_t sluid = parse_sluid(word);
    if (sluid && !(word = look_up_sluid(pool, word, sluid, error)))
        return false;

    const char *mark = word + strcspn(word, "_+");
    uint64_t first;
    uint64_t part = 0;
    if (!pg_parse_number(pg_copy_bytes(pool, word, (size_t)(mark - word)), INT32_MAX, &first) ||
        first == 0 || (*mark && !pg_parse_number(mark + 1, INT32_MAX, &part)))
        return pg_fail(pool, error, "\"%s\" is not a job id such as 1234 or 1234_5", word);
    *id = (uint32_t)(*mark == '+' ? first + part : first); /* a component's own id is the sum */
    *array_task = *mark == '_' ? pg_format(pool, "%u_%u", *id, (unsigned)part) : NULL;
    return true;
}
