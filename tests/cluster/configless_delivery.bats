#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A configless node that gets pilotguard.conf and the policy from Slurm. Each test builds on the last.

load ../harness/bats
load ../harness/check
load ../harness/manual

setup_file() {
    slurm_at_least 23.11 || return 0
    cluster_create
    export CACHE=$CLUSTER/spool/c1/conf-cache RECORDS=$CLUSTER/records
    mkdir -p "$RECORDS" "$CLUSTER/spool/c1"
    guard_on
    slurm_conf SlurmctldParameters=enable_configless
    sed -i /^PlugStackConfig=/d "$SLURM_CONF"
    guard_conf <<END
ClaimDir=$CLUSTER/claims Policy=pilotguard.lua LaunchTimeout=50s PolicyTimeout=10s
Include profiles.conf
END
    put_file "$CLUSTER/etc/profiles.conf" <<END
Profile=p MatchName=pilot-* MatchUser=$JOB_USER State=file StateSource=$RECORDS/{name} BackoffAfter=0
END
    put_file "$CLUSTER/etc/pilotguard.lua" <<'END'
local rules = require("rules")
function pilot_launch(job, node)
    if job.name == rules.banned then return pilot.refuse("banned on %s", node.name) end
end
END
    ban pilot-banned
    example install-scrun | put_file "$CLUSTER/etc/scrun.lua"
    pilotguard check --init
    [[ ${SANDBOX_IS_PRIVATE-} ]] || return 0

    munge_start
    controller_start
    # The node sees none of the controller's files, and has a /run of its own for Slurm's link. It
    # asks for its configuration through munge's usual socket.
    # shellcheck disable=SC2016 # the inner shell expands them
    slurm_daemon_start c1 env -u SLURM_CONF unshare --mount sh -ec '
        mount -t tmpfs none "$CLUSTER/etc"
        mount -t tmpfs -o mode=755 none /run
        mkdir /run/munge
        ln -s "$CLUSTER/munge/socket" /run/munge/munge.socket.2
        exec slurmd -D -N c1 --conf-server "$0"' "$CLUSTER_HOST:$(cluster_port 0)"
    daemon_await c1 node_is_up c1
}

setup() {
    need_slurm 23.11
    need_root
    need_tool jq
}

# ban NAME
ban() {
    put_file "$CLUSTER/etc/rules.lua" <<<"return {banned = '$1'}"
}

# outcome NAME STATE: all that a pilot prints whose record is in that state.
outcome() {
    put_file "$RECORDS/$1" <<<"{\"state\": \"$2\", \"lock_count\": 1}"
    job_output "$(run_job -J "$1" --wrap 'echo started')"
}

# reconfigure CONDITION...: returns once the node's cache meets it, and the node takes jobs again.
reconfigure() {
    scontrol reconfigure
    wait_until "$@"
    wait_until ordinary_job_runs
}

ordinary_job_runs() {
    job_is "$(run_job --wrap true)" COMPLETED
}

@test "the node obeys State=, ClaimDir and pilot_launch from the files that Slurm sent" {
    assert_equal "$(outcome pilot-1 Locked)" started
    assert_contains "$(outcome pilot-1 Locked)" "pilotguard: already-claimed: "
    assert_equal "$(pilotguard claims --json | jq -r '.claims[].key')" pilot-1
    assert_contains "$(outcome pilot-2 Running)" "pilotguard: state-running: "
    assert_contains "$(outcome pilot-banned Locked)" "banned on c1"
}

@test "check finds no fault on the controller or on the node" {
    finds ""
    SLURM_CONF=$CACHE/slurm.conf finds ""
    assert_equal "$(reported policy)" "$CACHE/pilotguard.lua"
}

@test "an edit reaches the node at a reconfigure, and no sooner" {
    ban pilot-later
    assert_contains "$(outcome pilot-banned Locked)" "banned on c1"
    reconfigure grep -q pilot-later "$CACHE/rules.lua"
    assert_contains "$(outcome pilot-later Locked)" "banned on c1"
    assert_equal "$(outcome pilot-banned Locked)" started
}

@test "a file that check names as left out is one that the node does not get" {
    echo 'return {}' | put_file "$CLUSTER/etc/extra.lua"
    echo 'require("extra")' >>"$CLUSTER/etc/pilotguard.lua"
    finds warning:delivery-incomplete
    assert_contains "$SAID" "but not extra.lua"
    reconfigure grep -q extra "$CACHE/pilotguard.lua"
    [[ ! -e $CACHE/extra.lua ]]
    SLURM_CONF=$CACHE/slurm.conf run -1 pilotguard check
    assert_contains "$output" extra.lua
}

@test "once delivery has ended, check names the copy that stays, and without it finds no fault" {
    rm "$CLUSTER/etc/scrun.lua"
    finds warning:configless
    reconfigure test ! -e "$CACHE/scrun.lua"
    cp "$CLUSTER/etc/extra.lua" "$CACHE"
    SLURM_CONF=$CACHE/slurm.conf finds warning:config-differs
    rm "$CACHE/pilotguard.conf"
    SLURM_CONF=$CACHE/slurm.conf finds info:config-missing
}
