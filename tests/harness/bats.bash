# SPDX-License-Identifier: GPL-2.0-or-later
# What every bats file loads: the cluster, assertions, and the reasons for which a test may skip.

bats_require_minimum_version 1.5.0
source "$(dirname "${BASH_SOURCE[0]}")/cluster.bash"

: "${PREFIX:?is not set: run this file with ./run test}"
# bats keeps its folders private, but a job's user must be able to reach a test's files.
chmod a+x "$BATS_RUN_TMPDIR"

# A file that defines its own teardown or teardown_file calls these from it.
teardown() {
    report_on_failure
}

teardown_file() {
    cluster_stop
}

report_on_failure() {
    [[ ${BATS_TEST_COMPLETED-}${BATS_TEST_SKIPPED-} ]] || cluster_report
}

fail() {
    printf '%s\n' "$@" >&2
    return 1
}

# assert_equal ACTUAL EXPECTED
assert_equal() {
    [[ $1 == "$2" ]] || fail "expected: $2" "     got: $1"
}

# assert_contains TEXT PART
assert_contains() {
    [[ $1 == *"$2"* ]] || fail "expected to find: $2" "in: $1"
}

# assert_lacks TEXT PART
assert_lacks() {
    [[ $1 != *"$2"* ]] || fail "expected not to find: $2" "in: $1"
}

# assert_matches TEXT REGEX
assert_matches() {
    [[ $1 =~ $2 ]] || fail "expected to match: $2" "in: $1"
}

# lacking WHAT: skips the test, or fails it in CI, which is meant to have everything.
lacking() {
    [[ ${CI-} != true ]] || fail "CI lacks $1" || return
    skip "needs $1"
}

need_tool() {
    local tool
    for tool; do
        command -v "$tool" >/dev/null || lacking "$tool" || return
    done
}

# Root, with the sandbox's own mounts, network and accounts.
need_root() {
    [[ ${SANDBOX_IS_PRIVATE-} ]] || lacking "root, with the right to make namespaces"
}

# need_slurm YY.MM and need_slurm_before YY.MM skip in CI too, where another release runs the test.
need_slurm() {
    slurm_at_least "$1" || skip "applies from Slurm $1 on"
}

need_slurm_before() {
    ! slurm_at_least "$1" || skip "applies before Slurm $1"
}
