/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pilotguard why: one job's history, in plain words. */

#include <inttypes.h>
#include <string.h>
#include <sys/wait.h>

#include "cli/commands.h"
#include "cli/history/history.h"
#include "cli/history/job_history.h"
#include "cli/history/pilots.h"
#include "cli/history/why_now.h"
#include "cli/job_id.h"

/* By event, then by outcome. */
static const char *const sentences[PG_EVENT_COUNT][PG_OUTCOME_COUNT] = {
    [PG_EVENT_SUBMIT] = {"Submitted", "Rejected at submission",
                         "Submitted, though enforce mode would have rejected it"},
    [PG_EVENT_UPDATE] = {"Updated", "An update was refused",
                         "Updated, though enforce mode would have refused that"},
    [PG_EVENT_LAUNCH] = {"Started", "Refused before its script ran",
                         "Started, though enforce mode would have refused it"},
    [PG_EVENT_STEP] = {"A step started", "A step was refused",
                       "A step started, though enforce mode would have refused it"},
    [PG_EVENT_END] =
        {[PG_OUTCOME_ENDED_EARLY] = "Ended early", [PG_OUTCOME_FAILED] = "Its script failed"},
    [PG_EVENT_LEFT] =
        {[PG_OUTCOME_ALLOWED] = "Left the queue", [PG_OUTCOME_FAILED] = "Lost to a fault"},
};

/* Slurm's states whose names do not say it. */
static const struct pg_pair ends[] = {
    {"TIMEOUT", "at its time limit"},
    {"PREEMPTED", "to make room for another job"},
    {"DEADLINE", "since it could not meet its deadline"},
};

static const enum pg_colour colours[PG_OUTCOME_COUNT] = {PG_GREEN, PG_RED, PG_YELLOW, PG_YELLOW,
                                                         PG_YELLOW};

static const char *job_name(const struct pg_job_history *history)
{
    if (history->job)
        return history->job->name;
    return pg_pairs_get(history->entries.items[0].job, "name");
}

/* An array's own id is also that of its last task, whose history could be taken for that of all. */
static const char *unasked_task(const struct pg_job_history *history)
{
    if (history->array_task)
        return NULL;
    PG_EACH (entry, history->entries)
        if (entry->array_task)
            return entry->array_task;
    const char *label = history->job ? history->job->label : "";
    return strchr(label, '_') && !strchr(label, '[') ? label : NULL;
}

static void show_heading(struct pg_cli *cli, const char *id, const struct pg_job_history *history)
{
    struct pg_pool *pool = cli->pool;
    const struct pg_journal_entry *first = history->entries.items;
    const char *name = job_name(history);
    const char *user = pg_history_user(pool, first->user_id);
    const char *captures = pg_journal_entry_captures(pool, first);
    const char *line = pg_format(pool, "Job %s%s is %s's pilot of profile \"%s\"%s%s.", id,
                                 name ? pg_format(pool, " (%s)", name) : "", user, first->profile,
                                 *captures ? ", with " : "", captures);
    pg_cli_print(cli, "%s\n", pg_printable(pool, line));
    if (unasked_task(history))
        pg_cli_print(cli, "It is the array task %s; each other task has a story of its own.\n",
                     pg_printable(pool, unasked_task(history)));
    if (first->observe)
        pg_cli_print(cli, "It is only observed: pilotguard changes and refuses nothing.\n");
    if (history->overwritten_with)
        pg_cli_print(cli, "Its AdminComment has been overwritten, and now says: %s\n",
                     pg_printable(pool, history->overwritten_with));
    pg_cli_print(cli, "\n");

    json_t *members = json_object();
    PG_EACH (capture, first->captures)
        json_object_set_new(members, capture->key, pg_cli_string(cli, capture->value));
    json_object_set_new(cli->result, "name", pg_cli_string(cli, name));
    json_object_set_new(cli->result, "user", pg_cli_string(cli, user));
    json_object_set_new(cli->result, "profile", pg_cli_string(cli, first->profile));
    json_object_set_new(cli->result, "captures", members);
    json_object_set_new(cli->result, "mode", json_string(first->observe ? "observe" : "enforce"));
}

static bool overrode_requeue(const struct pg_journal_entry *entry)
{
    return pg_strings_have(entry->edits, "requeue") &&
           pg_equal(pg_pairs_get(entry->job, "requeue"), "1");
}

/* The edit of the begin time is told as the delay that it is. */
static void add_edits(struct pg_text *text, const struct pg_journal_entry *entry,
                      const struct pg_tag_wait *wait)
{
    const char *who = entry->observe ? "Enforce mode would have" : "pilotguard";
    bool is_put_off = entry->delay_s || wait->avoided_nodes || wait->avoid_hold || wait->pause_hold;
    pg_strings others = {0};
    PG_EACH (edit, entry->edits)
        if (!pg_equal(*edit, "requeue") && !pg_strings_have(others, *edit) &&
            !(pg_equal(*edit, "begin_time") && is_put_off))
            PG_PUSH(text->pool, &others, *edit);
    if (overrode_requeue(entry))
        pg_text_format(text, " %s %s its --requeue.", who,
                       entry->observe ? "overridden" : "overrode");
    else if (pg_strings_have(entry->edits, "requeue"))
        pg_text_format(text, " %s turned requeue off.", who);
    if (others.count)
        pg_text_format(text, " %s set %s.", who, pg_join(text->pool, others, ", "));
}

static void add_end(struct pg_text *text, const struct pg_journal_entry *entry)
{
    pg_text_format(text, " It ended %s", entry->state);
    for (size_t i = 0; i < PG_COUNT(ends); i++)
        if (pg_equal(ends[i].key, entry->state))
            pg_text_format(text, ", %s,", ends[i].value);
    if (entry->node)
        pg_text_format(text, " after %s.",
                       pg_format_duration(text->pool, entry->run_time_s * PG_SECOND));
    else
        pg_text_add(text, " without having had a node.");
}

static const char *details_of(struct pg_pool *pool, const struct pg_journal_entry *entry,
                              const struct pg_tag_wait *wait)
{
    struct pg_text text = {.pool = pool};
    if (entry->reason && !entry->findings.count)
        pg_text_format(&text, " The reason was %s.", entry->reason);
    if (entry->state)
        add_end(&text, entry);
    add_edits(&text, entry, wait);
    if (entry->event == PG_EVENT_SUBMIT && wait->pause_hold)
        pg_text_add(&text, " It was put off, since its source was paused.");
    if (entry->delay_s)
        pg_text_format(&text, " Back-off %s it by %s, since its source kept failing.",
                       entry->observe ? "would have delayed" : "delayed",
                       pg_format_duration(pool, entry->delay_s * PG_SECOND));
    if (entry->delay_s && wait->failed_job)
        pg_text_format(&text, " The last failure was job %" PRIu64 ", with %s.", wait->failed_job,
                       wait->failed_reason ? wait->failed_reason : "an unknown reason");
    if (entry->event == PG_EVENT_SUBMIT && wait->avoided_nodes)
        pg_text_format(&text, " It was to keep off %s, where its source had just failed.",
                       wait->avoided_nodes);
    if (entry->failures > 1)
        pg_text_format(&text, " That made %u failures in a row from its source.", entry->failures);
    return pg_printable(pool, pg_text_string(&text));
}

/* A finding that did not stop the pilot is not reported as an error. */
static void report_findings(struct pg_cli *cli, const struct pg_journal_entry *entry)
{
    PG_EACH (each, entry->findings) {
        struct pg_finding finding = *each;
        if (entry->outcome != PG_OUTCOME_REFUSED && finding.severity == PG_ERROR)
            finding.severity = PG_WARNING;
        finding.message = pg_printable(cli->pool, finding.message);
        finding.detail = finding.detail ? pg_printable(cli->pool, finding.detail) : NULL;
        finding.remedy = pg_printable(cli->pool, finding.remedy);
        pg_cli_report(cli, &finding);
    }
    if (entry->outcome == PG_OUTCOME_REFUSED)
        cli->status = PG_CLI_FOUND;
}

static json_t *show_entry(struct pg_cli *cli, const struct pg_journal_entry *entry,
                          const struct pg_tag_wait *wait)
{
    struct pg_pool *pool = cli->pool;
    const char *sentence = sentences[entry->event][entry->outcome];
    if (pg_equal(entry->reason, pg_reasons[PG_IDLE].name))
        sentence = "Ended as idle";
    bool is_neutral = entry->event == PG_EVENT_LEFT && entry->outcome == PG_OUTCOME_ALLOWED;
    pg_cli_print(cli, "%s  %s%s.%s\n", pg_history_time(pool, entry->time),
                 entry->node ? pg_printable(pool, pg_format(pool, "%s: ", entry->node)) : "",
                 pg_paint(pool, is_neutral ? PG_PLAIN : colours[entry->outcome],
                          sentence ? sentence : pg_outcome_names[entry->outcome]),
                 details_of(pool, entry, wait));
    report_findings(cli, entry);
    json_t *event =
        json_pack("{sI ss ss so so sI}", "time", (json_int_t)entry->time, "event",
                  pg_event_names[entry->event], "outcome", pg_outcome_names[entry->outcome],
                  "reason", pg_cli_string(cli, entry->reason), "node",
                  pg_cli_string(cli, entry->node), "delay", (json_int_t)entry->delay_s);
    if (entry->exit_code)
        json_object_set_new(event, "exit_code", json_integer(entry->exit_code));
    if (entry->exit_code_is_cut)
        json_object_set_new(event, "or_exit_code",
                            json_integer(entry->exit_code + PG_EXIT_CODE_CUT));
    if (overrode_requeue(entry) && !entry->observe)
        json_object_set_new(event, "requeue_overridden", json_true());
    if (entry->state)
        json_object_set_new(event, "state", pg_cli_string(cli, entry->state));
    if (entry->exit_code || entry->state)
        json_object_set_new(event, "run_time", json_integer(entry->run_time_s));
    return event;
}

static bool has_output(const struct pg_job_history *history)
{
    PG_EACH (entry, history->entries)
        if (pg_equal(entry->reason, pg_reasons[PG_OUTPUT_UNWRITABLE].name))
            return false;
    return true;
}

static void show_dead_node(struct pg_cli *cli, const struct pg_queued_job *job)
{
    struct pg_pool *pool = cli->pool;
    struct pg_snapshot snapshot = {.now = time(NULL)};
    struct pg_error ignored;
    if (!(job->active || job->completing) ||
        !pg_cluster_settings_load(pool, &snapshot.settings, &ignored) ||
        !pg_nodes_load(pool, &snapshot.nodes, &ignored))
        return;
    const char *dead = pg_pilots_dead_node(pool, &snapshot, pg_node_views_of(pool, &snapshot), job);
    if (!dead)
        return;
    pg_cli_print(cli, "Its node %s.\n%s\n", pg_printable(pool, dead),
                 job->completing ? "It is a zombie: it cannot end until that node answers, or "
                                   "`pilotguard doctor` frees it."
                                 : "It may not be running at all; see `pilotguard doctor`.");
    json_object_set_new(cli->result, "dead_node", pg_cli_string(cli, dead));
}

/* sacct may have cut the code. A refusal's is small, and the journal has that of a script. */
static const char *exit_code_of(struct pg_pool *pool, const struct pg_job_history *history)
{
    uint32_t code = (uint32_t)WEXITSTATUS(history->job->wait_status);
    bool is_cut = history->job->exit_code_is_cut;
    PG_EACH (entry, history->entries) {
        const struct pg_reason *reason = pg_reason_named(entry->reason);
        uint32_t known = entry->exit_code_is_cut ? 0 : entry->exit_code;
        if (entry->outcome == PG_OUTCOME_REFUSED && reason)
            known = reason->exit_code;
        if (is_cut && known % PG_EXIT_CODE_CUT == code)
            return pg_exit_code_text(pool, known, false);
    }
    return pg_exit_code_text(pool, code, is_cut);
}

static void show_conclusion(struct pg_cli *cli, const char *data_dir,
                            const struct pg_job_history *history)
{
    const struct pg_queued_job *job = history->job;
    if (!job) {
        pg_cli_print(cli, "\nNeither the queue nor accounting tells of it now.\n");
        pg_why_show_now(cli, data_dir, history);
        return;
    }
    pg_cli_print(cli, "\nSlurm has it as %s", pg_printable(cli->pool, job->state));
    if (WIFEXITED(job->wait_status) && WEXITSTATUS(job->wait_status))
        pg_cli_print(cli, ", with exit code %s", exit_code_of(cli->pool, history));
    if (pg_equal(job->end_state, "PREEMPTED") && !pg_equal(job->state, job->end_state))
        pg_cli_print(cli, ", after a preemption");
    if (job->pending && !job->held && job->eligible > time(NULL))
        pg_cli_print(cli, ", not to begin before %s", pg_history_time(cli->pool, job->eligible));
    pg_cli_print(cli, ".\n");
    pg_why_show_now(cli, data_dir, history);
    show_dead_node(cli, job);
    if (history->from_tag && json_array_size(json_object_get(cli->result, "findings")))
        pg_cli_print(cli, "This is what its tag says; %s has the details.\n",
                     has_output(history) ? "the job's own output"
                                         : "`pilotguard why` on the controller");
}

static void show_history(struct pg_cli *cli, const char *data_dir, const char *id,
                         const struct pg_job_history *history)
{
    json_t *events = json_array();
    json_t *sources = json_array();
    json_object_set_new(cli->result, "job", json_string(id));
    json_object_set_new(cli->result, "pilot",
                        history->is_in_doubt ? json_null() : json_boolean(history->entries.count));
    json_object_set_new(cli->result, "state",
                        pg_cli_string(cli, history->job ? history->job->state : NULL));
    json_object_set_new(cli->result, "events", events);
    json_object_set_new(cli->result, "sources", sources);
    PG_EACH (source, history->sources)
        json_array_append_new(sources, json_string(*source));

    if (history->is_in_doubt) {
        pg_cli_print(
            cli,
            "Job %s may be a pilot: its AdminComment was set without a tag. An administrator's "
            "`pilotguard why` on the controller can tell.\n",
            id);
        return;
    }
    if (!history->entries.count) {
        pg_cli_print(cli, "Job %s is not a pilot, so pilotguard left it alone.\n", id);
        return;
    }
    show_heading(cli, id, history);
    PG_EACH (entry, history->entries)
        json_array_append_new(events, show_entry(cli, entry, &history->wait));
    show_conclusion(cli, data_dir, history);
}

static void run(struct pg_cli *cli)
{
    const char *id = cli->arguments.items[0];
    struct pg_job_history history = {0};
    struct pg_error error;
    if (!pg_job_id_read(cli->pool, id, &history.id, &history.array_task, &error)) {
        pg_cli_fail(cli, "%s", error.message);
        return;
    }
    pg_strings errors = {0};
    struct pg_config *config = pg_history_config(cli, &errors);
    if (!config)
        return;
    pg_job_history_gather(cli->pool, config, &history);
    if (history.job || history.entries.count) {
        show_history(cli, config->data_dir, id, &history);
        return;
    }
    pg_cli_fail(cli, "found nothing about job %s in the queue, in accounting or in the journal",
                id);
    PG_EACH (trouble, history.troubles)
        pg_cli_fail(cli, "%s", *trouble);
}

const struct pg_command pg_command_why = {
    .name = "why",
    .arguments = "JOBID",
    .summary = "Tell what became of one job, and why",
    .least_arguments = 1,
    .most_arguments = 1,
    .run = run,
};
