/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/user_journal.h"

#include <endian.h>
#include <inttypes.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/xattr.h>

#include "os/file.h"
#include "store/journal.h"

#define SHARE 64 /* a user's journal is this many times smaller than the main one */
#define LOOK (ACL_READ | ACL_EXECUTE)

const char *pg_user_journal_folder(struct pg_pool *pool, const char *data_dir, uint32_t user_id)
{
    return pg_format(pool, "%s/users/%" PRIu32, data_dir, user_id);
}

/* SlurmUser cannot give a file away, but can let one more user read it. New files inherit that. */
static bool let_read(const char *folder, uint32_t user_id)
{
    const struct {
        struct posix_acl_xattr_header header;
        struct posix_acl_xattr_entry entries[5];
    } acl = {{htole32(POSIX_ACL_XATTR_VERSION)},
             {{htole16(ACL_USER_OBJ), htole16(LOOK | ACL_WRITE), 0},
              {htole16(ACL_USER), htole16(LOOK), htole32(user_id)},
              {htole16(ACL_GROUP_OBJ), htole16(LOOK), 0},
              {htole16(ACL_MASK), htole16(LOOK), 0},
              {htole16(ACL_OTHER), 0, 0}}};
    return lsetxattr(folder, "system.posix_acl_default", &acl, sizeof acl, 0) == 0 &&
           lsetxattr(folder, "system.posix_acl_access", &acl, sizeof acl, 0) == 0;
}

void pg_user_journal_add(struct pg_pool *pool, const char *data_dir, uint64_t journal_size,
                         const struct pg_journal_entry *entry)
{
    if (entry->event == PG_EVENT_UPDATE ||
        (entry->event == PG_EVENT_SUBMIT && entry->outcome != PG_OUTCOME_REFUSED))
        return;
    const char *folder = pg_user_journal_folder(pool, data_dir, entry->user_id);
    struct pg_error ignored;
    if (!pg_file_make_folder(pool, folder, 0750, &ignored) || !let_read(folder, entry->user_id))
        return;

    struct pg_text line = {.pool = pool};
    size_t lost;
    pg_journal_entry_format(&line, entry);
    pg_journal_append(pool, folder, journal_size / SHARE, pg_text_string(&line), &lost, &ignored);
}
