# SPDX-License-Identifier: GPL-2.0-or-later
# The manual's examples, for the tests that run them. A fenced block opens with its kind and a name.

manual_pages() {
    find "$TOP/docs" -name '*.md' | sort
}

# example NAME: prints that block; of a console block, the commands without their prompts.
example() {
    local pages
    mapfile -t pages < <(manual_pages)
    awk -v name="$1" '
        /^```/ { inside = $2 == name; found += inside; is_console = $1 == "```console"; next }
        inside && (!is_console || sub(/^\$ /, ""))
        END { if (found != 1) { print "the manual has " found + 0 " examples named " name >"/dev/stderr"; exit 1 } }
    ' "${pages[@]}"
}

# run_example NAME [SED_SCRIPT]: runs its commands, once sed has put in the test's own paths and ids.
run_example() {
    local commands
    commands=$(example "$1") && bash -ec "$(sed -e "${2-}" <<<"$commands")"
}
