# SPDX-License-Identifier: GPL-2.0-or-later
# ./run bench [NAME...]: runs each tests/bench/NAME.sh, one after the other.
source "$(dirname "$0")/common.bash"

found=$(named_files "$TOP/tests/bench" .sh "$@")
need_packages build cluster test bench
build_and_install
failed=()
for name in $found; do
    printf '\n== %s\n' "$name"
    "$SANDBOX" bash "$TOP/tests/bench/$name.sh" || failed+=("$name")
done
((${#failed[@]} == 0)) || die "these benchmarks failed: ${failed[*]}"
