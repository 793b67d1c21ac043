/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "core/config.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/path.h"
#include "base/text.h"
#include "core/config_keys.h"
#include "core/config_syntax.h"
#include "core/credential_text.h"
#include "core/profile.h"

#define MOST_ERRORS 20
#define MOST_FILES 1024
#define DEEPEST_INCLUDE 16
#define LONGEST_PROFILE_NAME 64

const struct pg_profile pg_built_in_profile = {
    .name = PG_OPT_IN_PROFILE,
    .place = "built in",
    .scan_binds = PG_SCAN_ENFORCE,
    .state_key = "{name}",
    .idle_after = 30 * PG_MINUTE,
    .backoff_after = 3,
    .backoff_max = 10 * PG_MINUTE,
    .avoid_nodes = 64,
};

static const struct pg_pair presets[] = {
#define PRESET(name, purpose, settings) {name, settings},
#include "core/presets.def"
};

struct open_file {
    const char *path;
    struct pg_cursor cursor;
    bool is_private;
};

struct parser {
    struct pg_pool *pool;
    struct pg_reader *reader;
    struct pg_config *config;
    struct pg_profile defaults;
    pg_strings *errors;
    PG_LIST(struct open_file) stack; /* each included by the one before; empty once done */
    const char *path;                /* of the line in hand */
    bool is_private;                 /* likewise */
    size_t bytes_read, files_read;
};

static PG_PRINTF(3) void fault(struct parser *parser, unsigned line, const char *format, ...)
{
    if (parser->errors->count >= MOST_ERRORS)
        return;
    struct pg_pool *pool = parser->pool;
    va_list arguments;
    va_start(arguments, format);
    const char *cause = pg_vformat(pool, format, arguments);
    va_end(arguments);
    const char *credential = pg_credential_find(cause);
    if (credential)
        cause = pg_format(pool, "%.*s...", (int)(credential - cause), cause);
    if (line)
        cause = pg_format(pool, "%s:%u: %s", parser->path, line, cause);
    PG_PUSH(pool, parser->errors, pg_printable(pool, cause));
}

static bool is_key(const struct pg_setting *setting, const char *name)
{
    return strcasecmp(setting->key, name) == 0;
}

static void fault_key(struct parser *parser, const struct pg_setting *setting, bool global)
{
    if (pg_key_named(setting->key, !global)) {
        fault(parser, setting->line,
              global ? "%s belongs to a profile; end the line above with \\"
                     : "%s is global; give it a line of its own",
              setting->key);
        return;
    }
    if (is_key(setting, "Profile") || is_key(setting, "Include")) {
        fault(parser, setting->line, "%s must start a line; is there a \\ too many?", setting->key);
        return;
    }
    if (parser->errors->count >= MOST_ERRORS)
        return;
    pg_strings names = pg_split(parser->pool, "Profile,Include", ',');
    for (size_t i = 0; i < pg_key_count; i++)
        PG_PUSH(parser->pool, &names, pg_keys[i].name);
    fault(parser, setting->line, "unknown key \"%.40s\"%s", setting->key,
          pg_suggest(parser->pool, setting->key, names));
}

/*
 * Within one line a repeated list grows, while its first mention replaces what was inherited.
 * Returns a bit for each key that it set.
 */
static uint64_t apply(struct parser *parser, pg_settings settings, void *owner)
{
    bool global = owner == parser->config;
    uint64_t seen = 0;
    PG_EACH (setting, settings) {
        const struct pg_key *key = pg_key_named(setting->key, global);
        if (!key) {
            fault_key(parser, setting, global);
            continue;
        }
        uint64_t bit = UINT64_C(1) << (key - pg_keys);
        struct pg_error error;
        if (!pg_key_set(parser->pool, key, owner, setting->value, seen & bit, &error))
            fault(parser, setting->line, "%s: %s", key->name, error.message);
        seen |= bit;
    }
    return seen;
}

static void apply_preset(struct parser *parser, const struct pg_setting *setting,
                         struct pg_profile *profile)
{
    pg_strings names = {0};
    for (size_t i = 0; i < PG_COUNT(presets); i++) {
        PG_PUSH(parser->pool, &names, presets[i].key);
        if (strcasecmp(presets[i].key, setting->value) != 0)
            continue;
        struct pg_cursor cursor = {presets[i].value, setting->line};
        pg_settings settings = {0};
        struct pg_error error;
        unsigned line;
        if (!pg_settings_read(parser->pool, &cursor, &settings, &line, &error))
            fault(parser, line, "Preset: %s", error.message);
        profile->private_keys &= ~apply(parser, settings, profile);
        return;
    }
    fault(parser, setting->line, "Preset: \"%s\" is not one of %s", setting->value,
          pg_join(parser->pool, names, ", "));
}

static bool is_profile_name(const char *name)
{
    size_t length =
        strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-");
    return length && length <= LONGEST_PROFILE_NAME && !name[length];
}

static void read_profile(struct parser *parser, const struct pg_setting *first, pg_settings rest)
{
    size_t errors_before = parser->errors->count;
    struct pg_profile profile = parser->defaults;
    profile.name = first->value;
    profile.place = pg_format(parser->pool, "%s:%u", parser->path, first->line);
    if (!is_profile_name(profile.name))
        fault(parser, first->line, "a profile's name is 1 to %d letters, digits, '.', '_' or '-'",
              LONGEST_PROFILE_NAME);

    PG_EACH (setting, rest)
        if (is_key(setting, "Preset"))
            apply_preset(parser, setting, &profile);
    uint64_t set = apply(parser, rest, &profile);
    profile.private_keys =
        parser->is_private ? profile.private_keys | set : profile.private_keys & ~set;

    struct pg_error error;
    if (strcasecmp(profile.name, "DEFAULT") == 0) {
        parser->defaults = profile;
    } else if (parser->config->profiles.count == PG_CONFIG_MAX_PROFILES) {
        fault(parser, first->line, "there are more than %d profiles", PG_CONFIG_MAX_PROFILES);
        parser->stack.count = 0;
    } else {
        const char *key = "Profile";
        if (parser->errors->count == errors_before &&
            !pg_profile_validate(parser->pool, &profile, &key, &error))
            fault(parser, pg_settings_line(rest, key, first->line), "%s: %s", key, error.message);
        PG_PUSH(parser->pool, &parser->config->profiles, profile);
    }
}

/* Why the file must not be opened, or NULL. */
static const char *include_limit(const struct parser *parser, const char *path)
{
    PG_EACH (file, parser->stack)
        if (pg_equal(file->path, path))
            return "it includes itself, in a loop";
    if (parser->stack.count == DEEPEST_INCLUDE)
        return "includes are nested too deeply, probably in a loop";
    return parser->files_read == MOST_FILES ? "there are too many includes" : NULL;
}

static void open_file(struct parser *parser, const char *path, unsigned line)
{
    const char *limit = include_limit(parser, path);
    struct pg_error error;
    const char *text =
        limit ? "" : parser->reader->read(parser->reader, parser->pool, path, &error);
    parser->files_read++;
    if (!text) {
        fault(parser, line, "%s", error.message);
        return;
    }
    parser->bytes_read += strlen(text);
    if (parser->bytes_read > PG_CONFIG_MAX_BYTES)
        limit = "the configuration is larger than the limit of 1 MiB";
    if (limit) {
        fault(parser, line, "cannot read %s: %s", path, limit);
        parser->stack.count = 0;
        return;
    }
    PG_PUSH(
        parser->pool, &parser->stack,
        (struct open_file){path, pg_settings_open(parser->pool, text), parser->reader->is_private});
}

static const char *beside(const struct parser *parser, const char *path)
{
    return path ? pg_path_join(parser->pool, pg_path_folder(parser->pool, parser->path), path)
                : NULL;
}

static void place_script(const struct parser *parser, struct pg_job_submit_lua_settings *settings)
{
    settings->is_none = settings->script && strcasecmp(settings->script, "none") == 0;
    settings->script = settings->is_none ? NULL : beside(parser, settings->script);
}

static void read_line(struct parser *parser, pg_settings line)
{
    const struct pg_setting *first = line.items;
    if (is_key(first, "Profile")) {
        read_profile(parser, first, (pg_settings){line.items + 1, line.count - 1, 0});
    } else if (is_key(first, "Include") && line.count > 1) {
        fault(parser, first->line, "Include takes one file, on a line of its own");
    } else if (is_key(first, "Include")) {
        open_file(parser, beside(parser, first->value), first->line);
    } else {
        const char *policy = parser->config->policy;
        const char *script = parser->config->job_submit_lua.script;
        apply(parser, line, parser->config);
        if (parser->config->job_submit_lua.script != script)
            place_script(parser, &parser->config->job_submit_lua);
        if (parser->config->policy != policy)
            parser->config->policy = beside(parser, parser->config->policy);
    }
}

static int compare_names(const void *one, const void *other)
{
    const struct pg_profile *left = *(const struct pg_profile *const *)one;
    const struct pg_profile *right = *(const struct pg_profile *const *)other;
    int order = strcasecmp(left->name, right->name);
    return order ? order : (left > right) - (left < right);
}

static void find_repeated_names(struct parser *parser)
{
    PG_LIST(const struct pg_profile *) sorted = {0};
    PG_EACH (profile, parser->config->profiles)
        PG_PUSH(parser->pool, &sorted, profile);
    PG_SORT(sorted, compare_names);
    for (size_t i = 1; i < sorted.count; i++)
        if (strcasecmp(sorted.items[i - 1]->name, sorted.items[i]->name) == 0)
            fault(parser, 0, "%s: profile \"%s\" is already defined at %s", sorted.items[i]->place,
                  sorted.items[i]->name, sorted.items[i - 1]->place);
}

static struct pg_config *create(struct pg_pool *pool)
{
    struct pg_config *config = PG_NEW(pool, struct pg_config);
    *config =
        (struct pg_config){.policy_timeout = 100,
                           .policy_memory = 32 * PG_MIB,
                           .on_policy_error = PG_DOUBT_REFUSE,
                           .job_submit_lua = {.timeout = 5 * PG_SECOND, .memory = 256 * PG_MIB},
                           .journal_size = 512 * PG_MIB,
                           .launch_timeout = PG_DEFAULT_LAUNCH_TIMEOUT_MS};
    return config;
}

static struct pg_config *finish(struct pg_pool *pool, struct pg_config *config, enum pg_mode opt_in)
{
    if (!config->data_dir)
        config->data_dir = PG_DATA_DIR;
    if (!pg_config_profile(config, PG_OPT_IN_PROFILE)) {
        PG_PUSH(pool, &config->profiles, pg_built_in_profile);
        config->profiles.items[config->profiles.count - 1].mode = opt_in;
    }
    PG_EACH (profile, config->profiles) {
        profile->mode = pg_mode_cap(profile->mode, config->mode);
        PG_PUSH(pool, &config->name_prefixes, pg_profile_name_prefix(profile));
    }
    return config;
}

struct pg_config *pg_config_default(struct pg_pool *pool)
{
    struct pg_config *config = create(pool);
    config->is_default = true;
    return finish(pool, config, PG_MODE_ENFORCE);
}

struct pg_config *pg_config_parse(struct pg_pool *pool, struct pg_reader *reader, const char *path,
                                  pg_strings *errors)
{
    struct parser parser = {pool, reader, create(pool), pg_built_in_profile, .errors = errors};
    pg_settings settings = {0};
    open_file(&parser, path, 0);
    while (parser.stack.count) {
        struct open_file *file = &parser.stack.items[parser.stack.count - 1];
        struct pg_error error;
        unsigned line;
        parser.path = file->path;
        parser.is_private = file->is_private;
        if (!*file->cursor.at)
            parser.stack.count--;
        else if (!pg_settings_read(pool, &file->cursor, &settings, &line, &error))
            fault(&parser, line, "%s", error.message);
        else if (settings.count)
            read_line(&parser, settings);
    }
    find_repeated_names(&parser);
    return finish(pool, parser.config, parser.defaults.mode);
}

const struct pg_profile *pg_config_profile(const struct pg_config *config, const char *name)
{
    PG_EACH (profile, config->profiles)
        if (strcasecmp(profile->name, name) == 0)
            return profile;
    return NULL;
}

const struct pg_profile *pg_config_profile_or_opt_in(const struct pg_config *config,
                                                     const char *name)
{
    const struct pg_profile *profile = pg_config_profile(config, name);
    return profile ? profile : pg_config_profile(config, PG_OPT_IN_PROFILE);
}

const char *pg_mode_name(enum pg_mode mode)
{
    static const char *const names[] = {"enforce", "observe", "off"};
    return names[mode];
}

enum pg_mode pg_mode_cap(enum pg_mode mode, enum pg_mode cap)
{
    return mode > cap ? mode : cap;
}
