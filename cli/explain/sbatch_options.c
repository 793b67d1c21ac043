/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/explain/sbatch_options.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/path.h"
#include "base/text.h"
#include "core/decide.h"
#include "os/accounts.h"
#include "slurm/compat.h"

static bool set(struct pg_pool *pool, struct pg_job *job, const char *field, const char *value)
{
    (void)pool;
    return pg_job_set(job, pg_field_named(field), value);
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
    const char *dash = strchr(value, '-');
    uint64_t days = 0;
    uint64_t seconds = 0;
    if (strcasecmp(value, "unlimited") == 0 || strcasecmp(value, "infinite") == 0)
        value = "0";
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
    return pg_parse_size(value, &bytes) &&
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

static bool set_nodes(struct pg_pool *pool, struct pg_job *job, const char *field,
                      const char *value)
{
    pg_strings range = pg_split(pool, value, '-');
    return range.count && range.count <= 2 && set(pool, job, field, range.items[0]) &&
           set(pool, job, "max_nodes", range.items[range.count - 1]);
}

static bool set_nice(struct pg_pool *pool, struct pg_job *job, const char *field, const char *value)
{
    char *end = NULL;
    long long nice = *value ? strtoll(value, &end, 10) : 100;
    return pg_empty(end) && llabs(nice) < NICE_OFFSET - 2 &&
           set(pool, job, field, pg_format(pool, "%lld", NICE_OFFSET + nice));
}

static bool set_folder(struct pg_pool *pool, struct pg_job *job, const char *field,
                       const char *value)
{
    return set(pool, job, field, pg_path_join(pool, job->work_dir, value));
}

static bool set_gres(struct pg_pool *pool, struct pg_job *job, const char *field, const char *value)
{
    pg_strings items = pg_split(pool, value, ',');
    PG_EACH (item, items)
        *item = pg_format(pool, PG_GRES_PREFIX "%s", *item);
    return set(pool, job, field, pg_join(pool, items, ","));
}

static bool set_gpus(struct pg_pool *pool, struct pg_job *job, const char *field, const char *value)
{
    return set_gres(pool, job, field, pg_format(pool, "gpu:%s", value));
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
    {"account", 'A', VALUE, "account", set, "SBATCH_ACCOUNT"},
    {"array", 'a', VALUE, "array_inx", set, "SBATCH_ARRAY_INX"},
    {"chdir", 'D', VALUE, "work_dir", set_folder, NULL},
    {"comment", 0, VALUE, "comment", set, NULL},
    {"constraint", 'C', VALUE, "features", set, "SBATCH_CONSTRAINT"},
    {"container-image", 0, VALUE, "_SLURM_SPANK_OPTION_pyxis_container_image", set_spank, NULL},
    {"container-mounts", 0, VALUE, "_SLURM_SPANK_OPTION_pyxis_container_mounts", add_spank, NULL},
    {"cpus-per-task", 'c', VALUE, "cpus_per_task", set, NULL},
    {"dependency", 'd', VALUE, "dependency", set, NULL},
    {"error", 'e', VALUE, "std_err", set, "SBATCH_ERROR"},
    {"exclude", 'x', VALUE, "exc_nodes", set, NULL},
    {"exclusive", 0, ATTACHED, "shared=0", set_flag, "SBATCH_EXCLUSIVE"},
    {"export", 0, VALUE, PG_SBATCH_EXPORT, set_spank, "SBATCH_EXPORT"},
    {"gid", 0, VALUE, "group_id", set, NULL},
    {"gpus", 'G', VALUE, "tres_per_job", set_gpus, "SBATCH_GPUS"},
    {"gpus-per-node", 0, VALUE, "tres_per_node", set_gpus, "SBATCH_GPUS_PER_NODE"},
    {"gpus-per-socket", 0, VALUE, "tres_per_socket", set_gpus, NULL},
    {"gpus-per-task", 0, VALUE, "tres_per_task", set_gpus, "SBATCH_GPUS_PER_TASK"},
    {"gres", 0, VALUE, "tres_per_node", set_gres, "SBATCH_GRES"},
    {"hold", 'H', NOTHING, "priority=0", set_flag, NULL},
    {"input", 'i', VALUE, "std_in", set, "SBATCH_INPUT"},
    {"job-name", 'J', VALUE, "name", set, "SBATCH_JOB_NAME"},
    {"licenses", 'L', VALUE, "licenses", set, NULL},
    {"mail-user", 0, VALUE, "mail_user", set, NULL},
    {"mem", 0, VALUE, "pn_min_memory", set_megabytes, "SBATCH_MEM_PER_NODE"},
    {"mem-per-cpu", 0, VALUE, "pn_min_memory", set_memory_per_cpu, "SBATCH_MEM_PER_CPU"},
    {"mincpus", 0, VALUE, "pn_min_cpus", set, NULL},
    {"network", 0, VALUE, "network", set, "SBATCH_NETWORK"},
    {"nice", 0, ATTACHED, "nice", set_nice, NULL},
    {"no-requeue", 0, NOTHING, "requeue=0", set_flag, "SBATCH_NO_REQUEUE"},
    {"nodelist", 'w', VALUE, "req_nodes", set, NULL},
    {"nodes", 'N', VALUE, "min_nodes", set_nodes, NULL},
    {"ntasks", 'n', VALUE, "num_tasks", set, NULL},
    {"ntasks-per-node", 0, VALUE, "ntasks_per_node", set, NULL},
    {"ntasks-per-socket", 0, VALUE, "ntasks_per_socket", set, NULL},
    {"output", 'o', VALUE, "std_out", set, "SBATCH_OUTPUT"},
    {"oversubscribe", 's', NOTHING, "shared=1", set_flag, NULL},
    {"partition", 'p', VALUE, "partition", set, "SBATCH_PARTITION"},
    {"pilot", 0, ATTACHED, PG_OPTION_PILOT, set_spank, NULL},
    {"pilot-bind", 0, VALUE, PG_OPTION_BIND, add_spank, NULL},
    {"pilot-token", 0, VALUE, PG_OPTION_TOKEN, add_spank, NULL},
    {"qos", 'q', VALUE, "qos", set, "SBATCH_QOS"},
    {"requeue", 0, ATTACHED, "requeue=1", set_flag, "SBATCH_REQUEUE"},
    {"reservation", 0, VALUE, "reservation", set, "SBATCH_RESERVATION"},
    {"threads-per-core", 0, VALUE, "threads_per_core", set, NULL},
    {"time", 't', VALUE, "time_limit", set_minutes, "SBATCH_TIMELIMIT"},
    {"time-min", 0, VALUE, "time_min", set_minutes, NULL},
    {"tmp", 0, VALUE, "pn_min_tmp_disk", set_megabytes, NULL},
    {"uid", 0, VALUE, "user_id", set_user, NULL},
    {"wckey", 0, VALUE, "wckey", set, "SBATCH_WCKEY"},
    {"wrap", 0, VALUE, "script", set_wrap, NULL},
    {0},
};

const char pg_sbatch_ignored_options[] =
    "acctg-freq,batch,bb,bbf,begin,cluster-constraint,clusters,container,container-id,"
    "container-name,container-workdir,core-spec,cores-per-socket,cpu-freq,cpus-per-gpu,deadline,"
    "delay-boot,distribution,export-file,extra,extra-node-info,gpu-bind,gpu-freq,gres-flags,hint,"
    "kill-on-invalid-dep,mail-type,mcs-label,mem-bind,mem-per-gpu,nodefile,ntasks-per-core,"
    "ntasks-per-gpu,open-mode,power,prefer,priority,profile,segment,signal,sockets-per-node,"
    "switches,thread-spec,tres-bind,tres-per-task,wait-all-nodes";
const char pg_sbatch_ignored_letters[] = "bBFmMS";
