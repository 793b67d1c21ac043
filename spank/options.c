/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "spank/options.h"

#include <getopt.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "core/decide.h"
#include "core/size_limits.h"

enum {
    PILOT,
    TOKEN,
    BIND,
    OPTION_COUNT
};

static const char *const variables[OPTION_COUNT] = {PG_OPTION_PILOT, PG_OPTION_TOKEN,
                                                    PG_OPTION_BIND};

static struct pg_pool pool; /* lives as long as the client */
static pg_strings values[OPTION_COUNT];
static bool given;

/*
 * The options reach the Prolog's environment, where a huge one would drain the node. Just enough is
 * kept for the controller to see that a limit was passed, and to reject or warn as its mode says.
 */
static void add_value(int option, const char *value)
{
    value = pg_format(&pool, "%.*s", PG_JOB_PATH_MAX_BYTES + 1, value);
    if (values[option].count <= PG_JOB_MAX_PATHS && !pg_strings_have(values[option], value))
        PG_PUSH(&pool, &values[option], value);
}

/* A relative path means what it meant where it was typed. */
static void add_paths(int option, const char *list)
{
    char *here = getcwd(NULL, 0);
    pg_strings items = pg_split(&pool, list, ',');
    PG_EACH (item, items) {
        const char *path =
            here && !pg_after(*item, "env:") ? pg_path_join(&pool, here, *item) : *item;
        add_value(option, path);
    }
    free(here);
}

static int take(int option, const char *argument, int remote)
{
    given = true;
    if (remote)
        return 0;
    if (option == PILOT) {
        values[PILOT].count = 0; /* the last one counts */
        if (argument)
            add_value(PILOT, argument);
        return 0;
    }
    add_paths(option, argument);
    if (!values[option].count)
        slurm_error("pilotguard: --pilot-%s needs a path", option == TOKEN ? "token" : "bind");
    return values[option].count ? 0 : -1;
}

void pg_options_register(spank_t spank)
{
    static const struct {
        const char *name, *argument, *help;
    } options[OPTION_COUNT] = {
        {"pilot", "PROFILE", "Guard this job as a pilot; =PROFILE is optional"},
        {"pilot-token", "PATH", "Start only if a usable IDTOKEN is there (implies --pilot)"},
        {"pilot-bind", "PATH",
         "Start only if PATH is readable, or PATH:rw writable (implies --pilot)"},
    };
    for (int i = 0; i < OPTION_COUNT; i++) {
        /* salloc leaves its options there for its steps. A new job must ask for itself. */
        if (spank_context() == S_CTX_ALLOCATOR)
            unsetenv(pg_concat(&pool, "SLURM_SPANK_", variables[i]));
        struct spank_option option = {(char *)options[i].name,
                                      (char *)options[i].argument,
                                      (char *)options[i].help,
                                      i == PILOT ? optional_argument : required_argument,
                                      i,
                                      take};
        spank_option_register(spank, &option);
    }
}

void pg_options_pass_on(spank_t spank)
{
    for (int option = PILOT; option < OPTION_COUNT; option++)
        if (values[option].count)
            spank_job_control_setenv(spank, variables[option], pg_join(&pool, values[option], ","),
                                     1);
}

bool pg_options_given(void)
{
    return given;
}
