/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/sources/resubmit.h"

#include "cli/history/history.h"

json_t *pg_resubmit_json(const struct pg_cli *cli, const char *action, time_t at,
                         const char *reason, const char *fault)
{
    return json_pack("{ss so so so}", "action", action, "at", pg_history_time_json(at), "reason",
                     pg_cli_string(cli, reason), "fault", pg_cli_string(cli, fault));
}

/*
 * A time is that of the next probe, and does not move until another pilot fails. A dispatcher that
 * waits for it therefore sends the pilot that can show a repair.
 */
json_t *pg_resubmit_after(const struct pg_cli *cli, const struct pg_source_state *state,
                          const char *reason, time_t now)
{
    static const char *const faults[] = {
        [PG_OF_JOB] = "job", [PG_OF_NODE] = "node", [PG_OF_SOURCE] = "source"};
    const struct pg_reason *row = pg_reason_named(reason);
    time_t at = state->delayed_until > now ? state->delayed_until : 0;
    if (state->pause && !state->pause->is_idle)
        return pg_resubmit_json(cli, "later", state->pause->until,
                                pg_reasons[PG_SOURCE_PAUSED].name, faults[PG_OF_SOURCE]);
    bool has_recovered = !state->is_unknown && !state->failures;
    bool is_probing = state->next_probe && !state->observe;
    if (is_probing || (row && row->scope == PG_OF_SOURCE && !has_recovered && !state->observe))
        return pg_resubmit_json(cli, "mend", at, reason, faults[PG_OF_SOURCE]);
    return pg_resubmit_json(cli, at ? "later" : "now", at, reason, row ? faults[row->scope] : NULL);
}
