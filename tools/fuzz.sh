# SPDX-License-Identifier: GPL-2.0-or-later
# ./run fuzz [NAME...] [-OPTION...]: fuzzes each tests/fuzz/NAME.c, by default for a minute.
source "$(dirname "$0")/common.bash"

# The corpus grows under build/. A finding goes among the seeds, where ./run test replays it.
fuzz() {
    local seeds=$TOP/tests/fuzz/corpus/$1 grown=$BUILD-fuzz/corpus/$1
    mkdir -p "$seeds" "$grown"
    make_in "$BUILD-fuzz" FUZZ_MAIN=-fsanitize=fuzzer "tests/fuzz/$1"
    echo "Fuzzing $1"
    "$BUILD-fuzz/tests/fuzz/$1" -max_total_time=60 -timeout=10 -verbosity=0 -print_final_stats=1 \
        -artifact_prefix="$seeds/" "${options[@]}" "$grown" "$seeds"
}

names=() options=()
for argument; do
    if [[ $argument == -* ]]; then options+=("$argument"); else names+=("$argument"); fi
done
found=$(named_files "$TOP/tests/fuzz" .c "${names[@]}")

need_packages build fuzz
locate_build
configure_in "$BUILD-fuzz" CC=clang --enable-sanitizers=address,undefined,fuzzer-no-link \
    CFLAGS="-g -O1"
failed=()
for name in $found; do
    fuzz "$name" || failed+=("$name")
done
((${#failed[@]} == 0)) || die "findings in ${failed[*]}; they are in tests/fuzz/corpus"
echo "No findings"
