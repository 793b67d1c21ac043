/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/explain/sbatch_options.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "core/decide.h"
#include "os/accounts.h"
#include "slurm/compat.h"

/* Every libslurm exports it, and no public header declares it. Returns 0 for what is no time. */
extern time_t slurm_parse_time(const char *text, int in_the_past);

static bool set(struct pg_pool *pool, struct pg_job *job, const char *field, const char *value)
{
    (void)pool;
    return pg_job_set(job, pg_field_named(field), value);
}

static bool set_positive(struct pg_pool *pool, struct pg_job *job, const char *field,
                         const char *value)
{
    uint64_t number;
    return pg_parse_number(value, INT32_MAX, &number) && number && set(pool, job, field, value);
}

/* For a flag: the target is FIELD=VALUE. */
static bool set_flag(struct pg_pool *pool, struct pg_job *job, const char *target,
                     const char *value)
{
    (void)value;
    pg_strings parts = pg_split(pool, target, '=');
    return set(pool, job, parts.items[0], parts.items[1]);
}

/* Slurm's forms: M, M:S, H:M:S, D-H, D-H:M and D-H:M:S. */
static bool set_minutes(struct pg_pool *pool, struct pg_job *job, const char *field,
                        const char *value)
{
    if (strcasecmp(value, "unlimited") == 0 || strcasecmp(value, "infinite") == 0 ||
        pg_equal(value, "-1"))
        value = "0";
    const char *dash = strchr(value, '-');
    uint64_t days = 0;
    uint64_t seconds = 0;
    if (dash &&
        !pg_parse_number(pg_copy_bytes(pool, value, (size_t)(dash - value)), INT16_MAX, &days))
        return false;
    pg_strings parts = pg_split(pool, dash ? dash + 1 : value, ':');
    uint64_t unit = dash || parts.count == 3 ? 3600 : 60;
    PG_EACH (part, parts) {
        uint64_t number;
        if (!unit || !pg_parse_number(*part, INT32_MAX, &number))
            return false;
        seconds += number * unit;
        unit /= 60;
    }
    uint64_t minutes = days * 24 * 60 + (seconds + 59) / 60;
    return parts.count &&
           set(pool, job, field,
               pg_format(pool, "%llu", (unsigned long long)(minutes ? minutes : PG_INFINITE)));
}

static bool set_megabytes(struct pg_pool *pool, struct pg_job *job, const char *field,
                          const char *value)
{
    uint64_t bytes;
    /* pilotguard.conf takes "4GiB", and sbatch does not. */
    return !strpbrk(value, "iI") && pg_parse_size(value, &bytes) &&
           set(pool, job, field,
               pg_format(pool, "%llu", (unsigned long long)(bytes + PG_MIB - 1) / PG_MIB));
}

static bool set_memory_per_cpu(struct pg_pool *pool, struct pg_job *job, const char *field,
                               const char *value)
{
    bool good = set_megabytes(pool, job, field, value);
    job->pn_min_memory |= PG_MEM_PER_CPU;
    return good;
}

/* A "k" after it stands for 1024, and an "m" for 1024 of those. */
static bool set_node_count(struct pg_pool *pool, struct pg_job *job, const char *field,
                           const char *value)
{
    size_t digits = strspn(value, "0123456789");
    uint64_t count;
    if (!pg_parse_number(pg_copy_bytes(pool, value, digits), INT32_MAX, &count))
        return false;
    if (strcasecmp(value + digits, "k") == 0)
        count <<= 10;
    else if (strcasecmp(value + digits, "m") == 0)
        count <<= 20;
    else if (value[digits])
        return false;
    return set(pool, job, field, pg_format(pool, "%llu", (unsigned long long)count));
}

static bool set_nodes(struct pg_pool *pool, struct pg_job *job, const char *field,
                      const char *value)
{
    pg_strings range = pg_split(pool, value, '-');
    return range.count && range.count <= 2 && set_node_count(pool, job, field, range.items[0]) &&
           set_node_count(pool, job, "max_nodes", range.items[range.count - 1]) &&
           job->min_nodes <= job->max_nodes;
}

static bool set_nice(struct pg_pool *pool, struct pg_job *job, const char *field, const char *value)
{
    char *end = NULL;
    long long nice = *value ? strtoll(value, &end, 10) : 100;
    return pg_empty(end) && llabs(nice) < NICE_OFFSET - 2 &&
           set(pool, job, field, pg_format(pool, "%lld", NICE_OFFSET + nice));
}

static bool set_gpus(struct pg_pool *pool, struct pg_job *job, const char *field, const char *value)
{
    pg_strings items = pg_split(pool, value, ',');
    PG_EACH (item, items)
        *item = pg_format(pool, PG_GRES_PREFIX "gpu:%s", *item);
    return set(pool, job, field, pg_join(pool, items, ","));
}

static bool set_begin(struct pg_pool *pool, struct pg_job *job, const char *field,
                      const char *value)
{
    long long begin = slurm_parse_time(value, 0);
    return begin > 0 && set(pool, job, field, pg_format(pool, "%lld", begin));
}

/* The place of each word is Slurm's number for it. */
static bool set_sharing(struct pg_pool *pool, struct pg_job *job, const char *field,
                        const char *value)
{
    static const char *const words[] = {"exclusive", "oversubscribe", "user", "mcs", NULL, "topo"};
    for (size_t i = 0; i < PG_COUNT(words); i++)
        if (words[i] && strcasecmp(value, words[i]) == 0)
            return set(pool, job, field, pg_format(pool, "%zu", i));
    return (!*value || strcasecmp(value, "allocation") == 0) && set(pool, job, field, "0");
}

/* sbatch passes over a word that it does not know, so long as it knows one. */
static bool set_mail_type(struct pg_pool *pool, struct pg_job *job, const char *field,
                          const char *value)
{
    static const struct {
        const char *word;
        unsigned bits;
    } types[] = {
        {"ALL", MAIL_INVALID_DEPEND | MAIL_JOB_BEGIN | MAIL_JOB_END | MAIL_JOB_FAIL |
                    MAIL_JOB_REQUEUE | MAIL_JOB_STAGE_OUT},
        {"ARRAY_TASKS", MAIL_ARRAY_TASKS},
        {"BEGIN", MAIL_JOB_BEGIN},
        {"END", MAIL_JOB_END},
        {"FAIL", MAIL_JOB_FAIL},
        {"INVALID_DEPEND", MAIL_INVALID_DEPEND},
        {"REQUEUE", MAIL_JOB_REQUEUE},
        {"STAGE_OUT", MAIL_JOB_STAGE_OUT},
        {"TIME_LIMIT", MAIL_JOB_TIME100},
        {"TIME_LIMIT_50", MAIL_JOB_TIME50},
        {"TIME_LIMIT_80", MAIL_JOB_TIME80},
        {"TIME_LIMIT_90", MAIL_JOB_TIME90},
    };
    unsigned bits = 0;
    /* Before 25.05, a second option adds to the first. */
    if (PG_SLURM_YYMM >= 2505)
        job->mail_type = 0;
    pg_strings words = pg_split(pool, value, ',');
    PG_EACH (word, words) {
        if (strcasecmp(*word, "NONE") == 0)
            return true;
        for (size_t i = 0; i < PG_COUNT(types); i++)
            bits |= strcasecmp(*word, types[i].word) == 0 ? types[i].bits : 0;
    }
    return bits && set(pool, job, field, pg_format(pool, "%u", bits | (unsigned)job->mail_type));
}

static bool set_priority(struct pg_pool *pool, struct pg_job *job, const char *field,
                         const char *value)
{
    if (strcasecmp(value, "top") == 0)
        value = pg_format(pool, "%u", NO_VAL - 1);
    return set(pool, job, field, pg_equal(value, "0") ? NULL : value);
}

static bool set_switches(struct pg_pool *pool, struct pg_job *job, const char *field,
                         const char *value)
{
    return set_positive(pool, job, field, pg_copy_bytes(pool, value, strcspn(value, "@")));
}

static bool set_user(struct pg_pool *pool, struct pg_job *job, const char *field, const char *value)
{
    struct pg_user user;
    struct pg_error error;
    if (!pg_user_find(pool, value, &user, &error))
        return set(pool, job, field, value);
    job->user_id = user.uid;
    job->group_id = user.gid;
    return true;
}

static bool set_wrap(struct pg_pool *pool, struct pg_job *job, const char *field, const char *value)
{
    return set(pool, job, field, pg_format(pool, "#!/bin/sh\n%s\n", value));
}

/* A SPANK option travels in spank_job_env; the last one given comes first, where it is found. */
static bool set_spank(struct pg_pool *pool, struct pg_job *job, const char *variable,
                      const char *value)
{
    pg_strings list = {0};
    PG_PUSH(pool, &list, pg_format(pool, "%s=%s", variable, value));
    PG_EACH (other, job->spank_job_env)
        if (!pg_after(pg_after(*other, variable), "="))
            PG_PUSH(pool, &list, *other);
    job->spank_job_env = list;
    return true;
}

static bool add_spank(struct pg_pool *pool, struct pg_job *job, const char *variable,
                      const char *value)
{
    const char *earlier = pg_env_get(job->spank_job_env, variable);
    return *value && set_spank(pool, job, variable,
                               earlier ? pg_format(pool, "%s,%s", earlier, value) : value);
}

#define NOTHING PG_TAKES_NOTHING
#define VALUE PG_TAKES_VALUE
#define ATTACHED PG_TAKES_ATTACHED

const struct pg_sbatch_option pg_sbatch_options[] = {
    {"account", 'A', VALUE, "account", set, .variable = "SBATCH_ACCOUNT"},
    {"acctg-freq", 0, .takes = VALUE},
    {"array", 'a', VALUE, "array_inx", set, .variable = "SBATCH_ARRAY_INX"},
    {"autocomplete", 0, VALUE, .since = 2302},
    {"batch", 0, .takes = VALUE},
    {"bb", 0, .takes = VALUE},
    {"bbf", 0, .takes = VALUE},
    {"begin", 'b', VALUE, "begin_time", .apply = set_begin},
    {"chdir", 'D', .takes = VALUE},
    {"cluster", 0, .takes = VALUE},
    {"cluster-constraint", 0, .takes = VALUE},
    {"clusters", 'M', .takes = VALUE},
    {"comment", 0, VALUE, "comment", .apply = set},
    {"consolidate-segments", 0, NOTHING, .since = 2511},
    {"constraint", 'C', VALUE, "features", set, .variable = "SBATCH_CONSTRAINT"},
    {"container", 0, .takes = VALUE},
    {"container-id", 0, VALUE, .since = 2302},
    {"container-image", 0, VALUE, "_SLURM_SPANK_OPTION_pyxis_container_image", .apply = set_spank},
    {"container-mounts", 0, VALUE, "_SLURM_SPANK_OPTION_pyxis_container_mounts",
     .apply = add_spank},
    {"container-name", 0, .takes = VALUE},
    {"container-type", 0, VALUE, .since = 2605},
    {"container-workdir", 0, .takes = VALUE},
    {"context", 0, .takes = VALUE},
    {"contiguous", 0, .takes = NOTHING},
    {"core-spec", 'S', .takes = VALUE},
    {"cores-per-socket", 0, .takes = VALUE},
    {"cpu-freq", 0, .takes = VALUE},
    {"cpus-per-gpu", 0, .takes = VALUE},
    {"cpus-per-task", 'c', VALUE, "cpus_per_task", .apply = set_positive},
    {"deadline", 0, .takes = VALUE},
    {"delay-boot", 0, .takes = VALUE},
    {"dependency", 'd', VALUE, "dependency", .apply = set},
    {"distribution", 'm', .takes = VALUE},
    {"error", 'e', VALUE, "std_err", set, .variable = "SBATCH_ERROR"},
    {"exclude", 'x', VALUE, "exc_nodes", .apply = set},
    {"exclusive", 0, ATTACHED, "shared", set_sharing, .variable = "SBATCH_EXCLUSIVE"},
    {"export", 0, VALUE, PG_SBATCH_EXPORT, set_spank, .variable = "SBATCH_EXPORT"},
    {"export-file", 0, .takes = VALUE},
    {"external", 0, NOTHING, .since = 2505},
    {"extra", 0, VALUE, .since = 2302},
    {"extra-node-info", 'B', .takes = VALUE},
    {"get-user-env", 0, .takes = ATTACHED},
    {"gid", 0, VALUE, "group_id", .apply = set},
    {"gpu-bind", 0, .takes = VALUE},
    {"gpu-freq", 0, .takes = VALUE},
    {"gpus", 'G', VALUE, "tres_per_job", set_gpus, .variable = "SBATCH_GPUS"},
    {"gpus-per-node", 0, VALUE, "tres_per_node", set_gpus, .variable = "SBATCH_GPUS_PER_NODE"},
    {"gpus-per-socket", 0, VALUE, "tres_per_socket", set_gpus,
     .variable = "SBATCH_GPUS_PER_SOCKET"},
    {"gpus-per-task", 0, VALUE, "tres_per_task", set_gpus, .variable = "SBATCH_GPUS_PER_TASK"},
    {"gres", 0, VALUE, .variable = "SBATCH_GRES"},
    {"gres-flags", 0, .takes = VALUE},
    {"help", 'h', .takes = NOTHING},
    {"hint", 0, .takes = VALUE},
    {"hold", 'H', .takes = NOTHING},
    {"ignore-pbs", 0, NOTHING, .variable = "SBATCH_IGNORE_PBS"},
    {"input", 'i', VALUE, "std_in", set, .variable = "SBATCH_INPUT"},
    {"job-name", 'J', VALUE, "name", set, .variable = "SBATCH_JOB_NAME"},
    {"kill-on-invalid-dep", 0, .takes = VALUE},
    {"licenses", 'L', VALUE, "licenses", .apply = set},
    {"mail-type", 0, VALUE, "mail_type", .apply = set_mail_type},
    {"mail-user", 0, VALUE, "mail_user", .apply = set},
    {"mcs-label", 0, .takes = VALUE},
    {"mem", 0, VALUE, "pn_min_memory", set_megabytes, .variable = "SBATCH_MEM_PER_NODE"},
    {"mem-bind", 0, .takes = VALUE},
    {"mem-per-cpu", 0, VALUE, "pn_min_memory", set_memory_per_cpu,
     .variable = "SBATCH_MEM_PER_CPU"},
    {"mem-per-gpu", 0, .takes = VALUE},
    {"mem-update", 0, VALUE, .since = 2605},
    {"mincpus", 0, VALUE, "pn_min_cpus", .apply = set_positive},
    {"network", 0, VALUE, "network", set, .variable = "SBATCH_NETWORK"},
    {"nice", 0, ATTACHED, "nice", .apply = set_nice},
    {"no-kill", 'k', .takes = ATTACHED},
    {"no-requeue", 0, NOTHING, "requeue=0", set_flag, .variable = "SBATCH_NO_REQUEUE"},
    {"nodefile", 'F', .takes = VALUE},
    {"nodelist", 'w', VALUE, "req_nodes", .apply = set},
    {"nodes", 'N', VALUE, "min_nodes", .apply = set_nodes},
    {"ntasks", 'n', VALUE, "num_tasks", .apply = set_positive},
    {"ntasks-per-core", 0, .takes = VALUE},
    {"ntasks-per-gpu", 0, .takes = VALUE},
    {"ntasks-per-node", 0, VALUE, "ntasks_per_node", .apply = set_positive},
    {"ntasks-per-socket", 0, VALUE, "ntasks_per_socket", .apply = set_positive},
    {"ntasks-per-tres", 0, .takes = VALUE},
    {"oom-kill-step", 0, ATTACHED, .since = 2411},
    {"open-mode", 0, .takes = VALUE},
    {"output", 'o', VALUE, "std_out", set, .variable = "SBATCH_OUTPUT"},
    {"overcommit", 'O', NOTHING, .variable = "SBATCH_OVERCOMMIT"},
    {"oversubscribe", 's', NOTHING, "shared=1", .apply = set_flag},
    {"parsable", 0, .takes = NOTHING},
    {"partition", 'p', VALUE, "partition", set, .variable = "SBATCH_PARTITION"},
    {"pilot", 0, ATTACHED, PG_OPTION_PILOT, .apply = set_spank},
    {"pilot-bind", 0, VALUE, PG_OPTION_BIND, .apply = add_spank},
    {"pilot-token", 0, VALUE, PG_OPTION_TOKEN, .apply = add_spank},
    {"power", 0, VALUE, .until = 2405},
    {"prefer", 0, .takes = VALUE},
    {"priority", 0, VALUE, "priority", .apply = set_priority},
    {"profile", 0, .takes = VALUE},
    {"propagate", 0, .takes = ATTACHED},
    {"qos", 'q', VALUE, "qos", set, .variable = "SBATCH_QOS"},
    {"quiet", 'Q', .takes = NOTHING},
    {"reboot", 0, .takes = NOTHING},
    {"requeue", 0, ATTACHED, "requeue=1", set_flag, .variable = "SBATCH_REQUEUE"},
    {"reservation", 0, VALUE, "reservation", set, .variable = "SBATCH_RESERVATION"},
    {"resources", 0, VALUE, .since = 2511},
    {"resv-ports", 0, ATTACHED, .since = 2405},
    {"segment", 0, VALUE, .since = 2405},
    {"signal", 0, .takes = VALUE},
    {"sockets-per-node", 0, .takes = VALUE},
    {"spread-job", 0, .takes = NOTHING},
    {"spread-segments", 0, NOTHING, .since = 2511},
    {"stepmgr", 0, NOTHING, .since = 2405},
    {"switches", 0, VALUE, "req_switch", .apply = set_switches},
    {"tasks-per-node", 0, VALUE, "ntasks_per_node", .apply = set_positive},
    {"test-only", 0, .takes = NOTHING},
    {"thread-spec", 0, .takes = VALUE},
    {"threads-per-core", 0, VALUE, "threads_per_core", set_positive,
     .variable = "SBATCH_THREADS_PER_CORE"},
    {"time", 't', VALUE, "time_limit", set_minutes, .variable = "SBATCH_TIMELIMIT"},
    {"time-min", 0, VALUE, "time_min", .apply = set_minutes},
    {"tmp", 0, VALUE, "pn_min_tmp_disk", .apply = set_megabytes},
    {"tres-bind", 0, VALUE, .since = 2311},
    {"tres-per-task", 0, VALUE, .since = 2302},
    {"uid", 0, VALUE, "user_id", .apply = set_user},
    {"usage", 0, .takes = NOTHING},
    {"use-min-nodes", 0, .takes = NOTHING},
    {"verbose", 'v', .takes = NOTHING},
    {"version", 'V', .takes = NOTHING},
    {"wait", 'W', .takes = NOTHING},
    {"wait-all-nodes", 0, .takes = VALUE},
    {"wckey", 0, VALUE, "wckey", set, .variable = "SBATCH_WCKEY"},
    {"wrap", 0, VALUE, "script", .apply = set_wrap},
    {0},
};
