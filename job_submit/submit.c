/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The submit hook: decide, then edit and mark the descriptor. */

#include <pthread.h>
#include <slurm/slurm_errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "job_submit/job_submit_lua/hook.h"
#include "job_submit/refusals.h"
#include "job_submit/reports.h"
#include "slurm/daemon.h"

/*
 * slurmctld hands over the components of a heterogeneous job one by one, in order and in one
 * thread. Only the first has the script, so its tag is kept for the others.
 */
static pthread_key_t leader_key;
static bool has_leader_key;

static void create_leader_key(void)
{
    has_leader_key = pthread_key_create(&leader_key, free) == 0;
}

static bool leader_key_is_ready(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_leader_key);
    return has_leader_key;
}

/* False without memory. */
static bool remember_leader(const char *tag)
{
    if (!leader_key_is_ready())
        return true;
    char *old = pthread_getspecific(leader_key);
    char *copy = tag ? strdup(tag) : NULL;
    if (pthread_setspecific(leader_key, copy) != 0) {
        free(copy);
        return false;
    }
    free(old);
    return copy || !tag;
}

static bool recall_leader(struct pg_pool *pool, const struct pg_job *job, struct pg_tag *tag)
{
    return job->het_job_offset != 0 && job->het_job_offset != PG_NO_VAL && leader_key_is_ready() &&
           pg_tag_read(pool, pthread_getspecific(leader_key), tag);
}

/* The doctor asks where a job could run, and a profile must not change the answer. */
static bool is_probe(const struct pg_hook_call *call)
{
    return !call->descriptor->script && pg_equal(call->descriptor->name, PG_PROBE_NAME) &&
           (call->caller == 0 || call->caller == pg_daemon_slurm_user());
}

/* An administrator may copy one job's AdminComment to another, and the tag with it. */
static void remove_stale_tag(struct pg_pool *pool, job_desc_msg_t *descriptor)
{
    struct pg_tag stale;
    if (!descriptor->admin_comment || !pg_tag_read(pool, descriptor->admin_comment, &stale))
        return;
    pg_pairs edits = {0};
    pg_pairs_add(pool, &edits, "admin_comment",
                 pg_tag_write(pool, descriptor->admin_comment, NULL));
    pg_descriptor_edit(pool, descriptor, edits);
}

/*
 * scrontab does not print a plugin's message about a rejection, but does print the name of a
 * partition that does not exist. So Slurm is left to reject the entry, with the reason as that
 * name. A later plugin that sets the partition undoes this.
 */
static void reject_through_partition(struct pg_pool *pool, struct pg_hook_call *call,
                                     struct pg_decision *decision)
{
    const struct pg_finding *error = pg_findings_error(decision->findings);
    char *text = pg_format(pool, "none; pilotguard: %s: %.600s. %s", error->reason->name,
                           error->message, error->remedy);
    for (char *comma = text; (comma = strchr(comma, ','));)
        *comma = ';';
    pg_pairs_add(pool, &decision->edits, "partition", text);
    call->result = SLURM_SUCCESS;
}

/* With --immediate or --deadline, Slurm may reject a job whose begin time back-off has moved. */
static bool can_wait(const job_desc_msg_t *descriptor)
{
    return !descriptor->immediate && !descriptor->deadline;
}

static void guard(struct pg_pool *pool, struct pg_hook_call *call, const struct pg_request *request,
                  struct pg_decision *decision)
{
    struct pg_recorder *recorder = call->services.recorder;
    if (recorder) {
        pg_recorder_steer(recorder, pool, request, can_wait(call->descriptor), decision);
        pg_recorder_submission(recorder, pool, request, decision);
    }
    /* The siblings get the client's own request. */
    if ((decision->tag.wait.backoff_until || decision->tag.wait.paused_by) &&
        pg_daemon_is_federated())
        PG_PUSH(pool, &decision->notices,
                "pilotguard: it waits only here: another cluster of the federation may start it");
    pg_hook_announce(pool, call, decision);
    if (decision->rejected && request->job->from_scrontab)
        reject_through_partition(pool, call, decision);
    if (call->result != SLURM_SUCCESS)
        return;

    job_desc_msg_t *descriptor = call->descriptor;
    const char *tag = decision->tag_text;
    const char *copy = pg_concat(pool, PG_ENV_TAG "=", tag);
    pg_descriptor_add_spank_variable(descriptor, copy);
    pg_descriptor_add_variable(descriptor, copy);
    pg_descriptor_add_variable(descriptor,
                               pg_concat(pool, PG_ENV_PROFILE "=", decision->tag.profile));
    if (decision->profile->carried_variable)
        pg_descriptor_add_variable(descriptor, decision->profile->carried_variable);
    if (decision->submission)
        pg_descriptor_add_variable(descriptor,
                                   pg_concat(pool, PG_ENV_SUBMISSION "=", decision->submission));
    pg_descriptor_edit(pool, descriptor, decision->edits);
    /* Without the tag, the other components would pass as ordinary jobs. */
    if (descriptor->het_job_offset == 0 && !remember_leader(tag))
        pg_pool_run_out(pool);
}

/*
 * A node may put the user's login environment under the job's own, and with it a tag that nobody
 * has seen here. An empty one covers that, and the node takes it away again.
 */
static void let_be(struct pg_pool *pool, struct pg_hook_call *call, const struct pg_job *job,
                   const struct pg_decision *decision)
{
    if (pg_env_get(job->environment, "SLURM_GET_USER_ENV"))
        pg_descriptor_add_variable(call->descriptor, PG_ENV_TAG "=");
    if (decision->findings.count || decision->notices.count)
        pg_hook_announce(pool, call, decision);
}

void pg_hook_submit(struct pg_pool *pool, void *context)
{
    struct pg_hook_call *call = context;
    if (is_probe(call)) {
        pg_reports_take(pool, call);
        return;
    }
    if (!call->descriptor->script && pg_equal(call->descriptor->name, PG_REFUSALS_NAME)) {
        pg_descriptor_tell(pool, call->message, pg_refusals_of(pool, call->caller));
        call->result = ESLURM_INVALID_JOB_ID;
        return;
    }
    if (!pg_hook_has_config(pool, call) || !pg_job_submit_lua_hook(pool, call))
        return;
    pg_descriptor_unmark(call->descriptor);
    remove_stale_tag(pool, call->descriptor);

    struct pg_job job = pg_descriptor_view(call->descriptor);
    struct pg_tag leader;
    if (job.het_job_offset == 0)
        remember_leader(NULL);
    struct pg_request request = {.config = call->config,
                                 .policy = call->services.policy,
                                 .job = &job,
                                 .now = time(NULL),
                                 .default_partition = pg_daemon_default_partition(),
                                 .tag = recall_leader(pool, &job, &leader) ? &leader : NULL};
    if (call->services.recorder)
        request.submission = pg_recorder_next_submission(call->services.recorder);
    struct pg_decision decision = pg_decide_submit(pool, &request);
    if (pg_hook_postpone(pool, call, &decision))
        return;
    call->is_pilot = decision.profile;
    if (call->is_pilot)
        guard(pool, call, &request, &decision);
    else
        let_be(pool, call, &job, &decision);
}
