# SPDX-License-Identifier: GPL-2.0-or-later
# ./run package [FOLDER]: builds Debian packages from the tarball, for this machine's Slurm.
source "$(dirname "$0")/common.bash"

output=$(realpath -m "${1-$TOP/build/packages}")
maintainer="${DEBFULLNAME:-slurm-pilotguard} <${DEBEMAIL:-packages@slurm-pilotguard.invalid}>"

# setting NAME: as configure found it.
setting() {
    sed -n "s/^$1 = //p" "$scratch/Makefile"
}

fill_in() {
    local text
    text=$(<"$1")
    text=${text//@VERSION@/"$(setting VERSION)"}
    text=${text//@SLURM_RELEASE@/"$(setting SLURM_RELEASE)"}
    text=${text//@MAINTAINER@/"$maintainer"}
    echo "${text//@DATE@/"$(date -R -d "@${SOURCE_DATE_EPOCH:-$EPOCHSECONDS}")"}" >"$1"
}

# Prints the packages that hold Slurm's headers and plugins. No daemon is needed.
slurm_packages() {
    local program
    if is_installed slurm-smd; then
        is_installed slurm-smd-dev ||
            die "this is SchedMD's Slurm: install slurm-smd-dev, from the same build as slurm-smd"
        return
    fi
    program=$(command -v sinfo slurmctld slurmd | head -n 1) || :
    [[ ! $program ]] || is_installed slurm-wlm-basic-plugins ||
        die "$program is from no package that ours could depend on; install pilotguard from source"
    echo libslurm-dev slurm-wlm-basic-plugins
}

# The usual groups would bring Debian's Slurm daemons, beside or instead of the machine's own.
slurm=$(slurm_packages)
needed="$({ packages_of build && packages_of package; } | xargs -n 1 | grep -v 'slurm\|lintian') $slurm"
(
    # shellcheck disable=SC2317 # need_packages calls it
    packages_of() { echo "$needed"; }
    need_packages all
)

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
[[ -x $TOP/configure ]] || quietly "$scratch/autoreconf.log" autoreconf -fi "$TOP"
quietly "$scratch/configure.log" env -C "$scratch" "$TOP/configure"
make_in "$scratch" distdir distdir="$scratch/source"
cd "$scratch/source"
cp -r packaging/debian .
fill_in debian/changelog
fill_in debian/control
echo "Building the packages"
quietly ../build.log dpkg-buildpackage --build=binary --no-sign
install -D -m 644 -t "$output" ../slurm-pilotguard{,-controller,-node}_*.deb
find .. -maxdepth 1 -name '*-dbgsym_*' -exec install -D -m 644 -t "$output/debug" {} +
ls "$output"/*.deb
