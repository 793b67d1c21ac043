/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The keys of pilotguard.conf: where each is kept, and what values it takes. */
#ifndef PG_CORE_CONFIG_KEYS_H
#define PG_CORE_CONFIG_KEYS_H

#include "core/config_types.h"

struct pg_key {
    const char *name;
    bool global; /* a member of pg_config, not of pg_profile */
    size_t offset;
    enum pg_key_type {
        PG_KEY_TEXT,
        PG_KEY_LIST,
        PG_KEY_CHOICE,
        PG_KEY_DURATION,
        PG_KEY_SIZE,
        PG_KEY_COUNT,
    } type;
    /* Judges a text, or one item of a list; may be NULL. */
    bool (*accepts)(struct pg_pool *pool, const char *value, struct pg_error *error);
    const char *choices; /* in the order of their enum, with commas between */
    int64_t least, most; /* of a number */
    bool is_template;
    bool ignores_case; /* its patterns are kept in lower case, as Slurm keeps such names */
    /* Jobs carry it to nodes that have no file. So root must never act on its value. */
    bool is_carried;
    bool may_be_secret;   /* so it is not carried from a private file */
    bool needs_node_file; /* nodes use it, but only from their own file */
};

extern const struct pg_key pg_keys[];
extern const size_t pg_key_count;

/* In any letter case; NULL if there is none. */
const struct pg_key *pg_key_named(const char *name, bool global);

/* Sets the key in a pg_config or a pg_profile. With `add`, a list keeps the items that it has. */
bool pg_key_set(struct pg_pool *pool, const struct pg_key *key, void *owner, const char *value,
                bool add, struct pg_error *error);

/* Adds one item to a list, commas and all, or sets a key of another type. */
bool pg_key_add_value(struct pg_pool *pool, const struct pg_key *key, void *owner,
                      const char *value, struct pg_error *error);

/* A list's items, or the one value of another key as it could be written; none if it is unset. */
pg_strings pg_key_values(struct pg_pool *pool, const struct pg_key *key, const void *owner);

/* Did the profile get its value from a file that not every user can read? */
static inline bool pg_key_is_private(const struct pg_key *key, const struct pg_profile *profile)
{
    return profile->private_keys >> (key - pg_keys) & 1;
}

/* Does it have the same value in two of its owners? */
bool pg_key_is_same(const struct pg_key *key, const void *one, const void *other);

#endif
