/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The scanner's picture of a shell part-way through a script, and what its files do to it.
 *
 * It errs in one direction only. A value that it cannot know gets a hole, and whatever it does not
 * understand raises a doubt, after which no call is certain.
 */
#ifndef PG_CHECKS_SCAN_SHELL_H
#define PG_CHECKS_SCAN_SHELL_H

#include <string.h>

#include "base/text.h"
#include "checks/scan/expanded.h"
#include "checks/scan/mounts.h"
#include "checks/scan/result.h"
#include "checks/scan/runtime_words.h"
#include "core/job.h"

#define PG_SHELL_DEEPEST 64
#define PG_SHELL_MOST_WORDS 4096 /* of all the commands being read */

/* State that branches affect as they do variables is kept in variables that no script can name. */
#define PG_SHELL_FOLDER "."
#define PG_SHELL_ERREXIT "-e"

/* Counts what the scan has seen, so that any two events can be put in order. */
typedef size_t pg_scan_tick;

struct pg_variable {
    const char *value; /* NULL if unset */
    bool exported;
    bool set_by_function;
    /* When each of the first two was last changed, or 0; and the depth of the scope that did it. */
    pg_scan_tick set_at, exported_at;
    unsigned depth, export_depth;
    /* Of the watched variable: it may now hold any of the scan's values from this one on. */
    size_t first_possible_value;
    size_t marked_values; /* how many there were at its last use */
    bool job_value_is_replaced;
};

/* All that one name stands for. */
struct pg_symbol {
    const char *name;
    size_t length;
    struct pg_variable variable;
    const struct pg_known_command *command;
    bool is_function, is_harmless;
    bool was_array, is_read_only;
    bool held_call; /* one of its values was a container call */
};

/* One field of the command being read. */
struct pg_word {
    size_t offset; /* in the shell's bytes */
    const char *place;
};

/* Some of those fields. */
struct pg_words {
    size_t first, end;
};

struct pg_heredoc {
    const char *delimiter, *place;
    bool quoted, strips_tabs;
    size_t first_bind; /* of the command that reads it */
};

struct pg_shell_doubt {
    const char *cause; /* completes "Line N "; NULL if there is no doubt */
    const char *place;
};

struct pg_shell {
    struct pg_pool *pool;
    struct pg_scan scan;

    char *script, *at;
    char *end;             /* the NUL that ends the script, or the part of it being read */
    const unsigned *lines; /* see pg_shell_line */
    const char *command_place;
    unsigned nesting;
    unsigned in_part;                  /* inside pg_shell_read_up_to */
    size_t effort_ns, expanded, calls; /* each has a limit */

    /* Stacks: a command inside a word puts its own words above those of the outer command. */
    struct pg_text bytes;
    struct pg_word words[PG_SHELL_MOST_WORDS];
    size_t word_count;
    bool lost_words;                     /* the command has too many */
    PG_LIST(struct pg_heredoc) heredocs; /* whose text begins on the next line */
    size_t first_heredoc;                /* those before it belong to an outer text */

    pg_strings named_paths; /* the arguments of unknown programs, made absolute */
    const char *printed;    /* by the last dirname, or NULL */

    struct pg_symbol **symbols;
    size_t slots;                                /* of those */
    struct pg_symbol *separators, *folder, *pwd; /* IFS, PG_SHELL_FOLDER and PWD */
    struct pg_symbol *watched;
    pg_scan_tick watched_used_at;
    struct {
        pg_scan_tick opened_at, changed_at;
    } scopes[4 * PG_SHELL_DEEPEST];
    unsigned depth, function_depth;

    pg_scan_tick now, started_at;
    pg_scan_tick forgot_at, loaded_module_at, called_function_at;
    pg_scan_tick busy_at; /* when it last tested something, or may have done real work */
    struct pg_shell_doubt doubt;
    bool exited, traps_exit, exports_all;
    bool may_have_finished; /* through `exec`, or an `exit` that is not for a failure */
    bool function_forgets;  /* some function does what pg_shell_forget_all stands for */
    bool has_pyxis_image;
    bool lists_containers;
    pg_strings job_environment;
};

/* shell.c */

void pg_shell_load(struct pg_shell *shell, const char *script);
unsigned pg_shell_line(const struct pg_shell *shell, const char *place);
/* Skips what is left of the text being read. */
void pg_shell_stop(struct pg_shell *shell, const char *cause);
/* Every recursion lies between these two. False, having stopped, at PG_SHELL_DEEPEST. */
bool pg_shell_descend(struct pg_shell *shell);
void pg_shell_ascend(struct pg_shell *shell);
/* Reads on with `read` as if the script ended at `end`, and leaves the position there. */
void pg_shell_read_up_to(struct pg_shell *shell, char *end, void (*read)(struct pg_shell *shell));
/* Counts expensive work. False, having stopped, once there has been too much. */
bool pg_shell_spend(struct pg_shell *shell, size_t effort_ns);

/* Notes that the script reacts to something, perhaps to an earlier call's failure. */
void pg_shell_react(struct pg_shell *shell);
/* No call after this is certain. */
void pg_shell_doubt_later_calls(struct pg_shell *shell, const char *cause);
/* pg_shell_react and pg_shell_doubt_later_calls together. */
void pg_shell_doubt(struct pg_shell *shell, const char *cause);
const char *pg_shell_doubt_text(struct pg_shell *shell);
/* Casts doubt on the binds found since there were `first` of them. */
void pg_shell_doubt_binds(struct pg_shell *shell, size_t first, const char *doubt);
/* The shell runs redirections before their command, so those binds get the paths read since. */
void pg_shell_apply_to_earlier_binds(struct pg_shell *shell, size_t first);
/* Returns it in full, or NULL if it is not known. */
const char *pg_shell_use_path(struct pg_shell *shell, const char *path, enum pg_path_use use);
/* The one that it has just returned. */
static inline struct pg_script_path *pg_shell_last_path(const struct pg_shell *shell)
{
    return &shell->scan.paths.items[shell->scan.paths.count - 1];
}
/* From the present folder; it has a hole if that is not known. */
const char *pg_shell_absolute(struct pg_shell *shell, const char *path);

/* variables.c */

void pg_shell_inherit(struct pg_shell *shell, const struct pg_job *job);
size_t pg_shell_name_length(const char *text);
/* NULL if there is none. */
struct pg_symbol *pg_shell_find(const struct pg_shell *shell, const char *name, size_t length);
pg_strings pg_shell_names(const struct pg_shell *shell);
/* Never NULL: with no room left, the scan stops. */
struct pg_symbol *pg_shell_symbol(struct pg_shell *shell, const char *name, size_t length);

enum pg_knowledge {
    PG_VALUE_UNKNOWN,
    PG_VALUE_ABSENT, /* neither the script nor the job's environment mentions it */
    PG_VALUE_UNSET,
    PG_VALUE_SET,
};
enum pg_knowledge pg_shell_knows(const struct pg_shell *shell, const struct pg_symbol *symbol);
bool pg_shell_knows_export(const struct pg_shell *shell, const struct pg_symbol *symbol);
/* NULL unless it is known to be set. */
const char *pg_shell_get(const struct pg_shell *shell, const char *name);
/* Keeps the pointer. NULL unsets, and PG_HOLE forgets. */
void pg_shell_assign(struct pg_shell *shell, struct pg_symbol *symbol, const char *value);
void pg_shell_export(struct pg_shell *shell, struct pg_symbol *symbol, bool exported);
void pg_shell_set(struct pg_shell *shell, const char *name, const char *value);
void pg_shell_enter(struct pg_shell *shell, const char *folder);
void pg_shell_forget_all(struct pg_shell *shell, const char *cause);
bool pg_shell_ran_unread_code(const struct pg_shell *shell);

/* Reads what may not run, or runs in a subshell. Variables that it sets are unknown afterwards. */
void pg_shell_open_scope(struct pg_shell *shell);
void pg_shell_close_scope(struct pg_shell *shell);

/* words.c */

enum pg_quoting {
    PG_UNQUOTED = 0, /* as in an assignment */
    PG_SPLIT = 1,    /* into fields, which are file patterns */
    PG_QUOTED = 2,   /* inside double quotes */
    PG_BRACED = 4,   /* inside ${...} */
};

enum pg_byte_kind {
    PG_ORDINARY,
    PG_SPECIAL,
    PG_DELIMITER,
};
extern const unsigned char pg_byte_kinds[];

/* These two run several times for each word, and are inline for that reason. */
static inline bool pg_shell_ends_word(char byte)
{
    return pg_byte_kinds[(unsigned char)byte] == PG_DELIMITER;
}

/* Skips blanks, continuations and a comment, but no line's end. */
static inline void pg_shell_skip_blanks(struct pg_shell *shell)
{
    char *at = shell->at;
    while (*at == ' ' || *at == '\t' || (*at == '\\' && at[1] == '\n'))
        at += *at == '\\' ? 2 : 1;
    shell->at = *at == '#' ? strchrnul(at, '\n') : at;
}

/* Adds the expansion of the text at hand to the bytes. */
void pg_shell_read_text(struct pg_shell *shell, unsigned quoting);
void pg_shell_skip_text(struct pg_shell *shell, unsigned quoting);
/* Turns the bytes from `offset` on into words, or into one word. */
void pg_shell_push_fields(struct pg_shell *shell, size_t offset, const char *place);
void pg_shell_push_word(struct pg_shell *shell, size_t offset, const char *place);
/* Good until more is read. */
const char *pg_shell_word(const struct pg_shell *shell, size_t index);

/* expansions.c: these start at a dollar sign or a backtick, a tilde and a parenthesis. */

void pg_shell_read_expansion(struct pg_shell *shell, unsigned quoting);
void pg_shell_read_tilde(struct pg_shell *shell);
void pg_shell_skip_arithmetic(struct pg_shell *shell);
void pg_shell_add_variable(struct pg_shell *shell, const char *name, size_t length);

/* grammar.c */

void pg_shell_read_script(struct pg_shell *shell);
/* The commands after an opening parenthesis, and the closing one. */
void pg_shell_read_subshell(struct pg_shell *shell);
/* Skips line ends too, and the here-documents that follow them. */
void pg_shell_skip_lines(struct pg_shell *shell);

/* simple.c */

void pg_shell_read_simple_command(struct pg_shell *shell);

/* redirections.c */

/* False if none is at hand. The command's binds are those from `first_bind` on. */
bool pg_shell_read_redirection(struct pg_shell *shell, size_t first_bind);
void pg_shell_read_heredocs(struct pg_shell *shell);

/* commands.c and builtins.c */

/* A simple command, as it stands behind any srun, env or exec that leads to it. */
struct pg_call {
    struct pg_words whole; /* with its assignments, and those programs */
    size_t name;           /* its arguments are the words after this one */
    bool replaces_shell;
    const char *doubt; /* about this call alone */
};

struct pg_known_command {
    const char *names; /* with spaces between them */
    void (*run)(struct pg_shell *shell, struct pg_call *call);
    bool declares; /* its arguments are read like assignments */
};

extern const struct pg_known_command pg_shell_builtins[], pg_shell_writers[];

void pg_shell_learn_commands(struct pg_shell *shell);
void pg_shell_run(struct pg_shell *shell, struct pg_call *call);
void pg_shell_run_unknown(struct pg_shell *shell, struct pg_call *call);
/* The value that a NAME=value word ahead of the command gives, or NULL. */
const char *pg_call_assignment(const struct pg_shell *shell, const struct pg_call *call,
                               const char *name);
/* That, or else the shell's variable. */
const char *pg_call_variable(const struct pg_shell *shell, const struct pg_call *call,
                             const char *name);

/* As its program sees it: NULL if it is not in the environment, a hole if that is not known. */
const char *pg_call_environment(const struct pg_shell *shell, const struct pg_call *call,
                                const char *name);

/* watched.c */

void pg_watched_assign(struct pg_shell *shell, const char *value);
/* Something may read the variable now. */
void pg_watched_use(struct pg_shell *shell);
/* For `env`, whose NAME=value words may give the program a value of its own. */
void pg_watched_pass(struct pg_shell *shell, const struct pg_call *call);
void pg_watched_finish(struct pg_shell *shell);

/* containers.c */

/* Starts as {.is_exact = true, .binds_are_plain = true}, and takes the options as they are read. */
struct pg_container_notes {
    struct pg_script_container container;
    bool names_paths;
};
/* `name` has no dashes, and `value` is NULL for a switch. */
void pg_container_note_option(struct pg_shell *shell, struct pg_container_notes *notes,
                              const char *name, size_t length, const char *value);
/* Lists the call, whose binds are the latest. `image` is its word, or NULL. */
void pg_container_list(struct pg_shell *shell, const struct pg_call *call,
                       struct pg_container_notes *notes, const char *image);
/* The script handles the failure of the calls listed since there were `first` of them. */
void pg_container_mark_handled(struct pg_shell *shell, size_t first);

/* unread_calls.c */

/* `word` is what hides the binds, or NULL. */
void pg_shell_add_unread_call(struct pg_shell *shell, const char *word);
/* For an unknown command: is there a call in one of its words, or in a variable that was lost? */
void pg_shell_look_for_unread_call(struct pg_shell *shell, const struct pg_call *call);

/* scan.c, apptainer.c and pyxis.c */

void pg_shell_add_bind(struct pg_shell *shell, const struct pg_mount *mount, const char *doubt,
                       bool ends_job);
void pg_scan_apptainer(struct pg_shell *shell, const struct pg_call *call);
/* Takes srun's options. */
void pg_scan_pyxis_step(struct pg_shell *shell, const struct pg_call *call,
                        struct pg_words options);
void pg_scan_pyxis_job(struct pg_shell *shell, const struct pg_job *job);

#endif
