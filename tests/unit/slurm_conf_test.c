/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading slurm.conf, and writing hostlists and scontrol commands. */

#include "slurm/client/actions.h"
#include "slurm/client/hostlist.h"
#include "slurm/client/slurm_conf.h"
#include "tests/unit/unit.h"

static pg_slurm_conf read_conf(const char *text)
{
    pg_slurm_conf conf;
    struct pg_error error;
    assert_true(pg_slurm_conf_read(pool, scratch_file("slurm.conf", text), &conf, &error));
    return conf;
}

TEST(a_file_reads_alike_however_it_was_saved)
{
    pg_slurm_conf conf = read_conf("\xef\xbb\xbfSLURMUSER = slurm\r\n"
                                   "#SlurmUser=nobody\r\n"
                                   "\tKillWait=1\tMailProg=\"/my mail\" # KillWait=2\r\n"
                                   "Epilog=/a\\#b \\  \r\n"
                                   "  StateSaveLocation=/state");
    assert_string_equal(pg_slurm_conf_get(conf, "slurmuser"), "slurm");
    assert_string_equal(pg_slurm_conf_get(conf, "killwait"), "1");
    assert_string_equal(pg_slurm_conf_get(conf, "mailprog"), "/my mail");
    assert_string_equal(pg_slurm_conf_get(conf, "epilog"), "/a#b");
    assert_string_equal(pg_slurm_conf_get(conf, "statesavelocation"), "/state");
}

TEST(partitions_take_their_state_from_defaults_and_included_files)
{
    scratch_file("lab.d/1.conf",
                 "PartitionName=DEFAULT State=DOWN\nPartitionName=b SuspendTime=9\n");
    scratch_file("lab.d/2.conf", "PartitionName=c \\\n State=drain\n");
    pg_slurm_conf conf =
        read_conf("ClusterName=lab\nPartitionName=a\ninclude %c.d/1.conf\nInclude %c.d/2.conf\n");
    pg_pairs partitions = pg_slurm_conf_partitions(pool, conf);
    assert_int_equal(partitions.count, 3);
    assert_string_equal(pg_pairs_get(partitions, "a"), "UP");
    assert_string_equal(pg_pairs_get(partitions, "b"), "DOWN");
    assert_string_equal(pg_pairs_get(partitions, "c"), "drain");
    assert_null(pg_slurm_conf_get(conf, "suspendtime"));
}

TEST(a_backslash_escapes_any_character_and_itself)
{
    pg_slurm_conf conf = read_conf("Prolog=/a\\b\\\\\nEpilog=/c\\\\#d\nMailProg=/e\\");
    assert_string_equal(pg_slurm_conf_get(conf, "prolog"), "/ab\\");
    assert_string_equal(pg_slurm_conf_get(conf, "epilog"), "/c\\");
    assert_string_equal(pg_slurm_conf_get(conf, "mailprog"), "/e");
}

TEST(an_include_that_loops_or_is_missing_is_an_error)
{
    pg_slurm_conf conf;
    struct pg_error error;
    assert_false(pg_slurm_conf_read(pool, scratch_file("a", "Include a\n"), &conf, &error));
    assert_contains(error.message, "Include loop");
    assert_false(pg_slurm_conf_read(pool, scratch_file("b", "Include absent\n"), &conf, &error));
    assert_contains(error.message, "absent: No such file");
}

TEST(a_long_hostlist_is_never_cut)
{
    pg_strings names = {0};
    for (int i = 0; i < 4000; i += 2)
        PG_PUSH(pool, &names, pg_format(pool, "c%d", i));
    pg_strings again = pg_hostlist_expand(pool, pg_hostlist_format(pool, names));
    assert_string_equal(pg_join(pool, again, ","), pg_join(pool, names, ","));
}

TEST(a_name_in_a_command_stays_one_word_for_the_shell)
{
    struct pg_target target = {.nodes = "c[1-2]", .reservations = pg_split(pool, "it's $(x)", ',')};
    assert_string_equal(pg_action_command(pool, PG_ACTION_DELETE, &target),
                        "scontrol delete NodeName='c[1-2]'");
    assert_string_equal(pg_action_command(pool, PG_ACTION_DROP_MAINT, &target),
                        "scontrol update ReservationName='it'\\''s $(x)' Flags=+OVERLAP,-MAINT");
}

RUN(CASE(a_file_reads_alike_however_it_was_saved),
    CASE(a_backslash_escapes_any_character_and_itself),
    CASE(partitions_take_their_state_from_defaults_and_included_files),
    CASE(an_include_that_loops_or_is_missing_is_an_error), CASE(a_long_hostlist_is_never_cut),
    CASE(a_name_in_a_command_stays_one_word_for_the_shell))
