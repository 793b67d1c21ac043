/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/blame.h"

#include <string.h>

#include "base/text.h"
#include "checks/token/variable.h"
#include "core/template.h"

/* A job can bring these about even where the site chose what to check. */
static const enum pg_reason_id steered_by_job[] = {
    PG_TOKEN_SHORT_LIVED, /* by its time limit */
    PG_PROXY_EXPIRED,     /* likewise */
    PG_COMMAND_MISSING,   /* by its PATH */
    PG_CONTAINER_FAILED,  /* by its script's options */
};

static bool is_dispatchers(const struct pg_launch *launch)
{
    return launch->profile->match_user.count && !launch->tag_is_copy;
}

bool pg_blame_declares(struct pg_pool *pool, const struct pg_launch *launch, const char *template)
{
    pg_strings words = {0};
    struct pg_error ignored;
    if (launch->profile_is_from_job || pg_token_variable_name(template) ||
        pg_equal(template, PG_DISCOVER) || pg_template_reads_script(template) ||
        strstr(template, "{env:") || !pg_template_words(pool, template, &words, &ignored))
        return false;
    /* These differ from job to job, so that a start elsewhere says nothing of this path. */
    if (pg_strings_have(words, "work_dir") || pg_strings_have(words, "name") ||
        pg_strings_have(words, "job_id"))
        return false;
    return !words.count || is_dispatchers(launch);
}

bool pg_blame_is_declared(const struct pg_launch *launch, const char *value)
{
    PG_EACH (declared, launch->declared)
        if (*declared == value)
            return true;
    return false;
}

static bool is_steered(const struct pg_finding *finding)
{
    for (size_t i = 0; i < PG_COUNT(steered_by_job); i++)
        if (finding->reason == &pg_reasons[steered_by_job[i]])
            return true;
    return false;
}

void pg_blame_findings(const struct pg_launch *launch, bool is_declared, pg_findings *findings)
{
    PG_EACH (finding, *findings) {
        enum pg_exit code = finding->reason->exit_code;
        finding->blames_node = is_declared && (code == PG_EXIT_NEEDED || code == PG_EXIT_UNKNOWN) &&
                               (!is_steered(finding) || is_dispatchers(launch));
    }
}
