# SPDX-License-Identifier: GPL-2.0-or-later
# apt-install.sh PACKAGE...: installs them, as root, without starting or enabling their services.
set -euo pipefail
export DEBIAN_FRONTEND=noninteractive

POLICY=/usr/sbin/policy-rc.d

installed() {
    dpkg-query -W -f '${db:Status-Status} ${binary:Package}\n' | sed -n 's/^installed //p' | sort
}

apt_install() {
    apt-get install -y --no-install-recommends --no-upgrade --no-remove \
        -o DPkg::Lock::Timeout=600 "$@"
}

disable_services_of() {
    xargs -r dpkg-query -L | sed -n 's|.*/systemd/system/\([^/@]*\.service\)$|\1|p' |
        xargs -r -n 1 systemctl disable || :
}

exec 9</var/lib/dpkg
flock 9
log=$(mktemp)
leftovers=("$log")
trap 'rm -f "${leftovers[@]}"' EXIT
if [[ ! -e $POLICY ]]; then
    leftovers+=("$POLICY")
    printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$POLICY"
fi

before=$(installed)
{
    apt_install "$@" || {
        apt-get update || :
        apt_install "$@"
    }
} >"$log" 2>&1 </dev/null || {
    tail -n 20 "$log" >&2
    exit 1
}
if command -v systemctl >/dev/null; then
    comm -13 <(echo "$before") <(installed) | disable_services_of >"$log" 2>&1
fi
