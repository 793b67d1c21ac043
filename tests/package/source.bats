#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A git clone of the last commit, on a fresh system. Each test builds on the one before.

load fresh

setup_file() {
    fresh_create
    fresh_install sudo
    in_fresh useradd -m newcomer
    echo 'newcomer ALL=(ALL) NOPASSWD: ALL' >"$FRESH/etc/sudoers.d/newcomer"
    git clone -q --no-hardlinks "$TOP" "$FRESH/home/newcomer/clone"
    in_fresh chown -R newcomer: /home/newcomer
}

as_newcomer() {
    in_fresh runuser -l newcomer -c "cd clone && $1"
}

@test "an ordinary user's ./run demo names the packages that it needs, installs them, and runs" {
    run -0 as_newcomer './run demo'
    assert_matches "$output" 'About to install these packages: .*slurmctld'
    assert_contains "$output" "The cluster is gone"
    assert_equal "$(find "$FRESH/usr/sbin" -name policy-rc.d)" ""
}

@test "make install puts everything under the prefix, and it guards a pilot from there" {
    # shellcheck disable=SC2016
    as_newcomer 'autoreconf -fi && ./configure --prefix=/opt/guard CFLAGS=-O0 && make -s -j"$(nproc)"'
    as_newcomer 'sudo make -s install'
    rm -r "$FRESH/home/newcomer/clone"
    assert_equal "$(find "$FRESH"/{etc,usr,var/lib} -name '*pilotguard*')" ""
    guard_a_pilot /opt/guard "PluginDir=$(slurm_plugin_folder):/opt/guard/lib/slurm"
}
