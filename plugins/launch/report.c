/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "launch/report.h"

#include <string.h>

#include "base/members.h"
#include "base/text.h"

#define PREFIX "pilotguard."

/* A controller ignores a report whose moment came with a later release. */
static const char *const moments[] = {"launch", "step", "end", "failure", "idle"};

/* These keys are stored and travel between releases. One that is absent stands for 0. */
#define OF_MESSAGE(member) PG_MEMBER(struct pg_report, #member, message.member)
#define OWN(member) PG_MEMBER(struct pg_report, #member, member)
static const struct pg_member members[] = {OF_MESSAGE(launch),
                                           OF_MESSAGE(job),
                                           OF_MESSAGE(lock),
                                           OF_MESSAGE(job_id),
                                           OF_MESSAGE(node),
                                           OF_MESSAGE(starts),
                                           OF_MESSAGE(asks),
                                           OF_MESSAGE(may_repeat),
                                           OF_MESSAGE(is_shared),
                                           OF_MESSAGE(replaces),
                                           OF_MESSAGE(answer_by),
                                           OF_MESSAGE(user_id),
                                           OF_MESSAGE(step),
                                           OF_MESSAGE(follows),
                                           OF_MESSAGE(rival.job),
                                           OF_MESSAGE(rival.job_id),
                                           OF_MESSAGE(rival.user_id),
                                           OF_MESSAGE(rival.is_sibling),
                                           OWN(submission),
                                           OWN(array_task),
                                           OWN(controller_silent),
                                           OWN(lingers),
                                           OWN(config_digest),
                                           OWN(config_read_at),
                                           OWN(exit_code),
                                           PG_MEMBER(struct pg_report, "run_time", run_time_s),
                                           OWN(node_drains),
                                           OWN(credential_until),
                                           OWN(idle_s),
                                           OWN(restarts),
                                           OWN(submitted_by),
                                           OWN(is_by_node_clock),
                                           OWN(comment),
                                           OWN(comment_read_at),
                                           OWN(tasks_to_say),
                                           {0}};

pg_pairs pg_report_encode(struct pg_pool *pool, const struct pg_report *report)
{
    pg_pairs pairs = {0};
    pg_pairs_add(pool, &pairs, "moment", moments[report->message.moment]);
    pg_members_encode(pool, &pairs, members, report);
    pg_pairs_add(pool, &pairs, "tag", pg_tag_format(pool, &report->tag));
    pg_findings_encode(pool, &pairs, report->findings);
    return pairs;
}

bool pg_report_decode(struct pg_pool *pool, pg_pairs pairs, struct pg_report *report)
{
    size_t moment = 0;
    while (moment < PG_COUNT(moments) && !pg_equal(pg_pairs_get(pairs, "moment"), moments[moment]))
        moment++;
    if (moment == PG_COUNT(moments))
        return false;
    *report = (struct pg_report){.message.moment = (enum pg_moment)moment,
                                 .findings = pg_findings_decode(pool, pairs)};
    pg_members_decode(pairs, members, report);
    return report->message.launch && report->message.node &&
           pg_tag_read(pool, pg_pairs_get(pairs, "tag"), &report->tag);
}

pg_strings pg_report_to_list(struct pg_pool *pool, const struct pg_report *report)
{
    pg_pairs pairs = pg_report_encode(pool, report);
    pg_strings list = {0};
    PG_EACH (pair, pairs)
        if (pair->value)
            PG_PUSH(pool, &list, pg_format(pool, PREFIX "%s=%s", pair->key, pair->value));
    return list;
}

bool pg_report_from_list(struct pg_pool *pool, pg_strings list, struct pg_report *report)
{
    pg_pairs pairs = {0};
    PG_EACH (item, list) {
        const char *key = pg_after(*item, PREFIX);
        const char *equals = key ? strchr(key, '=') : NULL;
        if (equals)
            pg_pairs_add(pool, &pairs, pg_copy_bytes(pool, key, (size_t)(equals - key)),
                         pg_copy(pool, equals + 1));
    }
    return pg_report_decode(pool, pairs, report);
}

/* A task of an array gets its job id when it starts, and may get another after a crash. */
uint64_t pg_report_job_key(struct pg_pool *pool, const struct pg_report *report)
{
    const char *origin = report->submission && !report->message.is_shared
                             ? report->submission
                             : pg_format(pool, "%lld", (long long)report->submitted_by);
    const char *text = report->array_task
                           ? pg_format(pool, "%s %s", origin, report->array_task)
                           : pg_format(pool, "%s %u", origin, report->message.job_id);
    return pg_hash(text, strlen(text));
}

const char *pg_report_end_reason(const struct pg_report *report)
{
    if (report->message.moment == PG_AT_END)
        return pg_reasons[PG_SHORT_RUN].name;
    return report->message.moment == PG_AT_FAILURE ? pg_reasons[PG_SCRIPT_FAILED].name : NULL;
}

struct pg_launch_heard pg_report_hear_idleness(const struct pg_report *report,
                                               const struct pg_profile *profile)
{
    bool may_end = profile && profile->mode == PG_MODE_ENFORCE && profile->max_idle &&
                   report->idle_s * PG_SECOND >= profile->max_idle;
    return (struct pg_launch_heard){.reply.answer = report->idle_s && !may_end ? PG_ANSWER_OBSERVE
                                                                               : PG_ANSWER_TAKEN};
}

static void keep_start_mark(struct pg_tag *tag, const char *node)
{
    if (!node || pg_tag_has_start_mark(tag))
        return;
    if (tag->launch == PG_LAUNCH_NONE) {
        tag->launch = PG_LAUNCH_STARTED;
        tag->node = node;
    } else {
        tag->started = node;
    }
}

/* A step and an end only add to the tag of the launch. */
static struct pg_tag add_to(struct pg_pool *pool, const struct pg_report *report, struct pg_tag tag)
{
    const struct pg_finding *error = pg_findings_error(report->findings);
    if (!tag.reason)
        tag.reason = pg_report_end_reason(report);
    if (error && !pg_strings_have(tag.warnings, error->reason->name)) {
        tag.warnings = pg_strings_copy(pool, tag.warnings);
        PG_PUSH(pool, &tag.warnings, error->reason->name);
    }
    return tag;
}

const char *pg_report_comment(struct pg_pool *pool, const struct pg_report *report,
                              const char *started_on)
{
    struct pg_tag tag = report->tag;
    struct pg_tag present;
    pg_tag_read(pool, report->comment, &present);
    bool has_tag = !pg_empty(present.profile);
    /* A step's own tag is from its environment, where its user may have put anything. */
    if (report->message.moment == PG_AT_STEP && !has_tag)
        return report->comment;
    if (report->message.moment == PG_AT_LAUNCH) {
        tag.idle_notes = (pg_strings){0};
        tag.credential_until = report->message.starts ? report->credential_until : 0;
    }
    if (report->message.moment == PG_AT_STEP)
        tag = add_to(pool, report, present);
    if (pg_report_end_reason(report))
        tag = add_to(pool, report, has_tag && present.launch == PG_LAUNCH_STARTED ? present : tag);
    keep_start_mark(&tag, pg_tag_start_node(&present));
    keep_start_mark(&tag, started_on);
    return pg_tag_write(pool, report->comment, &tag);
}
