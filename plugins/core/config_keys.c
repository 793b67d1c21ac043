/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "core/config_keys.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "core/address.h"
#include "core/config_syntax.h"
#include "core/credential_text.h"
#include "core/glob.h"
#include "core/template.h"

#define MOST_TEMPLATES 64

static bool accepts_absolute(struct pg_pool *pool, const char *value, struct pg_error *error)
{
    return *value == '/' || pg_fail(pool, error, "\"%s\" is not an absolute path", value);
}

static bool accepts_account(struct pg_pool *pool, const char *value, struct pg_error *error)
{
    return !strpbrk(value, "*?[{") ||
           pg_fail(pool, error, "\"%s\" is a pattern; list names or numbers, or use a group",
                   value);
}

static bool accepts_variable(struct pg_pool *pool, const char *value, struct pg_error *error)
{
    size_t length = pg_template_word_length(value);
    return (length && (!value[length] || value[length] == '=')) ||
           pg_fail(pool, error, "\"%.*s\" is not the name of a variable", (int)strcspn(value, "="),
                   value);
}

static bool accepts_env_match(struct pg_pool *pool, const char *value, struct pg_error *error)
{
    return accepts_variable(pool, value, error) && pg_glob_valid(pool, value, error);
}

static bool accepts_assignment(struct pg_pool *pool, const char *value, struct pg_error *error)
{
    if (!strchr(value, '='))
        return pg_fail(pool, error, "each item is NAME=value; write a comma in a value as \\,");
    return accepts_variable(pool, value, error);
}

static bool accepts_job_path(struct pg_pool *pool, const char *value, struct pg_error *error)
{
    if (pg_credential_find(value))
        return pg_fail(pool, error, "this looks like a credential itself; give a path");
    return pg_template_is_absolute(value) ||
           pg_fail(pool, error,
                   "\"%s\" must start with /, {home}, {work_dir}, {env:NAME} or {script:NAME}",
                   value);
}

static bool accepts_token(struct pg_pool *pool, const char *value, struct pg_error *error)
{
    const char *variable = pg_after(value, pg_after(value, "env:") ? "env:" : "script:");
    if (pg_after(value, "eyJ") || pg_credential_find(value))
        return pg_fail(pool, error, "this looks like a token itself; give the path of its file");
    if (variable && strchr(variable, '='))
        return pg_fail(pool, error, "%.*s takes a variable's name alone", (int)(variable - value),
                       value);
    return variable ? accepts_variable(pool, variable, error)
                    : accepts_job_path(pool, value, error);
}

static bool accepts_no_list(struct pg_pool *pool, const char *value, struct pg_error *error)
{
    return !(strstr(value, ",/") || strstr(value, ",{") || strstr(value, ",env:")) ||
           pg_fail(pool, error, "it takes one place, not a list");
}

static bool accepts_one_token(struct pg_pool *pool, const char *value, struct pg_error *error)
{
    return pg_equal(value, PG_DISCOVER) ||
           (accepts_no_list(pool, value, error) && accepts_token(pool, value, error));
}

static bool accepts_proxy(struct pg_pool *pool, const char *value, struct pg_error *error)
{
    return accepts_no_list(pool, value, error) && accepts_job_path(pool, value, error);
}

static bool accepts_bind(struct pg_pool *pool, const char *value, struct pg_error *error)
{
    if (strstr(value, ":/"))
        return pg_fail(pool, error, "\"%s\" has a destination; give the path on the node alone",
                       value);
    return accepts_job_path(pool, value, error);
}

static bool accepts_space(struct pg_pool *pool, const char *value, struct pg_error *error)
{
    const char *colon = strrchr(value, ':');
    uint64_t bytes;
    if (!colon || !pg_parse_size(colon + 1, &bytes))
        return pg_fail(pool, error, "\"%s\" is not PATH:SIZE, with a size such as 500M or 20G",
                       value);
    return accepts_job_path(pool, value, error);
}

/* One with a placeholder is judged at launch, once it has been filled in. */
static bool accepts_address(struct pg_pool *pool, const char *value, struct pg_error *error)
{
    struct pg_address ignored;
    return (strchr(value, '{') && !strstr(value, "://")) ||
           pg_address_parse(pool, value, &ignored, error);
}

static bool accepts_program(struct pg_pool *pool, const char *value, struct pg_error *error)
{
    if (*value != '/')
        return pg_fail(pool, error,
                       "each test starts with a program's absolute path; write a comma in an "
                       "argument as \\,");
    return value[strcspn(value, " {")] != '{' ||
           pg_fail(pool, error, "only a program's arguments take placeholders");
}

static bool accepts_reason(struct pg_pool *pool, const char *value, struct pg_error *error)
{
    if (pg_reason_named(value))
        return true;
    pg_strings names = {0};
    for (size_t i = 0; i < PG_REASON_COUNT; i++)
        PG_PUSH(pool, &names, pg_reasons[i].name);
    return pg_fail(pool, error, "there is no reason \"%s\"%s", value,
                   pg_suggest(pool, value, names));
}

#define GLOBAL(name, member, type) name, true, offsetof(struct pg_config, member), PG_KEY_##type
#define PROFILE(name, member, type) name, false, offsetof(struct pg_profile, member), PG_KEY_##type
#define MODES "enforce,observe,off"
#define DOUBTS "refuse,allow"

const struct pg_key pg_keys[] = {
    {GLOBAL("Mode", mode, CHOICE), .choices = MODES},
    {GLOBAL("Policy", policy, TEXT), .accepts = NULL},
    {GLOBAL("PolicyTimeout", policy_timeout, DURATION), .least = 1, .most = 10 * PG_SECOND},
    {GLOBAL("PolicyMemory", policy_memory, SIZE), .least = PG_MIB, .most = 4096 * PG_MIB},
    {GLOBAL("OnPolicyError", on_policy_error, CHOICE), .choices = DOUBTS},
    {GLOBAL("JobSubmitLua", job_submit_lua.script, TEXT), .accepts = NULL},
    {GLOBAL("JobSubmitLuaTimeout", job_submit_lua.timeout, DURATION), .least = 1,
     .most = PG_MINUTE},
    {GLOBAL("JobSubmitLuaMemory", job_submit_lua.memory, SIZE), .least = 16 * PG_MIB,
     .most = 65536 * PG_MIB},
    {GLOBAL("OnJobSubmitLuaError", job_submit_lua.on_error, CHOICE), .choices = DOUBTS},
    {GLOBAL("LaunchTimeout", launch_timeout, DURATION), .least = 100,
     .most = PG_LONGEST_LAUNCH_TIMEOUT_MS},
    {GLOBAL("DataDir", data_dir, TEXT), .accepts = accepts_absolute},
    {GLOBAL("JournalSize", journal_size, SIZE), .least = PG_MIB, .most = PG_MIB * PG_MIB},
    {GLOBAL("ClaimDir", claim_dir, TEXT), .accepts = accepts_absolute, .needs_node_file = true},
    {GLOBAL("ClaimUser", claim_user, TEXT), .accepts = accepts_account},

    {PROFILE("MatchUser", match_user, LIST), .accepts = accepts_account},
    {PROFILE("MatchGroup", match_group, LIST), .accepts = accepts_account},
    {PROFILE("MatchAccount", match_account, LIST), .accepts = pg_glob_valid, .ignores_case = true},
    {PROFILE("MatchPartition", match_partition, LIST), .accepts = pg_glob_valid},
    {PROFILE("MatchQOS", match_qos, LIST), .accepts = pg_glob_valid, .ignores_case = true},
    {PROFILE("MatchName", match_name, LIST), .accepts = pg_glob_valid},
    {PROFILE("MatchComment", match_comment, LIST), .accepts = pg_glob_valid},
    {PROFILE("MatchScript", match_script, LIST), .accepts = NULL},
    {PROFILE("MatchEnv", match_env, LIST), .accepts = accepts_env_match},
    {PROFILE("Preset", preset, TEXT), .accepts = NULL},
    {PROFILE("Mode", mode, CHOICE), .choices = MODES},
    {PROFILE("Requeue", requeue, CHOICE), .choices = "never,allow", .is_carried = true},
    {PROFILE("Token", token, LIST), .accepts = accepts_token, .is_template = true,
     .is_carried = true},
    {PROFILE("BearerToken", bearer_token, TEXT), .accepts = accepts_one_token, .is_template = true,
     .is_carried = true},
    {PROFILE("Proxy", proxy, TEXT), .accepts = accepts_proxy, .is_template = true,
     .is_carried = true},
    {PROFILE("TokenIssuer", token_issuer, LIST), .is_carried = true},
    {PROFILE("TokenKeyId", token_key_id, LIST), .is_carried = true},
    {PROFILE("TokenMinLife", token_min_life, DURATION), .most = 3650 * PG_DAY, .is_carried = true},
    {PROFILE("TokenAccess", token_access, CHOICE), .choices = "readable,strict",
     .is_carried = true},
    {PROFILE("Bind", bind, LIST), .accepts = accepts_bind, .is_template = true, .is_carried = true},
    {PROFILE("Space", space, LIST), .accepts = accepts_space, .is_template = true,
     .is_carried = true},
    {PROFILE("Mount", mount, LIST), .accepts = accepts_job_path, .is_template = true,
     .is_carried = true},
    {PROFILE("Reach", reach, LIST), .accepts = accepts_address, .is_template = true,
     .is_carried = true},
    {PROFILE("Check", check, LIST), .accepts = accepts_program, .is_template = true,
     .is_carried = true, .may_be_secret = true},
    {PROFILE("ScanBinds", scan_binds, CHOICE), .choices = "off,warn,enforce", .is_carried = true},
    {PROFILE("Image", image, TEXT), .is_template = true, .is_carried = true},
    {PROFILE("TryImage", try_image, CHOICE), .choices = "no,yes", .is_carried = true},
    {PROFILE("RequireCommand", require_command, LIST), .is_template = true, .is_carried = true},
    {PROFILE("SetEnv", set_env, LIST), .accepts = accepts_assignment, .is_template = true,
     .is_carried = true, .may_be_secret = true},
    {PROFILE("State", state, CHOICE), .choices = "none,arvados,file,command", .is_carried = true},
    {PROFILE("StateSource", state_source, TEXT), .is_template = true, .needs_node_file = true},
    {PROFILE("StateKey", state_key, TEXT), .is_template = true, .needs_node_file = true},
    {PROFILE("StateTokenFile", state_token_file, TEXT), .accepts = accepts_absolute,
     .needs_node_file = true},
    {PROFILE("StateCaFile", state_ca_file, TEXT), .accepts = accepts_absolute,
     .needs_node_file = true},
    {PROFILE("OnUnknown", on_unknown, CHOICE), .choices = DOUBTS, .is_carried = true},
    {PROFILE("Warn", warn, LIST), .accepts = accepts_reason, .is_carried = true},
    {PROFILE("MinRunTime", min_run_time, DURATION), .most = 365 * PG_DAY, .is_carried = true},
    {PROFILE("IdleAfter", idle_after, DURATION), .most = 365 * PG_DAY, .is_carried = true},
    {PROFILE("MaxIdle", max_idle, DURATION), .most = 365 * PG_DAY, .is_carried = true},
    {PROFILE("FailedExit", failed_exit, CHOICE), .choices = "early,record,backoff"},
    {PROFILE("BackoffAfter", backoff_after, COUNT), .most = 1000000},
    {PROFILE("BackoffMax", backoff_max, DURATION), .least = PG_SECOND, .most = 7 * PG_DAY},
    {PROFILE("AvoidNodes", avoid_nodes, COUNT), .most = PG_MOST_AVOIDED_NODES},
    {PROFILE("MaxPilots", max_pilots, COUNT), .most = 100000000},
};
const size_t pg_key_count = PG_COUNT(pg_keys);
_Static_assert(PG_COUNT(pg_keys) <= 64, "the parser keeps a bit for each key");

const struct pg_key *pg_key_named(const char *name, bool global)
{
    for (const struct pg_key *key = pg_keys; key < pg_keys + pg_key_count; key++)
        if (key->global == global && strcasecmp(key->name, name) == 0)
            return key;
    return NULL;
}

static bool set_text(struct pg_pool *pool, const struct pg_key *key, const char **text,
                     const char *value, struct pg_error *error)
{
    if (*value && key->accepts && !key->accepts(pool, value, error))
        return false;
    *text = *value ? value : NULL;
    return true;
}

static bool add_item(struct pg_pool *pool, const struct pg_key *key, pg_strings *list,
                     const char *item, struct pg_error *error)
{
    if (key->is_template && list->count == MOST_TEMPLATES)
        return pg_fail(pool, error, "the list has more than %d items", MOST_TEMPLATES);
    if (key->accepts && !key->accepts(pool, item, error))
        return false;
    PG_PUSH(pool, list, key->ignores_case ? pg_glob_lower_case(pool, item) : item);
    return true;
}

static bool add_items(struct pg_pool *pool, const struct pg_key *key, pg_strings *list,
                      const char *value, struct pg_error *error)
{
    pg_strings items = pg_settings_items(pool, value);
    if (*value && !items.count)
        return pg_fail(pool, error, "the list has no items; to clear it, write \"\"");
    PG_EACH (item, items)
        if (!add_item(pool, key, list, *item, error))
            return false;
    return true;
}

static bool set_choice(struct pg_pool *pool, const struct pg_key *key, unsigned *choice,
                       const char *value, struct pg_error *error)
{
    _Static_assert(sizeof(enum pg_mode) == sizeof *choice, "choices are stored as unsigned");
    pg_strings words = pg_split(pool, key->choices, ',');
    for (unsigned i = 0; i < words.count; i++) {
        if (strcasecmp(words.items[i], value) == 0) {
            *choice = i;
            return true;
        }
    }
    return pg_fail(pool, error, "\"%s\" is not one of %s", value, pg_join(pool, words, ", "));
}

static bool set_duration(struct pg_pool *pool, const struct pg_key *key, pg_millis *duration,
                         const char *value, struct pg_error *error)
{
    if (!pg_parse_duration(value, duration))
        return pg_fail(pool, error, "\"%s\" is not a time such as 100ms, 30s, 10m or 2h", value);
    return (*duration >= key->least && *duration <= key->most) ||
           pg_fail(pool, error, "%s is not between %s and %s", pg_format_duration(pool, *duration),
                   pg_format_duration(pool, key->least), pg_format_duration(pool, key->most));
}

static bool set_size(struct pg_pool *pool, const struct pg_key *key, uint64_t *bytes,
                     const char *value, struct pg_error *error)
{
    return (pg_parse_size(value, bytes) && *bytes >= (uint64_t)key->least &&
            *bytes <= (uint64_t)key->most) ||
           pg_fail(pool, error, "\"%s\" is not a size from %dM to %dM", value,
                   (int)(key->least >> 20), (int)(key->most >> 20));
}

bool pg_key_set(struct pg_pool *pool, const struct pg_key *key, void *owner, const char *value,
                bool add, struct pg_error *error)
{
    void *member = (char *)owner + key->offset;
    switch (key->type) {
    case PG_KEY_TEXT:
        return set_text(pool, key, member, value, error);
    case PG_KEY_LIST:
        if (!add)
            *(pg_strings *)member = (pg_strings){0};
        return add_items(pool, key, member, value, error);
    case PG_KEY_CHOICE:
        return set_choice(pool, key, member, value, error);
    case PG_KEY_DURATION:
        return set_duration(pool, key, member, value, error);
    case PG_KEY_SIZE:
        return set_size(pool, key, member, value, error);
    case PG_KEY_COUNT:
        break;
    }
    return pg_parse_number(value, (uint64_t)key->most, member) ||
           pg_fail(pool, error, "\"%s\" is not a whole number from 0 to %d", value, (int)key->most);
}

bool pg_key_add_value(struct pg_pool *pool, const struct pg_key *key, void *owner,
                      const char *value, struct pg_error *error)
{
    void *member = (char *)owner + key->offset;
    return key->type == PG_KEY_LIST ? add_item(pool, key, member, value, error)
                                    : pg_key_set(pool, key, owner, value, false, error);
}

static const char *single_value(struct pg_pool *pool, const struct pg_key *key, const void *member)
{
    if (key->type == PG_KEY_TEXT)
        return *(const char *const *)member;
    if (key->type == PG_KEY_CHOICE)
        return pg_split(pool, key->choices, ',').items[*(const unsigned *)member];
    uint64_t number = *(const uint64_t *)member;
    if (key->type == PG_KEY_DURATION)
        return number % PG_SECOND ? pg_format(pool, "%" PRIu64 "ms", number)
                                  : pg_format(pool, "%" PRIu64 "s", number / PG_SECOND);
    return key->type == PG_KEY_SIZE ? pg_format(pool, "%" PRIu64 "K", number >> 10)
                                    : pg_format(pool, "%" PRIu64, number);
}

pg_strings pg_key_values(struct pg_pool *pool, const struct pg_key *key, const void *owner)
{
    const void *member = (const char *)owner + key->offset;
    if (key->type == PG_KEY_LIST)
        return *(const pg_strings *)member;
    pg_strings values = {0};
    const char *value = single_value(pool, key, member);
    if (value)
        PG_PUSH(pool, &values, value);
    return values;
}

bool pg_key_is_same(const struct pg_key *key, const void *one, const void *other)
{
    const void *left = (const char *)one + key->offset;
    const void *right = (const char *)other + key->offset;
    if (key->type == PG_KEY_TEXT)
        return pg_equal(*(const char *const *)left, *(const char *const *)right);
    if (key->type != PG_KEY_LIST)
        return !memcmp(left, right,
                       key->type == PG_KEY_CHOICE ? sizeof(unsigned) : sizeof(int64_t));
    const pg_strings *left_list = left;
    const pg_strings *right_list = right;
    bool same = left_list->count == right_list->count;
    for (size_t i = 0; same && i < left_list->count; i++)
        same = pg_equal(left_list->items[i], right_list->items[i]);
    return same;
}
