/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pilotguard claims: who has started under which lock, and pruning of the claims that are over. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "checks/claim/claim_dir.h"
#include "checks/claim/claim_file.h"
#include "cli/commands.h"
#include "cli/dead_mount.h"
#include "cli/table.h"
#include "core/tag.h"
#include "slurm/client/controller.h"
#include "slurm/client/queue.h"

#define DEFAULT_AGE_MS (30 * PG_DAY)

static int by_id(const void *one, const void *other)
{
    uint32_t left = ((const struct pg_queued_job *)one)->id;
    uint32_t right = ((const struct pg_queued_job *)other)->id;
    return (left > right) - (left < right);
}

/* The context is the jobs that were queued a moment ago, sorted by id. */
static bool job_has_left(const struct pg_claim_files *files, const struct pg_claim *claim)
{
    const pg_queue *queued = files->context;
    const struct pg_queued_job key = {.id = claim->job_id};
    const struct pg_queued_job *job =
        queued->count ? bsearch(&key, queued->items, queued->count, sizeof key, by_id) : NULL;
    struct pg_tag tag;
    /* A job without a tag may be the holder, whose AdminComment someone has overwritten. */
    return !job || (claim->user_id && claim->user_id != job->user_id) ||
           (claim->submission && pg_tag_read(files->pool, job->admin_comment, &tag) &&
            tag.submission && !pg_equal(tag.submission, claim->submission));
}

/* Returns the cluster's name, or NULL. */
static const char *name_cluster(struct pg_pool *pool, struct pg_error *error)
{
    slurm_conf_t *config =
        pg_controller_connect(pool, error) ? pg_controller_config(pool, error) : NULL;
    if (!config)
        return NULL;
    const char *name = pg_copy(pool, config->cluster_name);
    if (config->private_data & PRIVATE_DATA_JOBS && !pg_controller_trusts_us(config)) {
        pg_fail(pool, error, "PrivateData hides jobs that may hold claims: prune as root");
        name = NULL;
    }
    pg_controller_config_free(config);
    return name;
}

static bool load_queued(struct pg_pool *pool, pg_queue *queued, struct pg_error *error)
{
    pg_queue queue = {0};
    if (!pg_queue_load(pool, &queue, error))
        return false;
    PG_EACH (job, queue)
        if (job->pending || job->active || job->completing)
            PG_PUSH(pool, queued, *job);
    PG_SORT(*queued, by_id);
    return true;
}

/* Leaves in `claims` those that it has kept. */
static bool prune_folder(const struct pg_claim_files *files, pg_millis age, pg_claims *claims,
                         struct pg_error *error)
{
    pg_claims kept = {0};
    PG_EACH (claim, *claims) {
        enum pg_claim_file_result result = PG_CLAIM_LOST;
        if ((files->self.time - claim->time) * PG_SECOND >= age &&
            pg_claim_file_is_over(files, claim))
            result = pg_claim_file_release(files, claim, error);
        if (result == PG_CLAIM_FAILED)
            return false;
        if (result == PG_CLAIM_LOST)
            PG_PUSH(files->pool, &kept, *claim);
    }
    pg_claim_file_sweep(files);
    *claims = kept;
    return true;
}

/* The queue is loaded after the claims were listed, so it cannot lack a holder for being new. */
static bool prune(struct pg_cli *cli, struct pg_claim_files files, pg_millis age, pg_claims *claims,
                  struct pg_error *error)
{
    pg_queue queued = {0};
    files.context = &queued;
    struct pg_claim_files start_files = files;
    pg_claims starts = {0};
    start_files.folder = pg_path_join(cli->pool, files.folder, PG_CLAIM_STARTS);
    if (!pg_claim_file_list(&start_files, &starts, error) && error->number != ENOENT)
        return false;
    files.self.cluster = start_files.self.cluster = name_cluster(cli->pool, error);

    size_t count = claims->count;
    size_t start_count = starts.count;
    if (!files.self.cluster || !load_queued(cli->pool, &queued, error) ||
        !prune_folder(&files, age, claims, error) ||
        !prune_folder(&start_files, age, &starts, error))
        return false;
    pg_cli_print(cli, "Pruned %zu of %zu claims.\nPruned %zu of %zu starts.\n",
                 count - claims->count, count, start_count - starts.count, start_count);
    json_object_set_new(cli->result, "pruned", json_integer((json_int_t)(count - claims->count)));
    json_object_set_new(cli->result, "pruned_starts",
                        json_integer((json_int_t)(start_count - starts.count)));
    return true;
}

static json_t *claim_json(const struct pg_cli *cli, const struct pg_claim *claim)
{
    json_t *lock_count =
        claim->lock_count == PG_NO_LOCK_COUNT ? json_null() : json_integer(claim->lock_count);
    return json_pack("{so ss ss so ss ss sI sI sI ss?}", "path", pg_cli_string(cli, claim->path),
                     "source", claim->source, "key", claim->key, "lock_count", lock_count,
                     "cluster", claim->cluster, "node", claim->node, "job_id",
                     (json_int_t)claim->job_id, "restart_count", (json_int_t)claim->restart_count,
                     "time", (json_int_t)claim->time, "submission", claim->submission);
}

static void add_row(struct pg_table *table, const struct pg_claim *claim, time_t now)
{
    pg_table_add(table, PG_PLAIN, "%s", claim->key);
    if (claim->lock_count == PG_NO_LOCK_COUNT)
        pg_table_add(table, PG_PLAIN, "-");
    else
        pg_table_add(table, PG_PLAIN, "%lld", claim->lock_count);
    pg_table_add(table, PG_PLAIN, "%u", claim->job_id);
    pg_table_add(table, PG_PLAIN, "%s", claim->node);
    pg_millis age = now > claim->time ? (now - claim->time) * PG_SECOND : 0;
    pg_table_add(table, PG_PLAIN, "%s", pg_format_duration(table->pool, age));
    pg_table_add(table, PG_PLAIN, "%s", claim->source);
}

static void report_unreadable(struct pg_cli *cli, const struct pg_claim *claim)
{
    static const struct pg_reason reason = {.name = "claim-unreadable"};
    const char *message =
        pg_format(cli->pool, "%s is not a claim that this release can read", claim->path);
    pg_cli_report(cli, &(struct pg_finding){
                           .reason = &reason,
                           .severity = PG_WARNING,
                           .message = pg_printable(cli->pool, message),
                           .remedy = "It still holds its lock. Remove it once that work is over."});
}

static void show(struct pg_cli *cli, pg_claims claims, time_t now)
{
    json_t *list = json_array();
    struct pg_table table = {.pool = cli->pool, .alignment = "<>><><"};
    pg_table_titles(&table, "RECORD,LOCK,JOB,NODE,AGE,SOURCE");
    PG_EACH (claim, claims) {
        if (!claim->nonce)
            report_unreadable(cli, claim);
        else if (cli->json)
            json_array_append_new(list, claim_json(cli, claim));
        else
            add_row(&table, claim, now);
    }
    json_object_set_new(cli->result, "claims", list);
    if (!pg_cli_option(cli, "prune"))
        pg_cli_print(cli, "%s", claims.count ? pg_table_text(&table) : "There are no claims.\n");
}

struct request {
    struct pg_cli *cli;
    const struct pg_config *config;
    pg_millis age;
};

static int list_or_prune(void *context)
{
    const struct request *request = context;
    struct pg_cli *cli = request->cli;
    const struct pg_config *config = request->config;
    const struct pg_claim_files files = {.pool = cli->pool,
                                         .folder = config->claim_dir,
                                         .self = {.time = time(NULL)},
                                         .job_has_left = job_has_left};
    pg_claims claims = {0};
    struct pg_user before;
    struct pg_error error;
    if (pg_claim_dir_enter(cli->pool, config, &before, &error) &&
        pg_claim_dir_id(cli->pool, files.folder, &error) &&
        pg_claim_file_list(&files, &claims, &error) &&
        (!pg_cli_option(cli, "prune") || prune(cli, files, request->age, &claims, &error)))
        show(cli, claims, files.self.time);
    else
        pg_cli_fail(cli, "%s%s", error.message,
                    error.number == EACCES && geteuid() == 0 && !config->claim_user
                        ? "; if the export squashes root, set ClaimUser= to the folder's owner"
                        : "");
    pg_claim_dir_leave(&before);
    pg_cli_flush(cli);
    if (ferror(stdout))
        pg_cli_fail(cli, "cannot write the output: %s", strerror(errno));
    return (int)cli->status;
}

static void run(struct pg_cli *cli)
{
    const struct pg_config *config = pg_cli_config(cli);
    struct request request = {cli, config, DEFAULT_AGE_MS};
    if (!config || !pg_cli_duration(cli, "older-than", &request.age))
        return;
    if (!config->claim_dir) {
        pg_cli_fail(cli, "%s sets no ClaimDir=", pg_cli_config_path(cli));
        return;
    }

    const struct pg_mount_watch watch = {pg_format(cli->pool, "ClaimDir %s", config->claim_dir),
                                         config->claim_dir, pg_cli_timeout(config)};
    struct pg_error error;
    int status = pg_mount_run_watched(cli->pool, &watch, list_or_prune, &request, &error);
    if (status < 0) {
        pg_cli_fail(cli, "%s", error.message);
        return;
    }
    cli->status = (enum pg_cli_status)status;
    cli->json = false; /* the object has been printed */
}

const struct pg_command pg_command_claims = {
    .name = "claims",
    .summary = "List the claims in ClaimDir, or prune the old ones",
    .options =
        (const struct pg_option[]){
            {"prune", NULL, "Remove old claims whose jobs have left the queue"},
            {"older-than", "TIME", "The age from which --prune removes a claim (30d)"},
            {0},
        },
    .run = run,
};
