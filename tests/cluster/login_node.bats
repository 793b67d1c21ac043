#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What root, an operator and a user see away from the controller's files, under PrivateData.

load ../harness/bats
load ../harness/accounting
load ../harness/backoff

setup_file() {
    need_root
    need_tool slurmdbd mariadbd mariadb-install-db
    cluster_create 1
    # As on a login node, and whatever other tests have left in the default DataDir.
    [[ ${SANDBOX_IS_PRIVATE-} ]] || lacking "a sandbox, for a mount of its own"
    mkdir -p "$PREFIX/var/lib/pilotguard"
    mount -t tmpfs -o mode=755 none "$PREFIX/var/lib/pilotguard"
    accounting_on
    slurm_conf MinJobAge=2 PrivateData=jobs AccountingStorageEnforce=associations
    guard_on
    guard_conf <<<"Profile=glideins MatchName=glidein Bind=$WORK/absent BackoffAfter=1 AvoidNodes=0"
    munge_start
    accounting_allow_associations
    accounting_start
    sacctmgr -i add cluster private
    sacctmgr -i add account grid
    sacctmgr -i add user "$JOB_USER,$OTHER_USER,daemon" account=grid
    sacctmgr -i modify user "$OTHER_USER" set adminlevel=operator
    cluster_start
    install -D -m 644 -t "$CLUSTER/login" "$SLURM_CONF"
    REFUSED=$(submit -J glidein --wrap true)
    export REFUSED
    wait_until sh -c "sacct -nX -j $REFUSED -o admincomment%200 | grep -q bind-missing"
    wait_until -t 150 sh -c "! scontrol show job $REFUSED"
}

# on_login ACCOUNT ARGUMENT...: no pilotguard.conf is beside that slurm.conf.
on_login() {
    as "$1" env "SLURM_CONF=$CLUSTER/login/slurm.conf" pilotguard "${@:2}"
}

@test "root and an operator see a source whose pilots have left the queue, and no fault of the controller" {
    for account in root "$OTHER_USER" "$JOB_USER"; do
        run -0 on_login "$account" status
        assert_matches "$output" "controller +ok.*glideins $JOB_USER +0 +0 +- +bind-missing +\?.*job $REFUSED on c1 refused"
    done
    run -0 as "$OTHER_USER" pilotguard status
    assert_matches "$output" "controller +ok.*glideins $JOB_USER"
    run -0 on_login daemon status
    assert_contains "$output" "No pilots in the queue"
}

@test "they can pass --user, and an ordinary user cannot" {
    for account in root "$OTHER_USER"; do
        assert_contains "$(on_login "$account" status --user "$JOB_USER")" bind-missing
        assert_lacks "$(on_login "$account" status --user daemon)" bind-missing
        run -0 on_login "$account" list --user "$JOB_USER"
    done
    assert_lacks "$(pilotguard status --user daemon)" bind-missing
    run -2 on_login daemon status --user "$JOB_USER"
    assert_contains "$output" PrivateData
    run -2 pilotguard status --user no-such-user
}

@test "the delay is the one that the next pilot gets, or null" {
    assert_equal "$(on_login root status --json | jq -c '[.sources[] | .delay, .state]')" '[null,null]'
    assert_equal "$(on_login "$JOB_USER" status --json | jq -c '[.sources[].delay]')" '[null]'
    assert_equal "$(pilotguard status --json | jq '.sources[].delay')" 30
    assert_contains "$(job_comment "$(submit -J glidein --wrap true)")" backoff-delay=30,
}
