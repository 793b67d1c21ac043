/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/sources/pause_view.h"

#include <stdio.h>

#include "cli/history/history.h"

void pg_pause_add_from_tag(struct pg_pool *pool, const struct pg_queued_job *job,
                           const struct pg_tag *tag, time_t now, struct pg_backoff_lists *table)
{
    const struct pg_tag_wait *wait = &tag->wait;
    /* Nobody takes the note out of the tag of a pilot that is free to start. */
    if (!wait->paused_by || !job->pending || job->eligible <= now ||
        (wait->paused_until && wait->paused_until <= (uint64_t)now))
        return;
    const char *captures = pg_pause_captures(pool, tag->captures);
    if (pg_pauses_find(table->pauses.items, table->pauses.count, tag->profile, job->user_id,
                       captures, now))
        return;
    struct pg_pause pause = {.user_id = job->user_id,
                             .until = (time_t)wait->paused_until,
                             .is_automatic = pg_equal(wait->paused_by, "pilotguard")};
    snprintf(pause.profile, sizeof pause.profile, "%s", tag->profile);
    snprintf(pause.captures, sizeof pause.captures, "%s", captures);
    snprintf(pause.by, sizeof pause.by, "%s", wait->paused_by);
    snprintf(pause.reason, sizeof pause.reason, "%s",
             wait->paused_reason ? wait->paused_reason : "");
    PG_PUSH(pool, &table->pauses, pause);
}

static const char *captures_of(struct pg_pool *pool, const struct pg_pause *pause)
{
    return pg_journal_entry_captures(
        pool, &(struct pg_journal_entry){.captures = pg_tag_read_fields(pool, pause->captures)});
}

static const char *user_of(struct pg_pool *pool, const struct pg_pause *pause)
{
    return pause->user_id == PG_ANY_USER ? NULL : pg_history_user(pool, pause->user_id);
}

const char *pg_pause_scope(struct pg_pool *pool, const struct pg_pause *pause)
{
    const char *user = user_of(pool, pause);
    return pg_printable(pool,
                        pg_format(pool, "%s %s%s%s", pause->profile, user ? user : "(any user)",
                                  *pause->captures ? " " : "", captures_of(pool, pause)));
}

const char *pg_pause_clause(struct pg_pool *pool, const struct pg_pause *pause)
{
    return pg_printable(pool,
                        pg_format(pool, "%s by %s until %s%s%s",
                                  pause->is_idle ? "would be paused" : "paused", pause->by,
                                  pause->until ? pg_history_time(pool, pause->until) : "resumed",
                                  *pause->reason ? ": " : "", pause->reason));
}

json_t *pg_pause_json(const struct pg_cli *cli, const struct pg_pause *pause)
{
    return json_pack("{so so so so so so so sb sb}", "profile", pg_cli_string(cli, pause->profile),
                     "user", pg_cli_string(cli, user_of(cli->pool, pause)), "captures",
                     pg_cli_string(cli, captures_of(cli->pool, pause)), "by",
                     pg_cli_string(cli, pause->by), "reason",
                     pg_cli_string(cli, *pause->reason ? pause->reason : NULL), "since",
                     pause->since ? json_integer(pause->since) : json_null(), "until",
                     pause->until ? json_integer(pause->until) : json_null(), "automatic",
                     pause->is_automatic, "enforced", !pause->is_idle);
}

json_t *pg_pauses_json(const struct pg_cli *cli, const struct pg_backoff_lists *table)
{
    json_t *pauses = json_array();
    PG_EACH (pause, table->pauses)
        json_array_append_new(pauses, pg_pause_json(cli, pause));
    return pauses;
}
