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

# restamp FILE micro|month FOLDER: copies a plugin or a program there, as if built for a later Slurm.
# The release's number is changed wherever it stands, in the code too.
restamp() {
    local copy=$3/${1##*/} year month micro step=1
    IFS=' .' read -r _ year month micro < <(slurmd -V)
    [[ $2 == micro ]] || step=256
    install -D "$1" "$copy"
    OLD=$((year << 16 | 10#$month << 8 | ${micro%%-*})) STEP=$step perl -0777 -pi -e '
        ($old, $new) = map { pack "L", $ENV{OLD} + $_ } 0, $ENV{STEP};
        s/\Q$old\E/$new/g' "$copy"
}

# pretend_slurm RELEASE: slurmctld says that it is installed.
pretend_slurm() {
    install -D /dev/stdin "$CLUSTER/bin/slurmctld" <<<"#!/bin/sh"$'\n'"echo slurm $1"
    PATH=$CLUSTER/bin:$PATH
}
