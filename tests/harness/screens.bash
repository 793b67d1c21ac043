# SPDX-License-Identifier: GPL-2.0-or-later
# What list and status show of running pilots, and how it looks in a terminal.

# in_terminal COMMAND: what a terminal of 80 columns is sent, less its colours.
in_terminal() {
    socat -u "SYSTEM:stty cols 80 rows 24 <&1; $1,pty,setsid,ctty" - | sed 's/\x1b\[[0-9;]*m//g; s/\r$//'
}

assert_fits_80_columns() {
    assert_equal "$(awk 'length > 80' <<<"$1")" ""
}

# start_pilot SBATCH_ARGUMENT...: sets `job`.
start_pilot() {
    job=$(submit "$@")
    wait_until sh -c "scontrol show job $job | grep -q launch=started"
}

# pilot_is JOB HEALTH
pilot_is() {
    pilotguard list --ids --health "$2" | grep -qx "$1"
}
