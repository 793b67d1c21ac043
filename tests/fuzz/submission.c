/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Any lines as a job's name, comment, array, three pilot options and environment: the tag that it
 * gets is bounded, is read back, and says no more than the controller meant.
 */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "core/decide.h"
#include "core/pilot_counts.h"
#include "core/size_limits.h"

static const char *read_config(struct pg_reader *reader, struct pg_pool *pool, const char *path,
                               struct pg_error *error)
{
    (void)reader, (void)pool, (void)path, (void)error;
    return "Mode=enforce\n"
           "Profile=named MatchName=p-{site}-[a-z]?{rest} Bind=/data/{name}\n"
           "Profile=commented MatchComment=*c={what},[!0-9]{what2}\n"
           "Profile=variable MatchEnv=SITE={site} MatchScript=glidein\n";
}

static void require(bool holds)
{
    if (!holds)
        abort();
}

static struct pg_job read_job(struct pg_pool *pool, const char *text)
{
    static const char *const options[] = {PG_OPTION_PILOT "=", PG_OPTION_TOKEN "=",
                                          PG_OPTION_BIND "="};
    struct pg_job job = pg_job_unset();
    char *rest = pg_copy(pool, text);
    job.script = text;
    job.name = strsep(&rest, "\n");
    job.comment = strsep(&rest, "\n");
    job.array_inx = strsep(&rest, "\n");
    for (size_t i = 0; i < PG_COUNT(options); i++) {
        const char *value = strsep(&rest, "\n");
        if (!pg_empty(value))
            PG_PUSH(pool, &job.spank_job_env, pg_concat(pool, options[i], value));
    }
    job.environment = pg_split(pool, rest, '\n');
    return job;
}

static void check_tag(struct pg_pool *pool, const struct pg_decision *decision)
{
    struct pg_tag tag;
    require(strlen(decision->tag_text) < (size_t)64 << 10);
    require(pg_tag_read(pool, decision->tag_text, &tag));
    require(pg_equal(tag.profile, decision->profile->name) && !tag.observe &&
            !pg_tag_has_start_mark(&tag));
    require(tag.tokens.count <= PG_JOB_MAX_PATHS && tag.binds.count <= PG_JOB_MAX_PATHS &&
            !tag.addresses.count && tag.captures.count == decision->tag.captures.count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pg_pool pool = {0};
    pg_strings errors = {0};
    struct pg_config *config =
        pg_config_parse(&pool, &(struct pg_reader){.read = read_config}, "/p.conf", &errors);
    require(!errors.count);

    struct pg_job job = read_job(&pool, pg_copy_bytes(&pool, (const char *)data, size));
    require(pg_pilot_count_of_array(job.array_inx) > 0);
    struct pg_decision decision =
        pg_decide_submit(&pool, &(struct pg_request){.config = config, .job = &job});
    if (decision.profile)
        check_tag(&pool, &decision);
    PG_EACH (finding, decision.findings)
        require(pg_equal(pg_printable(&pool, finding->message), finding->message));
    pg_pool_clear(&pool);
    return 0;
}
