# SPDX-License-Identifier: GPL-2.0-or-later
# enter-root.sh CACHE_FOLDER ROOT COMMAND...: run this in a mount namespace of its own.
set -euo pipefail
cache=$1 root=$2

cp /etc/hosts /etc/resolv.conf "$root/etc"
mount --bind "$root" "$root"
for folder in /dev /proc /sys; do
    mount --rbind "$folder" "$root$folder"
done
for lent in "$cache"/{apptainer,cctools,dispatchers}; do
    [[ -d $lent ]] || continue
    mkdir -p "$root$lent"
    mount --bind -o ro "$lent" "$root$lent"
done
# Not chroot, inside which Apptainer could not make a user namespace.
cd "$root"
pivot_root . mnt
umount --lazy /mnt
unset TMPDIR
exec env -C / HOME=/root LC_ALL=C.UTF-8 PATH=/usr/sbin:/usr/bin "${@:3}"
