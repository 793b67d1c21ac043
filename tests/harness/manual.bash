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

# A sed script that moves the examples' folders into the private cluster, and gives their accounts' jobs
# to JOB_USER.
local_names() {
    printf %s "s#/\(srv\|scratch\|cvmfs\|images\|shared\)\b#$WORK/\1#g; s#/etc/slurm/#$CLUSTER/etc/#g
        s/\b\(gwuser\|osg01\|atlas01\|lhcb01\|factory\|crunch\)\b/$JOB_USER/g; ${1-}"
}

# local_example NAME [SED_SCRIPT]
local_example() {
    local text
    text=$(example "$1") && sed -e "$(local_names "${2-}")" <<<"$text"
}

# user_runs_example NAME [SED_SCRIPT]: as JOB_USER, in WORK.
user_runs_example() {
    local commands
    commands=$(local_example "$@") && as_user bash -ec "$commands"
}

# section PAGE PART_OF_A_HEADING
section() {
    awk -v part="$2" '/^## / { inside = index($0, part) } inside' "$TOP/docs/$1"
}

# Prints each different piece of code that stands within a sentence or a table.
inline_code() {
    local pages
    mapfile -t pages < <(manual_pages)
    # shellcheck disable=SC2016 # the backticks are Markdown's
    awk '/^```/ { fenced = !fenced; next } !fenced' "$TOP/README" "${pages[@]}" | tr '\n' ' ' |
        grep -o '`[^`]*`' | tr -d '`' | tr -s ' ' | sort -u
}
