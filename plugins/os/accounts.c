/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "os/accounts.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"

#define FIRST_ENTRY_SIZE 1024
#define LARGEST_ENTRY_SIZE (64 * PG_MIB)

static bool find_passwd(struct pg_pool *pool, const char *name, struct passwd *entry)
{
    uint64_t uid;
    bool numeric = pg_parse_number(name, UINT32_MAX, &uid);
    struct passwd *found = NULL;
    int number = ERANGE;
    for (size_t size = FIRST_ENTRY_SIZE; number == ERANGE && size <= LARGEST_ENTRY_SIZE;
         size *= 4) {
        char *buffer = pg_alloc(pool, size, 1);
        number = numeric ? getpwuid_r((uid_t)uid, entry, buffer, size, &found)
                         : getpwnam_r(name, entry, buffer, size, &found);
    }
    return found;
}

static bool find_group(struct pg_pool *pool, const char *name, struct group *entry)
{
    uint64_t gid;
    bool numeric = pg_parse_number(name, UINT32_MAX, &gid);
    struct group *found = NULL;
    int number = ERANGE;
    for (size_t size = FIRST_ENTRY_SIZE; number == ERANGE && size <= LARGEST_ENTRY_SIZE;
         size *= 4) {
        char *buffer = pg_alloc(pool, size, 1);
        number = numeric ? getgrgid_r((gid_t)gid, entry, buffer, size, &found)
                         : getgrnam_r(name, entry, buffer, size, &found);
    }
    return found;
}

bool pg_user_find(struct pg_pool *pool, const char *name, struct pg_user *user,
                  struct pg_error *error)
{
    struct passwd entry;
    if (!find_passwd(pool, name, &entry))
        return pg_fail(pool, error, "there is no user %s", name);

    int count = 32;
    gid_t *groups;
    do
        groups = pg_alloc(pool, (size_t)count, sizeof *groups);
    while (getgrouplist(entry.pw_name, entry.pw_gid, groups, &count) < 0);

    *user = (struct pg_user){.uid = entry.pw_uid,
                             .gid = entry.pw_gid,
                             .groups = {.items = groups, .count = (size_t)count},
                             .name = entry.pw_name,
                             .home = entry.pw_dir};
    return true;
}

void pg_user_look_up(struct pg_pool *pool, struct pg_user *user)
{
    struct passwd entry;
    if (find_passwd(pool, pg_format(pool, "%u", user->uid), &entry)) {
        user->name = entry.pw_name;
        user->home = entry.pw_dir;
    }
}

bool pg_group_find(struct pg_pool *pool, const char *name, gid_t *gid)
{
    struct group entry;
    bool found = find_group(pool, name, &entry);
    if (found)
        *gid = entry.gr_gid;
    return found;
}

bool pg_user_become(struct pg_pool *pool, const struct pg_user *user, struct pg_error *error)
{
    if (geteuid() != 0 || (user->uid == 0 && user->gid == getegid()))
        return true;
    if (setgroups(user->groups.count, user->groups.items) < 0 ||
        setresgid(user->gid, user->gid, user->gid) < 0 ||
        setresuid(user->uid, user->uid, user->uid) < 0)
        return pg_fail_errno(pool, error, "cannot become uid %u", user->uid);
    /* No ptrace and no core file: the user must not read what root had in this memory. */
    prctl(PR_SET_DUMPABLE, 0);
    /* The kernel clears the parent-death signal when a process changes its user. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    return true;
}

bool pg_user_add_id(struct pg_pool *pool, const char *name, pg_ids *users)
{
    uint64_t uid;
    struct passwd entry;
    if (pg_parse_number(name, UINT32_MAX, &uid))
        PG_PUSH(pool, users, (uint32_t)uid);
    else if (find_passwd(pool, name, &entry))
        PG_PUSH(pool, users, entry.pw_uid);
    else
        return false;
    return true;
}

bool pg_group_add_ids(struct pg_pool *pool, const char *name, pg_ids *groups, pg_ids *members)
{
    uint64_t gid;
    struct group entry;
    if (find_group(pool, name, &entry)) {
        gid = entry.gr_gid;
        for (char **member = entry.gr_mem; *member; member++)
            pg_user_add_id(pool, *member, members);
    } else if (!pg_parse_number(name, UINT32_MAX, &gid)) {
        return false;
    }
    PG_PUSH(pool, groups, (uint32_t)gid);
    return true;
}
