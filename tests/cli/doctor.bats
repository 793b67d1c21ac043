#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# doctor, list, restart and wait with no cluster: saved looks, and bad input.

load ../harness/bats

setup() {
    export SLURM_CONF=$BATS_TEST_TMPDIR/slurm.conf
    LOOK=$TOP/tests/fuzz/corpus/look/zombies.json
}

@test "like nodes are one finding, with its evidence, age, jobs and command" {
    run -1 pilotguard doctor --from "$LOOK"
    assert_equal "$output" "error: zombie-node: d[1-2]: it has a job stuck in COMPLETING, and it does not respond
  Seen for 6d, as IDLE+COMPLETING+DYNAMIC_NORM+NOT_RESPONDING. Holds up jobs 7, 12. Pilots of: gateway.
  Repair it with --fix=zombie-node, or with: scontrol update NodeName='d[1-2]' State=DOWN \
Reason='pilotguard: zombie-node'; scontrol delete NodeName='d[1-2]'
info: stale-node: d3: it is a dynamic node with no jobs, and it does not respond
  Seen for 0s, as DOWN+DYNAMIC_NORM+NOT_RESPONDING.
  Still watching: the grace is 10m, so run the doctor again later."
}

@test "a saved look can be judged under another grace" {
    run -0 pilotguard doctor --from "$LOOK" --grace 7d --json
    assert_equal "$(jq -c '[.ok, .findings[].watching]' <<<"$output")" '[true,true,true]'
}

@test "a file that is no saved look is refused, with the cause" {
    while IFS='|' read -r edit cause; do
        sed "$edit" "$LOOK" >"$BATS_TEST_TMPDIR/look"
        run -2 pilotguard doctor --from "$BATS_TEST_TMPDIR/look"
        assert_contains "$output" "$cause"
    done <<'END'
4,$d|line 4
s/"version": 1/"version": 2/|"version" is not 1
s/"name": "d1", //|"name" is missing
s/DOWN+/BROKEN+/|"state" is invalid
s/"now": /"now": -/|"now" is invalid
END
}

@test "a wrong option is named before any cluster is asked" {
    while IFS='|' read -r line cause; do
        read -ra words <<<"$line"
        run -2 pilotguard "${words[@]}"
        assert_contains "$output" "$cause"
    done <<END
doctor --fix=slow-epilog|no repair for "slow-epilog"
doctor --fix --from $LOOK|takes no --fix
doctor --grace soon|--grace takes a time
doctor --max-dead -1|--max-dead takes a whole number
doctor --watch --interval 0|at least 1s
list --capture STFC|KEY=VALUE
restart --controller true|--workers COMMAND
wait nodes --nodes c[1-|--nodes takes a hostlist
wait everything|wait takes state
END
}

@test "a missing or broken slurm.conf is an error, also for --watch" {
    for command in doctor "doctor --watch" list "wait controller"; do
        read -ra words <<<"$command"
        rm -f "$SLURM_CONF"
        run -2 pilotguard "${words[@]}"
        assert_contains "$output" "cannot read $SLURM_CONF"
        echo NoSuchKey=1 >"$SLURM_CONF"
        run -2 pilotguard "${words[@]}"
        assert_contains "$output" "libslurm cannot use $SLURM_CONF"
    done
}

@test "the manual has every reason that can be repaired" {
    run -2 pilotguard doctor --fix=x
    IFS=', ' read -ra reasons <<<"${output#*only for }"
    for reason in "${reasons[@]}"; do
        assert_contains "$(<"$TOP/docs/reference/reasons.md")" "| \`$reason\` |"
    done
}
