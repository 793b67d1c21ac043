/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Proxy: is this an X.509 proxy whose whole chain has life left? A worker parses it. */
#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "checks/path_lookup.h"
#include "checks/token/credential_file.h"
#include "checks/token/kind.h"
#include "checks/token/life.h"
#include "checks/token/proxy_protocol.h"
#include "core/template.h"
#include "os/worker.h"

/* What Globus allows for, and by which it dates a new proxy back. */
#define CLOCK_SKEW_S 300

static bool ask_worker(struct pg_check *check, const char *path, const char *text, pg_pairs *answer)
{
    struct pg_pool *pool = check->pool;
    struct pg_worker worker = {0};
    struct pg_error error;
    pg_pairs question = {0};
    pg_pairs_add(pool, &question, PG_PROXY_TEXT, text);
    pg_check_awaits(check, PG_PROXY_PROGRAM);
    bool answered =
        pg_worker_spawn(pool, &worker, PG_PROXY_PROGRAM, &error) &&
        pg_channel_ask(pool, worker.channel, question, answer, check->launch->deadline, &error);
    pg_worker_stop(&worker);
    if (answered)
        return true;
    struct pg_finding *finding = pg_add_finding(
        pool, &check->findings, error.number == ETIMEDOUT ? PG_CHECK_TIMEOUT : PG_CHECK_FAILED,
        PG_PROXY_PROGRAM " did not read %s on %s: %s", path, check->launch->node, error.message);
    if (error.number == ENOENT)
        finding->remedy = "Install a pilotguard that was built with OpenSSL, or leave Proxy= out.";
    return false;
}

static const char *first_to_end(struct pg_pool *pool, const char *path, pg_pairs answer)
{
    long long number = pg_pairs_get_number(answer, PG_PROXY_FIRST_TO_END, 1);
    return number == 1 ? pg_concat(pool, "the proxy ", path)
                       : pg_format(pool, "certificate %lld of %lld in the proxy %s", number,
                                   pg_pairs_get_number(answer, PG_PROXY_CERTIFICATES, 0), path);
}

static void judge_life(struct pg_check *check, const char *path, pg_pairs answer)
{
    struct pg_pool *pool = check->pool;
    const struct pg_launch *launch = check->launch;
    long long chain_end = pg_pairs_get_number(answer, PG_PROXY_NOT_AFTER, 0);
    long long voms_end = pg_pairs_get_number(answer, PG_PROXY_VOMS_END, chain_end);
    long long end = voms_end < chain_end ? voms_end : chain_end;
    const struct pg_life life = {
        .what = end < chain_end ? pg_concat(pool, "the VOMS extension of the proxy ", path)
                                : first_to_end(pool, path, answer),
        .left = (end - launch->now) * PG_SECOND,
        .now = launch->now,
        .end_time = launch->end_time};
    if (life.left <= 0)
        pg_add_finding(pool, &check->findings, PG_PROXY_EXPIRED, "%s expired %s ago", life.what,
                       pg_format_duration(pool, -life.left));
    else if (pg_pairs_get_number(answer, PG_PROXY_NOT_BEFORE, 0) > launch->now + CLOCK_SKEW_S)
        pg_add_finding(pool, &check->findings, PG_PROXY_EXPIRED,
                       "the proxy %s is not valid yet, by the clock of %s", path, launch->node)
            ->remedy = "Correct the clock of the node, or of the host that made the proxy.";
    else
        pg_life_judge(pool, launch->profile, &life, PG_PROXY_EXPIRED, &check->findings);
    pg_pairs_add_number(pool, &check->facts, PG_FACT_EXPIRY, end);
}

static void judge_access(struct pg_check *check, const char *path, const struct stat *status)
{
    const struct pg_launch *launch = check->launch;
    if (status->st_uid == launch->user.uid && !(status->st_mode & (S_IRWXG | S_IRWXO)))
        return;
    struct pg_finding *finding =
        pg_add_finding(check->pool, &check->findings, PG_PROXY_MALFORMED,
                       "%s has owner %u and mode %04o, so grid clients refuse it from uid %u", path,
                       status->st_uid, status->st_mode & ALLPERMS, launch->user.uid);
    finding->remedy = pg_reasons[PG_TOKEN_ACCESS].remedy;
    if (launch->profile->token_access != PG_ACCESS_STRICT)
        finding->severity = PG_WARNING;
}

static void judge_file(struct pg_check *check, const char *path)
{
    static const struct pg_credential_key key = {"Proxy", PG_PROXY_MISSING, PG_PROXY_MISSING};
    struct pg_file file;
    pg_pairs answer;
    if (!pg_credential_read(check, &key, path, &file))
        return;
    enum pg_credential_kind kind = pg_kind_of_text(check->pool, file.bytes);
    if (kind == PG_KIND_IDTOKEN || kind == PG_KIND_BEARER) {
        pg_add_finding(check->pool, &check->findings, PG_PROXY_MALFORMED, "%s holds %s", path,
                       pg_kind_text(kind))
            ->remedy = PG_KIND_REMEDY;
        return;
    }
    if (!ask_worker(check, path, file.bytes, &answer))
        return;
    const char *fault = pg_pairs_get(answer, PG_PROXY_FAULT);
    if (fault) {
        pg_add_finding(check->pool, &check->findings, PG_PROXY_MALFORMED, "%s %s", path,
                       strlen(file.bytes) < file.length ? "holds a NUL byte" : fault);
        return;
    }
    judge_life(check, path, answer);
    judge_access(check, path, &file.status);
}

void pg_check_proxy(struct pg_check *check)
{
    const char *path = pg_path_resolve(check, check->launch->proxy);
    size_t facts_before = check->facts.count;
    judge_file(check, path);
    if (pg_credential_excuse_staging(
            check, path, pg_template_reads_script(check->launch->profile->proxy), &check->findings))
        check->facts.count = facts_before;
}
