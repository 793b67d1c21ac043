/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/check/audit.h"

#include <errno.h>
#include <unistd.h>

#include "base/pairs_codec.h"
#include "cli/cli.h"
#include "launch/report.h"
#include "os/accounts.h"
#include "os/worker.h"

#define GRACE_MS PG_SECOND /* lets a step that timed out by itself send its findings */

enum scope {
    ANYWHERE,
    CLUSTER, /* on a host that has slurm.conf */
    NODE,    /* there, unless it is only a controller */
};

static const struct fault {
    struct pg_reason reason;
    enum pg_severity severity;
    enum scope scope;
} faults[] = {
#define FAULT(id, word, severity, scope, next_step)                                                \
    {{.name = (word), .remedy = (next_step)}, PG_##severity, scope},
#include "cli/check/faults.def"
#undef FAULT
};

static bool is_within(const struct pg_audit *audit, enum scope scope)
{
    return scope == ANYWHERE || (audit->slurm_conf_path && (scope == CLUSTER || audit->is_node));
}

struct pg_finding *pg_audit_find(struct pg_audit *audit, enum pg_fault fault, const char *format,
                                 ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = pg_printable(audit->pool, pg_vformat(audit->pool, format, arguments));
    va_end(arguments);

    const struct fault *row = &faults[fault];
    enum pg_severity severity = is_within(audit, row->scope) ? row->severity : PG_WARNING;
    PG_PUSH(audit->pool, &audit->findings,
            (struct pg_finding){&row->reason, severity, message, .remedy = row->reason.remedy});
    return &audit->findings.items[audit->findings.count - 1];
}

void pg_audit_note(struct pg_audit *audit, const char *name, const char *value)
{
    pg_pairs_add(audit->pool, &audit->notes, name, value);
}

pg_deadline pg_audit_deadline(const struct pg_audit *audit)
{
    return pg_deadline_in(pg_cli_timeout(audit->config));
}

bool pg_audit_become(struct pg_audit *audit, const char *user_name)
{
    struct pg_user user;
    struct pg_error ignored;
    return pg_user_find(audit->pool, user_name, &user, &ignored) &&
           pg_user_become(audit->pool, &user, &ignored) && geteuid() == user.uid;
}

struct step_call {
    struct pg_audit audit;
    pg_audit_step *step;
    const void *subject;
};

static void run_step(struct pg_pool *pool, void *context)
{
    struct step_call *step_call = context;
    struct pg_audit *audit = &step_call->audit;
    audit->findings = (pg_findings){0};
    audit->notes = (pg_pairs){0};
    step_call->step(audit, step_call->subject);

    pg_pairs answer = {0};
    pg_pairs_nest(pool, &answer, "note.", audit->notes);
    pg_findings_encode(pool, &answer, audit->findings);
    pg_channel_send(pool, PG_WORKER_CHANNEL, answer, PG_NEVER, &(struct pg_error){0});
}

static const struct pg_reason *reason_named(const char *name)
{
    size_t i = PG_COUNT(faults) - 1;
    while (i && !pg_equal(faults[i].reason.name, name))
        i--;
    return &faults[i].reason;
}

static void take_answer(struct pg_audit *audit, pg_pairs answer)
{
    struct pg_pool *pool = audit->pool;
    pg_pairs notes = pg_pairs_nested(pool, answer, "note.");
    PG_EACH (note, notes)
        pg_audit_note(audit, note->key, note->value);

    pg_strings names = pg_pairs_get_all(pool, answer, "finding");
    pg_strings messages = pg_pairs_get_all(pool, answer, "finding.message");
    pg_strings severities = pg_pairs_get_all(pool, answer, "finding.severity");
    pg_strings remedies = pg_pairs_get_all(pool, answer, "finding.remedy");
    for (size_t i = 0; i < names.count; i++)
        PG_PUSH(pool, &audit->findings,
                (struct pg_finding){reason_named(names.items[i]),
                                    pg_severity_named(severities.items[i]), messages.items[i],
                                    .remedy = remedies.items[i]});
}

bool pg_audit_in_worker(struct pg_audit *audit, const char *what, pg_audit_step *step,
                        const void *subject)
{
    struct pg_pool *pool = audit->pool;
    struct step_call step_call = {*audit, step, subject};
    struct pg_worker worker = {0};
    struct pg_error error;
    pg_pairs answer;
    bool answered =
        pg_worker_fork(pool, &worker, run_step, &step_call, &error) &&
        pg_channel_receive(pool, worker.channel, &answer,
                           pg_deadline_in(pg_cli_timeout(audit->config) + GRACE_MS), &error);
    pg_worker_stop(&worker);
    if (answered)
        take_answer(audit, answer);
    else if (error.number == ETIMEDOUT)
        pg_audit_find(audit, PG_FAULT_NO_ANSWER, "%s gave no answer within %s", what,
                      pg_format_duration(pool, pg_cli_timeout(audit->config)));
    else
        pg_audit_find(audit, PG_FAULT_NO_ANSWER, "%s could not be checked: %s", what,
                      error.message);
    return answered;
}
