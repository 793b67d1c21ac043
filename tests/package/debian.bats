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

# admits DEB VERSION: does Slurm of that version meet all that it asks of Slurm's plugins?
admits() {
    local relation bound count=0
    while read -r _ relation bound; do
        dpkg --compare-versions "$2" "$relation" "$bound" || return
        count=$((count + 1))
    done < <(dpkg-deb -f "$1" Depends | tr , '\n' | tr -d '()' | grep '^ *slurm-\(wlm\|smd\)')
    ((count))
}

@test "the packages admit all of this Slurm series, and neither the last nor the next" {
    IFS=' .' read -r _ year month _ < <(slurmd -V)
    for deb in "$DEBS"/*.deb; do
        admits "$deb" "$year.$month.0-1"
        admits "$deb" "$year.$month.42-9+deb99u1"
        run ! admits "$deb" "$year.$((10#$month - 1)).42-1"
        run ! admits "$deb" "$year.$((10#$month + 1)).0~rc1-1"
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
