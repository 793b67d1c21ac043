/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The programs of which the scan knows what paths they write. */
#include "checks/scan/shell.h"

#include <libgen.h>
#include <string.h>

#include "base/path.h"

#define MOST_COPIED_NAMES 16
#define PLAIN_COPY_OPTIONS "archive force no-clobber preserve recursive update verbose"

static void use_word(struct pg_shell *shell, const char *word, struct pg_script_path how)
{
    if ((how.path = pg_shell_use_path(shell, word, how.use)))
        *pg_shell_last_path(shell) = how;
    /* Of results/$ID, results is known. */
    const char *slash = memrchr(word, '/', strcspn(word, PG_HOLE));
    if (pg_has_hole(word) && slash && slash > word && *word != '-' &&
        shell->scan.paths.count < PG_SCAN_MOST &&
        pg_shell_use_path(shell, pg_copy_bytes(shell->pool, word, (size_t)(slash - word)),
                          PG_PATH_MADE))
        pg_shell_last_path(shell)->effect = how.effect;
}

static void use_arguments(struct pg_shell *shell, const struct pg_call *call, enum pg_path_use use,
                          enum pg_path_effect effect)
{
    bool has_options = true;
    for (size_t i = call->name + 1; i < call->whole.end; i++) {
        const char *word = pg_shell_word(shell, i);
        has_options = has_options && !pg_equal(word, "--");
        if (*word != '-' || !has_options || pg_has_hole(word))
            use_word(shell, word, (struct pg_script_path){.use = use, .effect = effect});
    }
}

static void run_maker(struct pg_shell *shell, struct pg_call *call)
{
    use_arguments(shell, call, PG_PATH_MADE, PG_PATH_GETS_NOTHING);
}

static void run_tee(struct pg_shell *shell, struct pg_call *call)
{
    use_arguments(shell, call, PG_PATH_MADE, PG_PATH_GETS_CONTENT);
}

static void run_changer(struct pg_shell *shell, struct pg_call *call)
{
    use_arguments(shell, call, PG_PATH_FILLED, PG_PATH_GETS_MODE);
}

static bool is_long_option_of(const char *word, const char *list)
{
    return pg_after(word, "--") && pg_is_one_of(word + 2, strcspn(word + 2, "="), list);
}

/* Takes out the holes that only mark a wildcard. */
static const char *as_pattern(struct pg_pool *pool, const char *name)
{
    struct pg_text pattern = {.pool = pool};
    for (const char *at = name; *at; at++)
        if (*at != *PG_HOLE || !at[1] || !strchr("*?[", at[1]))
            pg_text_add_char(&pattern, *at);
    return pg_text_string(&pattern);
}

/* The last operand is the target, unless -t names it or `ln` has only one. */
static void run_copier(struct pg_shell *shell, struct pg_call *call)
{
    size_t operands = 0;
    size_t target = 0;
    bool is_named = false;
    bool keeps_names = true;
    bool is_flat = pg_equal(pg_path_name(pg_shell_word(shell, call->name)), "cp");
    for (size_t i = call->name + 1; i < call->whole.end; i++) {
        const char *word = pg_shell_word(shell, i);
        if (*word != '-') {
            operands++;
            target = is_named ? target : i;
            is_named |= pg_equal(pg_shell_word(shell, i - 1), "-t");
        } else if (word[1 + strspn(word + 1, "afLnPpRrsuv")] || operands) {
            pg_shell_doubt(shell, "copies files in a way that the scan does not follow");
            keeps_names &=
                word[1] == '-' ? is_long_option_of(word, PLAIN_COPY_OPTIONS) : !strchr(word, 'T');
        }
        /* Every long option that copies folders has one of these letters too. */
        is_flat &= *word != '-' || !strpbrk(word, "aRr");
    }
    struct pg_script_path how = {.use = PG_PATH_FILLED};
    keeps_names &= operands <= MOST_COPIED_NAMES && shell->scan.paths.count < PG_SCAN_MOST;
    for (size_t i = call->name + 1; keeps_names && i < call->whole.end; i++) {
        const char *word = pg_shell_word(shell, i);
        if (*word == '-' || (i == target && operands > 1))
            continue;
        const char *name = as_pattern(shell->pool, basename(pg_copy(shell->pool, word)));
        keeps_names = is_flat || (!pg_has_hole(name) && !pg_ends_with(name, "."));
        /* A colon is scp's, after the host. */
        PG_PUSH(shell->pool, &how.names, strpbrk(name, PG_HOLE ":") ? "*" : name);
    }
    how.effect = keeps_names && is_flat ? PG_PATH_GETS_FILES : PG_PATH_GETS_CONTENT;
    how.names.count = keeps_names ? how.names.count : 0;
    use_word(shell, operands < 2 ? "." : pg_shell_word(shell, target), how);
}

/* A link leads elsewhere, so later paths no longer mean what they say. */
static void run_ln(struct pg_shell *shell, struct pg_call *call)
{
    run_copier(shell, call);
    pg_shell_doubt(shell, "makes a link, which the scan does not follow");
}

/* Only a credential's check needs to know what they write. For a bind they may do anything. */
static void run_downloader(struct pg_shell *shell, struct pg_call *call)
{
    const char *letter = pg_ends_with(pg_shell_word(shell, call->name), "wget") ? "O" : "o";
    for (size_t i = call->name + 1; i < call->whole.end; i++) {
        const char *word = pg_shell_word(shell, i);
        const char *next = i + 1 < call->whole.end ? pg_shell_word(shell, i + 1) : NULL;
        bool is_long = is_long_option_of(word, "output output-document");
        bool is_short = *word == '-' && word[1] != '-' && pg_ends_with(word, letter);
        const char *file = is_long && strchr(word, '=') ? strchr(word, '=') + 1 : next;
        if (file && (is_long || is_short))
            use_word(shell, file, (struct pg_script_path){.use = PG_PATH_MADE});
    }
    pg_shell_run_unknown(shell, call);
}

static void run_scp(struct pg_shell *shell, struct pg_call *call)
{
    run_copier(shell, call);
    pg_shell_run_unknown(shell, call);
}

const struct pg_known_command pg_shell_writers[] = {
    {"mkdir touch mkfifo", run_maker, false},
    {"tee", run_tee, false},
    {"chmod chown chgrp", run_changer, false},
    {"cp mv install", run_copier, false},
    {"ln", run_ln, false},
    {"curl wget", run_downloader, false},
    {"scp", run_scp, false},
    {0},
};
