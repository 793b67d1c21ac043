/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/explain/explanation.h"

#include <unistd.h>

#include "base/pairs_codec.h"
#include "cli/explain/no_pilot.h"
#include "cli/table.h"
#include "core/credential_text.h"
#include "core/verdict.h"

static const struct pg_reason job_submit_lua_not_run = {.name = "job-submit-lua-not-run"};

static void show_config(const struct pg_explanation *explanation)
{
    struct pg_cli *cli = explanation->cli;
    const char *path = pg_cli_config_path(cli);
    bool is_absent = explanation->config->is_default;
    json_object_set_new(cli->result, "config", pg_cli_string(cli, is_absent ? NULL : path));
    if (is_absent)
        pg_cli_print(cli,
                     "There is no configuration here: %s does not exist.\n"
                     "If the controller has one, name a copy of it with --config.\n%s",
                     pg_printable(cli->pool, path),
                     explanation->existing || explanation->decision.profile ? "\n" : "");
}

static void show_existing(const struct pg_explanation *explanation)
{
    struct pg_cli *cli = explanation->cli;
    const char *id = pg_cli_option(cli, "job");
    const char *profile = explanation->existing->tag.profile;
    json_t *unchecked = pg_cli_strings(cli, explanation->unchecked);
    json_object_set_new(cli->result, "job",
                        json_pack("{ss so so}", "id", id, "profile", pg_cli_string(cli, profile),
                                  "unchecked", unchecked));
    if (profile)
        pg_cli_print(cli, "Job %s is tagged as a pilot of profile \"%s\".\n", id,
                     pg_printable(cli->pool, profile));
    else
        pg_cli_print(cli, "Job %s has no pilot's tag.\n", id);
    pg_cli_print(cli, "Here it is as if submitted again, with the values that it has now.\n"
                      "Slurm does not give out its environment or its --pilot options.\n");
    if (explanation->unchecked.count)
        pg_cli_print(cli, "Not checked: %s.\n", pg_join(cli->pool, explanation->unchecked, ", "));
    pg_cli_print(cli, "\n");
}

static void show_profile(const struct pg_explanation *explanation)
{
    struct pg_cli *cli = explanation->cli;
    const struct pg_decision *decision = &explanation->decision;
    const struct pg_profile *profile = decision->profile;
    struct pg_job job = explanation->submission.job;
    json_t *captures = json_object();
    json_object_set_new(cli->result, "profile", pg_cli_string(cli, profile ? profile->name : NULL));
    json_object_set_new(cli->result, "mode",
                        pg_cli_string(cli, profile ? pg_mode_name(profile->mode) : NULL));
    json_object_set_new(
        cli->result, "tag",
        pg_cli_string(cli, profile ? pg_tag_format(cli->pool, &decision->tag) : NULL));
    json_object_set_new(cli->result, "captures", captures);
    json_object_set_new(cli->result, "misses", json_array());
    if (!profile && explanation->config->is_default)
        return;
    if (!profile) {
        job.partition = job.partition ? job.partition : explanation->default_partition;
        pg_explain_no_pilot(cli, explanation->config, &job);
        return;
    }
    pg_cli_print(cli, "Job \"%s\" is a pilot of profile \"%s\" (%s), mode %s.\n",
                 pg_printable(cli->pool, job.name ? job.name : ""), profile->name,
                 pg_printable(cli->pool, profile->place), pg_mode_name(profile->mode));
    PG_EACH (capture, decision->tag.captures) {
        json_object_set_new(captures, capture->key, pg_cli_string(cli, capture->value));
        pg_cli_print(cli, "  {%s} is %s\n", capture->key, pg_printable(cli->pool, capture->value));
    }
}

/* A script or a variable may hold a secret, so only the fact of the edit is shown. */
static json_t *edit_value(const struct pg_cli *cli, const struct pg_pair *edit)
{
    const struct pg_field *field = pg_field_named(edit->key);
    uint64_t number;
    if (edit->value && (!field || pg_equal(edit->key, "script")))
        return json_string("(not shown)");
    if (field && field->bits && pg_parse_number(edit->value, UINT64_MAX, &number))
        return json_integer((json_int_t)number);
    return pg_cli_string(cli, edit->value);
}

static void show_edits(struct pg_cli *cli, const char *member, const char *title, pg_pairs edits)
{
    json_t *object = json_object();
    json_object_set_new(cli->result, member, object);
    if (edits.count)
        pg_cli_print(cli, "\n%s\n", title);
    PG_EACH (edit, edits) {
        bool is_secret = edit->value && pg_credential_find(edit->value);
        json_t *value = is_secret ? json_string("(a credential)") : edit_value(cli, edit);
        const char *text = json_is_string(value) ? json_string_value(value) : edit->value;
        const char *key = pg_printable(cli->pool, edit->key);
        pg_cli_print(cli, "  %s = %s\n", key, text ? pg_printable(cli->pool, text) : "(unset)");
        json_object_set_new(object, key, value);
    }
}

static pg_pairs all_edits(const struct pg_explanation *explanation, bool withheld)
{
    struct pg_pool *pool = explanation->cli->pool;
    const struct pg_decision *decision = &explanation->decision;
    pg_pairs edits = {0};
    if (decision->rejected)
        return edits;
    pg_pairs_nest(pool, &edits, "", withheld ? decision->withheld : decision->edits);
    if (withheld == decision->tag.observe)
        pg_pairs_nest(pool, &edits, PG_EDIT_ENV, explanation->outcome.environment);
    return edits;
}

static enum pg_colour colour_of(const char *status)
{
    if (pg_equal(status, "present"))
        return PG_GREEN;
    return pg_equal(status, "missing") ? PG_RED : PG_YELLOW;
}

static void show_binds(const struct pg_explanation *explanation)
{
    struct pg_cli *cli = explanation->cli;
    json_t *binds = json_array();
    json_object_set_new(cli->result, "binds", binds);
    struct pg_table table = {.pool = cli->pool, .alignment = "><<<", .indent = "  "};
    pg_table_titles(&table, "LINE,STATUS,SOURCE,DESTINATION");

    pg_pairs facts = pg_pairs_nested(cli->pool, explanation->outcome.facts, PG_FACT_BIND);
    for (size_t i = 0; i + 4 <= facts.count; i += 4) {
        pg_pairs bind = {facts.items + i, 4, 0};
        const char *source = pg_pairs_get(bind, "source");
        const char *destination = pg_pairs_get(bind, "destination");
        const char *status = pg_pairs_get(bind, "status");
        long long line = pg_pairs_get_number(bind, "line", 0);
        json_array_append_new(binds,
                              json_pack("{so so sI ss}", "source", pg_cli_string(cli, source),
                                        "destination", pg_cli_string(cli, destination), "line",
                                        (json_int_t)line, "status", status));
        pg_table_add(&table, PG_PLAIN, "%lld", line);
        pg_table_add(&table, colour_of(status), "%s", status);
        pg_table_add(&table, PG_PLAIN, "%s", source ? source : "?");
        pg_table_add(&table, PG_PLAIN, "%s", destination ? destination : "?");
    }
    if (facts.count)
        pg_cli_print(cli, "\nBinds in the script:\n%s", pg_table_text(&table));
}

static void show_findings(const struct pg_explanation *explanation, pg_strings notices,
                          pg_findings findings)
{
    if (notices.count || findings.count)
        pg_cli_print(explanation->cli, "\n");
    PG_EACH (notice, notices) {
        json_array_append_new(json_object_get(explanation->cli->result, "notices"),
                              pg_cli_string(explanation->cli, *notice));
        pg_cli_print(explanation->cli, "The submitter is told: %s\n", *notice);
    }
    PG_EACH (finding, findings) {
        struct pg_finding shown = *finding;
        if (shown.severity == PG_ERROR &&
            (explanation->decision.tag.observe || !explanation->decision.profile))
            shown.severity = PG_WARNING;
        pg_cli_report(explanation->cli, &shown);
    }
}

/* It has no sandbox, and explain promises to have no side effect. */
static void warn_of_job_submit_lua(const struct pg_explanation *explanation)
{
    struct pg_pool *pool = explanation->cli->pool;
    if (!explanation->config->job_submit_lua.script || explanation->existing)
        return;
    const char *path = pg_printable(pool, explanation->config->job_submit_lua.script);
    struct pg_finding warning = {
        &job_submit_lua_not_run, PG_WARNING,
        pg_format(pool, "JobSubmitLua=%s was not run, and may change or reject the job first",
                  path),
        .remedy =
            pg_format(pool, "Write the job as a case, and run `pilotguard policy test %s`.", path)};
    show_findings(explanation, (pg_strings){0}, (pg_findings){&warning, 1, 0});
}

static void show_unchecked(const struct pg_explanation *explanation)
{
    struct pg_cli *cli = explanation->cli;
    json_object_set_new(cli->result, "unchecked", pg_cli_strings(cli, explanation->needing_id));
    if (explanation->needing_id.count)
        pg_cli_print(cli, "\nNot checked, since the job has no id yet: %s.\n",
                     pg_printable(cli->pool, pg_join(cli->pool, explanation->needing_id, ", ")));
}

struct verdict {
    const char *word, *sentence;
};

static struct verdict verdict_of(const struct pg_explanation *explanation)
{
    struct pg_pool *pool = explanation->cli->pool;
    const struct pg_decision *decision = &explanation->decision;
    const struct pg_finding *at_submit = pg_findings_error(decision->findings);
    const struct pg_finding *error =
        at_submit ? at_submit : pg_findings_error(explanation->outcome.findings);
    const struct pg_finding *of_output = pg_findings_error(explanation->of_output);
    if (!decision->profile)
        return (struct verdict){"untouched", "It would be left alone."};
    if (of_output)
        return (struct verdict){
            "refused",
            pg_format(pool, "On this host, now, Slurm would fail it before its script: %s.",
                      of_output->reason->name)};
    if (!error)
        return (struct verdict){"start", "On this host, now, it would start."};
    const char *reason = error->reason->name;
    if (decision->tag.observe)
        return (struct verdict){
            "start",
            pg_format(pool, "It would start, but Mode=enforce would refuse it: %s.", reason)};
    if (at_submit)
        return (struct verdict){"rejected", pg_format(pool, "sbatch would reject it: %s.", reason)};
    return (struct verdict){
        "refused", pg_format(pool, "On this host, now, it would be refused with exit code %d: %s.",
                             (int)error->reason->exit_code, reason)};
}

/* What sees the job before pilotguard does, or NULL. A job that Slurm has is past that. */
static const char *earlier_editor(const struct pg_explanation *explanation)
{
    if (explanation->existing)
        return NULL;
    if (explanation->earlier_plugin)
        return pg_concat(explanation->cli->pool, "job_submit/", explanation->earlier_plugin);
    return explanation->config->job_submit_lua.script ? "JobSubmitLua" : NULL;
}

/* Exit status 1 says that the job would be refused, so only a certain verdict may give it. */
static void show_certainty(const struct pg_explanation *explanation, struct verdict verdict)
{
    struct pg_cli *cli = explanation->cli;
    const char *editor = earlier_editor(explanation);
    bool lacks_config = explanation->config->is_default;
    bool is_certain = !lacks_config && !editor;
    json_object_set_new(cli->result, "verdict", json_string(is_certain ? verdict.word : "unknown"));
    json_object_set_new(cli->result, "provisional",
                        pg_cli_string(cli, is_certain || lacks_config ? NULL : verdict.word));
    if (lacks_config)
        pg_cli_print(cli, "\nThere is no verdict without the configuration.\n");
    else if (editor)
        pg_cli_print(cli,
                     "\nThere is no verdict, since %s sees the job first.\n"
                     "If that accepts it unchanged:\n  %s\n",
                     pg_printable(cli->pool, editor), verdict.sentence);
    else
        pg_cli_print(cli, "\n%s\n", verdict.sentence);
    if (lacks_config || (editor && cli->status == PG_CLI_FOUND))
        cli->status = PG_CLI_FAILED;
}

static void show_verdict(const struct pg_explanation *explanation)
{
    struct pg_cli *cli = explanation->cli;
    const struct pg_decision *decision = &explanation->decision;
    show_certainty(explanation, verdict_of(explanation));
    if (explanation->needs_other_folder)
        pg_cli_print(cli, "But not if it is submitted from this folder, where its user cannot "
                          "write its output: output-unwritable.\n");
    if (explanation->submission.script_is_rejected)
        pg_cli_print(cli, "But first correct the script, which sbatch does not take as it is.\n");
    if (decision->profile && geteuid() != 0 && explanation->job.user_id != geteuid())
        pg_cli_print(cli,
                     "The checks ran with your rights. Only root can take the job's user's.\n");
}

void pg_explanation_show(const struct pg_explanation *explanation)
{
    json_object_set_new(explanation->cli->result, "notices", json_array());
    show_config(explanation);
    if (explanation->existing)
        show_existing(explanation);
    show_profile(explanation);
    show_edits(explanation->cli, "edits", "Edits:", all_edits(explanation, false));
    show_edits(explanation->cli, "withheld",
               "Edits that observe mode leaves out:", all_edits(explanation, true));
    show_binds(explanation);
    warn_of_job_submit_lua(explanation);
    show_findings(explanation, (pg_strings){0}, explanation->submission.doubts);
    show_findings(explanation, explanation->decision.notices, explanation->decision.findings);
    show_findings(explanation, (pg_strings){0}, explanation->of_output);
    show_findings(explanation, explanation->outcome.notices, explanation->outcome.findings);
    show_unchecked(explanation);
    show_verdict(explanation);
}
