/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The scanner's place in the script, its limits, and its doubts. */
#include "checks/scan/shell.h"

#include <limits.h>
#include <string.h>

#include "base/path.h"

#define LINE_BLOCK 1024
#define MOST_EFFORT_NS 25000000

static unsigned count_lines(const char *from, size_t length)
{
    unsigned count = 0;
    for (size_t i = 0; i < length; i++)
        count += from[i] == '\n';
    return count;
}

static char *drop_carriage_returns(char *text)
{
    char *to = strchrnul(text, '\r');
    for (const char *from = to; *from; from++)
        if (from[0] != '\r' || from[1] != '\n')
            *to++ = *from;
    *to = '\0';
    return to;
}

void pg_shell_load(struct pg_shell *shell, const char *script)
{
    shell->script = pg_copy(shell->pool, pg_skip_bom(script));
    shell->command_place = shell->at = shell->script;
    shell->end = drop_carriage_returns(shell->script);

    size_t blocks = (size_t)(shell->end - shell->script) / LINE_BLOCK;
    unsigned *lines = pg_alloc(shell->pool, blocks + 1, sizeof *lines);
    for (size_t i = 0; i < blocks; i++)
        lines[i + 1] = lines[i] + count_lines(shell->script + i * LINE_BLOCK, LINE_BLOCK);
    shell->lines = lines;
}

/* The lines before each block were counted once, so that no reader has to count as it goes. */
unsigned pg_shell_line(const struct pg_shell *shell, const char *place)
{
    size_t offset = (size_t)(place - shell->script);
    size_t rest = offset % LINE_BLOCK;
    return 1 + shell->lines[offset / LINE_BLOCK] + count_lines(place - rest, rest);
}

void pg_shell_stop(struct pg_shell *shell, const char *cause)
{
    /* What follows an exit is often an archive, and what ends early is not the whole script. */
    if (!shell->scan.stop_cause && !shell->exited && !shell->in_part) {
        shell->scan.stop_cause = cause;
        shell->scan.stop_line = pg_shell_line(shell, shell->command_place);
    }
    pg_shell_forget_all(shell, "is beyond the scan");
    shell->at = shell->end;
}

bool pg_shell_descend(struct pg_shell *shell)
{
    if (shell->nesting == PG_SHELL_DEEPEST) {
        pg_shell_stop(shell, "it is nested too deeply");
        return false;
    }
    shell->nesting++;
    return true;
}

void pg_shell_ascend(struct pg_shell *shell)
{
    shell->nesting--;
}

void pg_shell_read_up_to(struct pg_shell *shell, char *end, void (*read)(struct pg_shell *shell))
{
    char *outer_end = shell->end;
    char hidden = *end;
    size_t first_heredoc = shell->first_heredoc;
    shell->first_heredoc = shell->heredocs.count;
    shell->end = end;
    shell->in_part++;
    *end = '\0';
    read(shell);
    *end = hidden;
    shell->in_part--;
    shell->end = outer_end;
    shell->heredocs.count = shell->first_heredoc;
    shell->first_heredoc = first_heredoc;
    shell->at = end;
}

bool pg_shell_spend(struct pg_shell *shell, size_t effort_ns)
{
    shell->effort_ns += effort_ns;
    if (shell->effort_ns > MOST_EFFORT_NS)
        pg_shell_stop(shell, "it takes too much work");
    return shell->effort_ns <= MOST_EFFORT_NS;
}

void pg_shell_react(struct pg_shell *shell)
{
    if (!shell->exited && !shell->function_depth)
        shell->busy_at = ++shell->now;
}

void pg_shell_doubt_later_calls(struct pg_shell *shell, const char *cause)
{
    if (!shell->doubt.cause)
        shell->doubt = (struct pg_shell_doubt){cause, shell->command_place};
}

void pg_shell_doubt(struct pg_shell *shell, const char *cause)
{
    pg_shell_react(shell);
    pg_shell_doubt_later_calls(shell, cause);
}

const char *pg_shell_doubt_text(struct pg_shell *shell)
{
    if (!shell->doubt.cause)
        return NULL;
    return pg_format(shell->pool, "Line %u %s.", pg_shell_line(shell, shell->doubt.place),
                     shell->doubt.cause);
}

void pg_shell_doubt_binds(struct pg_shell *shell, size_t first, const char *doubt)
{
    for (size_t i = first; i < shell->scan.binds.count; i++)
        if (!shell->scan.binds.items[i].doubt)
            shell->scan.binds.items[i].doubt = doubt;
}

void pg_shell_apply_to_earlier_binds(struct pg_shell *shell, size_t first)
{
    for (size_t i = first; i < shell->scan.binds.count; i++) {
        struct pg_script_bind *bind = &shell->scan.binds.items[i];
        bind->paths_before = shell->scan.paths.count;
        if (!bind->doubt && shell->busy_at > bind->moment)
            bind->doubt = "The call's input or output may create the path.";
    }
}

const char *pg_shell_absolute(struct pg_shell *shell, const char *path)
{
    if (*path == '/' || *path == *PG_HOLE)
        return pg_copy(shell->pool, path);
    const char *folder = pg_shell_get(shell, PG_SHELL_FOLDER);
    return pg_path_join(shell->pool, folder ? folder : PG_HOLE "$PWD", path);
}

const char *pg_shell_use_path(struct pg_shell *shell, const char *path, enum pg_path_use use)
{
    bool known = shell->scan.paths.count < PG_SCAN_MOST && !pg_has_hole(path) &&
                 strlen(path) < PATH_MAX && (*path == '/' || pg_shell_get(shell, PG_SHELL_FOLDER));
    /* A function may be called with other values, or from another folder. */
    if (use != PG_PATH_ENTERED && (!known || shell->function_depth))
        pg_shell_doubt(shell, "writes to a path that the scan cannot tell");
    if (!known)
        return NULL;
    path = pg_shell_absolute(shell, path);
    /* cd resolves ".." as text. */
    if (use == PG_PATH_ENTERED)
        path = pg_clean_path(shell->pool, path);
    PG_PUSH(shell->pool, &shell->scan.paths, (struct pg_script_path){.path = path, .use = use});
    return path;
}
