/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/room.h"

#include <errno.h>
#include <linux/dqblk_xfs.h>
#include <linux/magic.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "checks/file_system.h"

#define ZFS_MAGIC 0x2fc12fc1
#define QUOTA_BLOCK_BYTES 1024

static void lower(struct pg_room_limit *limit, uint64_t most, uint64_t used, const char *cause)
{
    uint64_t left = used < most ? most - used : 0;
    if (most && left < limit->left)
        *limit = (struct pg_room_limit){left, cause, .is_quota = true};
}

static bool grace_is_over(uint64_t grace_end, time_t now)
{
    return grace_end && grace_end <= (uint64_t)now;
}

void pg_room_apply_quota(struct pg_room *room, const struct dqblk *quota, const char *cause,
                         time_t now)
{
    lower(&room->bytes, quota->dqb_bhardlimit * QUOTA_BLOCK_BYTES, quota->dqb_curspace, cause);
    lower(&room->files, quota->dqb_ihardlimit, quota->dqb_curinodes, cause);
    if (grace_is_over(quota->dqb_btime, now))
        lower(&room->bytes, quota->dqb_bsoftlimit * QUOTA_BLOCK_BYTES, quota->dqb_curspace, cause);
    if (grace_is_over(quota->dqb_itime, now))
        lower(&room->files, quota->dqb_isoftlimit, quota->dqb_curinodes, cause);
}

static bool ask_quota(const char *device, unsigned command, unsigned type, unsigned id,
                      void *answer)
{
    return quotactl((int)QCMD(command, type), device, (int)id, answer) == 0;
}

/* A project's quota needs no asking: statfs of its folder reports it. */
static void apply_quotas(struct pg_pool *pool, const char *path, const struct stat *status,
                         struct pg_room *room)
{
    const char *device = pg_file_system_of(pool, path).source;
    struct fs_quota_stat state = {0};
    struct dqblk quota = {0};
    if (!device || *device != '/' || !ask_quota(device, Q_XGETQSTAT, USRQUOTA, 0, &state))
        return;
    bool is_folder = S_ISDIR(status->st_mode);
    uid_t owner = is_folder ? getuid() : status->st_uid;
    gid_t group = is_folder && !(status->st_mode & S_ISGID) ? getgid() : status->st_gid;
    if (state.qs_flags & FS_QUOTA_UDQ_ENFD &&
        ask_quota(device, Q_GETQUOTA, USRQUOTA, owner, &quota))
        pg_room_apply_quota(room, &quota, "the user's quota", time(NULL));
    if (state.qs_flags & FS_QUOTA_GDQ_ENFD &&
        ask_quota(device, Q_GETQUOTA, GRPQUOTA, group, &quota))
        pg_room_apply_quota(room, &quota, "the group's quota", time(NULL));
}

static bool is_local(uint32_t type)
{
    return type == EXT4_SUPER_MAGIC || type == XFS_SUPER_MAGIC || type == BTRFS_SUPER_MAGIC ||
           type == TMPFS_MAGIC || type == OVERLAYFS_SUPER_MAGIC || type == ZFS_MAGIC;
}

/* A file system that gives no total, as btrfs for inodes, has no such limit. */
int pg_room_measure(struct pg_pool *pool, const char *path, const struct stat *status,
                    struct pg_room *room)
{
    struct statfs system;
    if (statfs(path, &system) < 0)
        return errno;
    uint64_t block_bytes = (uint64_t)(system.f_frsize ? system.f_frsize : system.f_bsize);
    uint64_t bytes;
    if (!system.f_blocks || __builtin_mul_overflow(system.f_bavail, block_bytes, &bytes))
        bytes = UINT64_MAX;
    *room = (struct pg_room){
        .bytes = {bytes, .cause = "its file system"},
        .files = {system.f_files ? system.f_ffree : UINT64_MAX, .cause = "its file system"},
        .is_read_only = system.f_flags & ST_RDONLY,
        .is_local = is_local((uint32_t)system.f_type),
    };
    if (room->is_local)
        apply_quotas(pool, path, status, room);
    return 0;
}
