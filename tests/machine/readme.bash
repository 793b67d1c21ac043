# SPDX-License-Identifier: GPL-2.0-or-later
# What the README tells an administrator to do, taken from the README itself.

readme_steps() {
    sed '/^Limits$/q' "$TOP/README"
}

# Each of its three lines names its file in a comment.
readme_add_lines() {
    local file line
    for file in slurm.conf plugstack.conf pilotguard.conf; do
        line=$(readme_steps | sed -n "/^    .* # $file/s/^ *//p")
        assert_matches "$line" $'^[^\n]+$'
        echo "$line" >>"$SLURM_ETC/$file"
    done
}

# The one addition to the README: an emulated guest can stall for longer than the default.
allow_for_emulation() {
    sed -i '1i LaunchTimeout=2m' "$SLURM_ETC/pilotguard.conf"
}

readme_check() {
    local words
    read -ra words < <(readme_steps | grep -o 'pilotguard check[^`]*')
    SLURM_CONF=$SLURM_ETC/slurm.conf "${words[@]}"
}
