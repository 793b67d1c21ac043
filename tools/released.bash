# SPDX-License-Identifier: GPL-2.0-or-later
# The released versions, built from git's history for the tests of upgrades.

# Both call themselves 1.0.0. The first has no ledger, and its programs do not work with today's.
RELEASED_COMMITS=(4a19468192e9cb3511aa9df5046ab2e05cfdc987 e0519c29a5bf278afaf7d42777250ffb6adbbc09)

# tests_need_released FILE...
tests_need_released() {
    grep -qs '^load .*harness/released$' "$@"
}

# released_archive COMMIT: prints the path of its sources' archive. Fails if there is none, and no
# history to make it from.
released_archive() {
    local archive
    archive=$(cache_folder)/released-${1::7}.tar
    if [[ ! -e $archive ]]; then
        git -C "$TOP" archive -o "$archive.$$" --format=tar "$1" 2>/dev/null ||
            { rm -f "$archive.$$" && return 1; }
        mv "$archive.$$" "$archive"
    fi
    echo "$archive"
}

# lend_released_archives ROOT: a root gets the working tree without its history.
lend_released_archives() {
    local commit archive
    for commit in "${RELEASED_COMMITS[@]}"; do
        archive=$(released_archive "$commit") || continue
        install -C -D -m 644 "$archive" "$1$archive" || return
    done
}

# build_release COMMIT: exports its prefix as, say, RELEASED_4a19468, unless the sources cannot be
# had. Checkouts share the build.
build_release() {
    local archive prefix sources
    archive=$(released_archive "$1") || return 0
    prefix=${archive%.tar}-${BUILD##*/}
    sources=$prefix.sources
    {
        flock 9
        if [[ ! -e $prefix/complete ]]; then
            echo "Building the released version ${1::7}"
            rm -rf "$prefix" "$sources"
            mkdir "$sources"
            tar -C "$sources" -xf "$archive"
            quietly "$sources/run.log" autoreconf -fi "$sources"
            quietly "$sources/run.log" env -C "$sources" ./configure --prefix="$prefix" \
                --disable-dependency-tracking CFLAGS=-O0
            make_in "$sources" install
            rm -rf "$sources"
            touch "$prefix/complete"
        fi
    } 9>"$prefix.lock"
    export "RELEASED_${1::7}=$prefix"
}

# Needs locate_build.
build_released() {
    local commit
    for commit in "${RELEASED_COMMITS[@]}"; do
        build_release "$commit"
    done
}
