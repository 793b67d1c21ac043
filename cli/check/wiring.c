/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Do slurm.conf and plugstack.conf ask for the plugins, and in the right way? */
#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "cli/check/audit.h"
#include "job_submit_lua/files.h"
#include "os/file.h"

static bool is_ours(const char *name)
{
    return pg_equal(name, "pilotguard") || pg_equal(name, "job_submit/pilotguard");
}

/* The script without its line comments and its white space. */
static const char *condense(struct pg_pool *pool, const char *script)
{
    struct pg_text text = {.pool = pool};
    for (const char *at = script; *at; at += pg_after(at, "--") ? strcspn(at, "\n") : 1)
        if (!isspace((unsigned char)*at) && !pg_after(at, "--"))
            pg_text_add_char(&text, *at);
    return pg_text_string(&text);
}

/* It does if it only returns success, or if it looks for the word as the remedy does. */
static bool lets_verdicts_pass(const char *condensed)
{
    const char *function = strstr(condensed, "slurm_job_modify");
    const char *body = function ? strchr(function, ')') : NULL;
    return pg_after(body, ")returnslurm.SUCCESSend") || pg_after(body, ")return0end") ||
           strstr(condensed, ":find(\"pilotguard\")") || strstr(condensed, ":find('pilotguard')");
}

static void check_job_submit_lua(struct pg_audit *audit, const void *path)
{
    const char *script = pg_file_text(audit->pool, path, PG_JOB_SUBMIT_LUA_LARGEST_SCRIPT);
    if (script && !lets_verdicts_pass(condense(audit->pool, script)))
        pg_audit_find(audit, PG_FAULT_SUBMIT_LUA,
                      "slurm_job_modify in %s sees each of the nodes' verdicts as an update from "
                      "root; if it refuses one, the pilot's tag is not written",
                      (const char *)path);
}

static void check_job_submit(struct pg_audit *audit)
{
    pg_strings names = pg_audit_list(audit, "jobsubmitplugins");
    size_t end = names.count;
    while (end && !is_ours(names.items[end - 1]))
        end--;
    if (!end)
        pg_audit_find(audit, PG_FAULT_SUBMIT_UNLISTED,
                      "JobSubmitPlugins in %s lacks pilotguard, so no job becomes a pilot",
                      audit->slurm_conf_path);
    else if (end < names.count)
        pg_audit_find(audit, PG_FAULT_SUBMIT_NOT_LAST,
                      "JobSubmitPlugins in %s has %s after pilotguard, where it can change a job "
                      "unseen, or undo no-requeue and the tag",
                      audit->slurm_conf_path, names.items[end]);
    if (end && (pg_strings_have(names, "lua") || pg_strings_have(names, "job_submit/lua")))
        pg_audit_in_worker(audit, audit->slurms_script, check_job_submit_lua, audit->slurms_script);
}

static void check_spank_line(struct pg_audit *audit, const struct pg_plugstack_line *line)
{
    if (pg_equal(line->keyword, "optional"))
        pg_audit_find(audit, PG_FAULT_SPANK_OPTIONAL,
                      "%s: the plugin is optional, so a node that cannot load it starts pilots "
                      "unchecked, in silence",
                      line->place);
    else if (!pg_equal(line->keyword, "required"))
        pg_audit_find(audit, PG_FAULT_SPANK_UNLISTED,
                      "%s: Slurm ignores this line, since \"%s\" is not \"required\"", line->place,
                      line->keyword);
    PG_EACH (argument, line->arguments)
        if (!pg_after(*argument, "config=/"))
            pg_audit_find(audit, PG_FAULT_SPANK_ARGUMENT, "%s: the plugin cannot use \"%s\"",
                          line->place, *argument);
}

void pg_audit_wiring(struct pg_audit *audit)
{
    check_job_submit(audit);
    PG_EACH (line, audit->spank_lines)
        check_spank_line(audit, line);
    if (!audit->spank_lines.count)
        pg_audit_find(audit, PG_FAULT_SPANK_UNLISTED,
                      "%s does not name spank_pilotguard.so, so no launch is checked",
                      audit->plugstack_path);
}
