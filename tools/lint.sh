# SPDX-License-Identifier: GPL-2.0-or-later
# ./run lint [FILE...]: clang-format, the compiler's warnings, clang-tidy, ShellCheck and luacheck.
source "$(dirname "$0")/common.bash"

# check PATTERN COMMAND...: runs the command on each file that matches. One at a time, because
# clang-tidy's analyser carries state from file to file.
check() {
    local matching
    matching=$(grep -E "$1" <<<"$files") || return 0
    echo "Running $2"
    xargs -d '\n' -n 1 -P "$(nproc)" "${@:2}" <<<"$matching" || failed+=("$2")
}

# clang-tidy reads the compiler's flags from this file, one to a line.
write_compile_flags() {
    # shellcheck disable=SC2016 # make expands them
    make -s -C "$BUILD" compile-flags --eval \
        'compile-flags: ; @printf "%s\n" $(DEFS) $(AM_CPPFLAGS) -std=c11 >compile_flags.txt'
}

paths=()
for path; do
    paths+=("$(realpath -e --relative-to="$TOP" "$path")")
done
cd "$TOP"
need_packages build lint
files=$(git ls-files --cached --others --exclude-standard -- "${paths[@]}" ':!tests/fuzz/corpus' |
    xargs -r -d '\n' ls -d 2>/dev/null) || [[ $files ]] || die "there is no file to check in $*"

failed=()
if grep -q '\.c$' <<<"$files"; then
    build_and_install
    write_compile_flags
fi
check '\.[ch]$' clang-format --dry-run -Werror
check '\.(sh|bash|bats)$|(^|/)(run|sandbox|bash-completion/.*)$' shellcheck
check '\.lua$' luacheck --quiet --no-color
check '\.c$' clang-tidy --quiet -p "${BUILD-}" --extra-arg=-fno-caret-diagnostics

((${#failed[@]} == 0)) || die "see the complaints of ${failed[*]}"
echo "Lint is clean"
