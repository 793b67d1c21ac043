/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The files behind one version of the configuration or the policy. They are remembered as they are
 * read, so that an edit can be noticed and the last good version can outlive a broken one.
 */
#ifndef PG_STORE_FILESET_H
#define PG_STORE_FILESET_H

#include <sys/types.h>

#include "core/config.h"
#include "os/clock.h"

/* All that stat tells of a file and bears on how it reads. */
struct pg_file_stamp {
    dev_t device;
    ino_t inode;
    off_t size;
    struct timespec modified, changed;
    mode_t mode;
    bool is_in_open_folder;
    uid_t owner;
    gid_t group;
};

struct pg_fileset_entry {
    const char *path;
    const char *text;      /* NULL if it could not be read */
    struct pg_error error; /* why not */
    bool is_private;       /* not every user can read it */
    /* Only of a file that a worker has read by itself, from before it did. */
    const char *fingerprint;

    struct pg_file_stamp stamp;   /* at the last check */
    pg_deadline stamp_settles_at; /* from then on, any edit gives another stamp */
    bool stamp_is_verified;       /* the file was compared after that, and was the same */
};

/* Whose files are obeyed, beside root's and this process's own. */
struct pg_trust {
    bool anyone; /* for a person trying a file out */
    uid_t slurm_user;
};

struct pg_fileset {
    struct pg_reader reader; /* gives each path the same answer every time */
    struct pg_pool *pool;    /* holds the texts */
    struct pg_trust trust;
    bool sealed; /* the disk is not read: a file that is not remembered does not exist */
    PG_LIST(struct pg_fileset_entry) files;
};

/* Files must be text of at most 1 MiB, without a NUL. */
struct pg_fileset *pg_fileset_create(struct pg_pool *pool, struct pg_trust trust);

/*
 * Would any file read differently now? A rollback counts, and a touch only where there is a
 * fingerprint. Any other file is read only if its stamp is new, or too recent to be trusted.
 */
bool pg_fileset_changed(struct pg_pool *scratch, struct pg_fileset *fileset);

/* Changes with any edit, and with a touch, which is how Slurm's Lua plugin is made to load again.
 */
const char *pg_fileset_fingerprint(struct pg_pool *pool, const char *path);

/* NULL if that path is not remembered. */
const struct pg_fileset_entry *pg_fileset_find(const struct pg_fileset *fileset, const char *path);

uint64_t pg_fileset_hash(const struct pg_fileset *fileset);

/*
 * Saves them as the last good version of the file at `origin`, unless that is what is saved
 * already. Each daemon's user has a copy of its own. data_dir is made if it can be.
 */
bool pg_fileset_save(struct pg_pool *pool, const struct pg_fileset *fileset, const char *data_dir,
                     const char *origin, struct pg_error *error);

/* The last good version, sealed; or NULL. */
struct pg_fileset *pg_fileset_restore(struct pg_pool *pool, const char *data_dir,
                                      const char *origin);

#endif
