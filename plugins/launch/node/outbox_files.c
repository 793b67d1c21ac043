/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "launch/node/outbox_files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/pairs_codec.h"
#include "base/path.h"
#include "os/file.h"

#define REPORTS "outbox"
#define STARTS "started"
#define VERSION_NOW "1"
#define MOST_BYTES (PG_MIB / 4)
#define REPORT_LIFE_S (7 * PG_DAY / PG_SECOND)
#define START_LIFE_S (30 * PG_DAY / PG_SECOND)

/*
 * A report's file has its verdict after its name, and is listed so. A launch may change its verdict
 * while slurmd is sending the earlier one, and slurmd must then remove only what it has sent.
 */
static const char *const endings[] = {"-refuses", "-starts", ""};

static const char *path_of(struct pg_pool *pool, const char *folder, const char *name,
                           size_t ending)
{
    return pg_concat(pool, pg_path_join(pool, folder, name), endings[ending]);
}

const char *pg_outbox_report_name(struct pg_pool *pool, const struct pg_launch_message *message)
{
    return pg_format(pool, REPORTS "/%016" PRIx64 ".%u", message->launch, message->moment);
}

/* A step names its job's key itself, so the user's id keeps it from another user's notes. */
const char *pg_outbox_start_name(struct pg_pool *pool, const struct pg_report *report)
{
    return pg_format(pool, STARTS "/%016" PRIx64 ".%u.%s", report->message.job,
                     report->message.user_id, pg_path_name(report->message.node));
}

struct file {
    const char *name;
    time_t time;
};
typedef PG_LIST(struct file) files;

struct tally {
    unsigned long kind;
    size_t count;
};
typedef PG_LIST(struct tally) tallies;

static int by_age(const void *one, const void *other)
{
    const struct file *left = one;
    const struct file *right = other;
    int order = (left->time > right->time) - (left->time < right->time);
    return order ? order : strcmp(left->name, right->name);
}

/* It may be in a folder such as /tmp, where anyone could have made it first. */
static bool is_own(const char *folder)
{
    struct stat status;
    return lstat(folder, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IWGRP | S_IWOTH));
}

/* Oldest first. */
static files list(struct pg_pool *pool, const char *folder, const char *part)
{
    files found = {0};
    if (!is_own(folder))
        return found;
    pg_strings names = pg_file_list_folder(pool, pg_path_join(pool, folder, part), "");
    PG_EACH (each, names) {
        const char *name = pg_path_join(pool, part, *each);
        struct stat status;
        if (**each != '.' && lstat(pg_path_join(pool, folder, name), &status) == 0)
            PG_PUSH(pool, &found, (struct file){name, status.st_mtime});
    }
    PG_SORT(found, by_age);
    return found;
}

static bool make_folders(struct pg_pool *pool, const char *folder, const char *part,
                         struct pg_error *error)
{
    const char *path = pg_path_join(pool, folder, part);
    if (!is_own(folder) && !pg_file_make_folder(pool, folder, 0700, error))
        return false;
    if (!is_own(folder))
        return pg_fail(pool, error, "%s is not a folder that only slurmd's user can write", folder);
    return access(path, F_OK) == 0 || pg_file_make_folder(pool, path, 0700, error);
}

bool pg_outbox_put(struct pg_pool *pool, const char *folder, const char *name, pg_pairs report,
                   struct pg_error *error)
{
    pg_pairs version = {0};
    struct pg_text bytes = {.pool = pool};
    pg_pairs_add(pool, &version, "version", VERSION_NOW);
    pg_pairs_encode(&bytes, version);
    pg_pairs_encode(&bytes, report);
    if (bytes.length > MOST_BYTES)
        return pg_fail(pool, error, "the report is larger than %zu KiB", MOST_BYTES >> 10);
    /* Any user can have steps refused at will, and must leave room for the launches. */
    int most = PG_OUTBOX_MAX_REPORTS / (pg_equal(pg_pairs_get(report, "moment"), "step") ? 2 : 1);
    if (!pg_outbox_has(pool, folder, name) && list(pool, folder, REPORTS).count >= (size_t)most)
        return pg_fail(pool, error, "%s/" REPORTS " is full, with %d reports", folder, most);
    bool starts = pg_pairs_get_number(report, "starts", 0);
    if (!make_folders(pool, folder, REPORTS, error) ||
        !pg_file_replace(pool, path_of(pool, folder, name, starts), bytes.bytes, bytes.length, 0600,
                         error))
        return false;
    unlink(path_of(pool, folder, name, !starts));
    pg_file_sync(pg_path_join(pool, folder, REPORTS));
    return true;
}

bool pg_outbox_read(struct pg_pool *pool, const char *folder, const char *name,
                    struct pg_report *report, struct pg_error *error)
{
    const char *path = pg_path_join(pool, folder, name);
    struct pg_file file;
    pg_pairs pairs;
    if (!pg_file_read(pool, path, MOST_BYTES, &file, error))
        return false;
    bool whole = pg_pairs_decode(pool, file.bytes, file.length, &pairs);
    const char *version = pg_pairs_get(pairs, "version");
    if (whole && version && !pg_equal(version, VERSION_NOW)) {
        errno = ENOTSUP;
        return pg_fail_errno(pool, error, "%s is from a later pilotguard", path);
    }
    return (whole && version && pg_report_decode(pool, pairs, report)) ||
           pg_fail(pool, error, "%s is damaged", path);
}

pg_strings pg_outbox_list(struct pg_pool *pool, const char *folder, time_t before)
{
    pg_strings names = {0};
    files reports = list(pool, folder, REPORTS);
    /* A name with a second dot is a draft of pg_file_replace. */
    PG_EACH (report, reports)
        if (report->time < before && strchr(report->name, '.') == strrchr(report->name, '.'))
            PG_PUSH(pool, &names, report->name);
    return names;
}

bool pg_outbox_note_start(struct pg_pool *pool, const char *folder, const char *name, bool sync,
                          struct pg_error *error)
{
    const char *path = pg_path_join(pool, folder, name);
    if (!make_folders(pool, folder, pg_path_folder(pool, name), error))
        return false;
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW, 0600);
    if (fd < 0)
        return pg_fail_errno(pool, error, "cannot write %s", path);
    close(fd);
    if (sync)
        pg_file_sync(pg_path_folder(pool, path));
    return true;
}

bool pg_outbox_has(struct pg_pool *pool, const char *folder, const char *name)
{
    for (size_t ending = 0; ending < PG_COUNT(endings); ending++)
        if (access(path_of(pool, folder, name, ending), F_OK) == 0)
            return is_own(folder);
    return false;
}

void pg_outbox_remove(struct pg_pool *pool, const char *folder, const char *name)
{
    if (!is_own(folder))
        return;
    for (size_t ending = 0; ending < PG_COUNT(endings); ending++)
        unlink(path_of(pool, folder, name, ending));
}

/* A start's name has its user after the first dot, and a report's its moment. */
static size_t *count_for(struct pg_pool *pool, tallies *all, const char *name)
{
    const char *dot = strchr(name, '.');
    unsigned long kind = dot ? strtoul(dot + 1, NULL, 10) : 0;
    PG_EACH (tally, *all)
        if (tally->kind == kind)
            return &tally->count;
    PG_PUSH(pool, all, (struct tally){kind, 0});
    return &all->items[all->count - 1].count;
}

static void prune(struct pg_pool *pool, const char *folder, const char *part, time_t before,
                  size_t most)
{
    files found = list(pool, folder, part);
    tallies newer = {0};
    for (size_t i = found.count; i-- > 0;)
        if (found.items[i].time < before || ++*count_for(pool, &newer, found.items[i].name) > most)
            pg_outbox_remove(pool, folder, found.items[i].name);
}

void pg_outbox_prune(struct pg_pool *pool, const char *folder, time_t now)
{
    prune(pool, folder, REPORTS, now - REPORT_LIFE_S, PG_OUTBOX_MAX_REPORTS);
    prune(pool, folder, STARTS, now - START_LIFE_S, PG_OUTBOX_MAX_STARTS);
    prune(pool, folder, PG_OUTBOX_WATCHED, now - START_LIFE_S, PG_OUTBOX_MAX_STARTS);
}

struct pg_disk_reply pg_outbox_serve(struct pg_pool *pool, const char *folder,
                                     const struct pg_disk_request *request)
{
    struct pg_disk_reply reply = {.is_done = true};
    const char *name = request->name;
    switch (request->operation) {
    case PG_DISK_PUT:
        reply.is_done = pg_outbox_put(pool, folder, name, request->report, &reply.error);
        break;
    case PG_DISK_READ:
        reply.is_done = pg_outbox_read(pool, folder, name, &reply.report, &reply.error);
        break;
    case PG_DISK_LIST:
        reply.names = pg_outbox_list(pool, folder, request->now - request->least_age_s);
        break;
    case PG_DISK_NOTE:
    case PG_DISK_NOTE_AND_SYNC:
        reply.is_done = pg_outbox_note_start(pool, folder, name, request->operation != PG_DISK_NOTE,
                                             &reply.error);
        break;
    case PG_DISK_HAS:
        reply.is_done = pg_outbox_has(pool, folder, name);
        break;
    case PG_DISK_REMOVE:
        pg_outbox_remove(pool, folder, name);
        break;
    case PG_DISK_PRUNE:
        pg_outbox_prune(pool, folder, request->now);
        break;
    }
    return reply;
}
