/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/discover/presets.h"

#include "base/text.h"
#include "core/config.h"
#include "core/glob.h"
#include "core/profile.h"

static const struct pg_pair purposes[] = {
#define PRESET(name, purpose, settings) {name, purpose},
#include "core/presets.def"
};

static const struct special_case {
    const char *name, *settings, *advice, *usual_name;
    bool wraps_others; /* its jobs may fit another preset too, which then says more */
} special_cases[] = {
    {"arvados", .settings = " State=none",
     .advice = "For one start per lock, put StateSource= and StateTokenFile= in place of State=."},
    {"htcondor-ce", .usual_name = "bl_??????", .wraps_others = true},
    {"arc-ce", .wraps_others = true},
    {"dask", .usual_name = "dask-worker"},
    {"hyperqueue", .usual_name = "hq-[0-9]*-[0-9]*"},
    {"clustermq", .usual_name = "cmq[0-9][0-9][0-9][0-9]"},
    {"crew", .usual_name = "crew-worker-*-????????"},
    {"radical-pilot", .usual_name = "pilot.[0-9][0-9][0-9][0-9]"},
};

static struct special_case special_case_of(const char *name)
{
    for (size_t i = 0; i < PG_COUNT(special_cases); i++)
        if (pg_equal(special_cases[i].name, name))
            return special_cases[i];
    return (struct special_case){0};
}

static const char *path_as_text(struct pg_reader *reader, struct pg_pool *pool, const char *path,
                                struct pg_error *error)
{
    (void)reader, (void)pool, (void)error;
    return path;
}

static void add_presets(struct pg_pool *pool, pg_presets *presets, bool wrappers)
{
    for (size_t i = 0; i < PG_COUNT(purposes); i++) {
        const char *name = purposes[i].key;
        struct special_case special = special_case_of(name);
        if (special.wraps_others != wrappers)
            continue;
        const char *settings = special.settings ? special.settings : "";
        const char *line = pg_format(pool, "Profile=%s Preset=%s%s", name, name, settings);
        pg_strings errors = {0};
        const struct pg_config *config =
            pg_config_parse(pool, &(struct pg_reader){.read = path_as_text}, line, &errors);
        PG_PUSH(pool, presets,
                (struct pg_preset){name, purposes[i].value, settings, special.advice,
                                   special.usual_name, pg_config_profile(config, name)});
    }
}

pg_presets pg_presets_load(struct pg_pool *pool)
{
    pg_presets presets = {0};
    add_presets(pool, &presets, false);
    add_presets(pool, &presets, true);
    return presets;
}

const struct pg_preset *pg_presets_match(struct pg_pool *pool, pg_presets presets, const char *name,
                                         const char *script)
{
    const struct pg_job job = {.name = name, .script = script};
    pg_pairs captures = {0};
    PG_EACH (preset, presets)
        if ((script || !preset->profile->match_script.count) &&
            pg_profile_describes(pool, preset->profile, &job, &captures))
            return preset;
    return NULL;
}

const struct pg_preset *pg_presets_guess(struct pg_pool *pool, pg_presets presets, const char *name)
{
    pg_pairs captures = {0};
    PG_EACH (preset, presets)
        if (preset->usual_name && pg_glob_match(pool, preset->usual_name, name, &captures))
            return preset;
    return NULL;
}
