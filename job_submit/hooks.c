/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Telling the client and slurmctld's log what a hook has decided. */

#include <errno.h>
#include <slurm/slurm_errno.h>
#include <stdatomic.h>
#include <string.h>

#include "base/text.h"
#include "core/verdict.h"
#include "job_submit/hooks.h"
#include "os/throttle.h"
#include "slurm/daemon.h"

/* No more is added after this. ARC loses the job's id once sbatch has printed 128 KiB. */
#define MOST_TOLD_BYTES 8192
#define QUEUE_IS_FULL 2007 /* an error whose name differs between releases */

/* A fault that every job meets would flood the log, which is written under the locks. */
static bool may_log_warning(void)
{
    static struct pg_throttle warnings;
    return pg_throttle_allows(&warnings, PG_SECOND);
}

void pg_hook_ask_to_retry(struct pg_pool *pool, struct pg_hook_call *call, const char *why)
{
    pg_hook_tell(pool, call, false, pg_format(pool, "pilotguard: %s; try again", why));
    call->result = EAGAIN;
}

bool pg_hook_has_config(struct pg_pool *pool, struct pg_hook_call *call)
{
    /* Only the files of a running service are still to come. Published defaults have a time. */
    if (call->config->loaded_at || !call->services.policy)
        return true;
    pg_hook_ask_to_retry(pool, call, "its configuration is still being read");
    return false;
}

bool pg_hook_postpone(struct pg_pool *pool, struct pg_hook_call *call,
                      const struct pg_decision *decision)
{
    if (decision->may_retry)
        pg_hook_ask_to_retry(pool, call, pg_findings_error(decision->findings)->message);
    return decision->may_retry;
}

void pg_hook_tell(struct pg_pool *pool, struct pg_hook_call *call, bool is_final, const char *lines)
{
    if (is_final)
        pg_descriptor_tell(pool, call->message, lines);
    else if (call->message && (!*call->message || strlen(*call->message) < MOST_TOLD_BYTES))
        pg_descriptor_tell(pool, call->message, pg_verdict_harmless(pool, lines));
}

static bool sbatch_retries(int code)
{
    return code == EAGAIN || code == QUEUE_IS_FULL || code == ESLURM_NODES_BUSY ||
           code == ESLURM_PORTS_BUSY;
}

void pg_hook_announce(struct pg_pool *pool, struct pg_hook_call *call,
                      const struct pg_decision *decision)
{
    bool is_final = decision->rejected && !sbatch_retries(decision->slurm_error);
    PG_EACH (notice, decision->notices)
        pg_hook_tell(pool, call, is_final, *notice);
    if (decision->profile)
        pg_hook_tell(pool, call, is_final,
                     pg_verdict_text(pool, &decision->tag, decision->findings));
    if (decision->rejected)
        call->result = decision->slurm_error ? decision->slurm_error : ESLURM_ACCESS_DENIED;

    if (!decision->findings.count || !(decision->rejected || may_log_warning()))
        return;
    PG_EACH (finding, decision->findings)
        pg_daemon_log(PG_LOG_INFO,
                      pg_format(pool, "%s a request of uid %u: %s: %s",
                                decision->rejected ? "refused" : "accepted", call->caller,
                                finding->reason->name, finding->message));
}
