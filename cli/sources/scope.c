/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/sources/scope.h"

#include <string.h>
#include <strings.h>

#include "core/profile.h"
#include "core/tag.h"
#include "os/accounts.h"

bool pg_scope_set_text(struct pg_cli *cli, const char *what, const char *text, char *member,
                       size_t size)
{
    if (strlen(text) >= size)
        return pg_cli_fail(cli, "%s takes %zu bytes, and a pause has room for %zu", what,
                           strlen(text), size - 1);
    memcpy(member, text, strlen(text) + 1);
    return true;
}

static bool read_profile(struct pg_cli *cli, const struct pg_config *config,
                         const struct pg_backoff_lists *table, struct pg_pause *scope)
{
    const char *wanted = cli->arguments.items[0];
    pg_strings known = {0};
    PG_EACH (pause, table->pauses)
        PG_PUSH(cli->pool, &known, pause->profile);
    PG_EACH (profile, config->profiles)
        PG_PUSH(cli->pool, &known, profile->name);
    PG_EACH (name, known)
        if (strcasecmp(*name, wanted) == 0)
            return pg_scope_set_text(cli, "the profile's name", *name, scope->profile,
                                     sizeof scope->profile);
    return pg_cli_fail(cli, "%s has no profile \"%s\"%s", pg_cli_config_path(cli), wanted,
                       pg_suggest(cli->pool, wanted, known));
}

static bool read_user(struct pg_cli *cli, struct pg_pause *scope)
{
    const char *name = pg_cli_option(cli, "user");
    struct pg_user user = {.uid = PG_ANY_USER};
    struct pg_error error;
    if (name && !pg_user_find(cli->pool, name, &user, &error))
        return pg_cli_fail(cli, "%s", error.message);
    scope->user_id = user.uid;
    return true;
}

static pg_strings capture_names(struct pg_pool *pool, const struct pg_config *config,
                                const struct pg_backoff_lists *table, const char *profile_name)
{
    const struct pg_profile *profile = pg_config_profile(config, profile_name);
    pg_strings names = profile ? pg_profile_capture_names(pool, profile) : (pg_strings){0};
    PG_EACH (pause, table->pauses) {
        pg_pairs captures = pg_tag_read_fields(pool, pause->captures);
        PG_EACH (capture, captures)
            if (pg_equal(pause->profile, profile_name))
                PG_PUSH(pool, &names, capture->key);
    }
    return names;
}

static bool read_captures(struct pg_cli *cli, const struct pg_profile *profile, pg_strings known,
                          struct pg_pause *scope)
{
    struct pg_pool *pool = cli->pool;
    pg_strings given = pg_pairs_get_all(pool, cli->options, "capture");
    pg_pairs captures = {0};
    PG_EACH (capture, given) {
        const char *key = pg_copy_bytes(pool, *capture, strcspn(*capture, "="));
        const char *value = pg_after(*capture + strlen(key), "=");
        if (pg_empty(value))
            return pg_cli_fail(cli, "--capture takes KEY=VALUE, not \"%s\"", *capture);
        if (!pg_strings_have(known, key))
            return pg_cli_fail(cli, "profile \"%s\" captures no {%s}%s", scope->profile, key,
                               pg_suggest(pool, key, known));
        if (pg_pairs_get(captures, key))
            return pg_cli_fail(cli, "--capture names %s twice; run the command once for each value",
                               key);
        pg_pairs_add(pool, &captures, key, pg_profile_capture_value(pool, profile, key, value));
    }
    return pg_scope_set_text(cli, "--capture", pg_pause_captures(pool, captures), scope->captures,
                             sizeof scope->captures);
}

bool pg_scope_read(struct pg_cli *cli, const struct pg_config *config,
                   const struct pg_backoff_lists *table, struct pg_pause *scope)
{
    return read_profile(cli, config, table, scope) && read_user(cli, scope) &&
           read_captures(cli, pg_config_profile_or_opt_in(config, scope->profile),
                         capture_names(cli->pool, config, table, scope->profile), scope);
}

bool pg_scope_contains(const struct pg_pause *scope, const struct pg_pause *pause)
{
    return pg_pause_covers(scope, pause->profile, pause->user_id, pause->captures, 0);
}

bool pg_scope_overlaps(struct pg_pool *pool, const struct pg_pause *scope,
                       const struct pg_pause *pause)
{
    pg_pairs named = pg_tag_read_fields(pool, scope->captures);
    pg_pairs paused = pg_tag_read_fields(pool, pause->captures);
    PG_EACH (capture, named) {
        const char *value = pg_pairs_get(paused, capture->key);
        if (value && !pg_equal(value, capture->value))
            return false;
    }
    return pg_equal(scope->profile, pause->profile) &&
           (scope->user_id == pause->user_id || scope->user_id == PG_ANY_USER ||
            pause->user_id == PG_ANY_USER);
}
