/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm's settings that requeue a job in spite of no-requeue, or that count on requeueing. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cli/check/audit.h"
#include "core/glob.h"
#include "slurm/client/installed.h"

#define EXIT_LISTS_SPARE_PILOTS PG_RELEASE(23, 11, 5)
#define RESUME_FAILURE_REQUEUES PG_RELEASE(25, 5, 0)

static const struct exit_list {
    const char *key, *name;
    const char *for_refused, *for_finished; /* what becomes of such a pilot */
} exit_lists[] = {
    {"requeueexit", "RequeueExit", "is requeued and refused again and again",
     "is requeued, and then refused as already-started"},
    {"requeueexithold", "RequeueExitHold", "stays held in the queue, where it looks alive",
     "stays held in the queue, where it looks alive"},
};

/* Each item is a number, or a range such as 70-79. */
static bool holds(pg_strings items, long code)
{
    PG_EACH (item, items) {
        char *end;
        long first = strtol(*item, &end, 10);
        long last = *end == '-' ? strtol(end + 1, NULL, 10) : first;
        if (code >= first && code <= last)
            return true;
    }
    return false;
}

static bool some_pilot_is_requeueable(const struct pg_config *config)
{
    if (config)
        PG_EACH (profile, config->profiles)
            if (profile->requeue == PG_REQUEUE_ALLOW && profile->mode != PG_MODE_OFF)
                return true;
    return false;
}

static void check_exit_list(struct pg_audit *audit, const struct exit_list *list)
{
    pg_strings codes = pg_audit_list(audit, list->key);
    if (!codes.count)
        return;
    const char *setting =
        pg_format(audit->pool, "%s=%s", list->name, pg_join(audit->pool, codes, ","));
    bool holds_refusal = holds(codes, PG_EXIT_UNKNOWN) || holds(codes, PG_EXIT_FORBIDDEN) ||
                         holds(codes, PG_EXIT_NEEDED);
    bool overrides = audit->release < EXIT_LISTS_SPARE_PILOTS;

    if (holds_refusal && (overrides || some_pilot_is_requeueable(audit->config))) {
        pg_audit_find(audit, PG_FAULT_REQUEUE_REFUSAL,
                      "%s holds an exit code of refusals, so a refused pilot%s %s", setting,
                      overrides ? "" : " with Requeue=allow", list->for_refused);
    } else if (overrides) {
        pg_audit_find(audit, PG_FAULT_REQUEUE_EXIT,
                      "%s overrides no-requeue in Slurm %s, so a pilot that exits so %s", setting,
                      pg_release_text(audit->pool, audit->release), list->for_finished);
    } else {
        struct pg_finding *finding = pg_audit_find(
            audit, PG_FAULT_REQUEUE_EXIT, "%s applies only to pilots with Requeue=allow", setting);
        finding->severity = PG_INFO;
        finding->remedy = "Nothing is needed: the dispatcher replaces a pilot that fails.";
    }
}

static bool has_cloud_nodes(const struct pg_audit *audit)
{
    PG_EACH (line, audit->slurm_conf) {
        const char *state = pg_pairs_get(*line, "state");
        if (pg_pairs_get(*line, "nodename") && state && strcasestr(state, "CLOUD"))
            return true;
    }
    return !pg_empty(pg_slurm_conf_get(audit->slurm_conf, "resumeprogram"));
}

static void check_power_saving(struct pg_audit *audit)
{
    bool asked = pg_audit_lists(audit, "schedulerparameters", "requeue_on_resume_failure");
    if (asked && audit->release >= RESUME_FAILURE_REQUEUES)
        pg_audit_find(audit, PG_FAULT_REQUEUE_RESUME,
                      "requeue_on_resume_failure requeues a pilot whose node fails to boot, in "
                      "spite of no-requeue");
    else if (asked)
        pg_audit_find(audit, PG_FAULT_CLOUD_NODES,
                      "Slurm %s ignores requeue_on_resume_failure, so no-requeue loses a pilot "
                      "whose node fails to boot",
                      pg_release_text(audit->pool, audit->release));
    else if (has_cloud_nodes(audit))
        pg_audit_find(audit, PG_FAULT_CLOUD_NODES,
                      "%s has cloud or power-saving nodes, where no-requeue loses a pilot whose "
                      "node fails to boot",
                      audit->slurm_conf_path);
}

struct partition {
    const char *name, *preempt_mode;
    long tier;
};
typedef PG_LIST(struct partition) partition_list;

static partition_list partitions_of(const struct pg_audit *audit)
{
    partition_list partitions = {0};
    struct partition usual = {NULL, pg_slurm_conf_get(audit->slurm_conf, "preemptmode"), 1};
    PG_EACH (line, audit->slurm_conf) {
        const char *mode = pg_pairs_get(*line, "preemptmode");
        long priority = pg_pairs_get_number(*line, "priority", usual.tier);
        struct partition partition = {pg_pairs_get(*line, "partitionname"),
                                      mode ? mode : usual.preempt_mode,
                                      pg_pairs_get_number(*line, "prioritytier", priority)};
        if (partition.name && strcasecmp(partition.name, "DEFAULT") == 0)
            usual = partition;
        else if (partition.name)
            PG_PUSH(audit->pool, &partitions, partition);
    }
    return partitions;
}

/* The names of those whose jobs a higher tier can preempt by requeue. */
static pg_strings requeueing_partitions(const struct pg_audit *audit)
{
    partition_list partitions = partitions_of(audit);
    pg_strings names = {0};
    long top = 0;
    PG_EACH (partition, partitions)
        top = partition->tier > top ? partition->tier : top;
    PG_EACH (partition, partitions)
        if (partition->tier < top && partition->preempt_mode &&
            strcasestr(partition->preempt_mode, "REQUEUE"))
            PG_PUSH(audit->pool, &names, partition->name);
    return names;
}

static bool may_run_in(struct pg_pool *pool, const struct pg_profile *profile, const char *name)
{
    PG_EACH (pattern, profile->match_partition)
        if (pg_glob_match(pool, *pattern, name, &(pg_pairs){0}))
            return true;
    return !profile->match_partition.count;
}

/* `partition` is NULL for any. The profile of --pilot is left out: its users chose no-requeue. */
static void find_preemption(struct pg_audit *audit, const char *partition, const char *what)
{
    pg_strings names = {0};
    PG_EACH (profile, audit->config->profiles)
        if (profile->requeue == PG_REQUEUE_NEVER && profile->mode != PG_MODE_OFF &&
            !pg_equal(profile->name, PG_OPT_IN_PROFILE) &&
            (!partition || may_run_in(audit->pool, profile, partition)))
            PG_PUSH(audit->pool, &names, profile->name);
    if (names.count)
        pg_audit_find(audit, PG_FAULT_REQUEUE_PREEMPT, "%s", what)->detail =
            pg_format(audit->pool, "There a preemption ends an enforced pilot of %s for good.",
                      pg_join(audit->pool, names, ", "));
}

static void check_preemption(struct pg_audit *audit)
{
    const char *type = pg_slurm_conf_get(audit->slurm_conf, "preempttype");
    if (!type || !audit->config)
        return;
    if (strcasestr(type, "qos")) {
        /* A QOS has a PreemptMode of its own, which only slurmdbd knows. */
        find_preemption(audit, NULL,
                        pg_audit_lists(audit, "preemptmode", "REQUEUE")
                            ? "a QOS preempts by requeue"
                            : "a QOS may preempt by requeue");
    } else if (strcasestr(type, "partition_prio")) {
        pg_strings names = requeueing_partitions(audit);
        PG_EACH (name, names)
            find_preemption(audit, *name,
                            pg_format(audit->pool, "partition %s preempts by requeue", *name));
    }
}

void pg_audit_requeue(struct pg_audit *audit)
{
    for (size_t i = 0; i < PG_COUNT(exit_lists); i++)
        check_exit_list(audit, &exit_lists[i]);
    if (pg_audit_lists(audit, "prologflags", "ForceRequeueOnFail"))
        pg_audit_find(
            audit, PG_FAULT_REQUEUE_PROLOG,
            "PrologFlags=ForceRequeueOnFail holds a pilot whose Prolog fails, which keeps "
            "its dispatcher from draining more nodes; its script still starts at most once");
    check_power_saving(audit);
    check_preemption(audit);
}
