# SPDX-License-Identifier: GPL-2.0-or-later
# Running `pilotguard check`, and giving it a bad installation to find.

# finds FINDINGS [OPTION...]: these "SEVERITY:REASON" words are all that it reports, and the exit
# status agrees. Leaves the JSON in REPORT, and the messages and remedies in SAID.
finds() {
    local status=0 expected=0
    REPORT=$(${CHECK_AS:+as "$CHECK_AS"} pilotguard check --json "${@:2}") || status=$?
    SAID=$(jq -r '.findings[] | .message, .remedy' <<<"$REPORT")
    [[ $1 != *error:* ]] || expected=1
    assert_equal "$(jq -r '[.findings[] | "\(.severity):\(.reason)"] | join(" ")' <<<"$REPORT")" "$1" ||
        fail "$SAID" || return
    assert_equal "$status" "$expected"
}

# reported MEMBER: of the last REPORT.
reported() {
    jq -r ".$1" <<<"$REPORT"
}

# restamp PLUGIN micro|month FOLDER: copies it there, as if built for a later Slurm.
restamp() {
    local copy=$3/$1 at byte
    install -D "$PREFIX/lib/slurm/$1" "$copy"
    at=$((0x$(nm -D "$copy" | awk '$3 == "plugin_version" { print $1 }')))
    [[ $2 == micro ]] || at=$((at + 1))
    byte=$(od -An -tu1 -j "$at" -N 1 "$copy")
    printf %b "\\0$(printf %o $((byte + 1)))" | dd of="$copy" bs=1 seek="$at" conv=notrunc status=none
}
