# SPDX-License-Identifier: GPL-2.0-or-later
# A Debian 13 guest under QEMU, with neither KVM nor a network. It is booted once and saved, since
# a boot takes a minute and a copy of the saved guest starts in a second or two.

PARCEL_SIZE=64M

# Prints the folder of the saved guest. Its name changes with all that the guest was made from.
guest_folder() {
    local recipe
    recipe=$({
        packages_of guest
        qemu-system-x86_64 --version
        cat "$TOP"/tools/guest{.bash,-init.sh}
    } | cksum)
    echo "$(cache_folder)/guests/${recipe%% *}"
}

# guest_provide FOLDER: unless it is there already.
guest_provide() {
    local root
    root=$(cache_folder)/roots/guest
    install -d -m 700 "${1%/*}" "${root%/*}"
    {
        flock 8
        [[ ! -d $1 ]] || return 0
        echo "Making the guest in $1"
        rm -rf "$1.new"
        mkdir "$1.new"
        guest_install "$root"
        guest_configure "$root"
        cp -L "$root"/{vmlinuz,initrd.img} "$1.new"
        quietly "$1.new/mkfs.log" mkfs.ext4 -d "$root" "$1.new/disk" 3G
        echo "Booting the guest"
        guest_boot_and_save "$1.new"
        mv "$1.new" "$1"
    } 8>"$root.guest-lock"
}

# guest_install ROOT
guest_install() {
    local initramfs=$1/etc/initramfs-tools
    copy_root trixie "$1"
    mkdir -p "$initramfs/conf.d"
    echo MODULES=list >"$initramfs/conf.d/guest"
    printf '%s\n' virtio_pci virtio_blk ext4 crc32c >"$initramfs/modules"
    # shellcheck disable=SC2046 # one word to a package
    root_install "$1" $(packages_of guest)
    rm -f "$1"/var/cache/apt/archives/*.deb
}

# guest_configure ROOT: only what makes it boot. The site is the tests' own business.
guest_configure() {
    local units=$1/etc/systemd/system
    install -m 644 "$TOP/tools/guest-init.sh" "$1/opt"
    cat >"$units/guest-init.service" <<END
[Unit]
After=multi-user.target
[Service]
Environment=HOME=/root LC_ALL=C.UTF-8
IgnoreSIGPIPE=no
ExecStart=bash /opt/guest-init.sh
[Install]
WantedBy=graphical.target
END
    mkdir -p "$units.conf.d"
    printf '%s\n' '[Manager]' Default{TimeoutStart,DeviceTimeout}Sec=10min >"$units.conf.d/slow.conf"
    in_root "$1" systemctl -q enable guest-init munge
    in_root "$1" systemctl -q mask getty.target apt-daily{,-upgrade}.timer dpkg-db-backup.timer \
        fstrim.timer
    echo guest >"$1/etc/hostname"
    echo "127.0.0.1 localhost guest" >"$1/etc/hosts"
    : >"$1/etc/resolv.conf"
}

# guest_qemu FOLDER SCRATCH OPTION...: becomes QEMU, which dies with the shell that started it.
# SCRATCH has the second disk, "parcel", and gets the kernel's "console" and the guest's "output".
guest_qemu() {
    local kernel=(root=/dev/vda rw console=ttyS0 quiet panic=-1 fsck.mode=skip no_timer_check
        mitigations=off init_on_alloc=0 nowatchdog cryptomgr.notests apparmor=0)
    truncate -s "$PARCEL_SIZE" "$2/parcel"
    # With a thread for each processor, Linux now and then panics as it patches its own code.
    TMPDIR=$2 exec setpriv --pdeathsig KILL qemu-system-x86_64 -accel tcg,thread=single -nic none \
        -nodefaults -display none -no-reboot -smp 2,cores=2 -m 2G -device virtio-rng-pci \
        -kernel "$1/vmlinuz" -initrd "$1/initrd.img" -append "${kernel[*]}" \
        -drive "file=$1/disk,format=raw,if=virtio,cache=unsafe" \
        -drive "file=$2/parcel,format=raw,if=virtio,readonly=on" \
        -serial "file:$2/console" -serial "file:$2/output" "${@:3}"
}

# guest_boot_and_save FOLDER
guest_boot_and_save() {
    local qemu monitor deadline=$((SECONDS + 900))
    mkfifo "$1/monitor"
    guest_qemu "$1" "$1" -monitor stdio <"$1/monitor" >"$1/monitor.log" &
    qemu=$!
    exec {monitor}>"$1/monitor"
    until grep -qs "The guest is ready" "$1/output"; do
        [[ -d /proc/$qemu && $SECONDS -lt $deadline ]] ||
            die "the guest did not boot: $(tail -n 20 "$1/console")"
        sleep 1
    done
    printf '%s\n' 'migrate_set_parameter max-bandwidth 10G' \
        "migrate \"exec:cat >$1/memory\"" 'info migrate' quit >&"$monitor"
    wait "$qemu"
    exec {monitor}>&-
    grep -q 'status: completed' "$1/monitor.log" || die "QEMU did not save the guest; see $1"
}

# guest_run FOLDER SCRATCH SECONDS: unpacks SCRATCH/parcel, a tar archive, in a copy of the guest,
# and runs its start.sh as root. Prints what that prints, as it comes.
guest_run() {
    local qemu
    (($(stat -c %s "$2/parcel") <= $(numfmt --from=iec "$PARCEL_SIZE"))) ||
        die "the guest cannot be sent more than $PARCEL_SIZE"
    : >"$2/output"
    guest_qemu "$1" "$2" -snapshot -incoming "exec:cat $1/memory" &
    qemu=$!
    timeout --foreground "$3" tail -n +1 -s 0.2 -f --pid "$qemu" "$2/output" || kill "$qemu"
    wait "$qemu"
}
