/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What every subcommand is given: its options, the configuration, and one way to report. */
#ifndef PG_CLI_CLI_H
#define PG_CLI_CLI_H

#include <jansson.h>

#include "base/text.h"
#include "core/config.h"
#include "os/log.h"

enum pg_cli_status {
    PG_CLI_FINE = 0,   /* warnings are allowed */
    PG_CLI_FOUND = 1,  /* something was found */
    PG_CLI_FAILED = 2, /* could not do the job */
};

struct pg_cli {
    struct pg_pool *pool;
    const struct pg_command *command;
    pg_pairs options; /* by long name; a flag's value is "" */
    pg_strings arguments;
    bool json;
    json_t *result; /* printed at the end under --json; a subcommand adds members of its own */
    enum pg_cli_status status;
};

struct pg_option {
    const char *name;
    const char *argument; /* NULL for a flag; in brackets if optional, as in "[REASON,...]" */
    const char *help;
};

struct pg_command {
    const char *name;      /* one word, or two as in "policy lint" */
    const char *arguments; /* for the usage line */
    const char *summary;
    const struct pg_option *options; /* ends with {0}; --config, --json and --help are implied */
    size_t least_arguments, most_arguments;
    bool takes_foreign_options; /* unknown options are passed on as arguments */
    void (*run)(struct pg_cli *cli);
};

/* The last value given, or NULL. */
const char *pg_cli_option(const struct pg_cli *cli, const char *name);

/* Leaves `duration` alone if the option is absent. False, having said why, if it is wrong. */
bool pg_cli_duration(struct pg_cli *cli, const char *name, pg_millis *duration);

/* --config, or pilotguard.conf beside slurm.conf; if that is absent, the node plugin's config=. */
const char *pg_cli_config_path(const struct pg_cli *cli);

/* How long a mount, a server or the name service gets to answer. `config` may be NULL. */
pg_millis pg_cli_timeout(const struct pg_config *config);

/* Each is false, having said why, if using the configuration, or that path, would hang. */
bool pg_cli_config_answers(struct pg_cli *cli);
bool pg_cli_path_answers(struct pg_cli *cli, const char *path);

/*
 * The configuration, with its users resolved; the defaults if no file was named and none exists.
 * NULL, having said why, if it is broken or its mount is dead.
 */
const struct pg_config *pg_cli_config(struct pg_cli *cli);

/* Writes to standard output, unless --json was given. */
void pg_cli_print(const struct pg_cli *cli, const char *format, ...) PG_PRINTF(2);

/* Reports a finding; an error makes the status 1. Returns its JSON object, to add members to. */
json_t *pg_cli_report(struct pg_cli *cli, const struct pg_finding *finding);

/* Reports one with the reason's own remedy. */
void pg_cli_find(struct pg_cli *cli, const struct pg_reason *reason, enum pg_severity severity,
                 const char *format, ...) PG_PRINTF(4);

/* Says why the job could not be done, and makes the status 2. Returns false. */
bool pg_cli_fail(struct pg_cli *cli, const char *format, ...) PG_PRINTF(2);

/* Under --json, prints the result as one line. Starts a new one either way. */
void pg_cli_flush(struct pg_cli *cli);

/* A JSON string from any bytes, or null from NULL. */
json_t *pg_cli_string(const struct pg_cli *cli, const char *text);
json_t *pg_cli_strings(const struct pg_cli *cli, pg_strings strings); /* an array of them */

/* A pg_log_fn for standard error. */
void pg_cli_log(enum pg_log_level level, const char *line);

#endif
