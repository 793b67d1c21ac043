/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The values of the variable that the caller asked about, and which of them may be used. */
#include "checks/scan/shell.h"

/*
 * A function may run at any later time. A branch in which the variable was used may be a loop,
 * whose next round sees the new value.
 */
static bool may_be_used_earlier_in_text(const struct pg_shell *shell)
{
    return shell->function_depth ||
           (shell->depth && shell->watched_used_at > shell->scopes[1].opened_at);
}

void pg_watched_assign(struct pg_shell *shell, const char *value)
{
    struct pg_variable *variable = &shell->watched->variable;
    if (!shell->depth && !shell->exited) {
        variable->first_possible_value = shell->scan.values.count;
        variable->job_value_is_replaced = true;
    }
    if (value && shell->scan.values.count < PG_SCAN_MOST)
        PG_PUSH(shell->pool, &shell->scan.values,
                (struct pg_script_value){value, pg_shell_line(shell, shell->command_place),
                                         may_be_used_earlier_in_text(shell)});
}

void pg_watched_use(struct pg_shell *shell)
{
    if (!shell->watched)
        return;
    struct pg_variable *variable = &shell->watched->variable;
    struct pg_scan *scan = &shell->scan;
    scan->may_use_job_value |= !variable->job_value_is_replaced;
    shell->watched_used_at = ++shell->now;

    /* Uses can be many, so they skip what an earlier one has marked. */
    size_t first = variable->first_possible_value;
    for (size_t i = first > variable->marked_values ? first : variable->marked_values;
         i < scan->values.count; i++)
        scan->values.items[i].may_be_used = true;
    variable->marked_values = scan->values.count;
}

void pg_watched_pass(struct pg_shell *shell, const struct pg_call *call)
{
    const char *value =
        shell->watched ? pg_call_assignment(shell, call, shell->watched->name) : NULL;
    if (value && !pg_equal(value, pg_shell_get(shell, shell->watched->name)) &&
        shell->scan.values.count < PG_SCAN_MOST)
        PG_PUSH(
            shell->pool, &shell->scan.values,
            (struct pg_script_value){PG_HOLE, pg_shell_line(shell, shell->command_place), true});
}

void pg_watched_finish(struct pg_shell *shell)
{
    if (!shell->watched)
        return;
    pg_watched_use(shell);
    pg_scan_tick set_at = shell->watched->variable.set_at;
    if (set_at > shell->started_at && set_at > shell->loaded_module_at &&
        set_at > shell->called_function_at && !shell->scan.stop_cause)
        shell->scan.final_value = pg_shell_get(shell, shell->watched->name);
}
