# SPDX-License-Identifier: GPL-2.0-or-later
# from-help.sh PROGRAM: copies scdoc text, putting every subcommand's --help in place of @COMMANDS@.
set -euo pipefail
program=$1

# Turns one subcommand's help into a section, less the options that all of them take.
as_section() {
    sed -E -e 's/[\\*_]/\\&/g' \
        -e 's/^Usage: pilotguard (.*) \[OPTION\.\.\.\]/## \1/' \
        -e '/^Options:|^  --(config|json|help) /d' \
        -e 's/^  (--[a-z-]+)(( ?[^ ]+)*)  +(.*)/*\1*\2\n\t\4.\n/'
    echo
}

sections() {
    local command
    "$program" --help | sed -En 's/^  ([a-z]+( [a-z]+)?)  .*/\1/p' | while read -ra command; do
        "$program" "${command[@]}" --help | as_section
    done
}

while IFS= read -r line; do
    if [[ $line == @COMMANDS@ ]]; then sections; else printf '%s\n' "$line"; fi
done | cat -s
