/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit/reload.h"

#include <stdlib.h>

#include "base/text.h"
#include "job_submit/live_config.h"
#include "slurm/daemon.h"

#define LOOK_INTERVAL_MS 300
#define SETTLING_TIME_MS 100 /* an editor that is still writing must not be obeyed */
#define RESOLVE_INTERVAL_MS PG_MINUTE
#define RETRY_INTERVAL_MS (10 * PG_SECOND)
#define REMINDER_INTERVAL_MS (10 * PG_MINUTE)

static void discard(struct pg_reading *reading)
{
    if (reading)
        pg_pool_clear(&reading->pool);
    free(reading);
}

static void read_files(struct pg_pool *pool, void *context)
{
    struct pg_reload *reload = context;
    reload->latest->file = pg_config_file_load(pool, reload->path, reload->trust);
}

static void take_reading(struct pg_reload *reload)
{
    if (reload->latest != reload->good)
        discard(reload->latest);
    reload->settled = false;
    reload->latest = calloc(1, sizeof *reload->latest);
    if (reload->latest && !pg_pool_try(&reload->latest->pool, read_files, reload)) {
        discard(reload->latest);
        reload->latest = NULL;
    }
}

/* A saved version stands in for a broken file, but not for one that was taken away. */
static struct pg_fileset *sources_of(const struct pg_reading *reading)
{
    return reading && !reading->file.absent ? reading->file.in_force : NULL;
}

static bool publish(struct pg_pool *scratch, struct pg_reload *reload, struct pg_reading *reading)
{
    bool same_files = reading == reload->good;
    reload->next_resolve = pg_deadline_in(RETRY_INTERVAL_MS);
    if (!pg_live_config_publish(sources_of(reading), reload->path, same_files))
        return false;
    if (!same_files)
        discard(reload->good);
    reload->good = reading;

    struct pg_live_config *live = pg_live_config_acquire();
    pg_live_config_release(live); /* only this thread can take it out of force */
    if (!live->unknown_accounts.count)
        reload->next_resolve = pg_deadline_in(RESOLVE_INTERVAL_MS);
    else if (!same_files)
        pg_daemon_log(
            PG_LOG_ERROR,
            pg_printable(scratch, pg_format(scratch, "%s names unknown accounts: %s", reload->path,
                                            pg_join(scratch, live->unknown_accounts, ", "))));
    return true;
}

static void complain(struct pg_reload *reload)
{
    PG_EACH (error, reload->latest->file.errors)
        pg_daemon_log(PG_LOG_ERROR, *error);
    pg_daemon_log(PG_LOG_ERROR, sources_of(reload->good)
                                    ? "the last good configuration stays in force"
                                    : "no usable configuration: only --pilot jobs are pilots");
    reload->next_reminder = pg_deadline_in(REMINDER_INTERVAL_MS);
}

static void settle(struct pg_pool *scratch, struct pg_reload *reload)
{
    const struct pg_config_file *file = &reload->latest->file;
    if ((!reload->good || !file->errors.count) && !publish(scratch, reload, reload->latest))
        return;
    reload->settled = true;
    if (file->errors.count) {
        complain(reload);
        return;
    }
    struct pg_error error;
    if (!pg_config_file_keep(scratch, file, &error))
        pg_daemon_log(PG_LOG_ERROR, pg_format(scratch,
                                              "no last good version will survive a "
                                              "restart: %s",
                                              error.message));
    pg_daemon_log(PG_LOG_INFO, pg_format(scratch, "loaded %s, mode %s", reload->path,
                                         pg_mode_name(file->config->mode)));
}

void pg_reload_poll(struct pg_pool *scratch, struct pg_reload *reload)
{
    if (pg_deadline_left_ms(reload->next_look))
        return;
    bool changed = !reload->latest || pg_fileset_changed(scratch, reload->latest->file.on_disk);
    reload->next_look = pg_deadline_in(changed ? SETTLING_TIME_MS : LOOK_INTERVAL_MS);
    if (changed)
        take_reading(reload);
    if (!reload->latest || (changed && reload->good))
        return;

    if (!reload->settled)
        settle(scratch, reload);
    else if (!pg_deadline_left_ms(reload->next_resolve))
        publish(scratch, reload, reload->good);
    else if (pg_reload_is_broken(reload) && !pg_deadline_left_ms(reload->next_reminder))
        complain(reload);
}

bool pg_reload_is_broken(const struct pg_reload *reload)
{
    return reload->latest && reload->latest->file.errors.count;
}

void pg_reload_clear(struct pg_reload *reload)
{
    if (reload->latest != reload->good)
        discard(reload->latest);
    discard(reload->good);
    reload->latest = reload->good = NULL;
}
