# SPDX-License-Identifier: GPL-2.0-or-later
# A tiny image for real Apptainer, which an ordinary user can run with no network.

# make_image FOLDER: a sandbox whose only commands are sh, cat and true.
make_image() {
    local name
    install -d -m 755 "$1"/{,bin,dev,etc,home,proc,root,sys,tmp,var,var/tmp,.singularity.d}
    touch "$1"/etc/{group,hosts,passwd,resolv.conf}
    install -m 755 "$(command -v busybox)" "$1/bin/busybox"
    for name in sh cat true; do
        ln -s busybox "$1/bin/$name"
    done
}

# Skips the test unless the job's user can start a container from IMAGE.
need_apptainer() {
    need_tool apptainer busybox || return
    as_user apptainer -q exec "$IMAGE" true || lacking "user namespaces, for Apptainer"
}
