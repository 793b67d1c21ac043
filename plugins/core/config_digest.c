/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "core/config_digest.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "core/config_keys.h"
#include "core/tag.h"

/* These travel between releases. */
#define PROFILE "Profile"
#define PRESENT "present"
#define ABSENT "absent"
#define NO_FILE "no-file"
#define MODE "Mode"
#define POLICY "Policy"

static void add_hash(struct pg_pool *pool, pg_pairs *digest, const char *name, uint64_t hash)
{
    pg_pairs_add(pool, digest, name, pg_format(pool, "%016" PRIx64, hash));
}

static void add_key(struct pg_pool *pool, pg_pairs *digest, const struct pg_key *key,
                    const void *owner)
{
    pg_strings values = pg_key_values(pool, key, owner);
    uint64_t hash = 0;
    PG_EACH (value, values)
        hash = hash * 31 + pg_hash(*value, strlen(*value));
    if (values.count)
        add_hash(pool, digest, key->name, hash);
}

static pg_pairs hashes_of(struct pg_pool *pool, const struct pg_launch_settings *settings)
{
    const struct pg_profile *profile = settings->profile;
    pg_pairs digest = {0};
    for (const struct pg_key *key = pg_keys; key < pg_keys + pg_key_count; key++) {
        if (!key->is_carried && !key->needs_node_file)
            continue;
        if (key->global)
            add_key(pool, &digest, key, settings->config);
        else if (profile && !pg_key_is_same(key, profile, &pg_built_in_profile))
            add_key(pool, &digest, key, profile);
    }
    if (settings->policy_hash)
        add_hash(pool, &digest, POLICY, settings->policy_hash);
    return digest;
}

const char *pg_config_digest(struct pg_pool *pool, const struct pg_launch_settings *settings)
{
    pg_pairs digest = hashes_of(pool, settings);
    const char *lack = settings->has_no_file ? NO_FILE : ABSENT;
    pg_pairs_add(pool, &digest, PROFILE, settings->profile ? PRESENT : lack);
    if (settings->profile)
        pg_pairs_add(pool, &digest, MODE, pg_mode_name(settings->profile->mode));
    return pg_tag_format_fields(pool, digest);
}

static void add_unmatched(struct pg_pool *pool, pg_pairs these, pg_pairs those, pg_strings *names)
{
    PG_EACH (hash, these)
        if (!pg_equal(hash->value, pg_pairs_get(those, hash->key)) &&
            !pg_equal(hash->key, PROFILE) && !pg_equal(hash->key, MODE) &&
            !pg_strings_have(*names, hash->key))
            PG_PUSH(pool, names, hash->key);
}

/* The controller's more lenient mode reaches the node in its answer, so that is no difference. */
static pg_strings differing(struct pg_pool *pool, const struct pg_launch_settings *own,
                            pg_pairs theirs)
{
    pg_pairs ours = hashes_of(pool, own);
    pg_strings names = {0};
    add_unmatched(pool, ours, theirs, &names);
    add_unmatched(pool, theirs, ours, &names);
    if (own->profile->mode == PG_MODE_ENFORCE &&
        pg_equal(pg_pairs_get(theirs, MODE), pg_mode_name(PG_MODE_OBSERVE)))
        PG_PUSH(pool, &names, MODE);
    return names;
}

static pg_strings not_carried(struct pg_pool *pool, const struct pg_launch_settings *own,
                              pg_strings names)
{
    pg_strings kept = {0};
    PG_EACH (name, names) {
        const struct pg_key *key = pg_key_named(*name, false);
        if (!key || !key->is_carried || !own->profile->carried.count)
            PG_PUSH(pool, &kept, *name);
    }
    return kept;
}

void pg_config_digest_compare(struct pg_pool *pool, const struct pg_launch_settings *own,
                              const char *node, const char *digest, pg_findings *findings)
{
    if (!own->profile || own->config->is_default)
        return;
    pg_pairs theirs = pg_tag_read_fields(pool, digest);
    const char *their_profile = pg_pairs_get(theirs, PROFILE);
    pg_strings names = differing(pool, own, theirs);
    pg_strings missed = not_carried(pool, own, names);
    if (pg_equal(their_profile, ABSENT))
        pg_add_finding(pool, findings, PG_CONFIG_DIFFERS,
                       "the configuration on %s lacks the controller's profile \"%s\"", node,
                       own->profile->name);
    else if (pg_equal(their_profile, NO_FILE) && missed.count)
        pg_add_finding(
            pool, findings, PG_CONFIG_DIFFERS,
            "%s has no usable pilotguard.conf, and a job cannot carry the controller's %s", node,
            pg_join(pool, missed, ", "));
    else if (pg_equal(their_profile, PRESENT) && names.count)
        pg_add_finding(pool, findings, PG_CONFIG_DIFFERS,
                       "for profile \"%s\", %s differs from the controller in %s",
                       own->profile->name, node, pg_join(pool, names, ", "));
}
