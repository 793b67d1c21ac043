/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pilotguard: finds the subcommand, reads its options and runs it. */

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/table.h"

static const struct pg_command *const commands[] = {
    &pg_command_discover,    &pg_command_check,       &pg_command_explain,     &pg_command_token,
    &pg_command_policy_lint, &pg_command_policy_test, &pg_command_policy_diff, &pg_command_status,
    &pg_command_list,        &pg_command_why,         &pg_command_report,      &pg_command_metrics,
    &pg_command_backoff,     &pg_command_pause,       &pg_command_resume,      &pg_command_claims,
    &pg_command_doctor,      &pg_command_restart,     &pg_command_wait,
};

static const struct pg_option common_options[] = {
    {"config", "FILE", "Read this pilotguard.conf, not the one beside slurm.conf"},
    {"json", NULL, "Print one JSON object"},
    {"help", NULL, "Print this help"},
    {0},
};

/* Lists the subcommands whose names start with `prefix`. */
static void print_overview(struct pg_pool *pool, FILE *stream, const char *prefix)
{
    struct pg_table table = {.pool = pool, .alignment = "<<", .indent = "  "};
    for (size_t i = 0; i < PG_COUNT(commands); i++) {
        if (pg_after(commands[i]->name, prefix)) {
            pg_table_add(&table, PG_PLAIN, "%s", commands[i]->name);
            pg_table_add(&table, PG_PLAIN, "%s", commands[i]->summary);
        }
    }
    fprintf(stream,
            "Usage: pilotguard COMMAND [OPTION...]\n"
            "       pilotguard --help | --version\n\n"
            "Guard the pilot jobs of a Slurm cluster.\n\nCommands:\n%s\n"
            "Every command takes --config FILE, --json and --help.\n"
            "Exit status: 0 fine, 1 something was found, 2 could not do the job.\n",
            pg_table_text(&table));
}

static bool is_optional(const struct pg_option *option)
{
    return option->argument && *option->argument == '[';
}

static void add_options(struct pg_table *table, const struct pg_option *option)
{
    for (; option && option->name; option++) {
        if (is_optional(option))
            pg_table_add(table, PG_PLAIN, "--%s[=%s", option->name, option->argument + 1);
        else if (option->argument)
            pg_table_add(table, PG_PLAIN, "--%s %s", option->name, option->argument);
        else
            pg_table_add(table, PG_PLAIN, "--%s", option->name);
        pg_table_add(table, PG_PLAIN, "%s", option->help);
    }
}

static void print_help(struct pg_pool *pool, const struct pg_command *command)
{
    struct pg_table table = {.pool = pool, .alignment = "<<", .indent = "  "};
    add_options(&table, command->options);
    add_options(&table, common_options);
    printf("Usage: pilotguard %s [OPTION...]%s%s\n\n%s.\n\nOptions:\n%s", command->name,
           command->arguments ? " " : "", command->arguments ? command->arguments : "",
           command->summary, pg_table_text(&table));
}

static const struct pg_option *find_option(struct pg_cli *cli, const char *name, pg_strings *known)
{
    const struct pg_option *tables[] = {cli->command->options, common_options};
    for (size_t i = 0; i < PG_COUNT(tables); i++) {
        for (const struct pg_option *option = tables[i]; option && option->name; option++) {
            if (pg_equal(option->name, name))
                return option;
            PG_PUSH(cli->pool, known, option->name);
        }
    }
    return NULL;
}

static bool fail_unknown(struct pg_cli *cli, const char *kind, const char *dashes, const char *word,
                         pg_strings known)
{
    const char *meant = pg_closest(word, known);
    if (meant)
        return pg_cli_fail(cli, "unknown %s %s%s; did you mean %s%s?", kind, dashes, word, dashes,
                           meant);
    return pg_cli_fail(cli, "unknown %s %s%s; try --help", kind, dashes, word);
}

/* Reads the option at *words, and steps over its value. */
static bool read_option(struct pg_cli *cli, char ***words)
{
    const char *word = **words;
    const char *dashes = pg_after(word, "--") ? "--" : "-";
    const char *start = word + strlen(dashes);
    const char *value = strchr(start, '=');
    const char *name = pg_copy_bytes(cli->pool, start, strcspn(start, "="));
    pg_strings known = {0};
    const struct pg_option *option = find_option(cli, pg_equal(word, "-h") ? "help" : name, &known);

    if (!option && cli->command->takes_foreign_options) {
        PG_PUSH(cli->pool, &cli->arguments, word);
        return true;
    }
    if (!option)
        return fail_unknown(cli, "option", dashes, name, known);
    if (value && !option->argument)
        return pg_cli_fail(cli, "--%s takes no value", name);
    if (value)
        value++;
    else if (!option->argument || is_optional(option))
        value = "";
    else if ((*words)[1])
        value = *++*words;
    else
        return pg_cli_fail(cli, "--%s needs %s", name, option->argument);
    pg_pairs_add(cli->pool, &cli->options, option->name, value);
    return true;
}

/* Reads on past a fault, so that a later --json still decides how it is reported. */
static void read_words(struct pg_cli *cli, char **words)
{
    bool options_ended = false;
    for (; *words; words++) {
        if (options_ended || **words != '-' || pg_equal(*words, "-"))
            PG_PUSH(cli->pool, &cli->arguments, *words);
        else if (pg_equal(*words, "--"))
            options_ended = true;
        else
            read_option(cli, &words);
    }
    cli->json = pg_cli_option(cli, "json");
}

static void run(struct pg_cli *cli, const struct pg_command *command, char **words)
{
    cli->command = command;
    read_words(cli, words);
    if (cli->status != PG_CLI_FINE)
        return;
    if (pg_cli_option(cli, "help")) {
        cli->json = false;
        print_help(cli->pool, command);
    } else if (cli->arguments.count < command->least_arguments) {
        pg_cli_fail(cli, "%s needs %s", command->name, command->arguments);
    } else if (cli->arguments.count > command->most_arguments) {
        pg_cli_fail(cli, "%s does not expect \"%s\"", command->name,
                    cli->arguments.items[command->most_arguments]);
    } else {
        command->run(cli);
    }
}

static bool asks_for_help(const char *word)
{
    return pg_equal(word, "--help") || pg_equal(word, "-h") || pg_equal(word, "help");
}

static void dispatch(struct pg_cli *cli, char **words)
{
    const char *family = pg_format(cli->pool, "%s ", words[0]);
    const char *both = pg_format(cli->pool, "%s%s", family, words[1] ? words[1] : "");
    bool is_family = false;
    pg_strings known = {0};
    for (size_t i = 0; i < PG_COUNT(commands); i++) {
        const char *name = commands[i]->name;
        if (pg_equal(name, words[0]) || pg_equal(name, both)) {
            run(cli, commands[i], words + (strchr(name, ' ') ? 2 : 1));
            return;
        }
        is_family |= pg_after(name, family) != NULL;
        PG_PUSH(cli->pool, &known, name);
    }
    if (is_family && asks_for_help(words[1]))
        print_overview(cli->pool, stdout, family);
    else
        fail_unknown(cli, "command", "", is_family && words[1] ? both : words[0], known);
}

int main(int count, char **words)
{
    struct pg_pool pool = {0};
    struct pg_cli cli = {.pool = &pool};
    pg_cli_flush(&cli);

    if (count < 2) {
        print_overview(&pool, stderr, "");
        cli.status = PG_CLI_FAILED;
    } else if (asks_for_help(words[1])) {
        print_overview(&pool, stdout, "");
    } else if (pg_equal(words[1], "--version") || pg_equal(words[1], "-V")) {
        printf("pilotguard %s (built for Slurm %s)\n", PACKAGE_VERSION, PG_SLURM_RELEASE);
    } else {
        dispatch(&cli, words + 1);
    }

    pg_cli_flush(&cli);
    if (ferror(stdout))
        pg_cli_fail(&cli, "cannot write the output: %s", strerror(errno));
    json_decref(cli.result);
    pg_pool_clear(&pool);
    return (int)cli.status;
}
