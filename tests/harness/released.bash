# SPDX-License-Identifier: GPL-2.0-or-later
# The released versions, and upgrading them to this one.
#
#   load ../harness/bats
#   load ../harness/released
#   need_released e0519c2; cluster_create; guard_on_released; cluster_start; upgrade_package
#
# ./run test sees the second line, and builds the versions that tools/released.bash lists. Files are
# replaced by mounts in the sandbox, so they last until undo_upgrade or the end of the test file.

# need_released COMMIT: sets RELEASED_PREFIX, which the other helpers then use.
need_released() {
    local variable=RELEASED_$1
    need_root || return
    RELEASED_PREFIX=${!variable-}
    [[ $RELEASED_PREFIX ]] || lacking "the git history, to build the released version from"
}

# released ARGUMENT...: the released command.
released() {
    "$RELEASED_PREFIX/bin/pilotguard" "$@"
}

# guard_on_released [JOB_SUBMIT_PLUGINS]: as guard_on, with the released plugins and workers.
guard_on_released() {
    local folder
    slurm_conf "PluginDir=$(slurm_plugin_folder):$RELEASED_PREFIX/lib/slurm"
    PREFIX=$RELEASED_PREFIX guard_on "$@"
    # At a site both versions have one prefix, and so one default DataDir.
    install -d "$CLUSTER/default-data"
    for folder in {"$PREFIX","$RELEASED_PREFIX"}/var/lib/pilotguard; do
        mkdir -p "$folder" && mount --bind "$CLUSTER/default-data" "$folder"
    done
}

# Each new slurmstepd and worker is this tree's from now on, and a daemon is once it restarts.
upgrade_package() {
    mount --bind "$PREFIX/libexec/pilotguard" "$RELEASED_PREFIX/libexec/pilotguard" &&
        mount --bind "$PREFIX/lib/slurm" "$RELEASED_PREFIX/lib/slurm"
}

# upgrade_node NAME: restarts that node alone with this tree's plugin.
upgrade_node() {
    daemon_stop "$1"
    # shellcheck disable=SC2016 # the inner shell expands them
    slurm_daemon_start "$1" unshare --mount sh -c 'mount --bind "$1" "$2" && exec slurmd -D -N "$3"' \
        sh "$PREFIX/lib/slurm" "$RELEASED_PREFIX/lib/slurm" "$1"
    daemon_await "$1" runs_this_build "$1" spank_pilotguard.so
}

# runs_this_build DAEMON PLUGIN: by the inode, since the path is the released one.
runs_this_build() {
    grep -qE " $(stat -c %i "$PREFIX/lib/slurm/$2") .*/$2" "/proc/$(daemon_pid "$1")/maps"
}

undo_upgrade() {
    local folder
    [[ ${RELEASED_PREFIX-} ]] || return 0
    for folder in "$RELEASED_PREFIX"/{libexec/pilotguard,lib/slurm} \
        {"$PREFIX","$RELEASED_PREFIX"}/var/lib/pilotguard; do
        ! mountpoint -q "$folder" || umount --lazy "$folder"
    done
}
