# SPDX-License-Identifier: GPL-2.0-or-later
# What the commands of ./run share: where things are, and how they are built.
set -euo pipefail
shopt -s inherit_errexit
umask 022

TOP=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
export TOP SANDBOX=$TOP/tests/harness/sandbox PATH=$PATH:/usr/sbin:/sbin
source "$TOP/tools/packages.bash"

die() {
    echo "run: $*" >&2
    exit 2
}

# quietly LOG COMMAND...: shows the command's output only if it fails.
quietly() {
    "${@:2}" >"$1" 2>&1 && return
    cat "$1" >&2
    die "failed: ${*:2}"
}

# Prints a folder that only this user can write and that all can read, which a checkout may not be.
cache_folder() {
    local folder=/var/tmp/pilotguard-$UID
    mkdir -p "$folder"
    [[ -O $folder && ! -L $folder ]] || die "$folder belongs to someone else; have it removed"
    echo "$folder"
}

checkout_id() {
    cksum <<<"$TOP" | cut -d ' ' -f 1
}

# Sets BUILD and PREFIX. Each Slurm release has its own, so that they can share a checkout.
locate_build() {
    local release
    release=$(slurmd -V) || die "Slurm is not installed: there is no slurmd"
    release=${release##* }
    BUILD=$TOP/build/$release
    PREFIX=$(cache_folder)/$(checkout_id)-$release
    export BUILD PREFIX
}

# configure_in FOLDER [OPTION...]: once; after that the Makefile keeps itself up to date.
configure_in() {
    local folder=$1
    mkdir -p "$folder"
    [[ -x $TOP/configure ]] || quietly "$folder/autoreconf.log" autoreconf -fi "$TOP"
    grep -qsx "prefix = $PREFIX" "$folder/Makefile" && return
    echo "Configuring ${folder#"$TOP"/}"
    rm -rf "${folder:?}"/*
    quietly "$folder/configure.log" env -C "$folder" ../../configure --prefix="$PREFIX" "${@:2}"
}

# make_in FOLDER TARGET...
make_in() {
    flock "$1" make -s -j"$(nproc)" -C "$1" "${@:2}" >/dev/null || die "the build failed"
}

# Builds the product and the tests' own programs, and puts them first on PATH.
build_and_install() {
    locate_build
    configure_in "$BUILD" --enable-werror
    echo "Building ${BUILD#"$TOP"/}"
    # -C leaves a file that has not changed alone, under the clusters that may be using it.
    make_in "$BUILD" INSTALL="install -C" install install-test-tools
    mkdir -p "$PREFIX/lib/slurm"
    PATH=$PREFIX/bin:$PREFIX/libexec/pilotguard-tests:$PATH
}

# count_tap LOG...
count_tap() {
    awk '/^not ok [0-9]/ { failed++ }
         /^ok [0-9]/ { if (tolower($0) ~ / # skip/) skipped++; else passed++ }
         END { printf "%d passed, %d failed%s\n", passed, failed,
                      skipped ? ", " skipped " skipped" : "" }' "$@"
}

# add_up LOG...: totals their last lines. A log that ends otherwise counts as one failure.
add_up() {
    local log last passed=0 failed=0 skipped=0
    for log; do
        last=$(tail -n 1 "$log")
        [[ $last =~ ^([0-9]+)\ passed,\ ([0-9]+)\ failed(,\ ([0-9]+)\ skipped)?$ ]] ||
            last="did not finish"
        echo "${log##*/}: $last"
        passed=$((passed + ${BASH_REMATCH[1]:-0}))
        failed=$((failed + ${BASH_REMATCH[2]:-1}))
        skipped=$((skipped + ${BASH_REMATCH[4]:-0}))
    done
    ((skipped)) || skipped=
    echo "$passed passed, $failed failed${skipped:+, $skipped skipped}"
    ((failed == 0))
}

# named_files FOLDER SUFFIX [NAME...]: prints the names given, or else all that are there.
named_files() {
    local folder=$1 suffix=$2 name names=("${@:3}")
    ((${#names[@]})) || names=("$folder"/*"$suffix")
    for name in "${names[@]}"; do
        name=$(basename "$name" "$suffix")
        [[ -e $folder/$name$suffix ]] || die "there is no $folder/$name$suffix"
        echo "$name"
    done
}
