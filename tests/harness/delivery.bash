# SPDX-License-Identifier: GPL-2.0-or-later
# Configless Slurm's own delivery of pilotguard's files, as docs/installing.md sets it up.

# deliver NAME...: takes effect at the next reconfigure.
deliver() {
    printf '%s\n' '--[[' "${@/#/include }" ']]' | put_file "$CLUSTER/etc/scrun.lua"
}
