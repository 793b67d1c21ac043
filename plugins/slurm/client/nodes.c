/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "slurm/client/nodes.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "core/decide.h"
#include "slurm/client/controller.h"
#include "slurm/client/hostlist.h"

static const struct state_word {
    const char *word;
    uint32_t value, mask;
} state_words[] = {
#define BASE(word, value)                                                                          \
    {                                                                                              \
        word, value, NODE_STATE_BASE                                                               \
    }
#define FLAG(word, value)                                                                          \
    {                                                                                              \
        word, value, value                                                                         \
    }
    BASE("UNKNOWN", NODE_STATE_UNKNOWN),
    BASE("DOWN", NODE_STATE_DOWN),
    BASE("IDLE", NODE_STATE_IDLE),
    BASE("ALLOCATED", NODE_STATE_ALLOCATED),
    BASE("ERROR", NODE_STATE_ERROR),
    BASE("MIXED", NODE_STATE_MIXED),
    BASE("FUTURE", NODE_STATE_FUTURE),
    FLAG("CLOUD", NODE_STATE_CLOUD),
    FLAG("COMPLETING", NODE_STATE_COMPLETING),
    FLAG("DRAIN", NODE_STATE_DRAIN),
    FLAG("DYNAMIC_NORM", NODE_STATE_DYNAMIC_NORM),
    FLAG("EXTERNAL", PG_NODE_EXTERNAL),
    FLAG("INVALID_REG", NODE_STATE_INVALID_REG),
    FLAG("FAIL", NODE_STATE_FAIL),
    FLAG("MAINTENANCE", NODE_STATE_MAINT),
    FLAG("POWER_DOWN", NODE_STATE_POWER_DOWN),
    FLAG("POWER_UP", NODE_STATE_POWER_UP),
    FLAG("POWERED_DOWN", NODE_STATE_POWERED_DOWN),
    FLAG("REBOOT_REQUESTED", NODE_STATE_REBOOT_REQUESTED),
    FLAG("REBOOT_ISSUED", NODE_STATE_REBOOT_ISSUED),
    FLAG("RESERVED", NODE_STATE_RES),
    FLAG("NOT_RESPONDING", NODE_STATE_NO_RESPOND),
    FLAG("POWERING_UP", NODE_STATE_POWERING_UP),
    FLAG("POWERING_DOWN", NODE_STATE_POWERING_DOWN),
};

static uint32_t state_of(const node_info_t *info)
{
#ifdef NODE_STATE_EXTERNAL
    _Static_assert(NODE_STATE_EXTERNAL == PG_NODE_EXTERNAL, "the flag has moved");
    return info->node_state;
#else
    return info->node_state & ~PG_NODE_EXTERNAL; /* before 24.05, a flag of Cray's networks */
#endif
}

bool pg_nodes_load(struct pg_pool *pool, pg_nodes *nodes, struct pg_error *error)
{
    node_info_msg_t *answer;
    if (slurm_load_node(0, &answer, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS)
        return pg_controller_fail(pool, error, "load the nodes");
    *nodes = (pg_nodes){0};
    for (uint32_t i = 0; i < answer->record_count; i++) {
        const node_info_t *info = &answer->node_array[i];
        if (info->name) /* a spare slot for a dynamic node has none */
            PG_PUSH(pool, nodes,
                    (struct pg_node){.name = pg_copy(pool, info->name),
                                     .address = pg_copy(pool, info->node_addr),
                                     .reason = pg_copy(pool, info->reason),
                                     .port = info->port,
                                     .state = state_of(info),
                                     .slurmd_started = info->slurmd_start_time,
                                     .reason_set = info->reason_time});
    }
    slurm_free_node_info_msg(answer);
    pg_nodes_sort(*nodes);
    return true;
}

static int by_name(const void *one, const void *other)
{
    return strcmp(((const struct pg_node *)one)->name, ((const struct pg_node *)other)->name);
}

void pg_nodes_sort(pg_nodes nodes)
{
    PG_SORT(nodes, by_name);
}

struct pg_node *pg_nodes_find(pg_nodes nodes, const char *name)
{
    struct pg_node wanted = {.name = name};
    return nodes.count ? bsearch(&wanted, nodes.items, nodes.count, sizeof wanted, by_name) : NULL;
}

bool pg_node_has(const struct pg_node *node, uint32_t flags)
{
    return node->state & flags;
}

bool pg_node_is(const struct pg_node *node, enum node_states base)
{
    return (node->state & NODE_STATE_BASE) == base;
}

bool pg_node_is_busy(const struct pg_node *node)
{
    return pg_node_is(node, NODE_STATE_ALLOCATED) || pg_node_is(node, NODE_STATE_MIXED);
}

bool pg_node_is_awake(const struct pg_node *node)
{
    return !pg_node_is(node, NODE_STATE_FUTURE) &&
           !pg_node_has(node, PG_NODE_EXTERNAL | NODE_STATE_POWERED_DOWN |
                                  NODE_STATE_POWERING_DOWN | NODE_STATE_POWERING_UP);
}

/* Slurm does not ask an INVALID_REG node, so its silence is no sign. */
bool pg_node_is_asked_to_register(const struct pg_node *node)
{
    return pg_node_is_awake(node) && !pg_node_has(node, NODE_STATE_INVALID_REG);
}

bool pg_node_is_usable(const struct pg_node *node)
{
    return node->slurmd_started && pg_node_is_awake(node) &&
           (pg_node_is(node, NODE_STATE_IDLE) || pg_node_is_busy(node)) &&
           !pg_node_has(node, NODE_STATE_DRAIN | NODE_STATE_FAIL | NODE_STATE_NO_RESPOND |
                                  NODE_STATE_INVALID_REG | NODE_STATE_POWER_DOWN |
                                  NODE_STATE_MAINT | NODE_STATE_REBOOT_REQUESTED |
                                  NODE_STATE_REBOOT_ISSUED);
}

const char *pg_node_state_format(struct pg_pool *pool, uint32_t state)
{
    pg_strings words = {0};
    for (size_t i = 0; i < PG_COUNT(state_words); i++)
        if ((state & state_words[i].mask) == state_words[i].value)
            PG_PUSH(pool, &words, state_words[i].word);
    return pg_join(pool, words, "+");
}

bool pg_node_state_parse(struct pg_pool *pool, const char *text, uint32_t *state)
{
    pg_strings words = pg_split(pool, text, '+');
    size_t known = 0;
    *state = 0;
    for (size_t i = 0; i < PG_COUNT(state_words); i++) {
        if (pg_strings_have(words, state_words[i].word)) {
            *state |= state_words[i].value;
            known++;
        }
    }
    return known && known == words.count;
}

/* Returns 0 or Slurm's errno. */
static int will_run(struct pg_pool *pool, const char *node, const char *partition)
{
    job_desc_msg_t job;
    slurm_init_job_desc_msg(&job);
    job.name = pg_copy(pool, PG_PROBE_NAME);
    job.req_nodes = pg_copy(pool, node);
    job.partition = pg_copy(pool, partition);
    job.work_dir = pg_copy(pool, "/");
    job.user_id = geteuid();
    job.group_id = getegid();
    job.time_limit = 1;

    will_run_response_msg_t *answer = NULL;
    int number = slurm_job_will_run2(&job, &answer) == SLURM_SUCCESS ? 0 : errno;
    slurm_free_will_run_response_msg(answer);
    return number;
}

bool pg_node_probe(struct pg_pool *pool, struct pg_node *node, pg_partitions partitions,
                   struct pg_error *error)
{
    int number = 0;
    node->placed = node->unplaced = false;
    PG_EACH (partition, partitions) {
        if (!pg_equal(partition->state, "UP") || !pg_hostlist_has(partition->nodes, node->name))
            continue;
        number = will_run(pool, node->name, partition->name);
        node->placed = number == 0;
        node->unplaced = number == ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE;
        if (node->placed || node->unplaced)
            return true;
    }
    errno = number;
    return !number ||
           pg_controller_fail(pool, error, pg_format(pool, "try a job on %s", node->name));
}
