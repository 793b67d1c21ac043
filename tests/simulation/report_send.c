/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A model of spank/report_send.c: read the job, update it, and failing that submit a trial. */
#include "tests/simulation/world.h"

static void after_last_request(struct sim_caller *caller)
{
    caller->sent.reply = caller->response.reply;
    caller->on_sent(caller->owner);
}

static void send_trial(struct sim_caller *caller)
{
    if (caller->sent.job_has_ended && caller->report.message.asks)
        caller->on_sent(caller->owner);
    else
        sim_request(caller, (struct sim_request){SIM_TRIAL, .report = caller->report},
                    caller->deadline, after_last_request);
}

static void after_update(struct sim_caller *caller)
{
    caller->sent.job_has_ended = caller->response.status == SIM_JOB_FINISHED;
    caller->sent.tag_is_owed = caller->response.status == SIM_WAITS_FOR_DBD;
    if (caller->sent.job_has_ended || caller->sent.tag_is_owed)
        send_trial(caller);
    else
        after_last_request(caller);
}

static void send_with(struct sim_caller *caller, const struct sim_job_record *record)
{
    caller->sent.controller_is_up = true;
    caller->sent.job_has_ended = record->state == SIM_ENDED;
    struct sim_request update = {SIM_UPDATE, caller->report.launch->job, caller->report,
                                 record->comment};
    if (caller->sent.job_has_ended)
        send_trial(caller);
    else
        sim_request(caller, update, caller->deadline, after_update);
}

static void after_load(struct sim_caller *caller)
{
    if (caller->response.status == SIM_SILENT)
        caller->on_sent(caller->owner);
    else
        send_with(caller, &caller->response.record);
}

void sim_send(struct sim_caller *caller, const struct sim_job_record *record, pg_millis deadline,
              void (*on_sent)(void *owner))
{
    caller->sent = (struct sim_sent){0};
    caller->deadline = deadline;
    caller->on_sent = on_sent;
    if (record)
        send_with(caller, record);
    else
        sim_load(caller, caller->report.launch->job, deadline, after_load);
}

bool sim_is_settled(struct sim_sent sent)
{
    return !sent.tag_is_owed && sent.reply.answer == PG_ANSWER_TAKEN;
}
