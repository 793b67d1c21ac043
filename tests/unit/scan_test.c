/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the scanner reads in a script, with no file system behind it. */
#include <string.h>

#include "checks/scan/scan.h"
#include "tests/unit/unit.h"

struct row {
    const char *script, *binds;
};

static struct pg_scan scan_with(const char *script, const char *environment)
{
    struct pg_job job = {.script = script, .work_dir = "/work"};
    job.environment = pg_split(pool, pg_format(pool, "HOME=/home/u;USER=u;%s", environment), ';');
    return pg_scan_job(pool, &job);
}

/* SOURCE>DESTINATION each, with "?" after an unknown source and "!" after a fault. */
static const char *spell(struct pg_scan scan)
{
    pg_strings binds = {0};
    PG_EACH (bind, scan.binds)
        PG_PUSH(pool, &binds,
                pg_format(pool, "%s%s>%s%s", bind->source, bind->known ? "" : "?",
                          bind->destination, bind->fault ? "!" : ""));
    return pg_join(pool, binds, " ");
}

static void check_rows(const char *format, const struct row *row)
{
    for (; row->script; row++) {
        const char *hole = strchr(format, '@');
        const char *script =
            pg_format(pool, "%.*s%s%s", (int)(hole - format), format, row->script, hole + 1);
        const char *found = spell(scan_with(script, ""));
        if (!pg_equal(found, row->binds))
            fail_msg("%s\nexpected: %s\n     got: %s", script, row->binds, found);
    }
}

#define ROWS(format, ...) check_rows(format, (const struct row[]){__VA_ARGS__, {0}})

TEST(every_spelling_of_the_bind_option_is_read)
{
    ROWS("apptainer exec @ image true", {"-B /a", "/a>/a"}, {"-B/a:/m", "/a>/m"},
         {"-B=/a:/m", "/a>/m"}, {"-eCB /a:/m:ro", "/a>/m"}, {"--bind /a:/m", "/a>/m"},
         {"--bind=/a:/m --bind /b", "/a>/m /b>/b"}, {"-H -B --env -B -B /a", "/a>/a"},
         {"-B /a -- -B /b", "/a>/a"}, {"-B /a image -B /b", "/a>/a"}, {"-B ''", ""});
}

TEST(a_bind_list_is_cut_as_apptainer_cuts_it)
{
    ROWS("apptainer exec -B '@' image", {"/a,/b:/n,", "/a>/a /b>/n"},
         {"/a:/m:ro,rw,/b", "/a>/m /b>/b"}, {" /a , /b ", "/a>/a /b>/b"}, {"/c\\,d:/m", "/c,d>/m"},
         {"/c\\:d:/m", "/c:d>/m"}, {"/c^/d", "/c>/c /d>/d"}, {"a/../b/:/m/", "/work/b>/m"},
         {"~/a:/m", "/work/~/a>/m"}, {"/a:/m,ro", "/a>/m,ro"},
         {"/a.img:/m:image-src=/", "/a.img>/m"}, {"/a:", "/a>!"}, {"/a::ro", "/a>ro!"},
         {"/a:/m:z", "/a>/m!"}, {"/a:/m:", "/a>/m!"}, {"a", "/work/a>a!"});
}

TEST(a_mount_is_one_csv_record_a_line)
{
    ROWS("apptainer exec --mount '@' image", {"type=bind,source=/a,destination=/m,ro", "/a>/m"},
         {"src=/a,dst=/m\nsrc=/b=c,target=/n", "/a>/m /b=c>/n"}, {"\"src=/c,d\",dst=/m", "/c,d>/m"},
         {"\"src=/c\"\"d\",dst=/m", "/c\"d>/m"}, {"src=/a,dst=/m,rw", "/a>/m!"}, {"src=/a", "/a>!"},
         {"src=\"/a\",dst=/m", "?>!"}, {"type=tmpfs,dst=/m", "?>/m!"});
}

TEST(binds_that_apptainer_skips_are_left_out)
{
    ROWS("apptainer exec @ image", {"-B /a:/m,/b:/m", "/a>/m"}, {"-B /a:/m,/b:/m/", "/a>/m /b>/m"},
         {"--mount src=/b,dst=/m -B /a:/m", "/a>/m"}, {"-B /dev/x", "/dev/x>/dev/x"},
         {"-c -B /dev/x", ""}, {"-B /dev/x:/dev/y", ""});
}

TEST(the_runtimes_variables_add_up_and_mask_their_older_twins)
{
    ROWS("@ apptainer exec -B /b image", {"APPTAINER_BIND=/a", "/b>/b /a>/a"},
         {"APPTAINER_MOUNT=src=/m,dst=/m APPTAINER_BINDPATH=/p SINGULARITY_BIND=/s",
          "/b>/b /s>/s /p>/p /m>/m"},
         {"APPTAINER_BIND= SINGULARITY_BIND=/s", "/b>/b"}, {"APPTAINER_BIND=/a;", "/b>/b"},
         {"APPTAINER_BIND=/a; export APPTAINER_BIND;", "/b>/b /a>/a"},
         {"export APPTAINER_BIND; APPTAINER_BIND=/a;", "/b>/b /a>/a"},
         {"set -a; APPTAINER_BIND=/a;", "/b>/b /a>/a"}, {"env APPTAINER_BIND=/a", "/b>/b /a>/a"},
         {"export APPTAINER_BIND=/a; unset APPTAINER_BIND;", "/b>/b"},
         {"export APPTAINER_BIND=/a; APPTAINER_BIND+=,/c;", "/b>/b /a>/a /c>/c"},
         {"APPTAINER_MOUNT=$'src=/m,dst=/m\\nsrc=/n,dst=/n'", "/b>/b /m>/m /n>/n"},
         {"APPTAINER_BIND=/a true;", "/b>/b"},
         {"test -d /a && export APPTAINER_BIND=/a;", "/b>/b $APPTAINER_BIND?>$APPTAINER_BIND"});
    assert_string_equal(spell(scan_with("singularity run image", "SINGULARITY_BINDPATH=/a:/m")),
                        "/a>/m");
}

TEST(calls_are_found_behind_other_programs_and_under_every_verb)
{
    ROWS("@ -B /a image", {"/opt/bin/singularity -d run", "/a>/a"}, {"apptainer shell", "/a>/a"},
         {"apptainer -c site.conf instance start", "/a>/a"}, {"apptainer build", ""},
         {"exec srun -n 1 --label env A=b nice apptainer exec", "/a>/a"},
         {"./cvmfsexec repo -- apptainer exec", "/a>/a"}, {"R=apptainer; $R exec", "/a>/a"},
         {"$(which apptainer) exec", "/a>/a"}, {"time -p apptainer test", "/a>/a"});
}

TEST(text_that_is_not_run_has_no_binds)
{
    ROWS("@", {"# apptainer exec -B /a image", ""}, {"echo apptainer exec -B /a image", ""},
         {"C='apptainer exec -B /a image'", ""}, {"cat <<E\napptainer exec -B /a image\nE", ""},
         {"cat <<-'E' <<F\n\t$(apptainer run -B /a i)\n\tE\nE\nF\napptainer run -B /b i", "/b>/b"},
         {"#!/usr/bin/python3\napptainer exec -B /a image", ""});
}

TEST(what_only_a_run_can_tell_is_unknown)
{
    ROWS("@:/m image", {"apptainer run -B /s/$SLURM_JOB_ID", "/s/$SLURM_JOB_ID?>/m"},
         {"apptainer run -B ${SLURM_TMPDIR:-/t}", "$SLURM_TMPDIR?>/m"},
         {"apptainer run -B $NOWHERE/a", "$NOWHERE/a?>/m"}, {"apptainer run -B $1", "$1?>/m"},
         {"D=$(mktemp -d); apptainer run -B $D/a", "$(...)/a?>/m"},
         {"apptainer run -B /a*", "/a*?>/m"}, {"apptainer run -B ~bob", "~bob?>/m"},
         {"apptainer run -B ${HOME%/*}", "$HOME?>/m"},
         {"D=/a; if x; then D=/b; fi; apptainer run -B $D", "$D?>/m"},
         {"D=/a; . site.sh; apptainer run -B $D", "$D?>/m"},
         {"f() { D=/b; }; D=/a; f; apptainer run -B $D", "$D?>/m"},
         {"D=/a; read D; apptainer run -B $D", "$D?>/m"},
         {"N=1; ((N++)); apptainer run -B /$N", "/$N?>/m"},
         {"cd $1; apptainer run -B a", "$PWD/a?>/m"},
         {"#!/bin/bash -l\napptainer run -B $HOME", "$HOME?>/m"},
         {"apptainer run -B /proc/self/fd/3", "/proc/self/fd/3?>/m"});
}

TEST(a_bind_has_the_line_of_its_own_word_however_the_file_was_saved)
{
    const char *padding = pg_format(pool, "#%5000s\n", "");
    const char *scripts[] = {
        "\xef\xbb\xbf#!/bin/sh\r\n\r\napptainer exec \\\r\n\t-B /a \\\r\n -B /b image",
        pg_format(pool, "%s%sapptainer exec \\\n-B /a \\\n-B /b image\n", padding, padding)};
    for (size_t i = 0; i < PG_COUNT(scripts); i++) {
        struct pg_scan scan = scan_with(scripts[i], "");
        assert_string_equal(spell(scan), "/a>/a /b>/b");
        assert_int_equal(scan.binds.items[0].line, 4);
        assert_int_equal(scan.binds.items[1].line, 5);
    }
}

TEST(pyxis_mounts_are_read_from_steps_directives_and_the_jobs_options)
{
    ROWS("@",
         {"srun --container-image=u --container-mounts=/a:/m:ro,./b,tmpfs:/t x",
          "/a>/m /work/b>./b"},
         {"srun -n1 --container-mounts /a --container-name c x", "/a>/a"},
         {"srun --container-mounts=/a x", ""},
         {"PYXIS_CONTAINER_MOUNTS=/a srun --container-image u x", "/a>/a"},
         {"#!/bin/sh\n#SBATCH --container-image u\n#SBATCH --container-mounts=\"/a b:/m\"\n",
          "/a b>/m"},
         {"#SBATCH --container-image u\ntrue\n#SBATCH --container-mounts=/a\n", ""});
    struct pg_scan scan = scan_with(NULL, "SLURM_SPANK__SLURM_SPANK_OPTION_pyxis_container_image=u;"
                                          "_SLURM_SPANK_OPTION_pyxis_container_mounts=/a:/m");
    assert_string_equal(spell(scan), "/a>/m");
    assert_non_null(scan.binds.items[0].doubt);
}

static const char *heredoc_lines(const char *script)
{
    struct pg_scan scan = scan_with(script, "");
    struct pg_text lines = {.pool = pool};
    PG_EACH (command, scan.heredoc_commands)
        pg_text_format(&lines, "%u in %u; ", command->line, command->opening_line);
    return pg_text_string(&lines);
}

TEST(a_command_in_a_comment_of_an_unquoted_here_document_is_found)
{
    assert_string_equal(heredoc_lines("cat <<E\n# `a` `b`\nx=1\n  # $(c)\ny=2 # `d`\nE"),
                        "2 in 1; 4 in 1; 5 in 1; ");
    assert_string_equal(heredoc_lines("f() {\n\tX=$(cat <<-E\n\t# it's `a`\n\tE\n\t)\n}"),
                        "3 in 2; ");
    assert_string_equal(heredoc_lines("cat <<E\n# one ` only\nE\ncat <<E\n# `a`\nE"),
                        "2 in 1; 5 in 4; ");
}

TEST(other_backticks_and_comments_are_left_alone)
{
    assert_string_equal(heredoc_lines("cat <<'E' <<\"F\" <<\\G\n# `a`\nE\n# `a`\nF\n# `a`\nG"), "");
    assert_string_equal(heredoc_lines("# `a`\ncat <<<'# `a`'\n: $((1 << 2))\n# `a`"), "");
    assert_string_equal(heredoc_lines("cat <<E\n#!$(which sh)\n#SBATCH -J $(id)\nx=`a` # b\n"
                                      "# \\`a\\` \\$(b) $((1)) $C\necho \" # $(d)\" ${#e} `f`\nE"),
                        "");
}

static const char *repeated(const char *text, size_t times)
{
    struct pg_text whole = {.pool = pool};
    while (times--)
        pg_text_add(&whole, text);
    return pg_text_string(&whole);
}

TEST(a_script_past_a_limit_ends_the_scan_and_says_why)
{
    const char *nests[] = {"(",  "$(",   "${a:-",   "\"$(", "if ",
                           "{ ", "f() ", "a&&b|( ", "<(",   "env "};
    for (size_t i = 0; i < PG_COUNT(nests); i++)
        assert_non_null(
            scan_with(pg_format(pool, "( %s", repeated(nests[i], 10000)), "").stop_cause);
    struct pg_scan scan = scan_with(repeated("apptainer run -B /a,/b i\n", 600), "");
    assert_int_equal(scan.binds.count, PG_SCAN_MOST);
    assert_string_equal(scan.stop_cause, "it has too many binds");
    assert_int_equal(scan.stop_line, 501);
    assert_null(scan_with("exit 0\n\"(`", "").stop_cause);
}

TEST(a_value_that_keeps_doubling_becomes_unknown)
{
    const char *script =
        pg_format(pool, "A=/a\n%sapptainer run -B $A:/m i", repeated("A=$A$A\n", 9999));
    struct pg_scan scan = scan_with(script, "");
    assert_int_equal(scan.binds.count, 1);
    assert_false(scan.binds.items[0].known);
}

RUN(CASE(every_spelling_of_the_bind_option_is_read), CASE(a_bind_list_is_cut_as_apptainer_cuts_it),
    CASE(a_mount_is_one_csv_record_a_line), CASE(binds_that_apptainer_skips_are_left_out),
    CASE(the_runtimes_variables_add_up_and_mask_their_older_twins),
    CASE(calls_are_found_behind_other_programs_and_under_every_verb),
    CASE(text_that_is_not_run_has_no_binds), CASE(what_only_a_run_can_tell_is_unknown),
    CASE(a_bind_has_the_line_of_its_own_word_however_the_file_was_saved),
    CASE(pyxis_mounts_are_read_from_steps_directives_and_the_jobs_options),
    CASE(a_command_in_a_comment_of_an_unquoted_here_document_is_found),
    CASE(other_backticks_and_comments_are_left_alone),
    CASE(a_script_past_a_limit_ends_the_scan_and_says_why),
    CASE(a_value_that_keeps_doubling_becomes_unknown))
