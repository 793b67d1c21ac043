/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Printing what an analysis found: one finding for each group of like nodes. */

#include <stdlib.h>
#include <string.h>

#include "cli/doctor/doctor.h"
#include "cli/doctor/network.h"
#include "core/tag.h"
#include "slurm/client/hostlist.h"

#define MOST_JOBS_NAMED 8

static const struct pg_reason network_suspect = {
    .name = PG_NETWORK_SUSPECT,
    .remedy = "Check the network. If the nodes are truly gone, raise --max-dead."};
static const struct pg_reason not_examined = {.name = "not-examined", .remedy = ""};

struct entry {
    const struct pg_case *found;
    const char *group_key;
};

struct group {
    const struct pg_case *found; /* stands for all */
    pg_strings names, jobs, profiles;
    const char *nodes, *state, *command;
    pg_seconds age; /* the least */
};

static const char *or_nothing(const char *text)
{
    return text ? text : "";
}

static const char *command_of(struct pg_pool *pool, const struct pg_case *found, const char *nodes)
{
    struct pg_target target = pg_case_target(pool, found, nodes);
    pg_strings commands = {0};
    for (enum pg_action action = 0; action < PG_ACTION_COUNT; action++)
        if (found->repair[action])
            PG_PUSH(pool, &commands, pg_action_command(pool, action, &target));
    return commands.count ? pg_join(pool, commands, "; ") : NULL;
}

/* Equal for cases that one finding can cover. Sorts by diagnosis, with the due ones first. */
static const char *group_key_of(struct pg_pool *pool, const struct pg_case *found)
{
    return pg_format(pool, "%d %02td %d %s|%s|%s|%s|%s|%s", !found->due,
                     found->diagnosis - pg_diagnoses, found->fixed, found->evidence,
                     or_nothing(found->hold), or_nothing(found->note), or_nothing(found->failure),
                     or_nothing(command_of(pool, found, "")),
                     found->diagnosis->repair_rule == PG_NO_REPAIR
                         ? ""
                         : pg_node_state_format(pool, found->view->node->state));
}

static int by_group_key(const void *one, const void *other)
{
    return strcmp(((const struct entry *)one)->group_key, ((const struct entry *)other)->group_key);
}

static int by_label(const void *one, const void *other)
{
    return strverscmp(*(const char *const *)one, *(const char *const *)other);
}

static void sort_unique(pg_strings *strings)
{
    PG_SORT(*strings, by_label);
    size_t kept = 0;
    PG_EACH (string, *strings)
        if (!kept || !pg_equal(strings->items[kept - 1], *string))
            strings->items[kept++] = *string;
    strings->count = kept;
}

static void add_jobs(struct pg_pool *pool, struct group *group, pg_job_refs jobs)
{
    PG_EACH (job, jobs) {
        struct pg_tag tag;
        PG_PUSH(pool, &group->jobs, (*job)->label);
        if (pg_tag_read(pool, (*job)->admin_comment, &tag))
            PG_PUSH(pool, &group->profiles, tag.profile);
    }
}

static struct group gather(const struct pg_analysis *analysis, const struct entry *entries,
                           size_t count)
{
    struct pg_pool *pool = analysis->pool;
    struct group group = {.found = entries->found, .age = INT64_MAX};
    pg_strings states = {0};
    for (size_t i = 0; i < count; i++) {
        const struct pg_node_view *view = entries[i].found->view;
        pg_seconds age = pg_case_age(analysis, entries[i].found);
        group.age = age < group.age ? age : group.age;
        PG_PUSH(pool, &group.names, view->node->name);
        PG_PUSH(pool, &states, pg_node_state_format(pool, view->node->state));
        add_jobs(pool, &group, view->completing);
        add_jobs(pool, &group, view->requiring);
        if (group.found->repair[PG_ACTION_DRAIN] && view->streak->profile)
            PG_PUSH(pool, &group.profiles, view->streak->profile);
    }
    group.age = group.age < 0 ? 0 : group.age; /* first seen by a later look of this pass */
    sort_unique(&states);
    sort_unique(&group.names);
    sort_unique(&group.jobs);
    sort_unique(&group.profiles);
    group.state = pg_join(pool, states, ", ");
    group.nodes = pg_hostlist_format(pool, group.names);
    group.command = command_of(pool, group.found, group.nodes);
    return group;
}

static const char *seconds_text(struct pg_pool *pool, pg_seconds seconds)
{
    return seconds ? pg_format_duration(pool, seconds * PG_SECOND) : "0s";
}

static const char *detail_of(struct pg_pool *pool, const struct group *group)
{
    struct pg_text text = {.pool = pool};
    pg_text_format(&text, "Seen for %s, as %s.", seconds_text(pool, group->age), group->state);
    pg_strings named = group->jobs;
    named.count = named.count > MOST_JOBS_NAMED ? MOST_JOBS_NAMED : named.count;
    if (named.count)
        pg_text_format(&text, " Holds up job%s %s", named.count > 1 ? "s" : "",
                       pg_join(pool, named, ", "));
    if (named.count < group->jobs.count)
        pg_text_format(&text, " and %zu more", group->jobs.count - named.count);
    pg_text_add(&text, named.count ? "." : "");
    if (group->profiles.count)
        pg_text_format(&text, " Pilots of: %s.", pg_join(pool, group->profiles, ", "));
    return pg_text_string(&text);
}

static const char *remedy_of(const struct pg_analysis *analysis, const struct group *group)
{
    struct pg_pool *pool = analysis->pool;
    const struct pg_case *found = group->found;
    const struct pg_diagnosis *diagnosis = found->diagnosis;
    if (!found->due && group->age < analysis->limits.grace)
        return pg_format(pool, "Still watching: the grace is %s, so run the doctor again later.",
                         seconds_text(pool, analysis->limits.grace));
    if (!found->due)
        return "Still watching for more evidence.";
    if (!group->command)
        return diagnosis->advice;

    const char *what;
    if (found->fixed)
        what = "Repaired with";
    else if (found->failure)
        what = pg_format(pool, "The repair failed: %s. It was", found->failure);
    else if (found->hold)
        what = pg_format(pool, "Left alone: %s. The repair would be", found->hold);
    else
        what = pg_format(pool, "Repair it with --fix=%s, or with", diagnosis->reason);
    const char *why = found->note ? found->note : diagnosis->advice;
    return pg_format(pool, "%s%s%s: %s", or_nothing(why), why ? " " : "", what, group->command);
}

static enum pg_severity severity_of(const struct pg_case *found)
{
    if (!found->due)
        return PG_INFO;
    if (found->failure)
        return PG_ERROR;
    return found->fixed ? PG_WARNING : found->diagnosis->severity;
}

static void report_group(struct pg_cli *cli, const struct pg_analysis *analysis,
                         const struct group *group)
{
    struct pg_pool *pool = analysis->pool;
    const struct pg_case *found = group->found;
    const char *message = pg_format(pool, "%s: %s", group->nodes, found->evidence);
    json_t *object = pg_cli_report(
        cli, &(struct pg_finding){.reason = &(struct pg_reason){.name = found->diagnosis->reason},
                                  .severity = severity_of(found),
                                  .message = pg_printable(pool, message),
                                  .detail = pg_printable(pool, detail_of(pool, group)),
                                  .remedy = pg_printable(pool, remedy_of(analysis, group))});
    json_t *more = json_pack(
        "{so so sb sb so sI so so so so}", "node", pg_cli_string(cli, group->nodes), "nodes",
        pg_cli_strings(cli, group->names), "fixed", found->fixed, "watching", !found->due, "state",
        pg_cli_string(cli, group->state), "age", (json_int_t)group->age, "jobs",
        pg_cli_strings(cli, group->jobs), "profiles", pg_cli_strings(cli, group->profiles),
        "command", pg_cli_string(cli, group->command), "held",
        pg_cli_string(cli, found->due ? found->hold : NULL));
    json_object_update(object, more);
    json_decref(more);
}

static void report_cases(struct pg_cli *cli, const struct pg_analysis *analysis)
{
    size_t count = analysis->cases.count;
    struct entry *entries = pg_alloc(analysis->pool, count, sizeof *entries);
    for (size_t i = 0; i < count; i++)
        entries[i] = (struct entry){&analysis->cases.items[i],
                                    group_key_of(analysis->pool, &analysis->cases.items[i])};
    qsort(entries, count, sizeof *entries, by_group_key);
    for (size_t first = 0, next = 0; first < count; first = next) {
        while (next < count && by_group_key(&entries[first], &entries[next]) == 0)
            next++;
        struct group group = gather(analysis, &entries[first], next - first);
        report_group(cli, analysis, &group);
    }
}

static void report_on_cluster(struct pg_cli *cli, const struct pg_reason *reason,
                              enum pg_severity severity, const char *message)
{
    json_t *object = pg_cli_report(cli, &(struct pg_finding){.reason = reason,
                                                             .severity = severity,
                                                             .message = message,
                                                             .remedy = reason->remedy});
    json_object_set_new(object, "node", json_null());
    json_object_set_new(object, "fixed", json_false());
}

void pg_doctor_report(struct pg_cli *cli, const struct pg_analysis *analysis, pg_strings unexamined)
{
    struct pg_pool *pool = analysis->pool;
    report_cases(cli, analysis);
    if (pg_analysis_suspects_network(analysis))
        report_on_cluster(cli, &network_suspect, PG_WARNING,
                          pg_format(pool, "%lld nodes look dead at once, so nothing is repaired",
                                    (long long)analysis->dead));
    PG_EACH (sentence, unexamined)
        report_on_cluster(cli, &not_examined, PG_WARNING, pg_printable(pool, *sentence));

    size_t nodes = analysis->views.count;
    json_object_set_new(cli->result, "nodes_examined", json_integer((json_int_t)nodes));
    json_object_set_new(cli->result, "grace", json_integer(analysis->limits.grace));
    if (json_array_size(json_object_get(cli->result, "findings")) == 0)
        pg_cli_print(cli, "Nothing is stuck on %zu node%s.\n", nodes, nodes == 1 ? "" : "s");
}

uint64_t pg_doctor_report_hash(const struct pg_analysis *analysis, pg_strings unexamined)
{
    struct pg_text text = {.pool = analysis->pool};
    pg_text_format(&text, "%d %s", pg_analysis_suspects_network(analysis),
                   pg_join(analysis->pool, unexamined, "\n"));
    /* On a busy cluster some node is always completing a job. */
    PG_EACH (found, analysis->cases)
        if (found->due || pg_case_has_repair(found))
            pg_text_format(&text, "%s %s\n", found->view->node->name,
                           group_key_of(analysis->pool, found));
    return pg_hash(text.bytes, text.length);
}
