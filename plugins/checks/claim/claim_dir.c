/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/claim/claim_dir.h"

#include <dirent.h>
#include <errno.h>
#include <grp.h>
#include <sys/fsuid.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "checks/claim/claim_file.h"
#include "os/file.h"

#define MARK ".pilotguard-claims"
#define MARK_START "version=1 id="
#define MOST_MARK_BYTES 4096

static bool touch_files_as(const struct pg_user *user)
{
    if (setgroups(user->groups.count, user->groups.items) < 0)
        return false;
    setfsgid(user->gid);
    setfsuid(user->uid);
    return true;
}

bool pg_claim_dir_enter(struct pg_pool *pool, const struct pg_config *config,
                        struct pg_user *before, struct pg_error *error)
{
    *before = (struct pg_user){.uid = geteuid(), .gid = getegid()};
    if (before->uid != 0 || !config->claim_user)
        return true;

    int count = getgroups(0, NULL);
    before->groups.items = pg_alloc(pool, (size_t)count + 1, sizeof(gid_t));
    before->groups.count = (size_t)getgroups(count, before->groups.items);
    struct pg_user user;
    if (!pg_user_find(pool, config->claim_user, &user, error))
        return pg_fail(pool, error, "ClaimUser=%s: there is no such user", config->claim_user);
    return touch_files_as(&user) ||
           pg_fail_errno(pool, error, "cannot act as ClaimUser=%s", config->claim_user);
}

void pg_claim_dir_leave(const struct pg_user *before)
{
    if (before->groups.items)
        touch_files_as(before);
}

const char *pg_claim_dir_id(struct pg_pool *pool, const char *folder, struct pg_error *error)
{
    const char *path = pg_path_join(pool, folder, MARK);
    struct pg_file mark;
    if (!pg_file_read(pool, path, MOST_MARK_BYTES, &mark, error)) {
        if (error->number == ENOENT)
            pg_fail(pool, error, "ClaimDir %s %s", folder,
                    access(folder, F_OK) < 0
                        ? "does not exist"
                        : "lacks the mark of `pilotguard check --init`, and may be another folder");
        return NULL;
    }
    const char *id = pg_after(mark.bytes, MARK_START);
    if (!id)
        pg_fail(pool, error, "%s is damaged, or is from a later release of pilotguard", path);
    return id ? pg_printable(pool, pg_trim(pool, id)) : NULL;
}

static bool is_empty(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    const struct dirent *entry;
    do
        entry = readdir(folder);
    while (entry && (pg_equal(entry->d_name, ".") || pg_equal(entry->d_name, "..")));
    closedir(folder);
    return !entry;
}

/* Gives ClaimUser a new or empty folder. Where root is squashed this fails, and need not work. */
static bool hand_over(struct pg_pool *pool, const struct pg_config *config)
{
    struct pg_user user;
    struct pg_error ignored;
    return pg_user_find(pool, config->claim_user, &user, &ignored) &&
           pg_file_make_folder(pool, config->claim_dir, 0755, &ignored) &&
           is_empty(config->claim_dir) && lchown(config->claim_dir, user.uid, user.gid) == 0;
}

static bool mark(struct pg_pool *pool, const char *folder, struct pg_error *error)
{
    const char *path = pg_path_join(pool, folder, MARK);
    struct stat status;
    if (stat(path, &status) == 0)
        return true;
    const char *text = pg_format(pool, MARK_START "%s\n", pg_claim_file_nonce(pool));
    return pg_file_make_folder(pool, folder, 0755, error) &&
           pg_claim_file_place(pool, path, text, error) != PG_CLAIM_FAILED;
}

bool pg_claim_dir_init(struct pg_pool *pool, const struct pg_config *config, struct pg_error *error)
{
    if (config->claim_user && geteuid() == 0)
        hand_over(pool, config);
    struct pg_user before;
    bool marked =
        pg_claim_dir_enter(pool, config, &before, error) && mark(pool, config->claim_dir, error);
    pg_claim_dir_leave(&before);
    return marked;
}

static bool is_sound(struct pg_pool *pool, const char *folder, struct pg_error *error)
{
    struct stat status;
    if (stat(folder, &status) < 0)
        return pg_fail_errno(pool, error, "cannot use %s", folder);
    if (status.st_mode & S_IWOTH)
        return pg_fail(pool, error, "ClaimDir %s is writable by anyone, who could forge a claim",
                       folder);
    if (geteuid() != 0 && geteuid() != status.st_uid)
        return true;

    const char *trial = pg_format(pool, "%s/.%s.draft", folder, pg_claim_file_nonce(pool));
    bool placed = pg_claim_file_place(pool, trial, "", error) != PG_CLAIM_FAILED;
    unlink(trial);
    return placed;
}

const char *pg_claim_dir_inspect(struct pg_pool *pool, const struct pg_config *config,
                                 struct pg_error *error)
{
    struct pg_user before;
    const char *id = NULL;
    if (pg_claim_dir_enter(pool, config, &before, error))
        id = pg_claim_dir_id(pool, config->claim_dir, error);
    bool sound = id && is_sound(pool, config->claim_dir, error);
    pg_claim_dir_leave(&before);
    return sound ? id : NULL;
}
