# SPDX-License-Identifier: GPL-2.0-or-later
# become-schedmd.sh RELEASE: in a fresh root, replaces Debian's Slurm by a stand-in for slurm-smd,
# and leaves one for slurm-smd-dev in /root. They have Debian's files, under the names, layout and
# conflicts that debian/ in Slurm's own source gives them. Like those, they make no account.
set -euo pipefail
# It purges Slurm, so it runs only where source.bats has put it.
[[ $0 == /root/become-schedmd.sh ]] || exit 2
version=$1-1
libraries=/usr/lib/$(gcc -print-multiarch)
cd /root

# pack NAME FIELD...
pack() {
    printf '%s\n' "Package: $1" "Version: $version" "Architecture: $(dpkg --print-architecture)" \
        "Maintainer: nobody <nobody@example.org>" "Description: stand-in" "${@:2}" |
        install -D -m 644 /dev/stdin "$1/DEBIAN/control"
    dpkg-deb --build "$1"
}

install -D -t "slurm-smd$libraries/slurm" "$libraries/slurm-wlm/auth_munge.so"
cp -a "$libraries"/libslurm.so* "slurm-smd$libraries"
interface=$(objdump -p "$libraries/libslurm.so" | sed -n 's/ *SONAME *libslurm\.so\.//p')
install -D -m 644 /dev/stdin slurm-smd/DEBIAN/shlibs <<<"libslurm $interface slurm-smd (>= $1)"
pack slurm-smd "Conflicts: slurm-wlm, slurm-wlm-basic-plugins"
install -D -m 644 -t slurm-smd-dev/usr/include/slurm /usr/include/slurm/*.h
pack slurm-smd-dev "Depends: slurm-smd (= $version)" "Conflicts: libslurm-dev"

# This script would ask a controller for its jobs, and none runs.
rm -f /var/lib/dpkg/info/slurmctld.prerm
dpkg-query -W -f '${Package}\n' | grep slurm | xargs dpkg --purge
! id slurm || userdel slurm
dpkg -i slurm-smd.deb
