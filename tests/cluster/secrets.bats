#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Secrets of pilotguard.conf stay out of what others can read. The node has a file only if given one.

load ../harness/bats
load ../harness/launch_checks

setup() {
    cluster_create 1
    guard_on
    NODE_CONF=$CLUSTER/etc/node.conf
    sed -i "s|\$| config=$NODE_CONF|" "$CLUSTER/etc/plugstack.conf"
    mint_token "$WORK/idtoken"
    TOKEN=$(<"$WORK/idtoken")
}

teardown() {
    report_on_failure
    grep -lsF "$NODE_CONF" "$PREFIX"/var/lib/pilotguard/last-good.* | xargs -r rm
    cluster_stop
}

# nobody_sees JOB SECRET...: once the journal has that job.
nobody_sees() {
    local seen secret
    wait_until grep -q "\"job_id\":$1," "$CLUSTER/data/journal.jsonl"
    seen=$(squeue -t all -h -O admin_comment:2000)
    seen+=$(pilotguard why "$1" || :)
    seen+=$(cat "$CLUSTER"/log/*.log "$CLUSTER/data/journal.jsonl" "$WORK"/slurm-*.out)
    for secret in "${@:2}"; do
        assert_lacks "$seen" "$secret" || return
    done
}

@test "SetEnv and Check of a private file are not carried, and a node that lacks them says so" {
    guard_conf <<<"Profile=p MatchName=p SetEnv=PIN=sesame,T=$TOKEN Token=env:T Check=\"/bin/true --password=hunter2\" Bind=$WORK"
    chmod 600 "$GUARD_CONF"
    cluster_start
    # srun keeps no order between the two streams.
    run -0 --separate-stderr as_user srun -J p echo ran
    assert_equal "$output" ran
    # shellcheck disable=SC2154 # bats sets it
    assert_matches "$stderr" "profile-unknown: c1 lacks .*Check, SetEnv"
    assert_contains "$(job_comment 1)" "check.Bind=$WORK"
    job=$(run_job -J p --wrap 'env; echo script ran')
    assert_warned "$job" profile-unknown "c1 lacks"
    nobody_sees "$job" sesame hunter2 "$TOKEN"

    install -m 600 "$GUARD_CONF" "$NODE_CONF"
    run -0 as_user srun -J p printenv PIN
    assert_equal "$output" sesame
}

@test "a public file loses only its credentials, and a private include all such values" {
    install -m 600 /dev/stdin "$CLUSTER/etc/private.conf" <<<"Profile=DEFAULT Check=\"/bin/true hunter2\""
    guard_conf <<<$'Include private.conf\n'"Profile=p MatchName=p MatchEnv=OWN={own} SetEnv=SITE=here,T=$TOKEN"
    cluster_start
    job=$(OWN=$TOKEN run_job -J p --wrap 'printenv SITE SLURM_PILOTGUARD_CHECKS; echo script ran')
    assert_matches "$(job_output "$job")" $'c1 lacks .*\nhere\n'
    nobody_sees "$job" hunter2 "$TOKEN"
    run env OWN=1 pilotguard explain -J p --wrap true
    assert_contains "$output" SITE
    assert_lacks "$output" "$TOKEN"
}

carries_no_pin() {
    as_user srun -J p true 2>&1 | grep -q "c1 lacks"
}

@test "making the file private is an edit like any other" {
    guard_conf <<<"Profile=p MatchName=p SetEnv=PIN=sesame"
    cluster_start
    assert_equal "$(as_user srun -J p printenv PIN)" sesame
    chmod 600 "$GUARD_CONF"
    wait_until carries_no_pin
}

@test "a message quotes no argument of a test, and no line of a private file" {
    guard_conf <<END
Profile=p MatchName=p Check="/bin/true --login=hunter2:{env:ABSENT}"
Profile=s MatchName=s MatchUser=$JOB_USER State=command StateSource="/bin/false hunter2"
END
    chmod 600 "$GUARD_CONF"
    install -m 600 "$GUARD_CONF" "$NODE_CONF"
    cluster_start
    assert_refused "$(pilot p)" 78 site-check /bin/true
    job=$(pilot s)
    assert_refused "$job" 75 state-unknown /bin/false
    nobody_sees "$job" hunter2
    echo "Profile=q Check=/bin/true hunter2" >>"$NODE_CONF"
    job=$(pilot p)
    assert_contains "$(job_output "$job")" config-invalid
    assert_lacks "$(job_output "$job")" hunter2
}
