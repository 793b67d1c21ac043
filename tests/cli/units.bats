#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What the systemd units and the packages' scripts prepare, without systemd.

load ../harness/bats

setup() {
    UNITS=$PREFIX/lib/systemd/system
    DATA_DIR=$PREFIX/var/lib/pilotguard
    export SLURM_CONF=$BATS_TEST_TMPDIR/slurm.conf
}

# run_unit NAME: its commands in turn, with systemd's prefixes and escapes undone.
run_unit() {
    sh -ec "$(sed -n 's/\$\$/$/g; s/\${\w*}/"&"/g; s/^ExecStart\(Pre\)\?=[-+]*//p' "$UNITS/$1")"
}

# make_data_dir [SHELL_COMMAND]: after that command, in a var of its own. Prints owner and mode.
make_data_dir() {
    mkdir -p "$PREFIX/var"
    # shellcheck disable=SC2016 # the inner shell expands them
    unshare --mount sh -ec 'mount -t tmpfs none "$PREFIX/var"; eval "$1"; umask 077
        "$PREFIX/libexec/pilotguard/make-data-dir"; stat -L -c %U:%a "$0"' "$DATA_DIR" "${1-}"
}

@test "the metrics unit writes its file where the exporter's folder is absent" {
    export METRICS_FILE="$BATS_TEST_TMPDIR/node exporter/text/pilotguard.prom"
    echo "DataDir=$BATS_TEST_TMPDIR" >"$BATS_TEST_TMPDIR/pilotguard.conf"
    run_unit pilotguard-metrics.service
    grep -q ^pilotguard_controller_timestamp_seconds "$METRICS_FILE"
}

@test "the doctor's unit makes this prefix's DataDir, and opens it for writing" {
    unit=$(<"$UNITS/pilotguard-doctor.service")
    assert_contains "$unit" "ExecStartPre=-+$PREFIX/libexec/pilotguard/make-data-dir"
    assert_contains "$unit" "ReadWritePaths=-$DATA_DIR "
}

@test "DataDir goes to SlurmUser, or without slurm.conf to the account slurm" {
    need_root
    id slurm || lacking "the account slurm"
    assert_equal "$(make_data_dir)" slurm:755
    printf '%s\n' '#SlurmUser=alice' ' slurmuser = bob # the daemon' >"$SLURM_CONF"
    assert_equal "$(make_data_dir)" bob:755
}

@test "a DataDir that is in use or behind a link keeps its owner, and an unknown user is no failure" {
    need_root
    echo SlurmUser=bob >"$SLURM_CONF"
    assert_equal "$(make_data_dir "install -D /dev/null $DATA_DIR/journal")" root:755
    assert_equal "$(make_data_dir "mkdir -p $PREFIX/var/lib/real; ln -s real $DATA_DIR")" root:755
    echo SlurmUser=no-such-user >"$SLURM_CONF"
    run -0 make_data_dir
    assert_contains "$output" 'run "pilotguard check --init"'
}
