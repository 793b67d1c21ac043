/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The ids of a configuration's accounts, under a name service that fails or hangs. */

#include <pwd.h>
#include <stdatomic.h>
#include <string.h>

#include "config_text.h"
#include "job_submit/account_lookup.h"
#include "os/clock.h"
#include "unit.h"

#define LONG_ENOUGH_MS PG_MINUTE

static atomic_uint alices_uid; /* 0 while the name service is down */
static atomic_bool hangs;

/* Takes the place of libc's. */
int getpwnam_r(const char *name, struct passwd *resultbuf, char *buffer, size_t buflen,
               struct passwd **result)
{
    memset(buffer, 0, buflen);
    while (hangs)
        pg_deadline_pause(PG_NEVER, 1);
    *resultbuf = (struct passwd){.pw_name = buffer, .pw_uid = alices_uid};
    *result = alices_uid && pg_equal(name, "alice") ? resultbuf : NULL;
    return 0;
}

static struct pg_config *naming(const char *users)
{
    pg_strings errors = {0};
    return parse_config(pg_format(pool, "Profile=p MatchUser=%s", users), &errors);
}

/* Destroys the earlier one. */
static struct pg_account_lookup *look_up(const char *users, struct pg_account_lookup *earlier,
                                         const char *users_in_force)
{
    struct pg_account_lookup *lookup = pg_account_lookup_start(naming(users));
    assert_true(pg_account_lookup_wait(lookup, LONG_ENOUGH_MS));
    assert_true(pg_account_lookup_inherit(lookup, earlier, naming(users_in_force)));
    pg_account_lookup_destroy(earlier);
    return lookup;
}

static void assert_alice(const struct pg_account_lookup *lookup, uint32_t uid, const char *unknown)
{
    struct pg_config *config = naming("alice");
    assert_string_equal(pg_join(pool, pg_account_lookup_apply(pool, lookup, config), ","), unknown);
    pg_ids ids = pg_config_profile(config, "p")->user_ids;
    assert_int_equal(ids.count ? ids.items[0] : 0, uid);
}

TEST(an_account_keeps_its_id_through_an_outage_and_then_gets_the_new_one)
{
    alices_uid = 7;
    struct pg_account_lookup *lookup = look_up("alice", NULL, "alice");
    assert_alice(lookup, 7, "");
    alices_uid = 0;
    for (int i = 0; i < 2; i++) {
        lookup = look_up("alice", lookup, "alice");
        assert_alice(lookup, 7, "user alice");
    }
    alices_uid = 8;
    lookup = look_up("alice", lookup, "alice");
    assert_alice(lookup, 8, "");
    pg_account_lookup_destroy(lookup);
}

TEST(a_look_up_for_another_version_keeps_only_the_accounts_in_force)
{
    alices_uid = 7;
    struct pg_account_lookup *lookup = look_up("bob", look_up("alice", NULL, "alice"), "alice");
    assert_alice(lookup, 7, "");
    lookup = look_up("bob", lookup, "bob");
    assert_string_equal(
        pg_join(pool, pg_account_lookup_unasked(pool, lookup, naming("alice,bob")), ","),
        "user alice");
    pg_account_lookup_destroy(lookup);
}

TEST(a_hung_look_up_can_be_left_behind)
{
    hangs = true;
    struct pg_account_lookup *lookup = pg_account_lookup_start(naming("alice"));
    assert_false(pg_account_lookup_wait(lookup, 10));
    pg_account_lookup_destroy(lookup);
    hangs = false;
    pg_account_lookup_destroy(look_up("alice", NULL, "alice"));
}

RUN(CASE(an_account_keeps_its_id_through_an_outage_and_then_gets_the_new_one),
    CASE(a_look_up_for_another_version_keeps_only_the_accounts_in_force),
    CASE(a_hung_look_up_can_be_left_behind))
