/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "slurm/client/actions.h"

#include <string.h>

#include "base/text.h"
#include "slurm/client/controller.h"

#define PLAIN_IN_A_SHELL "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.,"

static const struct state_change {
    const char *word;
    uint32_t state;
    bool needs_reason; /* the others leave the node's reason as it is */
} changes[PG_ACTION_COUNT] = {
    [PG_ACTION_DOWN] = {"DOWN", NODE_STATE_DOWN, true},
    [PG_ACTION_DRAIN] = {"DRAIN", NODE_STATE_DRAIN, true},
    [PG_ACTION_POWER_DOWN] = {"POWER_DOWN", NODE_STATE_POWER_DOWN, false},
    [PG_ACTION_FORCE_POWER_DOWN] = {"POWER_DOWN_FORCE",
                                    NODE_STATE_POWER_DOWN | NODE_STATE_POWERED_DOWN, false},
};

static const char *quote(struct pg_pool *pool, const char *word)
{
    if (!word[strspn(word, PLAIN_IN_A_SHELL)])
        return word;
    struct pg_text text = {.pool = pool};
    for (; *word; word++) {
        if (*word == '\'')
            pg_text_add(&text, "'\\'");
        pg_text_add_char(&text, *word);
    }
    return pg_format(pool, "'%s'", pg_text_string(&text));
}

static const char *drop_maint_command(struct pg_pool *pool, pg_strings names)
{
    pg_strings commands = {0};
    PG_EACH (name, names)
        PG_PUSH(pool, &commands,
                pg_format(pool, "scontrol update ReservationName=%s Flags=+OVERLAP,-MAINT",
                          quote(pool, *name)));
    return pg_join(pool, commands, "; ");
}

const char *pg_action_command(struct pg_pool *pool, enum pg_action action,
                              const struct pg_target *target)
{
    if (action == PG_ACTION_RECONFIGURE)
        return "scontrol reconfigure";
    if (action == PG_ACTION_DROP_MAINT)
        return drop_maint_command(pool, target->reservations);
    if (action == PG_ACTION_DELETE)
        return pg_format(pool, "scontrol delete NodeName=%s", quote(pool, target->nodes));
    const char *command = pg_format(pool, "scontrol update NodeName=%s State=%s",
                                    quote(pool, target->nodes), changes[action].word);
    return changes[action].needs_reason
               ? pg_format(pool, "%s Reason=%s", command, quote(pool, target->reason))
               : command;
}

const char *pg_action_shrink_command(struct pg_pool *pool, const char *reservation,
                                     const char *nodes)
{
    return *nodes ? pg_format(pool, "scontrol update ReservationName=%s Nodes=%s",
                              quote(pool, reservation), quote(pool, nodes))
                  : pg_format(pool, "scontrol delete ReservationName=%s", quote(pool, reservation));
}

/*
 * MAINT also lets a reservation share nodes with others, and lets its jobs run there. OVERLAP keeps
 * both; without it Slurm refuses the change, or takes the shared nodes from those jobs.
 */
static int drop_maint(struct pg_pool *pool, pg_strings names)
{
    PG_EACH (name, names) {
        resv_desc_msg_t request;
        slurm_init_resv_desc_msg(&request);
        request.name = pg_copy(pool, *name);
        request.flags = RESERVE_FLAG_OVERLAP | RESERVE_FLAG_NO_MAINT;
        if (slurm_update_reservation(&request) != SLURM_SUCCESS)
            return SLURM_ERROR;
    }
    return SLURM_SUCCESS;
}

static int send_request(struct pg_pool *pool, enum pg_action action, const struct pg_target *target)
{
    if (action == PG_ACTION_RECONFIGURE)
        return slurm_reconfigure();
    if (action == PG_ACTION_DROP_MAINT)
        return drop_maint(pool, target->reservations);

    update_node_msg_t request;
    slurm_init_update_node_msg(&request);
    request.node_names = pg_copy(pool, target->nodes);
    if (action == PG_ACTION_DELETE)
        return slurm_delete_node(&request);
    request.node_state = changes[action].state;
    request.reason = changes[action].needs_reason ? pg_copy(pool, target->reason) : NULL;
    return slurm_update_node(&request);
}

bool pg_action_take(struct pg_pool *pool, enum pg_action action, const struct pg_target *target,
                    struct pg_error *error)
{
    const char *what = pg_format(pool, "do `%s`", pg_action_command(pool, action, target));
    return send_request(pool, action, target) == SLURM_SUCCESS ||
           pg_controller_fail(pool, error, what);
}
