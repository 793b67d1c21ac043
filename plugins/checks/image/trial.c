/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/image/trial.h"

#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "checks/command_lookup.h"
#include "checks/image/container.h"
#include "checks/path_lookup.h"
#include "checks/scan/launch_scan.h"
#include "checks/scan/runtime_words.h"
#include "checks/scan/written_paths.h"

#define MOST_STARTS 4

typedef PG_LIST(struct pg_script_container) call_list;

struct trial {
    struct pg_check *check;
    const char *image; /* the profile's, or NULL */
    struct pg_scan scan;
    struct pg_written *written;
    pg_findings failures; /* kept from the check until no other call is left to try */
};

/* A script chooses which programs the call runs, so nothing of it is repeated as root. */
static struct trial prepare(struct pg_check *check, const char *image)
{
    struct trial trial = {.check = check, .image = image};
    if (getuid() != 0)
        trial.scan = pg_scan_launch(check, (struct pg_scan_extras){.containers = true});
    return trial;
}

static bool is_same_file(struct pg_check *check, const char *one, const char *other)
{
    struct stat first;
    struct stat second;
    return pg_image_is_path(one) && pg_path_stat(check, one, &first) == 0 &&
           pg_path_stat(check, other, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

/* Those that start the profile's image, or may. Without one, all. */
static call_list calls_of_image(const struct trial *trial)
{
    call_list calls = {0};
    PG_EACH (call, trial->scan.containers)
        if (!trial->image || !call->image || is_same_file(trial->check, call->image, trial->image))
            PG_PUSH(trial->check->pool, &calls, *call);
    return calls;
}

/* A source that is missing is kept only where nothing can have made it by then. */
static bool can_repeat(struct trial *trial, const struct pg_script_bind *bind)
{
    struct stat status;
    if (!bind->known || bind->fault || strpbrk(bind->source, ",:^\\") ||
        strpbrk(bind->destination, ",:^\\$"))
        return false;
    return pg_path_stat(trial->check, bind->source, &status) == 0 ||
           (!bind->doubt && !pg_written_covers(trial->written, bind));
}

/* Clears call->is_exact if it leaves one out. */
static pg_strings options_with_binds(struct trial *trial, struct pg_script_container *call)
{
    struct pg_pool *pool = trial->check->pool;
    pg_strings options = pg_strings_copy(pool, call->options);
    for (size_t i = call->first_bind; i < call->end_bind && trial->scan.binds.items; i++) {
        const struct pg_script_bind *bind = &trial->scan.binds.items[i];
        if (call->binds_are_plain && can_repeat(trial, bind))
            PG_PUSH(pool, &options,
                    pg_format(pool, "--bind=%s:%s", bind->source, bind->destination));
        else
            call->is_exact = false;
    }
    return options;
}

static bool enter(struct pg_check *check, const char *folder)
{
    if (pg_empty(folder))
        return false;
    pg_check_awaits(check, "%s", folder);
    return chdir(folder) == 0;
}

/* Will the script's own call fail too? Image= says that the pilot needs that container. */
static bool is_certain(const struct trial *trial, const struct pg_script_container *call,
                       struct pg_container_result result)
{
    if (call->is_optional && (!trial->image || result.outcome == PG_CONTAINER_OTHER_FAULT))
        return false;
    if (result.outcome == PG_CONTAINER_BAD_IMAGE)
        return trial->image || !call->follows_writes;
    if (result.outcome == PG_CONTAINER_NO_NAMESPACE)
        return call->runtime_is_known;
    if (result.outcome == PG_CONTAINER_NO_RUNTIME)
        return call->runtime_is_known && call->line;
    return call->is_exact;
}

static void note_failure(struct trial *trial, const struct pg_script_container *call,
                         const char *image, struct pg_container_result result)
{
    struct pg_check *check = trial->check;
    const struct pg_launch *launch = check->launch;
    struct pg_finding *finding = pg_add_finding(
        check->pool, &trial->failures, PG_CONTAINER_FAILED, "%s does not start on %s%s%s%s", image,
        launch->node,
        call->line ? pg_format(check->pool, " as %s:%u starts it", launch->script_path, call->line)
                   : "",
        result.cause ? ": " : "", result.cause ? result.cause : "");
    struct stat status;
    if (result.outcome == PG_CONTAINER_BAD_IMAGE)
        finding->remedy = pg_path_stat(check, image, &status) == 0 && access(image, R_OK) == 0
                              ? "Copy or build the image again: it is cut short or damaged."
                              : "Put the image on that node, where the job's user can read it.";
    if (result.outcome == PG_CONTAINER_NO_NAMESPACE)
        finding->remedy = "Allow user namespaces on that node, or install a setuid runtime.";
    if (!is_certain(trial, call, result))
        finding->severity = PG_WARNING;
}

static struct pg_container_result try_call(struct trial *trial, struct pg_script_container *call)
{
    struct pg_check *check = trial->check;
    struct pg_container container = {.image = trial->image ? trial->image : call->image,
                                     .runtime = call->runtime,
                                     .options = options_with_binds(trial, call),
                                     .variables = call->variables};
    if (trial->image)
        container.commands = check->launch->commands;
    if (!enter(check, call->folder)) {
        call->is_exact = false;
        enter(check, check->launch->job->work_dir);
    }
    return pg_container_start(check, &container);
}

/* For a pilot whose call is out of sight: in another script, or because this is a step. */
static struct pg_script_container plain_call(struct pg_check *check)
{
    return (struct pg_script_container){.runtime_is_known =
                                            !check->launch->is_admitted &&
                                            !pg_command_script_search(check).may_differ};
}

/* An image in a registry would be pulled, and one that the script fetches is not there yet. */
static bool has_image_at_hand(const struct trial *trial, const struct pg_script_container *call)
{
    struct stat status;
    return trial->image ||
           (call->image && pg_image_is_path(call->image) &&
            (!call->follows_writes || pg_path_stat(trial->check, call->image, &status) == 0));
}

static void report_nothing_tried(struct pg_check *check)
{
    struct pg_finding *finding =
        pg_add_finding(check->pool, &check->findings, PG_CHECK_FAILED,
                       "no container was tried on %s: %s", check->launch->node,
                       getuid() ? "the scan finds no call of an image that is on the node"
                                : "a script's call is not repeated as root");
    finding->severity = PG_WARNING;
    finding->remedy = "Name the image in Image=.";
}

/* One failure is shown, and it refuses only if all of them would. Returns whether it does. */
static bool report_failures(const struct trial *trial, bool tried_all)
{
    struct pg_finding finding = trial->failures.items[0];
    PG_EACH (failure, trial->failures)
        if (!tried_all || failure->severity != PG_ERROR)
            finding.severity = PG_WARNING;
    if (finding.severity != PG_ERROR)
        finding.detail =
            "The script may start it in another way, or do without it, which only a run can tell.";
    PG_PUSH(trial->check->pool, &trial->check->findings, finding);
    return finding.severity == PG_ERROR;
}

/* A script may have a call for each kind of node, or fall back on another, so one start is enough.
 */
bool pg_image_try(struct pg_check *check, const char *image)
{
    struct trial trial = prepare(check, image);
    trial.written = pg_written_create(check, &trial.scan);
    call_list calls = calls_of_image(&trial);
    if (image && !calls.count)
        PG_PUSH(check->pool, &calls, plain_call(check));

    PG_EACH (call, calls) {
        if (trial.failures.count == MOST_STARTS || !has_image_at_hand(&trial, call))
            continue;
        struct pg_container_result result = try_call(&trial, call);
        if (result.outcome == PG_CONTAINER_RAN || result.outcome == PG_CONTAINER_UNKNOWN)
            return true;
        if (result.outcome == PG_CONTAINER_NO_SHELL)
            return false;
        note_failure(&trial, call, image ? image : call->image, result);
    }
    if (trial.failures.count)
        return report_failures(&trial, trial.failures.count == calls.count);
    report_nothing_tried(check);
    return false;
}

pg_strings pg_image_script_switches(struct pg_check *check, const char *image)
{
    struct trial trial = prepare(check, image);
    call_list calls = calls_of_image(&trial);
    pg_strings switches = {0};
    if (calls.count)
        PG_EACH (option, calls.items[0].options)
            if (!strchr(*option, '=') || pg_after(*option, "--no-mount="))
                PG_PUSH(check->pool, &switches, *option);
    return switches;
}
