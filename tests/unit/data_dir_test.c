/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <sys/stat.h>
#include <unistd.h>

#include "store/data_dir.h"
#include "tests/unit/unit.h"

#define SLURM_USER 64030

/* Only root can give a folder away. */
static uid_t new_owner(void)
{
    return geteuid() == 0 ? SLURM_USER : geteuid();
}

static struct stat status_of(const char *name)
{
    struct stat status;
    assert_int_equal(stat(scratch_path(name), &status), 0);
    return status;
}

static void make(const char *name, uid_t slurm_user)
{
    struct pg_error error;
    assert_true(pg_data_dir_make(pool, scratch_path(name), slurm_user, &error));
}

TEST(a_new_folder_goes_to_slurm_user_and_its_parents_do_not)
{
    mode_t before = umask(077);
    make("lib/data", SLURM_USER);
    umask(before);
    assert_int_equal(status_of("lib/data").st_uid, new_owner());
    assert_int_equal(status_of("lib/data").st_mode & ALLPERMS, 0755);
    assert_int_equal(status_of("lib").st_uid, geteuid());
}

TEST(an_empty_folder_goes_to_slurm_user_and_keeps_its_mode)
{
    assert_int_equal(mkdir(scratch_path("data"), 0700), 0);
    make("data", SLURM_USER);
    assert_int_equal(status_of("data").st_uid, new_owner());
    assert_int_equal(status_of("data").st_mode & ALLPERMS, 0700);
}

TEST(a_folder_that_holds_anything_keeps_its_owner)
{
    scratch_file("data/.hidden", "");
    make("data", SLURM_USER);
    assert_int_equal(status_of("data").st_uid, geteuid());
}

TEST(a_folder_behind_a_link_keeps_its_owner)
{
    assert_int_equal(mkdir(scratch_path("target"), 0755), 0);
    assert_int_equal(symlink("target", scratch_path("data")), 0);
    make("data", SLURM_USER);
    make("data/", SLURM_USER);
    assert_int_equal(status_of("target").st_uid, geteuid());
}

TEST(a_caller_that_does_not_know_slurm_user_takes_nothing_from_it)
{
    make("data", SLURM_USER);
    make("data", 0);
    assert_int_equal(status_of("data").st_uid, new_owner());
}

TEST(a_failure_names_the_folder)
{
    struct pg_error error;
    scratch_file("file", "");
    assert_false(pg_data_dir_make(pool, scratch_path("file/data"), SLURM_USER, &error));
    assert_contains(error.message, "file/data: Not a directory");
}

RUN(CASE(a_new_folder_goes_to_slurm_user_and_its_parents_do_not),
    CASE(an_empty_folder_goes_to_slurm_user_and_keeps_its_mode),
    CASE(a_folder_that_holds_anything_keeps_its_owner),
    CASE(a_folder_behind_a_link_keeps_its_owner),
    CASE(a_caller_that_does_not_know_slurm_user_takes_nothing_from_it),
    CASE(a_failure_names_the_folder))
