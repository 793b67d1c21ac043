# SPDX-License-Identifier: GPL-2.0-or-later
# The last released version, built from git's history for the tests of upgrades.

RELEASED_COMMIT=4a19468192e9cb3511aa9df5046ab2e05cfdc987

# tests_need_released FILE...
tests_need_released() {
    grep -qs '^load .*harness/released$' "$@"
}

# Prints the path of its sources' archive. Fails if there is none, and no history to make it from.
released_archive() {
    local archive
    archive=$(cache_folder)/released-${RELEASED_COMMIT::7}.tar
    if [[ ! -e $archive ]]; then
        git -C "$TOP" archive -o "$archive.$$" --format=tar "$RELEASED_COMMIT" 2>/dev/null ||
            { rm -f "$archive.$$" && return 1; }
        mv "$archive.$$" "$archive"
    fi
    echo "$archive"
}

# lend_released_archive ROOT: a root gets the working tree without its history.
lend_released_archive() {
    local archive
    archive=$(released_archive) || return 0
    install -D -m 644 "$archive" "$1$archive"
}

# Exports RELEASED_PREFIX, unless the sources cannot be had. Needs locate_build. Checkouts share it.
build_released() {
    local archive prefix sources
    archive=$(released_archive) || return 0
    prefix=${archive%.tar}-${BUILD##*/}
    sources=$prefix.sources
    {
        flock 9
        if [[ ! -e $prefix/complete ]]; then
            echo "Building the released version, ${RELEASED_COMMIT::7}"
            rm -rf "$prefix" "$sources"
            mkdir "$sources"
            tar -C "$sources" -xf "$archive"
            quietly "$sources/run.log" autoreconf -fi "$sources"
            quietly "$sources/run.log" env -C "$sources" ./configure --prefix="$prefix" \
                --disable-dependency-tracking CFLAGS=-O1
            make_in "$sources" install
            rm -rf "$sources"
            touch "$prefix/complete"
        fi
    } 9>"$prefix.lock"
    export RELEASED_PREFIX=$prefix
}
