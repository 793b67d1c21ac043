/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Can each profile ever be given a job? */
#include "base/text.h"
#include "cli/check/audit.h"
#include "cli/check/shadow.h"
#include "core/profile.h"
#include "store/config_load.h"

static void look_up_accounts(struct pg_audit *audit, const void *subject)
{
    (void)subject;
    PG_EACH (profile, audit->config->profiles) {
        pg_strings unknown = {0};
        pg_accounts_resolve(audit->pool, profile, &unknown);
        PG_EACH (account, unknown)
            pg_audit_find(audit, PG_FAULT_ACCOUNT_UNKNOWN,
                          "%s: profile \"%s\" names the %s, which this host does not know",
                          profile->place, profile->name, *account);
    }
}

static void check_reach(struct pg_audit *audit, const struct pg_profile *profile)
{
    const struct pg_profile *earlier = pg_shadow_find(audit->config, profile);
    if (earlier)
        pg_audit_find(audit, PG_FAULT_PROFILE_SHADOWED,
                      "%s: every job that matches profile \"%s\" goes to \"%s\", at %s",
                      profile->place, profile->name, earlier->name, earlier->place);
    else if (!pg_profile_has_match(profile) &&
             profile != pg_config_profile(audit->config, PG_OPT_IN_PROFILE))
        pg_audit_find(audit, PG_FAULT_PROFILE_UNMATCHED,
                      "%s: profile \"%s\" has no Match key, so only --pilot=%s or pilot_classify "
                      "can choose it",
                      profile->place, profile->name, profile->name);
}

void pg_audit_profiles(struct pg_audit *audit)
{
    PG_EACH (profile, audit->config->profiles)
        check_reach(audit, profile);
    pg_audit_in_worker(audit, "the name service", look_up_accounts, NULL);
}
