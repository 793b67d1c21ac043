/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "launch/protocol.h"

#include <stdio.h>

/* False if the ledger had this already. */
static bool note(struct pg_ledger *ledger, const struct pg_launch_message *message, unsigned known,
                 enum pg_launch_flag flag)
{
    if (known & flag)
        return false;
    /* Refusals would only lengthen the hash chains. Late news must not take the lock back. */
    bool is_start = flag != PG_HEARD_REFUSED;
    bool takes_lock = is_start && flag != PG_HEARD_ENDED && !(known & PG_HEARD_GRANTED);
    struct pg_ledger_entry entry = {
        .keys = {message->launch, is_start ? message->job : 0, takes_lock ? message->lock : 0},
        .job_id = message->job_id,
        .user_id = message->user_id,
        .flags = (uint8_t)(known | flag)};
    snprintf(entry.node, sizeof entry.node, "%s", message->node);
    pg_ledger_add(ledger, &entry);
    return true;
}

/* An entry may lack its user or its job's key. */
static bool gives_way(const struct pg_ledger_entry *holder, const struct pg_launch_message *message)
{
    const struct pg_rival *rival = &message->rival;
    uint64_t job = holder->keys[PG_KEY_OF_JOB];
    bool is_other = (holder->user_id && holder->user_id != rival->user_id) ||
                    (job && rival->job && job != rival->job);
    return holder->job_id == message->replaces || (message->may_repeat && job == message->job) ||
           (holder->job_id == rival->job_id && is_other != rival->is_sibling);
}

/* For the first message of a launch that awaits its answer. */
static struct pg_launch_reply answer(const struct pg_ledger *ledger,
                                     const struct pg_launch_message *message, bool has_started,
                                     enum pg_mode mode, time_t now)
{
    if (mode != PG_MODE_ENFORCE)
        return (struct pg_launch_reply){.answer = mode == PG_MODE_OFF ? PG_ANSWER_OFF
                                                                      : PG_ANSWER_OBSERVE};
    if (has_started && (message->is_shared || (message->starts && !message->may_repeat)))
        return (struct pg_launch_reply){.answer = PG_ANSWER_STARTED};
    if (!message->starts)
        return (struct pg_launch_reply){.answer = PG_ANSWER_TAKEN};
    if (message->follows && pg_ledger_find(ledger, message->step))
        return (struct pg_launch_reply){.answer = PG_ANSWER_REFUSED};
    if (message->answer_by && now > message->answer_by)
        return (struct pg_launch_reply){.answer = PG_ANSWER_LATE};
    const struct pg_ledger_entry *holder =
        pg_ledger_start(ledger, PG_KEY_OF_LOCK, message->lock, message->launch);
    if (holder && !gives_way(holder, message))
        return (struct pg_launch_reply){PG_ANSWER_CLAIMED, holder->job_id};
    return (struct pg_launch_reply){.answer = PG_ANSWER_TAKEN};
}

static void hear_launch(struct pg_ledger *ledger, const struct pg_launch_message *message,
                        unsigned known, struct pg_launch_heard *heard)
{
    bool has_run = known & (PG_HEARD_STARTED | PG_HEARD_ENDED);
    if (!message->starts && message->is_shared && known == PG_HEARD_GRANTED) {
        /* The job's other steps may be running on this grant, so it cannot be given back. */
        heard->is_news = note(ledger, message, known | PG_HEARD_STARTED, PG_HEARD_REFUSED);
        heard->is_outdated = true;
    } else if (!message->starts) {
        /* A yes that came after its node gave up counts twice: as allowed, and now as refused. */
        heard->is_news = !has_run && note(ledger, message, known, PG_HEARD_REFUSED);
        heard->is_outdated =
            has_run || (heard->start.flags && (message->is_shared || !heard->is_news));
        /* The step's other nodes know its key, but not the launch's. */
        struct pg_launch_message of_step = *message;
        of_step.launch = message->step;
        if (heard->is_news && message->step)
            note(ledger, &of_step, 0, PG_HEARD_REFUSED);
    } else if (message->asks) {
        heard->is_news = !known && note(ledger, message, known, PG_HEARD_GRANTED);
        heard->is_outdated = known & ~(unsigned)PG_HEARD_GRANTED;
    } else {
        heard->is_news = known != PG_HEARD_GRANTED &&
                         note(ledger, message, known, PG_HEARD_STARTED) &&
                         !(known & PG_HEARD_GRANTED);
        heard->is_outdated = known & PG_HEARD_ENDED;
    }
}

struct pg_launch_heard pg_launch_hear(struct pg_ledger *ledger,
                                      const struct pg_launch_message *message, enum pg_mode mode,
                                      time_t now)
{
    struct pg_launch_heard heard = {.reply.answer = PG_ANSWER_TAKEN};
    const struct pg_ledger_entry *own = pg_ledger_find(ledger, message->launch);
    const struct pg_ledger_entry *start =
        pg_ledger_start(ledger, PG_KEY_OF_JOB, message->job, message->launch);
    unsigned known = own ? own->flags : 0;
    if (start)
        heard.start = *start;
    if (message->asks && !known)
        heard.reply = answer(ledger, message, start, mode, now);
    if (heard.reply.answer != PG_ANSWER_TAKEN)
        return heard;

    if (message->moment == PG_AT_LAUNCH)
        hear_launch(ledger, message, known, &heard);
    else
        heard.is_news = note(ledger, message, known,
                             message->moment == PG_AT_STEP ? PG_HEARD_REFUSED : PG_HEARD_ENDED);
    return heard;
}

static void conclude(struct pg_admission *admission, enum pg_admission_state state, bool starts)
{
    admission->state = state;
    admission->message.starts = starts;
    admission->message.asks = false;
}

static void meet(struct pg_admission *admission, enum pg_obstacle obstacle, bool only_warns)
{
    admission->obstacle = obstacle;
    conclude(admission, PG_ADMISSION_TO_REPORT, only_warns || admission->mode != PG_MODE_ENFORCE);
}

static void observe(struct pg_admission *admission)
{
    admission->mode = PG_MODE_OBSERVE;
    admission->message.lock = 0;
    conclude(admission, PG_ADMISSION_TO_REPORT, true);
}

static void hear_of_start(struct pg_admission *admission)
{
    if (admission->message.is_shared)
        conclude(admission, PG_ADMISSION_IS_STEP, false);
    else
        meet(admission, PG_OBSTACLE_STARTED, false);
}

static void hear_of_claim(struct pg_admission *admission)
{
    admission->message.lock = 0;
    meet(admission, PG_OBSTACLE_CLAIMED, admission->claimed_warns);
}

void pg_admission_begin(struct pg_admission *admission, bool known_start)
{
    struct pg_launch_message *message = &admission->message;
    admission->state = PG_ADMISSION_ASKS;
    message->asks = true;
    if (admission->mode == PG_MODE_OBSERVE)
        observe(admission);
    if (known_start && (message->is_shared || (message->starts && !message->may_repeat)))
        hear_of_start(admission);
}

void pg_admission_hear(struct pg_admission *admission, struct pg_launch_reply reply)
{
    switch (reply.answer) {
    case PG_ANSWER_TAKEN:
        conclude(admission, PG_ADMISSION_AGREED, admission->message.starts);
        break;
    case PG_ANSWER_OFF:
        admission->mode = PG_MODE_OFF;
        conclude(admission, PG_ADMISSION_AGREED, true);
        break;
    case PG_ANSWER_OBSERVE:
        observe(admission);
        break;
    case PG_ANSWER_LATE: /* this node is still waiting, so one of the two clocks is wrong */
        admission->message.answer_by = 0;
        break;
    case PG_ANSWER_STARTED:
        hear_of_start(admission);
        break;
    case PG_ANSWER_CLAIMED:
        admission->holder = reply.holder;
        admission->state = PG_ADMISSION_NEEDS_HOLDER;
        if (reply.holder == admission->message.rival.job_id ||
            (admission->lock_is_counted && !admission->has_siblings))
            hear_of_claim(admission);
        break;
    case PG_ANSWER_BLOCKED:
        pg_admission_give_up(admission);
        break;
    default:
        break;
    }
}

void pg_admission_hear_of_holder(struct pg_admission *admission, struct pg_rival rival,
                                 bool has_left)
{
    admission->state = PG_ADMISSION_ASKS;
    if (!admission->lock_is_counted && (has_left || rival.is_sibling))
        admission->message.replaces = admission->holder;
    else if (!admission->lock_is_counted || rival.is_sibling)
        admission->message.rival = rival;
    else
        hear_of_claim(admission);
}

void pg_admission_give_up(struct pg_admission *admission)
{
    const struct pg_launch_message *message = &admission->message;
    if (message->starts && admission->restarted && !message->may_repeat)
        meet(admission, PG_OBSTACLE_START_UNKNOWN, false);
    else if (message->starts && message->lock)
        meet(admission, PG_OBSTACLE_LOCK_UNKNOWN, admission->unknown_warns);
    else
        conclude(admission, PG_ADMISSION_TO_REPORT, message->starts);
}
