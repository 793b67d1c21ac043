#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A git clone of the last commit, on a fresh system. Each test builds on the one before.

load fresh
load ../harness/manual

setup_file() {
    fresh_create
    fresh_install sudo
    in_fresh useradd -m newcomer
    echo 'newcomer ALL=(ALL) NOPASSWD: ALL' >"$FRESH/etc/sudoers.d/newcomer"
    clone
}

clone() {
    git clone -q --no-hardlinks "$TOP" "$FRESH/home/newcomer/clone"
    in_fresh chown -R newcomer: /home/newcomer
}

as_newcomer() {
    in_fresh runuser -l newcomer -c "cd clone && $1"
}

@test "an ordinary user's ./run demo names the packages that it needs, installs them, and runs" {
    run -0 as_newcomer './run demo'
    assert_matches "$output" 'About to install these packages: .*slurmctld'
    assert_contains "$output" Core-seconds
    assert_equal "$(find "$FRESH/usr/sbin" -name policy-rc.d)" ""
}

@test "make install puts everything under the prefix, and it guards a pilot from there" {
    as_newcomer "export CFLAGS=-O0 MAKEFLAGS=-j$(nproc) && $(example install-source)"
    rm -r "$FRESH/home/newcomer/clone"
    assert_equal "$(find "$FRESH"/{etc,usr,var/lib} -name '*pilotguard*')" ""
    guard_a_pilot /opt/pilotguard "PluginDir=$(slurm_plugin_folder):/opt/pilotguard/lib/slurm"
}

@test "beside SchedMD's packages, with no slurmd, ./run package builds packages that fit them" {
    release=$(slurmd -V | cut -d ' ' -f 2)
    clone
    cp "$TOP/tests/package/become-schedmd.sh" "$FRESH/root"
    in_fresh bash /root/become-schedmd.sh "$release"
    run -2 as_newcomer './run package'
    assert_contains "$output" "install slurm-smd-dev"

    in_fresh dpkg -i /root/slurm-smd-dev.deb
    as_newcomer "export DEB_BUILD_OPTIONS='nocheck noopt' && $(example install-debian | sed 's/ install /&-y /')"
    # shellcheck disable=SC2016 # dpkg-query expands it
    assert_contains "$(in_fresh dpkg-query -W -f '${Depends}' slurm-pilotguard-controller)" \
        "slurm-smd (>= ${release%.*}), slurm-smd (<< ${release%.*}.999)"
    assert_equal "$(cd "$FRESH"/usr/lib/*/slurm && echo *)" \
        "auth_munge.so job_submit_pilotguard.so spank_pilotguard.so"
    assert_contains "$(in_fresh /usr/bin/pilotguard --version)" "built for Slurm $release"
    assert_equal "$(find "$FRESH/usr" -name slurmd -o -name slurm-wlm)" ""
}
