# SPDX-License-Identifier: GPL-2.0-or-later
# ./run package [FOLDER]: builds Debian packages from the tarball, for this machine's Slurm.
source "$(dirname "$0")/common.bash"

output=$(realpath -m "${1-$TOP/build/packages}")
maintainer="${DEBFULLNAME:-slurm-pilotguard} <${DEBEMAIL:-packages@slurm-pilotguard.invalid}>"

# setting NAME: as configure found it.
setting() {
    sed -n "s/^$1 = //p" "$BUILD/Makefile"
}

fill_in() {
    local text
    text=$(<"$1")
    text=${text//@VERSION@/"$(setting VERSION)"}
    text=${text//@SLURM_RELEASE@/"$(setting SLURM_RELEASE)"}
    text=${text//@MAINTAINER@/"$maintainer"}
    echo "${text//@DATE@/"$(date -R -d "@${SOURCE_DATE_EPOCH:-$EPOCHSECONDS}")"}" >"$1"
}

need_packages build package
locate_build
configure_in "$BUILD" --enable-werror
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

make_in "$BUILD" distdir distdir="$scratch/source"
cd "$scratch/source"
cp -r packaging/debian .
fill_in debian/changelog
fill_in debian/control
echo "Building the packages"
quietly ../build.log dpkg-buildpackage --build=binary --no-sign
install -D -m 644 -t "$output" ../slurm-pilotguard{,-controller,-node}_*.deb
find .. -maxdepth 1 -name '*-dbgsym_*' -exec install -D -m 644 -t "$output/debug" {} +
ls "$output"/*.deb
