/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm's settings that requeue a job in spite of no-requeue, or that count on requeueing. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cli/check/audit.h"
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
}
