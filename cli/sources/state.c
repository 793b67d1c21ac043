/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/sources/state.h"

#include <string.h>

#include "cli/history/history.h"
#include "cli/sources/pause_view.h"
#include "slurm/client/hostlist.h"

static struct pg_source_state look_up(struct pg_pool *pool, const struct pg_backoff_lists *table,
                                      uint64_t id, const struct pg_journal_entry *source,
                                      time_t now)
{
    struct pg_source_state state = {
        .pause = pg_pauses_find(table->pauses.items, table->pauses.count, source->profile,
                                source->user_id, pg_pause_captures(pool, source->captures), now)};
    PG_EACH (row, table->sources) {
        if (row->id != id || row->forget_at <= now)
            continue;
        state.observe = row->observe;
        state.failures = row->failures;
        state.delayed_until = row->delay_s && !row->observe ? row->failed_at + row->delay_s : 0;
        state.next_probe = row->is_probing ? row->failed_at + row->delay_s : 0;
        PG_EACH (node, table->nodes)
            if (node->source == id && node->until > now)
                PG_PUSH(pool, &state.avoided, node->name);
    }
    return state;
}

struct pg_source_state pg_source_state_of(struct pg_pool *pool,
                                          const struct pg_backoff_lists *table,
                                          const struct pg_journal_entry *source, time_t now)
{
    return look_up(pool, table, pg_backoff_id(source), source, now);
}

/* A row has its captures only as they are shown, so a pause on a value with a comma is missed. */
struct pg_source_state pg_source_state_of_row(struct pg_pool *pool,
                                              const struct pg_backoff_lists *table,
                                              const struct pg_backoff_source *row, time_t now)
{
    struct pg_journal_entry source = {.profile = row->profile, .user_id = row->user_id};
    pg_strings captures = pg_split(pool, row->captures, ',');
    PG_EACH (capture, captures) {
        size_t length = strcspn(*capture, "=");
        if ((*capture)[length])
            pg_pairs_add(pool, &source.captures, pg_copy_bytes(pool, *capture, length),
                         *capture + length + 1);
    }
    return look_up(pool, table, row->id, &source, now);
}

const char *pg_source_state_name(const struct pg_source_state *state)
{
    if (state->pause)
        return "paused";
    if (state->is_unknown)
        return NULL;
    return state->next_probe && !state->observe ? "probing" : "flowing";
}

pg_strings pg_source_state_clauses(struct pg_pool *pool, const struct pg_source_state *state,
                                   time_t now)
{
    pg_strings clauses = {0};
    const char *probing = "probing: its pilots wait, and one is being tried";
    if (state->observe)
        probing = "would be probing, if it were enforced";
    else if (state->next_probe > now)
        probing = pg_concat(pool, "probing: its pilots wait, and the next probe is at ",
                            pg_history_time(pool, state->next_probe));
    if (state->next_probe && !state->pause)
        PG_PUSH(pool, &clauses, probing);
    if (state->avoided.count)
        PG_PUSH(pool, &clauses,
                pg_concat(pool, state->observe ? "would keep off " : "keeps off ",
                          pg_printable(pool, pg_hostlist_format(pool, state->avoided))));
    return clauses;
}

void pg_source_state_add_json(const struct pg_cli *cli, const struct pg_source_state *state,
                              json_t *object)
{
    json_t *nodes = state->is_unknown ? json_null() : pg_cli_strings(cli, state->avoided);
    bool will_probe = state->next_probe && !state->observe && !state->pause;
    json_object_set_new(object, "state", pg_cli_string(cli, pg_source_state_name(state)));
    json_object_set_new(object, "next_probe",
                        will_probe ? json_integer(state->next_probe) : json_null());
    json_object_set_new(object, "avoided_nodes", nodes);
    json_object_set_new(object, "pause",
                        state->pause ? pg_pause_json(cli, state->pause) : json_null());
}
