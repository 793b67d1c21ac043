# SPDX-License-Identifier: GPL-2.0-or-later
# A FUSE mount that nobody serves stands in for a dead NFS server.
mount_dead() {
    mkdir -p "$1"
    # shellcheck disable=SC2016 # the inner shell expands it
    daemon_start fuse sh -c 'exec 9<>/dev/fuse
        mount -i -t fuse -o fd=9,rootmode=40000,user_id=0,group_id=0,allow_other dead "$0"
        exec sleep infinity' "$1"
    wait_until grep -qF " $1 " /proc/mounts
}

unmount_dead() {
    daemon_crash fuse
    umount -lc "$1"
}
