#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The tarball, and the RPM spec in it as far as Debian's rpmbuild can take it.

load ../harness/bats
load ../harness/manual

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    "$TOP/configure"
    make dist
    TARBALL=$(echo "$PWD"/*.tar.gz)
    export TARBALL
}

@test "the tarball has every file that is committed, but for CI's and git's own" {
    run -0 comm -23 <(git -C "$TOP" ls-files -- ':!.ci' ':!.gitignore' | sort) \
        <(tar -tf "$TARBALL" | cut -d / -f 2- | sort)
    assert_equal "$output" ""
}

@test "make distcheck passes" {
    run -0 make -s -j"$(nproc)" distcheck DISTCHECK_CONFIGURE_FLAGS=CFLAGS=-O0
}

# rpm reads its macros from there.
use_home() {
    export HOME=$1
}

@test "the RPM spec builds three packages that require this Slurm series" {
    need_tool rpmbuild
    release=$(slurmd -V | cut -d ' ' -f 2)
    use_home "$PWD"
    printf '%s\n' "%_topdir $PWD/rpm" "%_dbpath $PWD/rpm/db" "%slurm_version $release" >.rpmmacros
    tar -xf "$TARBALL"
    (cd slurm-pilotguard-*/ && run_example install-rpm "s/rpmbuild/& --nodeps --define 'optflags -O0'/")
    query=(rpm --dbpath "$PWD/rpm/db" -qp)
    assert_contains "$("${query[@]}" --requires rpm/RPMS/*/*guard-[0-9]*)" \
        "(slurm >= ${release%.*} with slurm < ${release%.*}.999)"
    assert_contains "$("${query[@]}" -l rpm/RPMS/*/*-controller-[0-9]*)" /slurm/job_submit_pilotguard.so
    assert_contains "$("${query[@]}" -l rpm/RPMS/*/*-node-[0-9]*)" /slurm/spank_pilotguard.so
    assert_contains "$("${query[@]}" --scripts rpm/RPMS/*/*-controller-[0-9]*)" /pilotguard/make-data-dir
    assert_contains "$("${query[@]}" -l rpm/RPMS/*/*guard-[0-9]*)" /pilotguard/make-data-dir
}

@test "with openhpc the spec takes the release from OpenHPC's package, and requires its names" {
    need_tool rpmbuild
    use_home "$BATS_TEST_TMPDIR"
    echo "%_dbpath $HOME/db" >"$HOME/.rpmmacros"
    printf '%s\n' "Name: slurm-devel-ohpc" "Version: 23.11.10" "Release: 320.ohpc.1.1" \
        "Summary: stand-in" "License: none" "BuildArch: noarch" %description %files >"$HOME/slurm.spec"
    rpmbuild -bb "$HOME/slurm.spec"
    rpm -i --justdb "$HOME"/rpmbuild/RPMS/noarch/*.rpm
    spec=$TOP/packaging/rpm/slurm-pilotguard.spec
    assert_equal "$(rpmspec --with openhpc -q --requires "$spec" | grep slurm | grep -v pilotguard)" \
        "(slurm-ohpc >= 23.11 with slurm-ohpc < 23.11.999)"
    assert_equal "$(rpmspec --with openhpc -q --buildrequires "$spec" | grep 'slurm\|lua' | xargs)" \
        "lua-devel >= 5.4 slurm-devel-ohpc"

    run -0 rpmspec --define 'lua_prefix /opt/lua' --parse "$spec"
    assert_contains "$output" --with-lua=/opt/lua
    assert_lacks "$output" lua-devel
}
