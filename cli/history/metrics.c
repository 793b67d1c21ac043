/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pilotguard metrics: the controller's counters and the doctor's findings, for Prometheus. */

#include <errno.h>
#include <inttypes.h>

#include "cli/commands.h"
#include "cli/doctor/summary.h"
#include "cli/history/history.h"
#include "cli/history/metrics_sources.h"
#include "cli/history/zero_counters.h"
#include "cli/sources/exchange.h"
#include "cli/sources/state.h"
#include "os/file.h"
#include "slurm/client/hostlist.h"
#include "store/status.h"

#define DEFAULT_SOURCES 50
#define MOST_SOURCES 1000
#define NANOS_PER_SECOND 1e9

/* The families that pg_counters_count and the controller's writer keep. */
static const struct counted {
    const char *key, *name, *labels, *help;
} counted[] = {
    {"decisions", "decisions_total", "profile,mode,event,outcome,reason",
     "Decisions about pilots, on the controller and on the nodes."},
    {"warnings", "warnings_total", "profile,reason", "Findings that only warned."},
    {"delays", "backoff_delays_total", "profile,mode",
     "Pilots that back-off delayed, or would have."},
    {"ends", "ends_total", "profile,state", "Pilots that left the queue, by Slurm's state."},
    {"script_failures", "script_failures_total", "profile,exit_code",
     "Pilots that started, and whose script failed."},
    {"script_failure_seconds", "script_failure_seconds_total", "profile,exit_code",
     "The time for which those scripts ran."},
    {PG_COUNTER_DROPPED, "journal_dropped_lines_total", NULL,
     "Lines that a full, slow or hung disk kept out of the journal."},
    {PG_COUNTER_POLICY_FAILURES, "policy_failures_total", NULL,
     "Calls of the policy on the controller that gave no verdict."},
    {PG_COUNTER_JOB_SUBMIT_LUA_CALLS, "job_submit_lua_calls_total", "hook",
     "Requests that were given to JobSubmitLua."},
    {PG_COUNTER_JOB_SUBMIT_LUA_FAILURES, "job_submit_lua_failures_total", "cause",
     "Those of them on which it gave no answer of its own."},
};

static void add_counters(struct pg_page *page, const struct pg_counters *counters)
{
    for (const struct counted *family = counted; family < counted + PG_COUNT(counted); family++) {
        pg_page_begin_family(page, family->name, "counter", family->help);
        if (!family->labels)
            pg_page_add_sample(page, "", NULL, NULL,
                               (double)pg_counters_get(counters, family->key));
        PG_EACH (counter, counters->list) {
            const char *values = pg_after(pg_after(counter->key, family->key), "\t");
            if (values)
                pg_page_add_sample(page, "", family->labels, values, (double)counter->value);
        }
    }
}

/* `kind` is the value of that label, or NULL if there is none. */
static void add_histogram(struct pg_page *page, const struct pg_counters *counters,
                          const char *histogram, const char *kind)
{
    struct pg_pool *pool = page->cli->pool;
    const char *label = kind ? "kind" : NULL;
    uint64_t count = 0;
    for (size_t bucket = 0; bucket < PG_LATENCY_BUCKETS; bucket++) {
        const char *bound =
            bucket == PG_LATENCY_BUCKETS - 1
                ? "+Inf"
                : pg_format(pool, "%g", (double)pg_latency_bounds[bucket] / NANOS_PER_SECOND);
        count += pg_counters_get(counters, pg_counters_bucket_key(pool, histogram, bucket));
        pg_page_add_sample(page, "_bucket", kind ? "kind,le" : "le",
                           kind ? pg_format(pool, "%s\t%s", kind, bound) : bound, (double)count);
    }
    uint64_t sum =
        pg_counters_get(counters, pg_counters_bucket_key(pool, histogram, PG_LATENCY_BUCKETS));
    pg_page_add_sample(page, "_sum", label, kind, (double)sum / NANOS_PER_SECOND);
    pg_page_add_sample(page, "_count", label, kind, (double)count);
}

static void add_job_submit_lua(struct pg_page *page, const struct pg_status *status)
{
    pg_page_begin_family(page, "job_submit_lua_seconds", "histogram",
                         "Time that a request spent on JobSubmitLua, with the wait for its turn.");
    add_histogram(page, status->counters, PG_COUNTER_JOB_SUBMIT_LUA_LATENCY, NULL);
    pg_page_add_gauge(page, "job_submit_lua_broken", "1 while JobSubmitLua does not load as it is.",
                      status->health.script.broken);
    pg_page_add_gauge(page, "job_submit_lua_uncontained",
                      "1 while JobSubmitLua runs inside slurmctld.",
                      status->health.script_in_daemon);
}

static void add_health(struct pg_page *page, const struct pg_health *health)
{
    pg_page_add_gauge(page, "config_broken",
                      "1 while the controller cannot use pilotguard.conf as it is.",
                      health->config_broken);
    pg_page_add_gauge(page, "policy_broken",
                      "1 while the controller cannot use the policy as it is.",
                      health->policy.broken);
    pg_page_add_gauge(page, "policy_skipped",
                      "1 while the controller skips a hook, for one source or for all.",
                      health->policy.skipped);
    if (!health->policy.hash)
        return;
    pg_page_begin_family(page, "policy_info", "gauge", "The hash of the policy in force.");
    pg_page_add_sample(page, "", "hash",
                       pg_format(page->cli->pool, "%016" PRIx64, health->policy.hash), 1);
    pg_page_add_gauge(page, "policy_age_seconds",
                      "Time since the controller loaded the policy in force.",
                      difftime(time(NULL), health->policy.loaded_at));
}

/* `counts` has that of enforce mode first. */
static void add_by_mode(struct pg_page *page, const char *name, const char *help,
                        const size_t *counts)
{
    pg_page_begin_family(page, name, "gauge", help);
    pg_page_add_sample(page, "", "mode", "enforce", (double)counts[false]);
    pg_page_add_sample(page, "", "mode", "observe", (double)counts[true]);
}

/* Several sources may keep off one node. */
static size_t count_once(struct pg_pool *pool, pg_strings nodes)
{
    return nodes.count ? pg_hostlist_expand(pool, pg_hostlist_format(pool, nodes)).count : 0;
}

static void add_backoff(struct pg_page *page, const struct pg_backoff_lists *table)
{
    struct pg_pool *pool = page->cli->pool;
    size_t delayed[2] = {0};
    size_t probing[2] = {0};
    pg_strings nodes[2] = {0};
    PG_EACH (source, table->sources) {
        struct pg_source_state state = pg_source_state_of_row(pool, table, source, time(NULL));
        delayed[source->observe] += source->delay_s > 0;
        probing[source->observe] += state.next_probe && !state.pause;
        PG_EACH (node, state.avoided)
            PG_PUSH(pool, &nodes[source->observe], *node);
    }
    add_by_mode(page, "backoff_sources", "Sources whose new pilots wait, or would.", delayed);
    add_by_mode(page, "probing_sources", "Sources whose pilots wait for a probe, or would.",
                probing);
    add_by_mode(page, "avoided_nodes", "Nodes that some source keeps off, or would.",
                (size_t[]){count_once(pool, nodes[false]), count_once(pool, nodes[true])});
}

static void add_pauses(struct pg_page *page, struct pg_backoff_lists *table)
{
    static const char *const labels[2][2] = {{"enforce\toperator", "enforce\tprolog-failed"},
                                             {"observe\toperator", "observe\tprolog-failed"}};
    unsigned counts[2][2] = {0};
    pg_exchange_drop_old_pauses(table);
    PG_EACH (pause, table->pauses)
        counts[pause->is_idle][pause->is_automatic]++;
    pg_page_begin_family(page, "paused_sources", "gauge",
                         "Pauses, each of one source or of several.");
    for (size_t mode = 0; mode < 2; mode++)
        for (size_t cause = 0; cause < 2; cause++)
            pg_page_add_sample(page, "", "mode,cause", labels[mode][cause], counts[mode][cause]);
}

static void add_controller(struct pg_page *page, struct pg_status *status)
{
    add_counters(page, status->counters);
    pg_page_begin_family(page, "submit_hook_seconds", "histogram",
                         "Time in the submit hook, for pilots and for other jobs.");
    add_histogram(page, status->counters, PG_LATENCY_OF_PILOTS, "pilot");
    add_histogram(page, status->counters, PG_LATENCY_OF_OTHERS, "other");
    add_job_submit_lua(page, status);
    add_health(page, &status->health);
    add_backoff(page, &status->table);
    add_pauses(page, &status->table);
}

static void add_doctor(struct pg_page *page, const char *data_dir)
{
    struct pg_doctor_summary summary;
    if (!pg_doctor_summary_read(page->cli->pool, data_dir, &summary))
        return;
    pg_page_add_gauge(page, "doctor_timestamp_seconds", "When the doctor last looked.",
                      (double)summary.time);
    pg_page_begin_family(page, "doctor_findings", "gauge",
                         "Nodes with each of the doctor's findings.");
    PG_EACH (count, summary.counts)
        pg_page_add_sample(page, "", "reason", count->reason, count->nodes);
}

/* Where no controller ever wrote, a time of 0 lets an alert say so. */
static bool fill(struct pg_page *page, const struct pg_config *config, size_t most_sources)
{
    const char *data_dir = config->data_dir;
    struct pg_counters counters = {0};
    struct pg_status status = {.counters = &counters};
    struct pg_error error;
    bool loaded = pg_status_load(page->cli->pool, data_dir, &status, &error);
    pg_page_add_gauge(page, "controller_timestamp_seconds",
                      "When the controller last saved these figures, as it does every few seconds.",
                      (double)status.saved_at);
    if (loaded) {
        pg_counters_add_zeros(page->cli->pool, config, &counters);
        add_controller(page, &status);
    }
    /* Not on a standby, or a cluster's pilots would be counted twice. */
    if (loaded && most_sources && !pg_history_staleness(page->cli->pool, status.saved_at))
        pg_metrics_add_sources(page, data_dir, most_sources);
    add_doctor(page, data_dir);
    pg_pool_clear(&counters.pool);
    return loaded || error.number == ENOENT ||
           pg_cli_fail(page->cli, "%s", pg_history_advice(page->cli->pool, &error));
}

static void run(struct pg_cli *cli)
{
    const char *sources = pg_cli_option(cli, "sources");
    uint64_t most_sources = DEFAULT_SOURCES;
    if (sources && !pg_parse_number(sources, MOST_SOURCES, &most_sources)) {
        pg_cli_fail(cli, "--sources takes a number up to %d, not \"%s\"", MOST_SOURCES, sources);
        return;
    }
    pg_strings errors = {0};
    const struct pg_config *config = pg_history_config(cli, &errors);
    const char *output = pg_cli_option(cli, "output");
    struct pg_page page = {.cli = cli, .text.pool = cli->pool, .samples = json_array()};
    struct pg_error error;
    json_object_set_new(cli->result, "metrics", page.samples);
    if (!config || !fill(&page, config, most_sources))
        return;
    if (!output)
        pg_cli_print(cli, "%s", pg_text_string(&page.text));
    else if (!pg_file_replace(cli->pool, output, page.text.bytes, page.text.length, 0644, &error))
        pg_cli_fail(cli, "%s", error.message);
}

const struct pg_command pg_command_metrics = {
    .name = "metrics",
    .summary = "Print metrics for Prometheus",
    .options =
        (const struct pg_option[]){
            {"output", "FILE", "Replace this file in one step, and print nothing"},
            {"sources", "N", "Sources to name; 0 leaves the queue unread (50)"},
            {0},
        },
    .run = run,
};
