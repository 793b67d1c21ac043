/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "launch/report.h"

#include <string.h>

#include "base/text.h"

#define PREFIX "pilotguard."

/* A controller ignores a report whose moment came with a later release. */
static const char *const moments[] = {"launch", "step", "end", "failure"};

/* These keys are stored and travel between releases. */
#define MEMBERS(NUMBER, TEXT)                                                                      \
    NUMBER("launch", message.launch);                                                              \
    NUMBER("job", message.job);                                                                    \
    NUMBER("lock", message.lock);                                                                  \
    NUMBER("job_id", message.job_id);                                                              \
    TEXT("node", message.node);                                                                    \
    NUMBER("starts", message.starts);                                                              \
    NUMBER("asks", message.asks);                                                                  \
    NUMBER("may_repeat", message.may_repeat);                                                      \
    NUMBER("is_shared", message.is_shared);                                                        \
    NUMBER("replaces", message.replaces);                                                          \
    NUMBER("answer_by", message.answer_by);                                                        \
    NUMBER("user_id", message.user_id);                                                            \
    TEXT("submission", submission);                                                                \
    TEXT("array_task", array_task);                                                                \
    NUMBER("controller_silent", controller_silent);                                                \
    TEXT("config_digest", config_digest);                                                          \
    NUMBER("config_read_at", config_read_at);                                                      \
    NUMBER("exit_code", exit_code);                                                                \
    NUMBER("run_time", run_time_s);                                                                \
    NUMBER("restarts", restarts);                                                                  \
    NUMBER("submitted_by", submitted_by);                                                          \
    TEXT("comment", comment);                                                                      \
    NUMBER("comment_read_at", comment_read_at)

pg_pairs pg_report_encode(struct pg_pool *pool, const struct pg_report *report)
{
    pg_pairs pairs = {0};
    pg_pairs_add(pool, &pairs, "moment", moments[report->message.moment]);
#define PUT_NUMBER(key, member) pg_pairs_add_number(pool, &pairs, key, (long long)report->member)
#define PUT_TEXT(key, member) pg_pairs_add(pool, &pairs, key, report->member)
    MEMBERS(PUT_NUMBER, PUT_TEXT);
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
#define GET_NUMBER(key, member)                                                                    \
    report->member = (__typeof__(report->member))pg_pairs_get_number(pairs, key, 0)
#define GET_TEXT(key, member) report->member = pg_pairs_get(pairs, key)
    MEMBERS(GET_NUMBER, GET_TEXT);
    report->is_from_first_release = !report->message.launch;
    return report->is_from_first_release ||
           (report->message.node && pg_tag_read(pool, pg_pairs_get(pairs, "tag"), &report->tag));
}

pg_strings pg_report_to_list(struct pg_pool *pool, pg_pairs pairs)
{
    pg_strings list = {0};
    PG_EACH (pair, pairs)
        if (pair->value)
            PG_PUSH(pool, &list, pg_format(pool, PREFIX "%s=%s", pair->key, pair->value));
    return list;
}

pg_pairs pg_report_from_list(struct pg_pool *pool, pg_strings list)
{
    pg_pairs pairs = {0};
    PG_EACH (item, list) {
        const char *key = pg_after(*item, PREFIX);
        const char *equals = key ? strchr(key, '=') : NULL;
        if (equals)
            pg_pairs_add(pool, &pairs, pg_copy_bytes(pool, key, (size_t)(equals - key)),
                         pg_copy(pool, equals + 1));
    }
    return pairs;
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
    if (report->message.moment == PG_AT_STEP)
        tag = add_to(pool, report, present);
    if (pg_report_end_reason(report))
        tag = add_to(pool, report, has_tag && present.launch == PG_LAUNCH_STARTED ? present : tag);
    keep_start_mark(&tag, pg_tag_start_node(&present));
    keep_start_mark(&tag, started_on);
    return pg_tag_write(pool, report->comment, &tag);
}
