/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A configuration from a string, for tests. */
#ifndef PG_TESTS_UNIT_CONFIG_TEXT_H
#define PG_TESTS_UNIT_CONFIG_TEXT_H

#include "store/config_load.h"
#include "store/fileset.h"
#include "tests/unit/unit.h"

static inline struct pg_config *parse_config(const char *text, pg_strings *errors)
{
    struct pg_fileset *sources = pg_fileset_create(pool, (struct pg_trust){0});
    return pg_config_parse(pool, &sources->reader, scratch_file("pilotguard.conf", text), errors);
}

/* Fails the test unless it is good. Its users must be numbers. */
static inline struct pg_config *good_config(const char *text)
{
    pg_strings errors = {0};
    struct pg_config *config = parse_config(text, &errors);
    PG_EACH (profile, config->profiles)
        pg_accounts_resolve(pool, profile, &errors);
    assert_string_equal(pg_join(pool, errors, "\n"), "");
    return config;
}

#endif
