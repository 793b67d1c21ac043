/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Compares what a scan of the job's script found with this node's files. */
#include <errno.h>

#include "base/path.h"
#include "base/text.h"
#include "checks/path_lookup.h"
#include "checks/scan/launch_scan.h"
#include "checks/scan/mounts.h"
#include "checks/scan/site_setup.h"
#include "checks/scan/written_paths.h"
#include "checks/token/token.h"

/* Of each kind, so that a generated script cannot flood the job's output. */
#define MOST_WARNINGS 10

struct judge {
    struct pg_check *check;
    struct pg_scan scan;
    struct pg_written *written;
    const char *name; /* the script's */
    pg_strings reported;
    size_t token_binds;
};

static bool is_token_name(const char *path)
{
    return pg_equal(pg_path_name(path), "idtoken") || pg_ends_with(path, ".idtoken");
}

static bool is_token_folder(const char *path)
{
    const char *name = pg_path_name(path);
    return pg_equal(name, "tokens.d") || pg_equal(name, "tokens-orig.d");
}

static bool is_token(struct pg_pool *pool, const struct pg_script_bind *bind)
{
    return is_token_name(bind->source) || is_token_name(bind->destination) ||
           is_token_folder(bind->destination) ||
           is_token_folder(pg_path_folder(pool, bind->destination));
}

static bool declares(struct pg_check *check, pg_strings paths, const char *source)
{
    PG_EACH (path, paths) {
        const char *full = pg_path_resolve(check, pg_path_of_bind(check->pool, *path));
        if (pg_equal(pg_clean_path(check->pool, full), source))
            return true;
    }
    return false;
}

/* A token that lost to a later one of its list has not been reported, yet the script binds it. */
static bool is_declared_token(struct pg_check *check, const char *source)
{
    const char *chosen = pg_pairs_get(check->facts, PG_FACT_TOKEN "path");
    const pg_strings lists[] = {check->launch->tokens, check->launch->job_tokens};
    for (size_t i = 0; i < PG_COUNT(lists); i++)
        if (declares(check, lists[i], source) &&
            (lists[i].count == 1 || !chosen || pg_equal(chosen, source)))
            return true;
    return false;
}

static const char *doubt_about(struct judge *judge, const struct pg_script_bind *bind)
{
    if (bind->doubt)
        return bind->doubt;
    if (!pg_written_folders_exist(judge->written, bind))
        return "The script enters a folder that does not exist, so its paths may mean others.";
    return NULL;
}

/* What a script binds is taken for a pool's token by its name alone. */
static const char *doubt_about_kind(const struct pg_finding *finding)
{
    return finding->reason == &pg_reasons[PG_TOKEN_MALFORMED] ||
                   finding->reason == &pg_reasons[PG_TOKEN_SCOPE]
               ? "The file may serve another purpose; if not, name it in Token=."
               : NULL;
}

/* Leaves an error one only if it is certain. */
static void weigh(struct pg_check *check, struct pg_finding *finding, const char *source,
                  const char *doubt)
{
    bool enforces = check->launch->profile->scan_binds == PG_SCAN_ENFORCE;
    doubt = doubt ? doubt : doubt_about_kind(finding);
    if (!doubt && enforces)
        doubt = pg_site_setup_doubt(check, source);
    if (doubt)
        finding->detail =
            finding->detail ? pg_format(check->pool, "%s %s", finding->detail, doubt) : doubt;
    if (doubt || !enforces)
        finding->severity = PG_WARNING;
}

/* Says where the findings from `first` on come from. */
static void attribute(struct judge *judge, size_t first, const struct pg_script_bind *bind,
                      const char *doubt)
{
    struct pg_check *check = judge->check;
    struct pg_pool *pool = check->pool;
    const char *place = bind->line ? pg_format(pool, "%s:%u", judge->name, bind->line)
                                   : "the job's --container-mounts";
    for (size_t i = first; i < check->findings.count; i++) {
        struct pg_finding *finding = &check->findings.items[i];
        finding->message = pg_format(pool, "%s, and %s binds it to %s", finding->message, place,
                                     pg_printable(pool, bind->destination));
        if (finding->severity == PG_ERROR)
            weigh(check, finding, bind->source, doubt);
    }
    PG_PUSH(pool, &judge->reported, bind->source);
}

static void report_fault(struct judge *judge, const struct pg_script_bind *bind)
{
    struct pg_check *check = judge->check;
    struct pg_finding *finding = pg_add_finding(
        check->pool, &check->findings, PG_BIND_UNUSABLE, "Apptainer rejects %s since %s",
        *bind->source ? bind->source : "a source", bind->fault);
    finding->remedy =
        "Write it as -B SOURCE:DESTINATION[:ro] or --mount src=SOURCE,dst=DESTINATION.";
    attribute(judge, check->findings.count - 1, bind, bind->doubt);
}

static void report_absence(struct judge *judge, const struct pg_script_bind *bind, int number)
{
    struct pg_check *check = judge->check;
    size_t first = check->findings.count;
    if (number != ENOENT)
        pg_path_report_unusable(check, PG_BIND_UNUSABLE, "reach", bind->source, number);
    else if (is_token(check->pool, bind))
        pg_path_report_missing(
            check, PG_TOKEN_MISSING, bind->source,
            "Write the token where the nodes look, or correct the path in the script.");
    else
        pg_path_report_missing(check, PG_BIND_MISSING, bind->source, NULL);
    attribute(judge, first, bind, doubt_about(judge, bind));
}

/* Apptainer mounts a bad token without a word, so it is fatal only to a pilot that has no other. */
static void judge_token(struct judge *judge, const struct pg_script_bind *bind, bool is_folder)
{
    struct pg_check *check = judge->check;
    const char *doubt = doubt_about(judge, bind);
    if (!doubt && (is_folder || judge->token_binds > 1 || check->launch->tokens.count ||
                   check->launch->job_tokens.count))
        doubt = "The pilot may have another token.";
    size_t first = check->findings.count;
    pg_token_judge(check, bind->source);
    attribute(judge, first, bind, doubt);
}

static bool should_report(const struct judge *judge, const struct pg_script_bind *bind)
{
    struct pg_check *check = judge->check;
    bool flooded = check->findings.count >= MOST_WARNINGS &&
                   (bind->doubt || check->findings.count >= 2 * MOST_WARNINGS);
    return check->launch->profile->scan_binds != PG_SCAN_OFF && !flooded &&
           !pg_strings_have(judge->reported, bind->source);
}

/* Returns its status. */
static const char *judge_bind(struct judge *judge, const struct pg_script_bind *bind)
{
    struct pg_check *check = judge->check;
    if (bind->fault && should_report(judge, bind))
        report_fault(judge, bind);
    if (!bind->known)
        return "unknown";

    struct stat status;
    int number = pg_path_stat(check, bind->source, &status);
    if (number == 0 && !is_token(check->pool, bind))
        return "present";
    if ((number == ENOENT && bind->was_named) || pg_written_covers(judge->written, bind))
        return number ? "unknown" : "present";
    if (should_report(judge, bind) && !is_declared_token(check, bind->source)) {
        if (number == 0)
            judge_token(judge, bind, S_ISDIR(status.st_mode));
        else if (!declares(check, check->launch->binds, bind->source))
            report_absence(judge, bind, number);
    }
    return number ? "missing" : "present";
}

static void add_row(struct pg_check *check, const char *source, const char *destination,
                    unsigned line, const char *status)
{
    struct pg_pool *pool = check->pool;
    pg_pairs_add(pool, &check->facts, PG_FACT_BIND "source", pg_printable(pool, source));
    pg_pairs_add(pool, &check->facts, PG_FACT_BIND "destination", pg_printable(pool, destination));
    pg_pairs_add_number(pool, &check->facts, PG_FACT_BIND "line", line);
    pg_pairs_add(pool, &check->facts, PG_FACT_BIND "status", status);
}

static void add_unread_calls(const struct judge *judge, size_t binds_before)
{
    PG_EACH (call, judge->scan.unread_calls)
        if (call->binds_before == binds_before)
            add_row(judge->check, call->label, "?", call->line, "unknown");
}

static void judge_binds(struct judge *judge)
{
    struct pg_check *check = judge->check;
    judge->written = pg_written_create(check, &judge->scan);
    PG_EACH (bind, judge->scan.binds)
        judge->token_binds += is_token(check->pool, bind);
    size_t listed = 0;
    add_unread_calls(judge, listed);
    PG_EACH (bind, judge->scan.binds) {
        add_row(check, bind->source, bind->destination, bind->line, judge_bind(judge, bind));
        add_unread_calls(judge, ++listed);
    }
}

static void report_scan(const struct judge *judge)
{
    struct pg_check *check = judge->check;
    const struct pg_scan *scan = &judge->scan;
    for (size_t i = 0; i < scan->heredoc_commands.count && i < MOST_WARNINGS; i++)
        pg_add_finding(
            check->pool, &check->findings, PG_HEREDOC_COMMAND,
            "%s:%u is a comment in the unquoted here-document of line %u, so the shell runs what "
            "it has in backticks or $(...)",
            judge->name, scan->heredoc_commands.items[i].line,
            scan->heredoc_commands.items[i].opening_line);
    if (scan->stop_cause && check->launch->dry_run) {
        struct pg_finding *finding = pg_add_finding(check->pool, &check->findings, PG_CHECK_FAILED,
                                                    "the scan ended at %s:%u: %s", judge->name,
                                                    scan->stop_line, scan->stop_cause);
        finding->severity = PG_INFO;
        finding->remedy = "Declare the paths that the rest of the script binds in Bind=.";
    }
}

void pg_check_script(struct pg_check *check)
{
    const struct pg_launch *launch = check->launch;
    struct judge judge = {
        .check = check,
        .scan = pg_scan_launch(check, (struct pg_scan_extras){0}),
        .name = pg_printable(check->pool, launch->script_path ? launch->script_path : "script"),
    };
    /* `explain` lists the binds of any script. */
    if (launch->profile->scan_binds != PG_SCAN_OFF || launch->dry_run)
        judge_binds(&judge);
    report_scan(&judge);
}
