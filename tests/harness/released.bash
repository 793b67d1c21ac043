# SPDX-License-Identifier: GPL-2.0-or-later
# The last released version, and package upgrades under running daemons.
#
#   load ../harness/bats
#   load ../harness/released
#   need_released; cluster_create; guard_on_released; cluster_start; upgrade_workers
#
# ./run test sees the second line, builds that version, and exports RELEASED_PREFIX. Files are
# replaced by mounts in the sandbox, so they last until undo_upgrade or the end of the test file.

need_released() {
    need_root || return
    [[ ${RELEASED_PREFIX-} ]] || lacking "the git history, to build the released version from"
}

# guard_on_released [JOB_SUBMIT_PLUGINS]: as guard_on, with the released plugins and workers.
guard_on_released() {
    slurm_conf "PluginDir=$(slurm_plugin_folder):$RELEASED_PREFIX/lib/slurm"
    PREFIX=$RELEASED_PREFIX guard_on "$@"
}

# The released plugins start this tree's workers from now on. Workers that run already run on.
upgrade_workers() {
    mount --bind "$PREFIX/libexec/pilotguard" "$RELEASED_PREFIX/libexec/pilotguard"
}

# The plugins' files too: each new slurmstepd loads this tree's, and slurmctld does on a restart.
upgrade_package() {
    upgrade_workers && mount --bind "$PREFIX/lib/slurm" "$RELEASED_PREFIX/lib/slurm"
}

# The other way round: this tree's plugins start the released workers.
downgrade_workers() {
    mount --bind "$RELEASED_PREFIX/libexec/pilotguard" "$PREFIX/libexec/pilotguard"
}

# Undoes any of the three.
undo_upgrade() {
    local folder
    [[ ${RELEASED_PREFIX-} ]] || return 0
    for folder in {"$PREFIX","$RELEASED_PREFIX"}/{libexec/pilotguard,lib/slurm}; do
        ! mountpoint -q "$folder" || umount --lazy "$folder"
    done
}
