/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "core/carried_profile.h"

#include "base/text.h"
#include "core/config_keys.h"
#include "core/credential_text.h"
#include "core/size_limits.h"
#include "core/tag.h"

static void carry_key(struct pg_pool *pool, const struct pg_key *key,
                      const struct pg_profile *profile, pg_pairs *carried, size_t *bytes)
{
    pg_strings values = pg_key_values(pool, key, profile);
    bool is_secret = key->may_be_secret && pg_key_is_private(key, profile);
    /* A thousand profiles may inherit one huge list, which must not be encoded for each. */
    for (size_t i = 0; i < values.count && *bytes <= PG_CARRIED_MAX_BYTES; i++) {
        struct pg_pair pair = {key->name, values.items[i]};
        if (is_secret || pg_credential_find(pair.value))
            pair = (struct pg_pair){PG_CARRIED_WITHHELD, key->name};
        PG_PUSH(pool, carried, pair);
        *bytes += pg_tag_field_size(pair.key, pair.value);
    }
}

void pg_carried_profile_prepare(struct pg_pool *pool, struct pg_config *config)
{
    PG_EACH (profile, config->profiles) {
        pg_pairs carried = {0};
        size_t bytes = 0;
        pg_pairs_add_all(pool, &carried, PG_CARRIED_TIMEOUT,
                         pg_key_values(pool, pg_key_named(PG_CARRIED_TIMEOUT, true), config));
        for (const struct pg_key *key = pg_keys; key < pg_keys + pg_key_count; key++)
            if (key->is_carried && !pg_key_is_same(key, profile, &pg_built_in_profile))
                carry_key(pool, key, profile, &carried, &bytes);
        if (bytes > PG_CARRIED_MAX_BYTES)
            continue;
        profile->carried = carried;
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
                       pg_equal(setting->key, PG_CARRIED_WITHHELD) ||
                       (key && key->is_carried &&
                        pg_key_add_value(pool, key, &profile, setting->value, &ignored));
        if (!is_used && unusable->count < pg_key_count && !pg_strings_have(*unusable, setting->key))
            PG_PUSH(pool, unusable, setting->key);
    }
    return profile;
}
