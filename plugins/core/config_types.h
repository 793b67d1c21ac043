/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What pilotguard.conf holds, once it has been read. */
#ifndef PG_CORE_CONFIG_TYPES_H
#define PG_CORE_CONFIG_TYPES_H

#include "base/error.h"
#include "base/units.h"
#include "core/reason.h"

#define PG_CONFIG_MAX_BYTES PG_MIB /* of all its files together */
#define PG_CONFIG_MAX_PROFILES 1000
#define PG_DEFAULT_LAUNCH_TIMEOUT_MS (10 * PG_SECOND)
#define PG_LONGEST_LAUNCH_TIMEOUT_MS (10 * PG_MINUTE)

/* The profile of a job that says --pilot and matches none. A site may define it. */
#define PG_OPT_IN_PROFILE "opt-in"

/* In rising order of leniency, so that the larger of two modes caps the other. */
enum pg_mode {
    PG_MODE_ENFORCE,
    PG_MODE_OBSERVE,
    PG_MODE_OFF,
};

#define PG_MOST_AVOIDED_NODES 1024

enum pg_failed_exit {
    PG_FAILED_EXIT_EARLY,
    PG_FAILED_EXIT_RECORD,
    PG_FAILED_EXIT_BACKOFF,
};

enum pg_on_doubt {
    PG_DOUBT_REFUSE,
    PG_DOUBT_ALLOW,
};

enum pg_requeue {
    PG_REQUEUE_NEVER,
    PG_REQUEUE_ALLOW,
};

enum pg_token_access {
    PG_ACCESS_READABLE, /* the default, since many entrypoints copy the token */
    PG_ACCESS_STRICT,
};

enum pg_scan_binds {
    PG_SCAN_OFF,
    PG_SCAN_WARN,
    PG_SCAN_ENFORCE,
};

enum pg_try_image {
    PG_TRY_IMAGE_NO,
    PG_TRY_IMAGE_YES,
};

enum pg_state_kind {
    PG_STATE_NONE,
    PG_STATE_ARVADOS,
    PG_STATE_FILE,
    PG_STATE_COMMAND,
};

/* Members are named after their keys. Those marked "template" are not expanded yet. */
struct pg_profile {
    const char *name;
    const char *place; /* FILE:LINE */
    const char *preset;
    enum pg_mode mode; /* already capped by the global one */
    enum pg_requeue requeue;

    pg_strings match_user, match_group, match_account, match_partition, match_qos;
    pg_strings match_name, match_comment, match_script, match_env;

    pg_strings token;                 /* templates */
    const char *bearer_token, *proxy; /* templates */
    pg_strings token_issuer, token_key_id;
    pg_millis token_min_life;
    enum pg_token_access token_access;
    pg_strings bind, space, mount, reach, check; /* templates */
    enum pg_scan_binds scan_binds;
    const char *image; /* template */
    enum pg_try_image try_image;
    pg_strings require_command, set_env; /* templates */

    enum pg_state_kind state;
    const char *state_source, *state_key; /* templates */
    const char *state_token_file, *state_ca_file;
    enum pg_on_doubt on_unknown;

    pg_strings warn;
    pg_millis min_run_time;
    pg_millis idle_after, max_idle; /* 0 for never */
    enum pg_failed_exit failed_exit;
    uint64_t backoff_after;
    pg_millis backoff_max;
    uint64_t avoid_nodes;
    uint64_t max_pilots; /* 0 for no limit */

    uint64_t private_keys; /* a bit for each row of pg_keys that was set in a private file */
    bool uses_name;        /* a template holds {name}, so the tag must keep it */

    /* What MatchUser and MatchGroup stand for; empty until pg_accounts_resolve fills them. */
    pg_ids user_ids, group_ids, group_member_ids;
    /* What its jobs carry, and that as NAME=value; empty until pg_carried_profile_prepare. */
    pg_pairs carried;
    const char *carried_variable;
};

/* How the name of every job that a profile matches must start; perhaps "". */
struct pg_name_prefix {
    char text[16];
    bool has_match; /* a profile without a Match key, such as opt-in, matches no job */
};

/* JobSubmitLua and the keys that go with it. */
struct pg_job_submit_lua_settings {
    const char *script;
    pg_millis timeout;
    uint64_t memory; /* bytes */
    enum pg_on_doubt on_error;
    bool is_none;     /* JobSubmitLua=none */
    bool is_unlisted; /* the file has lost its line, and the controller goes on with the script */
};

struct pg_config {
    bool is_default;        /* there was no usable file */
    pg_unix_time loaded_at; /* on the controller */
    enum pg_mode mode;
    const char *policy;
    pg_millis policy_timeout;
    uint64_t policy_memory; /* bytes */
    enum pg_on_doubt on_policy_error;
    struct pg_job_submit_lua_settings job_submit_lua;
    pg_millis launch_timeout;
    uint64_t journal_size; /* bytes */
    const char *data_dir, *claim_dir, *claim_user;
    PG_LIST(struct pg_profile) profiles; /* in the file's order; holds PG_OPT_IN_PROFILE */
    /* One for each profile, packed so that ruling a job out reads few cache lines. */
    PG_LIST(struct pg_name_prefix) name_prefixes;
};

#endif
