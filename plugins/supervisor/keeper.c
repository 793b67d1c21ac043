/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "supervisor/keeper.h"

#include <stdlib.h>

#include "base/text.h"
#include "os/file.h"

#define REMINDER_INTERVAL_MS (10 * PG_MINUTE)
#define SCRATCH_LIMIT_BYTES (512 * PG_MIB)

struct round {
    struct pg_keeper *keeper;
    struct pg_origin origin;
};

static void replace(struct pg_version **place, struct pg_version *version)
{
    if (*place)
        pg_pool_clear(&(*place)->pool);
    free(*place);
    *place = version;
}

static void promote_draft(struct pg_keeper *keeper, struct pg_version **place)
{
    replace(place, keeper->draft);
    keeper->draft = NULL;
}

static struct pg_version *begin_draft(struct pg_pool *scratch, const struct round *round)
{
    replace(&round->keeper->draft, calloc(1, sizeof(struct pg_version)));
    struct pg_version *draft = round->keeper->draft;
    if (!draft)
        pg_pool_run_out(scratch);
    draft->pool.escape = scratch->escape;
    draft->origin = round->origin;
    draft->origin.path = pg_copy(&draft->pool, round->origin.path);
    draft->data_dir = draft->origin.data_dir = pg_copy(&draft->pool, round->origin.data_dir);
    return draft;
}

static void load_draft(struct pg_pool *scratch, struct pg_keeper *keeper)
{
    keeper->kind->load(scratch, keeper, keeper->draft);
    keeper->draft->files->sealed = keeper->draft->is_quiet = true;
}

/* Where the last good copies lie, the surest first. */
static pg_strings folders_of(struct pg_pool *scratch, const struct pg_keeper *keeper,
                             struct pg_origin origin, const char *data_dir)
{
    const char *candidates[] = {keeper->setup.state_dir, data_dir,
                                origin.data_dir ? NULL : PG_DATA_DIR};
    pg_strings folders = {0};
    for (size_t i = 0; keeper->setup.keeps_last_good && i < PG_COUNT(candidates); i++)
        if (candidates[i] && !pg_strings_have(folders, candidates[i]))
            PG_PUSH(scratch, &folders, candidates[i]);
    return folders;
}

static void restore(struct pg_pool *scratch, const struct round *round, const char *data_dir)
{
    struct pg_keeper *keeper = round->keeper;
    pg_strings folders = folders_of(scratch, keeper, round->origin, data_dir);
    for (size_t i = 0; i < folders.count && !keeper->in_force; i++) {
        struct pg_version *draft = begin_draft(scratch, round);
        draft->files = pg_fileset_restore(&draft->pool, folders.items[i], draft->origin.path);
        draft->is_restored = draft->is_quiet = true;
        if (draft->files)
            load_draft(scratch, keeper);
        if (draft->files && !draft->failure.error &&
            keeper->kind->put_in_force(scratch, keeper, draft))
            promote_draft(keeper, &keeper->in_force);
    }
    replace(&keeper->draft, NULL);
}

/* A version may gain files while it is in force. */
static void save(struct pg_pool *scratch, const struct pg_keeper *keeper)
{
    const struct pg_keeper_setup *setup = &keeper->setup;
    struct pg_version *version = keeper->in_force;
    if (!version || version->is_restored || version->saved_files == version->files->files.count ||
        (setup->is_standby && setup->is_standby()))
        return;
    version->saved_files = version->files->files.count;
    pg_strings folders = folders_of(scratch, keeper, version->origin, version->data_dir);
    struct pg_error error = {0};
    bool is_saved = !folders.count;
    if (setup->state_dir)
        pg_file_make_folder(scratch, setup->state_dir, 0750, &error);
    PG_EACH (folder, folders)
        is_saved |= pg_fileset_save(scratch, version->files, *folder, version->origin.path, &error);
    if (!is_saved)
        setup->log(setup->is_lasting ? PG_LOG_ERROR : PG_LOG_VERBOSE,
                   pg_format(scratch, "no last good version of %s will survive a restart: %s",
                             pg_printable(scratch, version->origin.path), error.message));
}

static bool is_outdated(struct pg_pool *scratch, const struct pg_version *version,
                        struct pg_origin origin)
{
    return !version || version->is_restored || !pg_equal(version->origin.path, origin.path) ||
           !pg_equal(version->origin.data_dir, origin.data_dir) ||
           version->origin.memory != origin.memory || pg_fileset_changed(scratch, version->files);
}

static void reject_draft(struct pg_pool *scratch, const struct round *round)
{
    struct pg_keeper *keeper = round->keeper;
    pg_millis retry_after = keeper->draft->failure.retry_after;
    if (!keeper->broken || !pg_equal(keeper->broken->failure.error, keeper->draft->failure.error))
        keeper->reminders = (struct pg_throttle){0};
    promote_draft(keeper, &keeper->broken);
    keeper->retry_at = retry_after ? pg_deadline_in(retry_after) : PG_NEVER;
    restore(scratch, round, keeper->broken->data_dir);
    keeper->kind->reject(scratch, keeper,
                         pg_throttle_allows(&keeper->reminders, REMINDER_INTERVAL_MS));
}

static void decide(struct pg_pool *scratch, const struct round *round)
{
    struct pg_keeper *keeper = round->keeper;
    keeper->draft->pool.escape = scratch->escape;
    if (keeper->draft->failure.error) {
        reject_draft(scratch, round);
    } else if (keeper->kind->put_in_force(scratch, keeper, keeper->draft)) {
        promote_draft(keeper, &keeper->in_force);
        replace(&keeper->broken, NULL);
    }
}

static void follow(struct pg_pool *scratch, void *context)
{
    const struct round *round = context;
    struct pg_keeper *keeper = round->keeper;
    if (!round->origin.path) {
        if (keeper->in_force || keeper->broken)
            keeper->kind->put_in_force(scratch, keeper, NULL);
        pg_keeper_clear(keeper);
        return;
    }
    if (!keeper->has_tried && keeper->setup.starts_with_last_good)
        restore(scratch, round, round->origin.data_dir);

    /* A file that is half written may be sound, so a draft must outlast a round. */
    bool is_ripe = !is_outdated(scratch, keeper->draft, round->origin);
    if (!is_ripe) {
        replace(&keeper->draft, NULL);
        const struct pg_version *last = keeper->broken ? keeper->broken : keeper->in_force;
        bool is_new = is_outdated(scratch, last, round->origin);
        if (is_new || (keeper->broken && !pg_deadline_left_ms(keeper->retry_at))) {
            struct pg_version *draft = begin_draft(scratch, round);
            draft->files = pg_fileset_create(&draft->pool, keeper->setup.trust);
            draft->is_quiet = !is_new;
            load_draft(scratch, keeper);
            is_ripe = !keeper->has_tried || !keeper->in_force;
        }
    }
    if (is_ripe)
        decide(scratch, round);
    keeper->has_tried = true;
    if (keeper->broken && pg_throttle_allows(&keeper->reminders, REMINDER_INTERVAL_MS))
        keeper->kind->reject(scratch, keeper, true);
    save(scratch, keeper);
}

bool pg_keeper_follow(struct pg_keeper *keeper, struct pg_origin origin)
{
    struct pg_pool scratch = {.limit = SCRATCH_LIMIT_BYTES};
    bool had_memory = pg_pool_try(&scratch, follow, &(struct round){keeper, origin});
    if (!had_memory)
        replace(&keeper->draft, NULL);
    pg_pool_clear(&scratch);
    return had_memory;
}

void pg_keeper_clear(struct pg_keeper *keeper)
{
    replace(&keeper->in_force, NULL);
    replace(&keeper->broken, NULL);
    replace(&keeper->draft, NULL);
    keeper->has_tried = false;
}
