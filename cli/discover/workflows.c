/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/discover/workflows.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "core/glob.h"

#define UUID "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"

/* Patterns for the name and the comment, and a piece of the script. Any one is enough. */
static const struct sign {
    const char *name, *comment, *script;
} signs[] = {
    {"snakejob.*", "rule_*", "--snakefile"},  /* Snakemake */
    {"smk-*", "group_*", "# properties = {"}, /* likewise */
    {"snakemake*", NULL, NULL},
    {"nf-*", NULL, "nxf_main"}, /* Nextflow */
    {"cromwell_*", NULL, NULL},
    {"toil_job_*", NULL, "_toil_worker"},
    {"aiida-[0-9]*", NULL, NULL},
};

static bool fits(struct pg_pool *pool, const char *pattern, const char *text)
{
    return pattern && text && *pattern == *text &&
           pg_glob_match(pool, pattern, text, &(pg_pairs){0});
}

bool pg_workflow_has_task(struct pg_pool *pool, const char *name, const char *comment,
                          const char *script)
{
    for (const struct sign *sign = signs; sign < signs + PG_COUNT(signs); sign++)
        if (fits(pool, sign->name, name) || fits(pool, sign->comment, comment) ||
            (script && sign->script && strstr(script, sign->script)))
            return true;
    return false;
}

bool pg_workflow_could_name_a_run(const char *name)
{
    if (strlen(name) < strlen(UUID))
        return false;
    name += strlen(name) - strlen(UUID);
    for (size_t i = 0; name[i]; i++)
        if (UUID[i] == '-' ? name[i] != '-' : !isxdigit((unsigned char)name[i]))
            return false;
    return true;
}
