/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "core/carried_profile.h"

#include "base/text.h"
#include "core/config_keys.h"
#include "core/size_limits.h"
#include "core/tag.h"

static pg_pairs carried_by(struct pg_pool *pool, const struct pg_config *config,
                           const struct pg_profile *profile)
{
    pg_pairs carried = {0};
    pg_pairs_add_all(pool, &carried, PG_CARRIED_TIMEOUT,
                     pg_key_values(pool, pg_key_named(PG_CARRIED_TIMEOUT, true), config));
    for (const struct pg_key *key = pg_keys; key < pg_keys + pg_key_count; key++)
        if (key->is_carried && !pg_key_is_same(key, profile, &pg_built_in_profile))
            pg_pairs_add_all(pool, &carried, key->name, pg_key_values(pool, key, profile));
    return carried;
}

/* A thousand profiles may inherit one huge list, which must not be encoded for each. */
static bool is_small(struct pg_pool *pool, const struct pg_profile *profile)
{
    size_t bytes = 0;
    for (const struct pg_key *key = pg_keys; key < pg_keys + pg_key_count; key++) {
        pg_strings values = key->is_carried ? pg_key_values(pool, key, profile) : (pg_strings){0};
        for (size_t i = 0; i < values.count && bytes <= PG_CARRIED_MAX_BYTES; i++)
            bytes += pg_tag_field_size(key->name, values.items[i]);
    }
    return bytes <= PG_CARRIED_MAX_BYTES;
}

void pg_carried_profile_prepare(struct pg_pool *pool, struct pg_config *config)
{
    PG_EACH (profile, config->profiles) {
        if (!is_small(pool, profile))
            continue;
        profile->carried = carried_by(pool, config, profile);
        profile->carried_variable =
            pg_concat(pool, PG_ENV_CARRIED "=", pg_tag_format_fields(pool, profile->carried));
    }
}

struct pg_profile pg_carried_profile_read(struct pg_pool *pool, const char *name, pg_pairs carried,
                                          pg_strings *unusable)
{
    struct pg_profile profile = pg_built_in_profile;
    profile.name = name;
    profile.place = "carried by the job";
    PG_EACH (setting, carried) {
        const struct pg_key *key = pg_key_named(setting->key, false);
        struct pg_error ignored;
        bool is_used = pg_equal(setting->key, PG_CARRIED_TIMEOUT) ||
                       (key && key->is_carried &&
                        pg_key_add_value(pool, key, &profile, setting->value, &ignored));
        if (!is_used && unusable->count < pg_key_count && !pg_strings_have(*unusable, setting->key))
            PG_PUSH(pool, unusable, setting->key);
    }
    return profile;
}
