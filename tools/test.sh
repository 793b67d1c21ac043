# SPDX-License-Identifier: GPL-2.0-or-later
# ./run test [FILE...]: runs test files side by side, and adds up their TAP.
source "$(dirname "$0")/common.bash"
source "$TOP/tools/released.bash"

# Most files wait on a cluster most of the time.
: "${JOBS:=$(($(nproc) * 3))}" "${FILE_TIMEOUT:=900}"

# Prints the test files among these files and folders, relative to the top.
find_tests() {
    local path
    for path; do
        [[ -e $path ]] || die "there is no $path"
        path=$(realpath --relative-to="$TOP" "$path")
        env -C "$TOP" find "$path" -name '*.bats' -o -name '*_test.c' -o -path 'tests/fuzz/*.c' |
            sort
    done
}

build_for() {
    local file programs=()
    for file; do
        [[ $file == *.bats ]] || programs+=("${file%.c}")
    done
    locate_build
    [[ $* != *.bats* ]] || build_and_install
    if tests_need_released "$@"; then
        build_released
    fi
    ((${#programs[@]})) || return 0
    configure_in "$BUILD-asan" --enable-werror --enable-sanitizers CFLAGS="-g -O1"
    echo "Building ${BUILD#"$TOP"/}-asan"
    make_in "$BUILD-asan" "${programs[@]}"
}

# Prints a test file's results as TAP.
run_file() {
    local limit=(timeout --foreground "$FILE_TIMEOUT") program=$BUILD-asan/${1%.c}
    local bats=(bats --tap --print-output-on-failure)
    case $1 in
    tests/package/*) # These fetch packages, and the sandbox has no network.
        "${limit[@]}" subreaper "${bats[@]}" "$1"
        ;;
    *.bats)
        "${limit[@]}" "$SANDBOX" "${bats[@]}" "$1"
        ;;
    tests/fuzz/*)
        "${limit[@]}" "$program" "tests/fuzz/corpus/${program##*/}"/* &&
            echo "ok 1 its corpus replays"
        ;;
    *)
        CMOCKA_MESSAGE_OUTPUT=TAP "${limit[@]}" "$program"
        ;;
    esac
}

# Runs a file, and reports on it in one piece: a line, and whatever did not pass.
report_file() {
    local log=$LOGS/${1//\//-}.log started=$SECONDS status=0
    run_file "$1" >"$log" 2>&1 </dev/null || status=$?
    if ! grep -aq '^not ok [0-9]' "$log" && { ((status)) || ! grep -aq '^ok [0-9]' "$log"; }; then
        echo "not ok 0 $1 did not finish its tests (status $status)" >>"$log"
    fi
    {
        flock 9
        printf '%-44s %4d s  %s\n' "$1" $((SECONDS - started)) "$(count_tap "$log")"
        if grep -aq '^not ok [0-9]' "$log"; then
            grep -av '^ok [0-9]' "$log" | sed 's/^/    /'
        fi
        sed -n 's/^ok [0-9].* # skip/    &/Ip' "$log"
    } 9<"$LOGS"
}

(($#)) || set -- "$TOP"/tests/{cluster,cli,unit,fuzz}
found=$(find_tests "$@")
[[ $found ]] || die "there is no test in $*"
[[ $found != *tests/machine/* ]] || die "tests/machine runs in a guest: use ./run machine"
mapfile -t files <<<"$found"

cd "$TOP"
need_packages build cluster test
[[ $found != *.bats* ]] || want_peers
[[ $found != *tests/package/* ]] || need_packages package package-test roots
build_for "${files[@]}"
LOGS=$(mktemp -d)
trap 'rm -rf "$LOGS"' EXIT

export LOGS FILE_TIMEOUT
export -f run_file report_file count_tap
printf '%s\0' "${files[@]}" | xargs -0 -n 1 -P "$JOBS" bash -c 'report_file "$@"' -

echo
failures=$(grep -ah '^not ok [0-9]' "$LOGS"/*) && echo "$failures"
count_tap "$LOGS"/*
[[ -z $failures ]]
