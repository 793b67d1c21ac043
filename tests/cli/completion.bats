#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Bash completion and the man page, which are both made from --help.

load ../harness/bats

# offered WORD...: what is offered for the last word.
offered() {
    # shellcheck source=/dev/null
    source "$PREFIX/share/bash-completion/completions/pilotguard"
    # shellcheck disable=SC2034 # the completion reads them
    local COMP_WORDS=(pilotguard "$@") COMP_CWORD=$# COMPREPLY
    _pilotguard pilotguard "${!#}"
    echo "${COMPREPLY[*]}"
}

@test "completion offers commands, one word at a time" {
    assert_equal "$(offered doc)" doctor
    assert_equal "$(offered pol)" policy
    assert_equal "$(offered policy '')" "lint test diff"
    assert_equal "$(offered --v)" --version
}

@test "completion offers a command's own options and the common ones" {
    assert_equal "$(offered doctor --fi)" --fix
    assert_equal "$(offered doctor --fix --js)" --json
    assert_equal "$(offered policy lint --conf)" --config
    assert_equal "$(offered token --fi)" ""
}

@test "completion leaves arguments to the shell's file names" {
    assert_equal "$(offered explain '')" ""
    assert_equal "$(offered nonsense --)" ""
}

@test "the man page has every command, and every option in that command's section" {
    need_tool man
    page=$(LC_ALL=C MANWIDTH=500 man -l "$PREFIX/share/man/man1/pilotguard.1")
    commands=$(pilotguard --help | awk -F '  +' '/^  [a-z]/ { print $2 }')
    assert_contains "$commands" "policy lint"
    while read -ra command; do
        section=$(sed -En "/^   ${command[*]}( |$)/,/^ {0,3}[^ ]/p" <<<"$page")
        [[ $section ]] || fail "the man page lacks ${command[*]}"
        for option in $(pilotguard "${command[@]}" --help | grep -oP '^  \K--[a-z-]+'); do
            [[ $option =~ ^--(config|json|help)$ ]] || assert_contains "$section" "$option"
        done
    done <<<"$commands"
}
