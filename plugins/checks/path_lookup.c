/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/path_lookup.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "checks/file_system.h"
#include "os/worker.h"

#define SEARCH_TIME_MS PG_SECOND
#define MOST_ENTRIES 4096 /* of each ancestor */
#define MOST_SEARCHES 4   /* of each check */

const char *pg_path_resolve(struct pg_check *check, const char *path)
{
    const char *folder = check->launch->job->work_dir;
    return pg_empty(folder) || !*path ? path : pg_path_join(check->pool, folder, path);
}

static bool is_top(const char *folder)
{
    return pg_equal(folder, "/") || pg_equal(folder, ".");
}

static const char *deepest_folder(struct pg_pool *pool, const char *path)
{
    struct stat status;
    do
        path = pg_path_folder(pool, path);
    while (!is_top(path) && (stat(path, &status) < 0 || !S_ISDIR(status.st_mode)));
    return path;
}

/*
 * Opening a folder mounts it, which stat does not, and makes NFS revalidate its cached names.
 * Returns 0 or an errno.
 */
static int refresh(const char *folder)
{
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return errno;
    close(fd);
    return 0;
}

/*
 * stat still sees the folder of an automount that failed, and the cached one of a dead mount, so
 * it is opening them that tells. Whether a folder must be readable is for the caller to say.
 */
static int look_up(const char *path, struct stat *status)
{
    int number = refresh(path);
    if (stat(path, status) < 0)
        return errno;
    return S_ISDIR(status->st_mode) && number != EACCES && number != EPERM ? number : 0;
}

int pg_path_stat(struct pg_check *check, const char *path, struct stat *status)
{
    pg_check_awaits(check, "%s", path);
    int number = look_up(path, status);
    if (number == ENOENT) {
        refresh(deepest_folder(check->pool, path));
        number = look_up(path, status);
    }
    return number == ENOTDIR ? ENOENT : number;
}

static bool means_dead_mount(int number)
{
    return number == ENOTCONN || number == ECONNABORTED || number == ECONNREFUSED ||
           number == ESTALE || number == EIO || number == EHOSTDOWN || number == EHOSTUNREACH ||
           number == ETIMEDOUT || number == ESHUTDOWN || number == ENODEV;
}

static void blame_automounter(struct pg_check *check, struct pg_finding *finding,
                              const struct pg_file_system *system, int number)
{
    struct pg_pool *pool = check->pool;
    const char *mount = pg_printable(pool, system->awaited_mount);
    finding->message = pg_format(pool, "%s: the automount %s failed", finding->message, mount);
    finding->detail = pg_format(pool, "It belongs to %s.%s", pg_file_system_text(pool, system),
                                number == ELOOP ? " A mount namespace that is not shared, as with "
                                                  "job_container/tmpfs, gets no new automounts."
                                                : "");
    finding->remedy = pg_format(
        pool, "Check that the map has %s and that its server answers; see the automounter's log.",
        mount);
}

void pg_path_blame_mount(struct pg_check *check, struct pg_finding *finding, const char *path,
                         int number)
{
    struct pg_pool *pool = check->pool;
    if (!means_dead_mount(number) && number != ELOOP)
        return;
    struct pg_file_system system = pg_file_system_of(pool, path);
    if (system.awaited_mount) {
        blame_automounter(check, finding, &system, number);
    } else if (system.folder && number != ELOOP) {
        finding->detail =
            pg_format(pool, "The mount %s is dead or failing.", pg_file_system_text(pool, &system));
        finding->remedy = pg_format(pool, "Repair its server or daemon, and mount %s again on %s.",
                                    pg_printable(pool, system.folder), check->launch->node);
    }
}

static const char *describe_mount(struct pg_pool *pool, const char *folder)
{
    struct pg_file_system system = pg_file_system_of(pool, folder);
    return system.folder ? pg_concat(pool, ", on the mount ", pg_file_system_text(pool, &system))
                         : "";
}

/* What stands in the way just below the deepest folder, if anything does. */
static const char *describe_obstacle(struct pg_pool *pool, const char *path, const char *deepest)
{
    while (!pg_equal(pg_path_folder(pool, path), deepest))
        path = pg_path_folder(pool, path);
    char target[PATH_MAX];
    struct stat status;
    if (stat(path, &status) == 0)
        return pg_format(
            pool, S_ISDIR(status.st_mode) ? "%s cannot be opened. " : "%s is not a folder. ", path);
    ssize_t length = readlink(path, target, sizeof target);
    if (length < 0)
        return "";
    return pg_format(pool, "%s is a link to %.*s, which does not exist. ", path, (int)length,
                     target);
}

/*
 * The first ANCESTOR/ENTRY/TAIL that exists, or NULL. Looking inside automounts would mount every
 * home folder, or ask for a host named like the tail.
 */
static const char *search_below(struct pg_pool *pool, const char *ancestor, const char *tail)
{
    DIR *folder = opendir(ancestor);
    if (!folder)
        return NULL;
    const char *found = NULL;
    struct dirent *entry;
    for (int seen = 0; !found && seen < MOST_ENTRIES && (entry = readdir(folder)); seen++) {
        if (entry->d_type == DT_REG || pg_equal(entry->d_name, ".") ||
            pg_equal(entry->d_name, ".."))
            continue;
        const char *middle = pg_path_join(pool, ancestor, entry->d_name);
        const char *candidate = pg_path_join(pool, middle, tail);
        if (!pg_file_system_is_automount(middle) && access(candidate, F_OK) == 0)
            found = candidate;
    }
    closedir(folder);
    return found;
}

struct search {
    const char *path, *deepest;
    pg_deadline deadline;
};

static void search_ancestors(struct pg_pool *pool, void *context)
{
    const struct search *search = context;
    pg_pairs answer = {0};
    for (const char *ancestor = search->deepest;; ancestor = pg_path_folder(pool, ancestor)) {
        const char *tail = search->path + (is_top(ancestor) ? 0 : strlen(ancestor));
        const char *found = search_below(pool, ancestor, tail + strspn(tail, "/"));
        if (found)
            pg_pairs_add(pool, &answer, "found",
                         pg_format(pool,
                                   "It exists at %s, so its writer probably sees another %s. ",
                                   found, ancestor));
        if (found || is_top(ancestor))
            break;
    }
    struct pg_error ignored;
    pg_channel_send(pool, PG_WORKER_CHANNEL, answer, search->deadline, &ignored);
}

/* In a process of its own, because any neighbouring folder may be a dead mount. */
static const char *describe_search(struct pg_check *check, const char *path, const char *deepest)
{
    pg_millis share = pg_deadline_left_ms(check->launch->deadline) / MOST_SEARCHES / 2;
    struct search search = {path, deepest,
                            pg_deadline_in(share < SEARCH_TIME_MS ? share : SEARCH_TIME_MS)};
    struct pg_worker worker = {0};
    struct pg_error error;
    pg_pairs answer = {0};
    bool answered =
        pg_worker_fork(check->pool, &worker, search_ancestors, &search, &error) &&
        pg_channel_receive(check->pool, worker.channel, &answer, search.deadline, &error);
    pg_worker_stop(&worker);
    if (!answered)
        return "A search for it nearby did not end in time. ";
    return answer.count ? answer.items[0].value : "";
}

struct pg_finding *pg_path_report_missing(struct pg_check *check, enum pg_reason_id reason,
                                          const char *path, const char *remedy)
{
    struct pg_pool *pool = check->pool;
    struct pg_finding *finding = pg_add_finding(
        pool, &check->findings, reason, "%s does not exist on %s", path, check->launch->node);
    if (!*path || strlen(path) >= PATH_MAX)
        return finding;
    struct pg_file_system system = pg_file_system_of(pool, path);
    if (system.awaited_mount)
        blame_automounter(check, finding, &system, ENOENT);
    else if (remedy)
        finding->remedy = remedy;
    if (system.awaited_mount || check->findings.count > MOST_SEARCHES)
        return finding;

    const char *deepest = deepest_folder(pool, path);
    const char *detail = pg_format(
        pool, "%s%sThe deepest folder that exists is %s%s.", describe_search(check, path, deepest),
        describe_obstacle(pool, path, deepest), deepest, describe_mount(pool, deepest));
    finding->detail = pg_printable(pool, detail);
    return finding;
}

void pg_path_report_unusable(struct pg_check *check, enum pg_reason_id reason, const char *verb,
                             const char *path, int number)
{
    struct pg_finding *finding =
        pg_add_finding(check->pool, &check->findings, reason, "uid %u cannot %s %s on %s: %s",
                       getuid(), verb, path, check->launch->node, strerror(number));
    pg_path_blame_mount(check, finding, path, number);
}
