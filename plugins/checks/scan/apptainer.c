/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One call of apptainer or singularity: its options, its variables, and the binds that result. */
#include <string.h>

#include "checks/scan/shell.h"

/* Of Apptainer 1.4, and later additions. A call with any other option is not certain. */
static const char global_switches[] = "-d -q -s -v --debug --nocolor --quiet --silent --verbose";
static const char short_settings[] = "BHoSWs";
static const char short_switches[] = "Ccefinpuw";
static const char long_settings[] =
    "add-caps app apply-cgroups authfile bind blkio-weight blkio-weight-device cdi-dirs "
    "containlibs cpu-shares cpus cpuset-cpus cpuset-mems cwd device dmtcp-launch dmtcp-restart dns "
    "docker-host docker-password docker-username drop-caps env env-file fusemount home hostname "
    "memory memory-reservation memory-swap mount netns-path network network-args no-env no-mount "
    "overlay pem-path pid-file pids-limit pwd runscript-timeout scratch security shell tmpdir "
    "workdir";
static const char long_switches[] =
    "allow-setuid boot cleanenv compat contain containall disable-cache docker-login fakeroot ipc "
    "keep-privs net no-eval no-home no-https no-init no-pid no-privs no-umask nv nvccli "
    "oom-kill-disable passphrase pid rocm sharens unsquash userns uts writable writable-tmpfs";

#define UNREAD_OPTION "The call has an option that the scan cannot read."

struct invocation {
    struct pg_shell *shell;
    const struct pg_call *call;
    size_t next; /* word */
    pg_mounts binds, mounts;
    size_t clear_binds; /* how many came before a word that may hide more */
    bool has_own_dev;
    const char *doubt;
    const char *image;
    const char *hiding_word; /* the first that may be options, or the verb, and is not known */
    struct pg_container_notes notes;
};

static const char *take(struct invocation *run)
{
    return run->next < run->call->whole.end ? pg_shell_word(run->shell, run->next++) : NULL;
}

static void parse(struct invocation *run, pg_mounts_parser *parser, const char *text,
                  const char *place, pg_mounts *mounts)
{
    size_t first = mounts->count;
    if (strstr(text, "image-src") || strstr(text, "id="))
        run->notes.container.binds_are_plain = false;
    if (pg_shell_spend(run->shell, 64 * strlen(text)))
        parser(run->shell->pool, text, mounts);
    for (size_t i = first; i < mounts->count; i++)
        mounts->items[i].place = place;
}

static void apply_setting(struct invocation *run, const char *name, size_t length,
                          const char *value)
{
    const char *place = run->shell->words[run->next - 1].place;
    if (!value || pg_is_one_of(name, length, "fusemount")) {
        run->doubt = UNREAD_OPTION;
        return;
    }
    pg_container_note_option(run->shell, &run->notes, name, length, value);
    if (pg_is_one_of(name, length, "B bind"))
        parse(run, pg_parse_bind_option, value, place, &run->binds);
    else if (pg_is_one_of(name, length, "mount"))
        parse(run, pg_parse_mount_option, value, place, &run->mounts);
    else if (pg_is_one_of(name, length, "W workdir") &&
             pg_shell_use_path(run->shell, value, PG_PATH_FILLED))
        pg_shell_last_path(run->shell)->effect = PG_PATH_GETS_NOTHING;
}

static void read_long_option(struct invocation *run, const char *name)
{
    size_t length = strcspn(name, "=");
    const char *value = name[length] ? name + length + 1 : NULL;
    if (pg_is_one_of(name, length, long_settings)) {
        apply_setting(run, name, length, value ? value : take(run));
    } else if (pg_is_one_of(name, length, long_switches)) {
        run->has_own_dev |= pg_is_one_of(name, length, "contain containall compat");
        pg_container_note_option(run->shell, &run->notes, name, length, value);
    } else {
        run->doubt = UNREAD_OPTION;
    }
}

static void read_short_options(struct invocation *run, const char *letters)
{
    for (; *letters && strchr(short_switches, *letters); letters++) {
        run->has_own_dev |= *letters == 'c' || *letters == 'C';
        pg_container_note_option(run->shell, &run->notes, letters, 1, NULL);
    }
    if (*letters && strchr(short_settings, *letters))
        apply_setting(run, letters, 1,
                      letters[1] ? letters + 1 + (letters[1] == '=' && letters[2]) : take(run));
    else if (*letters)
        run->doubt = UNREAD_OPTION;
}

/* Options end at the image. A word that starts with a hole may be the image, or more options. */
static void read_options(struct invocation *run)
{
    const char *word;
    bool hidden = false;
    while ((word = take(run)) && !pg_equal(word, "--") && (*word == '-' || *word == *PG_HOLE)) {
        if (!pg_shell_spend(run->shell, 1024)) {
            run->doubt = UNREAD_OPTION;
            return;
        }
        /* With a slash, the word is the image's path. */
        if (*word == *PG_HOLE && !hidden && !run->hiding_word && !strchr(word, '/'))
            run->hiding_word = word;
        if (*word == *PG_HOLE)
            hidden = true;
        else if (word[1] == '-')
            read_long_option(run, word + 2);
        else
            read_short_options(run, word + 1);
        if (!hidden)
            run->clear_binds = run->binds.count;
    }
    if (!hidden) {
        run->clear_binds = SIZE_MAX;
        run->image = pg_equal(word, "--") ? take(run) : word;
    }
}

/* False unless the call starts a container. */
static bool read_verb(struct invocation *run)
{
    const char *word;
    while ((word = take(run)) && (*word == '-' || *word == *PG_HOLE)) {
        if (!pg_is_one_of(word, strlen(word), global_switches))
            run->doubt = UNREAD_OPTION;
        if (*word == *PG_HOLE)
            run->hiding_word = word;
        if (pg_equal(word, "-c") || pg_equal(word, "--config"))
            take(run);
    }
    if (word &&
        pg_is_one_of(word, strlen(word), "build cache exec inspect instance pull run shell test"))
        run->hiding_word = NULL;
    if (pg_equal(word, "instance"))
        return (word = take(run)) && pg_is_one_of(word, strlen(word), "start run");
    return word && pg_is_one_of(word, strlen(word), "exec run shell test");
}

/* Its APPTAINER_ variable masks its SINGULARITY_ one, even when empty. */
static const char *setting(struct invocation *run, const char *key)
{
    struct pg_pool *pool = run->shell->pool;
    const char *value =
        pg_call_environment(run->shell, run->call, pg_format(pool, "APPTAINER_%s", key));
    if (!value)
        value = pg_call_environment(run->shell, run->call, pg_format(pool, "SINGULARITY_%s", key));
    return value;
}

static void read_variable(struct invocation *run, const char *key, pg_mounts_parser *parser,
                          pg_mounts *mounts)
{
    const char *value = setting(run, key);
    if (pg_empty(value))
        return;
    parse(run, parser, strpbrk(value, PG_BREAK PG_NOTHING) ? PG_HOLE "$..." : value,
          run->shell->command_place, mounts);
}

static void read_variables(struct invocation *run)
{
    read_variable(run, "BIND", pg_parse_bind_option, &run->binds);
    read_variable(run, "BINDPATH", pg_parse_bind_option, &run->binds);
    read_variable(run, "MOUNT", pg_parse_mount_option, &run->mounts);
    run->has_own_dev |=
        setting(run, "CONTAIN") || setting(run, "CONTAINALL") || setting(run, "COMPAT");
}

/* Apptainer warns of these and goes on, even with no source. To it, /m and /m/ differ. */
static bool is_skipped(const struct invocation *run, const struct pg_mount *mount)
{
    if (mount->fault || pg_has_hole(mount->destination))
        return false;
    for (const struct pg_mount *other = run->binds.items; other < mount; other++)
        if (!pg_shell_spend(run->shell, 8) || pg_equal(other->destination, mount->destination))
            return true;
    return pg_after(mount->source, "/dev/") && !pg_has_hole(mount->source) &&
           (run->has_own_dev || !pg_equal(mount->source, mount->destination));
}

static const char *call_doubt(const struct invocation *run)
{
    struct pg_shell *shell = run->shell;
    if (shell->depth)
        return "The call is in a branch, loop, function or subshell.";
    if (run->call->doubt || run->doubt)
        return run->call->doubt ? run->call->doubt : run->doubt;
    if (shell->traps_exit && !run->call->replaces_shell)
        return "A trap may handle the call's failure.";
    return pg_shell_doubt_text(shell);
}

static void add_binds(struct invocation *run)
{
    struct pg_shell *shell = run->shell;
    const char *doubt = call_doubt(run);
    bool ends_job = run->call->replaces_shell || pg_shell_get(shell, PG_SHELL_ERREXIT);
    PG_EACH (mount, run->binds) {
        size_t index = (size_t)(mount - run->binds.items);
        if (!mount->fault && *mount->destination != '/' && !pg_has_hole(mount->destination) &&
            !pg_has_hole(mount->source))
            mount->fault = "its destination is not an absolute path";
        if (!doubt && mount->uncertain)
            doubt = "Other releases of the runtime may read the bind differently.";
        if (!doubt && (index >= run->clear_binds || (index && pg_has_hole(mount->destination)) ||
                       (index && pg_has_hole(mount[-1].destination))))
            doubt = "Another bind may take the same destination first.";
        if (!is_skipped(run, mount))
            pg_shell_add_bind(shell, mount, doubt, ends_job);
    }
}

void pg_scan_apptainer(struct pg_shell *shell, const struct pg_call *call)
{
    struct invocation run = {.shell = shell,
                             .call = call,
                             .next = call->name + 1,
                             .notes.container = {.first_bind = shell->scan.binds.count,
                                                 .is_exact = true,
                                                 .binds_are_plain = true}};
    bool is_named = !pg_has_hole(pg_shell_word(shell, call->name));
    if (!read_verb(&run)) {
        if (run.hiding_word && is_named)
            pg_shell_add_unread_call(shell, run.hiding_word);
        return;
    }
    if (++shell->calls > PG_SCAN_MOST) {
        pg_shell_stop(shell, "it starts too many containers");
        return;
    }
    read_options(&run);
    /* A module may change the runtime's variables, whose binds come before any --mount. */
    if (shell->loaded_module_at && run.clear_binds > run.binds.count)
        run.clear_binds = run.binds.count;
    /* A program of unknown name counts as the runtime only by its options. */
    if (is_named || run.binds.count || run.mounts.count)
        read_variables(&run);
    PG_EACH (mount, run.mounts)
        PG_PUSH(shell->pool, &run.binds, *mount);
    add_binds(&run);
    if (run.hiding_word)
        pg_shell_add_unread_call(shell, run.hiding_word);
    run.notes.container.is_exact &= !run.doubt;
    pg_container_list(shell, call, &run.notes, run.image);
}
