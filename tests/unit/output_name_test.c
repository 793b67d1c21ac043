/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm's patterns for output files. tests/cluster/output.bats compares them with real Slurm. */
#include "core/output_name.h"
#include "tests/unit/unit.h"

/* With "?" after a name that is not whole, and "??" if its folder is not either. */
static const char *name(unsigned release, uint32_t job_id, const char *task, const char *pattern)
{
    struct pg_job job = pg_job_unset();
    job.job_id = job_id;
    job.name = "a%j";
    job.work_dir = "/w";
    struct pg_output_context context = {release, &job, task, "ann", "host", "node", 2};
    struct pg_output_name found = pg_output_name(pool, &context, pattern);
    return pg_format(pool, "%s%s%s", found.path, found.is_whole ? "" : "?",
                     found.folder_is_whole ? "" : "?");
}

TEST(every_release_reads_the_old_patterns_alike)
{
    static const unsigned releases[] = {2205, 2411, 2605};
    for (size_t i = 0; i < PG_COUNT(releases); i++) {
        assert_string_equal(name(releases[i], 7, NULL, NULL), "/w/slurm-7.out");
        assert_string_equal(name(releases[i], 7, "5_13", NULL), "/w/slurm-5_13.out");
        assert_string_equal(name(releases[i], 7, NULL, "/%u/%x/%3j.%J.%A.%a.%s.%2t%n.%%j.%q%"),
                            "/ann/a%j/007.7.7.4294967294.batch.000.%j.%q%");
        assert_string_equal(name(releases[i], 7, NULL, "%99j"), "/w/0000000007");
        assert_string_equal(name(releases[i], 7, NULL, "/l\\%j"), "/l%j");
    }
}

TEST(later_releases_add_and_change_some)
{
    assert_string_equal(name(2205, 7, "5_13", "%b.%r.%N.%S"), "/w/%b.%r.host.%S");
    assert_string_equal(name(2411, 7, "5_13", "%b.%r.%N.%S"), "/w/3.%r.host.%S");
    assert_string_equal(name(2605, 7, "5_13", "%b.%r.%N.%S"), "/w/3.2.node.?");
    assert_string_equal(name(2411, 7, NULL, "12"), "/dev/null");
    assert_string_equal(name(2605, 7, NULL, "12"), "/w/12");
    assert_string_equal(name(2411, 7, NULL, "a\\\\b"), "/wa\\b");
    assert_string_equal(name(2605, 7, NULL, "a\\\\b"), "/w/ab");
}

TEST(before_its_submission_a_name_is_known_up_to_the_id)
{
    assert_string_equal(name(2205, 0, NULL, "logs/%u/%j.out"), "/w/logs/ann/?");
    assert_string_equal(name(2205, 0, NULL, "logs/run-%j/out"), "/w/logs/run-??");
}

RUN(CASE(every_release_reads_the_old_patterns_alike), CASE(later_releases_add_and_change_some),
    CASE(before_its_submission_a_name_is_known_up_to_the_id))
