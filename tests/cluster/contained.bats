# SPDX-License-Identifier: GPL-2.0-or-later
# The tests of launch.bats again, where each job has an extern step, and mounts of its own.

load ../harness/bats

# launch_tests_pass_with SETTING...
launch_tests_pass_with() {
    LAUNCH_SETTINGS=$* bats --tap --filter-tags '!slow' "$BATS_TEST_DIRNAME/launch.bats" 3>&-
}

@test "the launch tests pass with PrologFlags=Contain" {
    need_slurm 24.11
    launch_tests_pass_with PrologFlags=Contain
}

@test "the launch tests pass with job_container/tmpfs" {
    need_slurm 24.11
    need_root
    launch_tests_pass_with PrologFlags=Contain JobContainerType=job_container/tmpfs
}
