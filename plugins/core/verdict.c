/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "core/verdict.h"

#include <string.h>

#include "base/text.h"

#define OUR_WORD "pilotguard: "

enum pg_mode pg_verdict_mode(const struct pg_profile *profile, const struct pg_tag *tag)
{
    return pg_mode_cap(profile->mode, tag->observe ? PG_MODE_OBSERVE : PG_MODE_ENFORCE);
}

bool pg_verdict_only_warns(const struct pg_config *config, const struct pg_profile *profile,
                           const struct pg_reason *reason)
{
    if (pg_strings_have(profile->warn, reason->name))
        return true;
    if (reason == &pg_reasons[PG_POLICY_ERROR])
        return config->on_policy_error == PG_DOUBT_ALLOW;
    return reason->exit_code == PG_EXIT_UNKNOWN && profile->on_unknown == PG_DOUBT_ALLOW;
}

void pg_verdict_soften(const struct pg_config *config, const struct pg_profile *profile,
                       pg_findings *findings)
{
    PG_EACH (finding, *findings)
        if (finding->severity == PG_ERROR &&
            pg_verdict_only_warns(config, profile, finding->reason))
            finding->severity = PG_WARNING;
}

bool pg_verdict_hear_policy(struct pg_pool *pool, const struct pg_policy_answer *answer,
                            pg_findings *findings)
{
    if (answer->verdict == PG_POLICY_ACCEPTS)
        return true;
    enum pg_reason_id reason =
        answer->verdict == PG_POLICY_REFUSES ? PG_POLICY_REFUSED : PG_POLICY_ERROR;
    pg_add_finding(pool, findings, reason, "%s",
                   pg_empty(answer->text) ? pg_reasons[reason].meaning : answer->text);
    return false;
}

void pg_verdict_waive(const struct pg_policy_answer *answer, pg_findings *findings)
{
    PG_EACH (index, answer->waived) {
        if (*index >= findings->count)
            continue;
        struct pg_finding *finding = &findings->items[*index];
        if (pg_after(finding->reason->name, "token-") || pg_after(finding->reason->name, "bind-"))
            finding->severity = PG_WARNING;
    }
}

void pg_verdict_find_started(struct pg_pool *pool, pg_findings *findings, uint32_t job_id,
                             const char *started_on, const char *node)
{
    pg_add_finding(pool, findings, PG_ALREADY_STARTED,
                   "job %u has started once%s%s, and must not start again on %s", job_id,
                   started_on ? ", on " : "", started_on ? started_on : "", node);
}

void pg_verdict_find_claimed(struct pg_pool *pool, pg_findings *findings, const char *lock,
                             bool is_counted, const char *holder)
{
    struct pg_finding *finding =
        pg_add_finding(pool, findings, PG_ALREADY_CLAIMED, "%s was claimed by %s", lock, holder);
    if (!is_counted)
        finding->remedy = "Nothing is needed: it can start again once that job has left the queue.";
}

void pg_verdict_find_mark_unknown(struct pg_pool *pool, pg_findings *findings, uint32_t job_id,
                                  const char *node)
{
    pg_add_finding(
        pool, findings, PG_CHECK_TIMEOUT,
        "job %u was restarted, and %s cannot reach the start mark that says if it ran before",
        job_id, node)
        ->remedy = pg_reasons[PG_RECORD_LOST].remedy;
}

const struct pg_finding *pg_verdict_refusal(const struct pg_tag *tag, pg_findings findings)
{
    return tag->observe ? NULL : pg_findings_error(findings);
}

void pg_verdict_mark(struct pg_pool *pool, struct pg_tag *tag, pg_findings findings,
                     const char *node)
{
    const struct pg_finding *error = pg_findings_error(findings);
    tag->started = pg_tag_start_node(tag);
    tag->launch = pg_verdict_refusal(tag, findings) ? PG_LAUNCH_REFUSED : PG_LAUNCH_STARTED;
    tag->reason = error ? error->reason->name : NULL;
    tag->node = node;
    tag->warnings = (pg_strings){0};
    PG_EACH (finding, findings)
        if (finding->severity == PG_WARNING &&
            !pg_strings_have(tag->warnings, finding->reason->name))
            PG_PUSH(pool, &tag->warnings, finding->reason->name);
}

static void add_finding(struct pg_text *text, struct pg_finding finding, bool observe)
{
    if (observe && finding.severity == PG_ERROR) {
        finding.severity = PG_WARNING;
        finding.message = pg_format(text->pool, "%s (observe mode: not refused)", finding.message);
    }
    pg_text_format(text, "%s%s", text->length ? "\n" : "", pg_finding_text(text->pool, &finding));
}

const char *pg_verdict_text(struct pg_pool *pool, const struct pg_tag *tag, pg_findings findings)
{
    if (!findings.count)
        return "";
    struct pg_text text = {.pool = pool};
    const struct pg_finding *error = pg_findings_error(findings);
    if (error)
        add_finding(&text, *error, tag->observe);
    PG_EACH (finding, findings)
        if (finding != error && finding->severity != PG_INFO)
            add_finding(&text, *finding, tag->observe);
    return pg_text_string(&text);
}

static void add_harmless_line(struct pg_text *text, const char *line)
{
    static const char special[] = ";()<>&|$\\{}*?";
    static const char plain[] = ",[][]+/__[]+.";
    size_t start = text->length;
    pg_text_add(text, pg_after(line, OUR_WORD) ? "" : OUR_WORD);
    for (line = pg_printable(text->pool, line); *line; line++) {
        const char *found = strchr(special, *line);
        if (found)
            pg_text_add_char(text, plain[found - special]);
        else if (!strchr("'\"`", *line))
            pg_text_add_char(text, *line);
    }
    for (char *at = pg_text_string(text) + start; (at = strstr(at, "Submitted batch job"));)
        *strchr(at, ' ') = '-';
}

const char *pg_verdict_harmless(struct pg_pool *pool, const char *lines)
{
    struct pg_text text = {.pool = pool};
    pg_strings each = pg_split(pool, lines, '\n');
    PG_EACH (line, each) {
        pg_text_add(&text, text.length ? "\n" : "");
        add_harmless_line(&text, *line);
    }
    return pg_text_string(&text);
}
