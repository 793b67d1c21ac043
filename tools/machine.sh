# SPDX-License-Identifier: GPL-2.0-or-later
# ./run machine [--short] [FILE...]: runs bats files side by side, each in a fresh guest that has
# our packages. --short leaves out the tests tagged "long"; ONLY=REGEX picks tests by name.
source "$(dirname "$0")/common.bash"
source "$TOP/tools/roots.bash"
source "$TOP/tools/guest.bash"

# A guest keeps one core busy.
: "${JOBS:=$(nproc)}" "${FILE_TIMEOUT:=3600}"

# A digest of what the packages are made from.
sources_in() {
    env -C "$1" find . -path ./build -prune -o -path ./tests -prune -o -path ./autom4te.cache \
        -prune -o -type f -exec cksum {} + | sort | cksum
}

# provide_packages FOLDER: ./run package starts from nothing each time, so ccache does the
# remembering. Its builds are in folders with random names, which must not count.
provide_packages() {
    local root copy built
    root=$(cache_folder)/roots/trixie
    copy_root trixie "$root"
    copy=$(copy_tree "$root")
    built=$copy/build/machine
    if [[ $(sources_in "$root$copy") != "$(cat "$root$built/sources" 2>/dev/null)" ]]; then
        echo "Building the packages"
        [[ -x $root/usr/bin/ccache ]] || root_install "$root" ccache
        rm -rf "${root:?}$built"
        quietly "$scratch/package.log" in_root "$root" env -C "$copy" \
            PATH=/usr/lib/ccache:/usr/sbin:/usr/bin CCACHE_BASEDIR=/tmp CCACHE_NOHASHDIR=1 \
            CCACHE_MAXSIZE=500M DEB_BUILD_OPTIONS="nocheck noautodbgsym" ./run package "$built"
        sources_in "$root$copy" >"$root$built/sources"
    fi
    install -D -m 644 -t "$1" "$root$built"/*.deb
}

# run_file FILE: a file from elsewhere runs as if it were in tests/machine.
run_file() {
    local name=${1##*/} started=$SECONDS
    local own=$scratch/$name log=$scratch/logs/$name
    echo "not ok 0 $name did not start" >"$log"
    mkdir "$own"
    cp -r "$scratch/files" "$own"
    cp "$1" "$own/files/tests/machine"
    echo "TOP=\$PWD bats --tap --timing --print-output-on-failure ${filter[*]@Q} \
        tests/machine/${name@Q}; echo \"# bats ended with \$?\"" >"$own/files/start.sh"
    tar -C "$own/files" -cf "$own/parcel" .
    guest_run "$guest" "$own" "$FILE_TIMEOUT" || :
    cp "$own/output" "$log"
    if ! grep -aq '^not ok [0-9]\|^# bats ended with 0$' "$log"; then
        tail -n 20 "$own/console"
        echo "not ok 0 $name did not finish its tests" | tee -a "$log"
    fi
    echo "took $((SECONDS - started)) s"
}

filter=() files=()
for argument; do
    case $argument in
    --short) filter+=(--filter-tags '!long') ;;
    -*) die "$argument is not an option: use ./run machine [--short] [FILE...]" ;;
    *.bats)
        [[ -f $argument ]] || die "there is no $argument"
        files+=("$(realpath "$argument")")
        ;;
    *) die "$argument is not a bats file" ;;
    esac
done
((${#files[@]})) || files=("$TOP"/tests/machine/*.bats)
[[ -z ${ONLY-} ]] || filter+=(--filter "$ONLY")
((UID == 0)) || die "the guest needs root to be built, for debootstrap and mounts"
[[ $(uname -m) == x86_64 ]] || die "the guest can be built only on x86-64"

need_packages roots machine
guest=$(guest_folder)
scratch=$(mktemp -d -p "$(cache_folder)" machine.XXXXXX)
trap 'jobs -pr | xargs -r kill || :; rm -rf "$scratch"' EXIT
mkdir -p "$scratch"/{logs,files}
guest_provide "$guest" &
providing=$!
provide_packages "$scratch/files/packages"
wait "$providing"
env -C "$TOP" cp -r --parents README docs tests/harness tests/machine "$scratch/files"
for file in "${files[@]}"; do
    while (($(jobs -pr | wc -l) >= JOBS)); do
        wait -n || :
    done
    run_file "$file" | sed -u "s/^/[${file##*/}] /" &
done
wait

echo
failures=$(grep -ah '^not ok [0-9]' "$scratch"/logs/*) && echo "$failures"
grep -aq 'ok [0-9]' "$scratch"/logs/* || die "no test was selected"
count_tap "$scratch"/logs/*
[[ -z $failures ]]
