/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "policy/version.h"

#include "base/text.h"
#include "policy/wire_keys.h"

void pg_policy_versions_add(struct pg_pool *pool, pg_pairs *message)
{
    pg_pairs_add_number(pool, message, PG_WIRE_PROTOCOL, PG_WIRE_VERSION);
    pg_pairs_add_number(pool, message, PG_WIRE_PROTOCOL_OLDEST, PG_WIRE_OLDEST_VERSION);
}

struct pg_policy_versions pg_policy_versions_read(pg_pairs message)
{
    long long newest = pg_pairs_get_number(message, PG_WIRE_PROTOCOL, 1);
    return (struct pg_policy_versions){
        pg_pairs_get_number(message, PG_WIRE_PROTOCOL_OLDEST, newest), newest};
}

struct pg_policy_versions pg_policy_versions_own(void)
{
    return (struct pg_policy_versions){PG_WIRE_OLDEST_VERSION, PG_WIRE_VERSION};
}

bool pg_policy_versions_overlap(struct pg_policy_versions one, struct pg_policy_versions other)
{
    return one.oldest <= other.newest && other.oldest <= one.newest;
}

const char *pg_policy_versions_mismatch(struct pg_pool *pool, struct pg_policy_versions plugin,
                                        struct pg_policy_versions worker)
{
    return pg_format(pool,
                     "version-mismatch: the plugin speaks version %lld of the policy protocol and "
                     "pilotguard-policy version %lld; %s. Finish the package's upgrade, and "
                     "restart slurmctld",
                     plugin.newest, worker.newest,
                     pg_policy_versions_overlap(plugin, worker) ? "the policy stays in force"
                                                                : "they cannot work together");
}
