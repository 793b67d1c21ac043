/* SPDX-License-Identifier: GPL-2.0-or-later */
/* simulate [COUNT [SEED [SAFEGUARD]]]: runs that many schedules, and traces one that runs alone. */
#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "tests/simulation/simulation.h"

#define OUTAGE_NODES 5000

static int usage(void)
{
    fputs("Usage: ./run simulate [COUNT [SEED [SAFEGUARD]]]\nSAFEGUARD is taken out:", stderr);
    for (size_t i = 1; i < SIM_SAFEGUARDS; i++)
        fprintf(stderr, " %s", sim_safeguard_names[i]);
    fputs("\n", stderr);
    return 2;
}

static bool read_safeguard(const char *name, enum sim_safeguard *safeguard)
{
    while (*safeguard < SIM_SAFEGUARDS && !pg_equal(name, sim_safeguard_names[*safeguard]))
        ++*safeguard;
    return *safeguard < SIM_SAFEGUARDS;
}

static bool run_schedules(struct sim_options options, uint64_t count)
{
    uint64_t schedules[SIM_OUTCOMES] = {0};
    uint64_t first_seeds[SIM_OUTCOMES] = {0};
    uint64_t failed = 0;
    for (uint64_t left = count; left; left--, options.seed++) {
        struct sim_result result = sim_run_schedule(options);
        for (size_t i = 0; i < SIM_OUTCOMES; i++)
            if (result.outcomes[i] && !schedules[i]++)
                first_seeds[i] = options.seed;
        if (!sim_promises_hold(&result) && !failed++ && !options.traces)
            printf("Seed %" PRIu64 " fails. To trace it: ./run simulate 1 %" PRIu64 " %s\n",
                   options.seed, options.seed,
                   options.without ? sim_safeguard_names[options.without] : "");
    }
    printf("%9s  %10s  outcome\n", "schedules", "first seed");
    for (size_t i = 0; i < SIM_OUTCOMES; i++)
        if (schedules[i])
            printf("%9" PRIu64 "  %10" PRIu64 "  %s\n", schedules[i], first_seeds[i],
                   sim_outcome_names[i]);
    printf("%" PRIu64 " passed, %" PRIu64 " failed\n", count - failed, failed);
    return !failed;
}

static bool run_outage(struct sim_options options)
{
    struct sim_result result = sim_run_outage(options, OUTAGE_NODES);
    printf("After an outage, %d nodes made at most %u requests in a second%s\n", OUTAGE_NODES,
           result.busiest_second, sim_promises_hold(&result) ? "" : ", and a promise was BROKEN");
    return sim_promises_hold(&result);
}

int main(int argc, char **argv)
{
    uint64_t count = 100000;
    struct sim_options options = {.seed = 1};
    if (argc > 4 || (argc > 1 && !(pg_parse_number(argv[1], INT64_MAX, &count) && count)) ||
        (argc > 2 && !pg_parse_number(argv[2], INT64_MAX, &options.seed)) ||
        (argc > 3 && !read_safeguard(argv[3], &options.without)))
        return usage();
    options.traces = count == 1;
    bool passed = options.traces || run_outage(options);
    return !(run_schedules(options, count) && passed);
}
