/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "core/reason.h"

#include "base/text.h"

const struct pg_reason pg_reasons[PG_REASON_COUNT] = {
#define REASON(id, name, code, scope, meaning, remedy)                                             \
    [PG_##id] = {name, code, meaning, remedy, scope},
#include "core/reasons.def"
#undef REASON
};

const struct pg_reason *pg_reason_named(const char *name)
{
    for (size_t i = 0; i < PG_REASON_COUNT; i++)
        if (pg_equal(pg_reasons[i].name, name))
            return &pg_reasons[i];
    return NULL;
}

const char *pg_severity_name(enum pg_severity severity)
{
    static const char *const names[] = {"info", "warning", "error"};
    return names[severity];
}

enum pg_severity pg_severity_named(const char *name)
{
    if (pg_equal(name, "error"))
        return PG_ERROR;
    return pg_equal(name, "info") ? PG_INFO : PG_WARNING;
}

static struct pg_finding *add(struct pg_pool *pool, pg_findings *findings,
                              const struct pg_reason *reason, const char *message)
{
    PG_PUSH(pool, findings,
            (struct pg_finding){.reason = reason,
                                .severity = reason->exit_code ? PG_ERROR : PG_WARNING,
                                .message = pg_printable(pool, message),
                                .remedy = reason->remedy});
    return &findings->items[findings->count - 1];
}

struct pg_finding *pg_add_finding(struct pg_pool *pool, pg_findings *findings,
                                  enum pg_reason_id reason, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = pg_vformat(pool, format, arguments);
    va_end(arguments);
    return add(pool, findings, &pg_reasons[reason], message);
}

const struct pg_finding *pg_findings_error(pg_findings findings)
{
    const struct pg_finding *first = NULL;
    PG_EACH (finding, findings) {
        if (finding->severity != PG_ERROR)
            continue;
        if (finding->reason->exit_code != PG_EXIT_UNKNOWN)
            return finding;
        if (!first)
            first = finding;
    }
    return first;
}

const char *pg_finding_text(struct pg_pool *pool, const struct pg_finding *finding)
{
    struct pg_text text = {.pool = pool};
    pg_text_format(&text, "pilotguard: %s%s: %s",
                   finding->severity == PG_ERROR ? "" : "warning: ", finding->reason->name,
                   finding->message);
    if (finding->detail)
        pg_text_format(&text, "\n  %s", finding->detail);
    pg_text_format(&text, "\n  %s", finding->remedy);
    return pg_text_string(&text);
}

void pg_findings_encode(struct pg_pool *pool, pg_pairs *message, pg_findings findings)
{
    PG_EACH (finding, findings) {
        pg_pairs_add(pool, message, "finding", finding->reason->name);
        pg_pairs_add(pool, message, "finding.severity", pg_severity_name(finding->severity));
        pg_pairs_add(pool, message, "finding.message", finding->message);
        pg_pairs_add(pool, message, "finding.detail", finding->detail);
        pg_pairs_add(pool, message, "finding.remedy", finding->remedy);
        if (finding->blames_node)
            pg_pairs_add(pool, message, "finding.blames_node", "1");
    }
}

static void decode_part(struct pg_finding *finding, const char *part, const char *value)
{
    if (pg_equal(part, "message"))
        finding->message = value;
    else if (pg_equal(part, "detail"))
        finding->detail = value;
    else if (pg_equal(part, "remedy"))
        finding->remedy = value;
    else if (pg_equal(part, "blames_node"))
        finding->blames_node = true;
    else if (pg_equal(part, "severity") && !pg_equal(value, "error"))
        finding->severity = pg_severity_named(value);
}

pg_findings pg_findings_decode(struct pg_pool *pool, pg_pairs message)
{
    pg_findings findings = {0};
    struct pg_finding *finding = NULL;
    PG_EACH (pair, message) {
        const char *part = pg_after(pair->key, "finding.");
        if (pg_equal(pair->key, "finding")) {
            const struct pg_reason *reason = pg_reason_named(pair->value);
            finding = reason ? add(pool, &findings, reason, reason->meaning) : NULL;
        } else if (finding && part && pair->value) {
            decode_part(finding, part, pg_printable(pool, pair->value));
        }
    }
    return findings;
}
