/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Image: is it there, does it start, and has it each command of RequireCommand? */
#include <errno.h>
#include <unistd.h>

#include "checks/command_lookup.h"
#include "checks/image/container.h"
#include "checks/image/trial.h"
#include "checks/path_lookup.h"
#include "checks/scan/runtime_words.h"

static bool image_is_readable(struct pg_check *check, const char *image)
{
    struct stat status;
    int number = pg_path_stat(check, image, &status);
    if (number == ENOENT) {
        pg_path_report_missing(check, PG_IMAGE_MISSING, image, NULL);
        return false;
    }
    if (number == 0 && access(image, S_ISDIR(status.st_mode) ? X_OK : R_OK) < 0)
        number = errno;
    if (number)
        pg_path_report_unusable(check, PG_IMAGE_MISSING, "read", image, number);
    else if (!S_ISDIR(status.st_mode) && (!S_ISREG(status.st_mode) || status.st_size == 0))
        pg_add_finding(check->pool, &check->findings, PG_IMAGE_MISSING, "%s on %s is %s", image,
                       check->launch->node,
                       S_ISREG(status.st_mode) ? "empty" : "no file or folder");
    else
        return true;
    return false;
}

static struct pg_finding *report_unknown(struct pg_check *check, const char *image,
                                         const char *cause)
{
    struct pg_finding *finding = pg_add_finding(check->pool, &check->findings, PG_CHECK_FAILED,
                                                "cannot look for commands inside %s on %s: %s",
                                                image, check->launch->node, cause);
    finding->remedy = "Make `apptainer exec IMAGE /bin/sh` work for the job's user, or leave "
                      "RequireCommand= out.";
    return finding;
}

/* A script may get its runtime from a module. */
static void report_no_runtime(struct pg_check *check, const char *image, const char *cause)
{
    bool may_have_one = pg_command_script_search(check).may_differ;
    struct pg_finding *finding = report_unknown(check, image, cause);
    if (may_have_one) {
        finding->severity = PG_WARNING;
        pg_pairs_add(check->pool, &check->facts, PG_FACT_OWN_PATH, "1");
    }
}

/* Without the job's binds: one that fails is no image's fault. */
static void look_for_commands(struct pg_check *check, const char *image)
{
    struct pg_container container = {.image = image, .commands = check->launch->commands};
    struct pg_container_result result = pg_container_start(check, &container);
    if (result.outcome == PG_CONTAINER_OTHER_FAULT)
        container.options = pg_image_script_switches(check, image);
    if (container.options.count)
        result = pg_container_start(check, &container);

    if (result.outcome == PG_CONTAINER_NO_RUNTIME)
        report_no_runtime(check, image, result.cause);
    else if (result.outcome == PG_CONTAINER_BAD_IMAGE)
        pg_add_finding(check->pool, &check->findings, PG_IMAGE_MISSING,
                       "%s on %s is no container image", image, check->launch->node)
            ->detail = result.cause;
    else if (result.outcome != PG_CONTAINER_RAN && result.outcome != PG_CONTAINER_UNKNOWN)
        report_unknown(check, image, "the container did not start")->detail = result.cause;
}

/* Looking at such an image would pull or convert it, which takes longer than a launch may. */
static void report_not_pulled(struct pg_check *check)
{
    struct pg_finding *finding = pg_add_finding(
        check->pool, &check->findings, PG_CHECK_FAILED,
        "an image in a registry or an archive is not pulled, so it was not tried on %s",
        check->launch->node);
    finding->severity = PG_WARNING;
    finding->remedy =
        "Pull it into a file that Image= names, or leave RequireCommand= and TryImage= out.";
}

void pg_check_image(struct pg_check *check)
{
    const struct pg_launch *launch = check->launch;
    if (!launch->image) {
        pg_image_try(check, NULL);
        return;
    }
    if (!pg_image_is_path(launch->image)) {
        if (launch->commands.count || launch->tries_image)
            report_not_pulled(check);
        return;
    }
    const char *image = pg_path_resolve(check, launch->image);
    if (!image_is_readable(check, image) || (launch->tries_image && pg_image_try(check, image)))
        return;
    if (launch->commands.count)
        look_for_commands(check, image);
}
