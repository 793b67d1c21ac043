#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What `explain` says of a script that is no pilot's.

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
