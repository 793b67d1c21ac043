#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# configure, and what the plugins bring into Slurm's daemons.

load ../harness/bats

configure() {
    env -C "$BATS_TEST_TMPDIR" "$TOP/configure" "$@"
}

exports_of() {
    nm -D --defined-only -j "$PREFIX/lib/slurm/$1" | LC_ALL=C sort | xargs
}

@test "the controller plugin exports Slurm's entry points and nothing else" {
    assert_equal "$(exports_of job_submit_pilotguard.so)" \
        "fini init job_modify job_submit plugin_name plugin_type plugin_version"
}

@test "the node plugin exports Slurm's entry points and nothing else" {
    exports=$(exports_of spank_pilotguard.so)
    assert_contains "$exports" slurm_spank_task_init_privileged
    for symbol in $exports; do
        assert_matches "$symbol" '^(slurm_spank_.*|(spank_)?plugin_(name|type|version))$'
    done
}

@test "both plugins need only libc" {
    for plugin in job_submit spank; do
        run -0 objdump -p "$PREFIX/lib/slurm/${plugin}_pilotguard.so"
        assert_equal "$(awk '$1 == "NEEDED" && $2 !~ /^ld-/ { print $2 }' <<<"$output")" libc.so.6
    done
}

@test "configure names the Debian and RPM package of everything that is missing, at once" {
    run -1 configure --with-curl --with-slurm=/nonexistent PKG_CONFIG_LIBDIR=/nonexistent
    assert_contains "$output" "/nonexistent/include: install libslurm-dev (Debian) or slurm-devel (RPM)"
    assert_contains "$output" "install liblua5.4-dev (Debian) or lua-devel (RPM)"
    assert_contains "$output" "install libjansson-dev (Debian) or jansson-devel (RPM)"
    assert_contains "$output" "install libcurl4-openssl-dev (Debian) or libcurl-devel (RPM)"
}

# A copy of this machine's headers that claims another release.
slurm_prefix() {
    local slurm=$BATS_TEST_TMPDIR/slurm header
    header=$(gcc -M -x c - <<<'#include <slurm/spank.h>' | grep -o '\S*/slurm/spank.h')
    mkdir -p "$slurm/include"
    cp -r "${header%/*}" "$slurm/include"
    sed -i "s/^#define SLURM_VERSION_NUMBER .*/#define SLURM_VERSION_NUMBER $1/" "$slurm"/include/*/*
    echo "$slurm"
}

@test "configure takes the Slurm under --with-slurm before the system's" {
    slurm=$(slurm_prefix 0x170b09)
    run -0 configure --with-slurm="$slurm"
    assert_contains "$output" "checking for Slurm... 23.11.9"
    grep -qx "SLURM_CONF_DIR = $slurm/etc" "$BATS_TEST_TMPDIR/Makefile"
}

@test "configure refuses a Slurm older than 22.05" {
    run -1 configure --with-slurm="$(slurm_prefix 0x150808)"
    assert_contains "$output" "Slurm 22.05 or later"
}

# lua_prefix a|so [VERSION_NUM]: this machine's Lua, laid out as its own "make install" does.
lua_prefix() {
    local lua=$BATS_TEST_TMPDIR/lua-$1${2-} headers
    headers=$(pkg-config --cflags-only-I lua5.4 | grep -o '/\S*lua5.4')
    install -D -m 644 -t "$lua/include" "$headers"/*.h
    install -D "$(gcc -print-file-name="liblua5.4.$1")" "$lua/lib/liblua.$1"
    sed -i "s/^#define LUA_VERSION_NUM\s.*/#define LUA_VERSION_NUM ${2-504}/" "$lua/include/lua.h"
    echo "$lua"
}

@test "configure takes a Lua from a prefix that pkg-config does not know, an archive first" {
    lua=$(lua_prefix so)
    run -0 configure --with-lua="$lua"
    grep -qx "LUA_CFLAGS = -isystem $lua/include" "$BATS_TEST_TMPDIR/Makefile"
    grep -q "^LUA_LIBS = -Wl,-rpath,$lua/lib $lua/lib/liblua.so " "$BATS_TEST_TMPDIR/Makefile"
    cp "$(lua_prefix a)/lib/liblua.a" "$lua/lib"
    run -0 configure --with-lua="$lua"
    grep -q "^LUA_LIBS = $lua/lib/liblua.a " "$BATS_TEST_TMPDIR/Makefile"
}

@test "configure refuses any Lua but 5.4, and tells RHEL 8 what to do" {
    for lua in "$(lua_prefix a 503)" "$(lua_prefix a 505)" /nonexistent; do
        run -1 configure --with-lua="$lua"
        assert_contains "$output" "Lua 5.4 under $lua: "
        assert_contains "$output" "RHEL 8's lua-devel is 5.3"
    done
    run -1 configure --without-lua
    assert_contains "$output" "--with-lua takes the absolute path"
}
