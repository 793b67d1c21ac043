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
