# SPDX-License-Identifier: GPL-2.0-or-later
# The Debian packages that the commands of ./run need, in groups.

debian_release() {
    sed -n 's/^VERSION_CODENAME=//p' /etc/os-release
}

packages_of() {
    case $1 in
    build)
        echo autoconf automake gcc libc6-dev make pkgconf scdoc \
            libcurl4-openssl-dev libjansson-dev liblua5.4-dev libssl-dev libcmocka-dev
        # A Slurm from elsewhere is used as it is: Debian's packages could displace it.
        if ! command -v slurmd >/dev/null || is_installed slurmd; then
            echo libslurm-dev slurm-client slurmctld slurmd
        fi
        ;;
    cluster) echo hostname iproute2 munge ;;
    test) echo bats binutils jq man-db openssl procps socat strace ;;
    peers)
        echo busybox-static curl dnsmasq-base fuse3 globus-proxy-utils libfuse3-dev \
            mariadb-client-core mariadb-server-core nordugrid-arc-arex voms-clients
        ! is_installed slurmd || echo slurmdbd slurmrestd
        case $(debian_release) in
        bookworm) echo prometheus ;;
        trixie) echo condor prometheus promtool ;;
        *) echo apptainer condor prometheus promtool ;;
        esac
        ;;
    lint) echo clang-format clang-tidy git lua-check shellcheck ;;
    fuzz) echo clang libclang-rt-dev ;;
    bench) echo time ;;
    roots) echo debootstrap rsync ;;
    package) echo build-essential debhelper lintian ;;
    package-test) echo git rpm systemd ;;
    machine) echo e2fsprogs qemu-system-x86 ;;
    guest)
        echo dbus initramfs-tools kmod linux-image-amd64 systemd-sysv udev \
            autofs nfs-kernel-server nftables munge slurm-client slurmctld slurmd \
            libcurl4t64 libjansson4 liblua5.4-0 libslurm42t64 \
            bats hostname iproute2 jq procps strace
        ;;
    esac
}

is_installed() {
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

# install_packages GROUP...: says which are missing, and installs them. False if it cannot.
install_packages() {
    local group package missing=() sudo=()
    command -v apt-get >/dev/null || return 0
    for group; do
        for package in $(packages_of "$group"); do
            is_installed "$package" || missing+=("$package")
        done
    done
    ((${#missing[@]})) || return 0
    echo "About to install these packages: ${missing[*]}"
    ((UID == 0)) || sudo=(sudo)
    "${sudo[@]}" bash "$TOP/tools/apt-install.sh" "${missing[@]}"
}

need_packages() {
    install_packages "$@" || die "could not install those packages; have root do so, and try again"
}

# The real programs that pilots meet. A test whose peer is absent says that it was skipped.
want_peers() {
    install_packages peers || echo "Going on without them."
    provide_conda_peers
}

# What Debian 12 and 13 lack, and conda-forge has. TaskVine needs an older Python than the others.
provide_conda_peers() {
    DISPATCHERS=$(cache_folder)/dispatchers
    CCTOOLS=$(cache_folder)/cctools
    export DISPATCHERS CCTOOLS
    install_from_conda "$DISPATCHERS" dask-jobqueue=0.9.0 distributed=2026.8.0 parsl=2026.4.20 \
        python=3.14.8
    install_from_conda "$CCTOOLS" ndcctools=7.16.4
    ! command -v apptainer >/dev/null || return 0
    install_from_conda "$(cache_folder)/apptainer" apptainer=1.4.5
    PATH=$PATH:$(cache_folder)/apptainer/bin
}

# install_from_conda FOLDER PACKAGE=VERSION...: unless the folder has those versions already.
install_from_conda() {
    local pin is_current=true
    for pin in "${@:2}"; do
        compgen -G "$1/conda-meta/${pin/=/-}-*.json" >/dev/null || is_current=false
    done
    if ! $is_current && command -v micromamba >/dev/null; then
        echo "About to install ${*:2} from conda-forge, in $1"
        micromamba create -q -y --always-copy -p "$1" -c conda-forge "${@:2}" ||
            echo "Going on without ${*:2}."
    fi
}
