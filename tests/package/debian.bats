#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# ./run package, and its packages on a fresh system. Each test builds on the one before.

load fresh

setup_file() {
    fresh_create
    export DEBS=$FRESH/srv/debs
    # dist.bats runs the unit tests from the tarball.
    DEB_BUILD_OPTIONS=nocheck "$TOP/run" package "$DEBS"
    fresh_install slurmctld slurmd slurm-client
}

slurm_configuration() {
    find "$FRESH/etc/slurm" "$FRESH"/etc/default/slurm* -type f -exec cksum {} + -o -print
}

@test "there are three packages, and lintian finds no error or warning in them" {
    debs=("$DEBS"/*.deb)
    assert_equal "${#debs[@]}" 3
    run -0 lintian --allow-root --fail-on error,warning "${debs[@]}"
}

@test "the plugins' packages admit this Slurm release, and neither the last nor the next" {
    release=$(slurmd -V | cut -d ' ' -f 2)
    for deb in "$DEBS"/*-{controller,node}_*.deb; do
        depends=$(dpkg-deb -f "$deb" Depends)
        assert_matches "$depends" "(slurm[a-z-]+) \(>= $release\).*\(<< ([0-9.]+)\)"
        limit=${BASH_REMATCH[2]}
        dpkg --compare-versions "$release-9+deb99u1" lt "$limit"
        dpkg --compare-versions "${release%.*}.$((${release##*.} + 1))~" ge "$limit"
    done
}

@test "installing them changes no Slurm configuration, and enables no service" {
    before=$(slurm_configuration)
    debs=("$DEBS"/*.deb)
    fresh_install "${debs[@]#"$FRESH"}"
    assert_equal "$(slurm_configuration)" "$before"
    assert_equal "$(find "$FRESH/etc" -name '*pilotguard*')" ""
    grep -q '^ExecStart=/usr/bin/pilotguard doctor --watch' \
        "$FRESH/lib/systemd/system/pilotguard-doctor.service"
}

@test "slurmctld can write DataDir with no further step" {
    assert_equal "$(in_fresh stat -c %U:%a /var/lib/pilotguard)" slurm:755
}

@test "they guard a pilot, starting from the example configuration" {
    guard_a_pilot /usr
}

@test "systemd accepts the units" {
    need_tool systemd-analyze
    run -0 systemd-analyze verify --man=no --recursive-errors=no --root="$FRESH" \
        pilotguard-doctor.service pilotguard-metrics.{service,timer}
    assert_lacks "$output" pilotguard
}

@test "purging them leaves only the site's own files" {
    in_fresh dpkg --purge slurm-pilotguard{-controller,-node,}
    assert_equal "$(find "$FRESH/usr" -name '*pilotguard*')" ""
    [[ -e $FRESH/etc/slurm/pilotguard.conf ]]
}
