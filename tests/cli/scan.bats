#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What `explain` says of a script.

load ../harness/bats

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    put_file guard.conf </dev/null
}

teardown() {
    :
}

teardown_file() {
    :
}

@test "explain lists each bind with its line and status, and runs nothing" {
    cat >job.sh <<'END'
#!/bin/sh
apptainer exec -B /tmp:/a \
    --mount src=/gone,dst=/b -B "$(touch ran):/c" image
END
    run -0 pilotguard explain --json --config guard.conf job.sh
    assert_equal "$(jq -r '.binds[] | "\(.line) \(.status) \(.destination)"' <<<"$output" | xargs)" \
        "2 present /a 3 unknown /c 3 missing /b"
    [[ ! -e ran ]]
}

@test "explain points at a comment that runs a command in an entrypoint" {
    cat >entrypoint.sh <<'END'
#!/bin/bash
cat >config <<CONFIG
# Needs `kubectl`.
CONFIG
END
    run -0 pilotguard explain --config guard.conf entrypoint.sh
    assert_matches "$output" "heredoc-command: .*entrypoint.sh:3 "
    assert_lacks "$output" kubectl
}

@test "explain says where a scan ended early" {
    printf '#!/bin/sh\ntrue\necho "open\n' >job.sh
    run -0 pilotguard explain --config guard.conf job.sh
    assert_contains "$output" "job.sh:3: a quote is not closed"
}

# explain_pilot: the script on standard input, under ScanBinds=enforce.
explain_pilot() {
    put_file guard.conf <<<'Profile=p MatchName=pilot ScanBinds=enforce'
    cat <(echo '#!/bin/bash') - >job.sh
    pilotguard explain --config guard.conf -J pilot job.sh
}

@test "a token that is bound in place of its path is not shown" {
    run -0 explain_pilot <<'END'
TOKEN=eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJwIn0.hush
apptainer exec -B $TOKEN:/root/secrets/idtoken -B /tmp:/run/$TOKEN image
END
    assert_lacks "$output" hush
    assert_contains "$output" "it is a token's text, not its path"
}

@test "a device that nvidia-smi may create is no reason to refuse" {
    run -1 explain_pilot <<<'date; apptainer exec -B /dev/nvidia99 image'
    run -0 explain_pilot <<<'nvidia-smi; apptainer exec -B /dev/nvidia99 image'
}

# rows SCRIPT: what explain lists for it under ScanBinds=enforce, and then its findings.
rows() {
    put_file guard.conf <<<'Profile=p MatchName=pilot ScanBinds=enforce'
    printf '#!%s\n%s\n' "${INTERPRETER-/bin/bash}" "$1" >job.sh
    pilotguard explain --json --config guard.conf -J pilot job.sh |
        jq -r '[(.binds[] | "\(.line) \(.status) \(.source)"), .findings[].reason] | join("; ")'
}

# shellcheck disable=SC2016 # the scripts expand them
@test "a call that cannot be read is an unknown row, and no finding" {
    assert_equal "$(rows 'A="-B /gone"; test -d /x && A="$A --nv"; apptainer run -B /tmp $A i')" \
        '2 present /tmp; 2 unknown (any binds in $A)'
    assert_equal "$(rows $'RUN="singularity -q exec -B /gone i"\nsource env.sh\ntimeout 9 $RUN true')" \
        '4 unknown (any binds in $RUN)'
    assert_equal "$(rows 'RUN=(apptainer run -B /gone i); . env.sh; "${RUN[@]}"')" \
        '2 unknown (any binds in $RUN)'
    for script in 'sh -c "apptainer exec -B /gone i hush"' 'eval "apptainer run -B /gone i"' \
        'apptainer "$@"' '. env.sh; $LAUNCHER pilot.sif'; do
        assert_equal "$(rows "$script")" '2 unknown (any binds of this call)'
    done
    for word in END "'END'"; do
        assert_equal "$(rows "srun bash <<$word"$'\ndate\napptainer run -B /gone i\nEND')" \
            '4 unknown (any binds of this call)'
    done
    assert_equal "$(rows $'cat <<END\n$(apptainer run -B /tmp i)\nEND')" '3 present /tmp'
    assert_equal "$(INTERPRETER=/usr/bin/python3 rows 'os.system("apptainer run i")')" \
        '2 unknown (any binds of this call)'
}

# shellcheck disable=SC2016 # the scripts expand them
@test "what is no call, or a call that hides nothing, has no such row" {
    for script in '$PYTHON main.py' 'logger "apptainer failed to run"' 'apptainer $DEBUG pull i' \
        'apptainer exec $IMAGES/pilot.sif $COMMAND' 'apptainer exec i $ARGUMENTS'; do
        assert_equal "$(rows "$script")" ""
    done
}

# shellcheck disable=SC2016 # the scripts expand them
@test "a path that the script or one of its programs may make is unknown, with no warning" {
    for maker in 'L=out/a/log; mkdir -p "$(dirname "$L")"' 'mkdir -p `dirname out/log`' \
        'mkdir -p out/$SLURM_JOB_ID' 'agent ./out' 'agent --socket out/api' 'agent --socket=out/api'; do
        assert_equal "$(rows "$maker; exec apptainer run -B out:/out i")" "2 unknown $PWD/out"
    done
    for other in 'mkdir -p "$(dirname else/log)"' 'mkdir "$(dirname out/log | tr o a)"' \
        'python3 out/main.py' 'agent --socket else/api'; do
        assert_equal "$(rows "$other; exec apptainer run -B out:/out i")" \
            "2 missing $PWD/out; bind-missing"
    done
    assert_equal "$(rows 'apptainer run -B out:/out i; agent ./out')" "2 missing $PWD/out; bind-missing"
}
