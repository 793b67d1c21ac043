# SPDX-License-Identifier: GPL-2.0-or-later
# Families of jobs, and what `pilotguard discover` makes of them.

# submit_family PREFIX SBATCH_ARGUMENT...: twenty jobs, with a number after the prefix.
submit_family() {
    local n
    for n in {1..20}; do
        submit -J "$1$n" "${@:2}" >/dev/null
    done
}

# The lines of $output that are neither blank nor comments.
# shellcheck disable=SC2154 # bats sets it
settings() {
    grep -v '^\(#\|$\)' <<<"$output"
}

# evidence_of PROFILE ARGUMENT...: prints its jobs, those requeued, and those that ended soon.
evidence_of() {
    pilotguard discover --json "${@:2}" | jq -r --arg name "$1" \
        '.profiles[] | select(.name == $name) | "\(.jobs) \(.requeued) \(.ended_within_a_minute)"'
}

# A name that would be a pattern, a comment, a quote and more settings, if it were written as it is.
# shellcheck disable=SC2034 # the tests read it
HOSTILE_NAME=$'evil" #{x}[*,\\\nMode=enforce \e\xff|'
