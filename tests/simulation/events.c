/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The simulated clock, its queue of events, and chance. */
#include <stdio.h>

#include "tests/simulation/world.h"

struct sim_world sim;

/* SplitMix64, whose neighbouring seeds give unrelated sequences. */
uint64_t sim_random(void)
{
    uint64_t bits = sim.chance += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

pg_millis sim_between(pg_millis least, pg_millis most)
{
    return least + (pg_millis)(sim_random() % (uint64_t)(most - least + 1));
}

bool sim_percent(unsigned percent)
{
    return sim_random() % 100 < percent;
}

static bool is_before(const struct sim_event *one, const struct sim_event *other)
{
    return one->at != other->at ? one->at < other->at : one->order < other->order;
}

void sim_after(pg_millis delay, struct sim_node *node, void (*run)(void *subject), void *subject)
{
    struct sim_event event = {sim.now + (delay > 0 ? delay : 0),
                              sim.events_made++,
                              run,
                              subject,
                              node,
                              node ? node->boots : 0};
    PG_PUSH(&sim.pool, &sim.events, event);
    struct sim_event *heap = sim.events.items;
    size_t at = sim.events.count - 1;
    for (; at && is_before(&event, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = event;
}

static struct sim_event take_first(void)
{
    struct sim_event *heap = sim.events.items;
    struct sim_event first = heap[0];
    struct sim_event last = heap[--sim.events.count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < sim.events.count; at = child) {
        child += child + 1 < sim.events.count && is_before(&heap[child + 1], &heap[child]);
        if (!is_before(&heap[child], &last))
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return first;
}

bool sim_run_until(pg_millis end)
{
    while (sim.events.count && sim.events.items[0].at <= end) {
        struct sim_event event = take_first();
        sim.now = event.at;
        if (event.node && event.node->boots != event.boots)
            continue;
        if (event.node && event.node->stopped_until > sim.now)
            sim_after(event.node->stopped_until - sim.now, event.node, event.run, event.subject);
        else
            event.run(event.subject);
    }
    return !sim.events.count;
}

void sim_print(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    printf("%8.3f  %s\n", (double)sim.now / PG_SECOND, pg_vformat(&sim.pool, format, arguments));
    va_end(arguments);
}
