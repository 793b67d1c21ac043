# SPDX-License-Identifier: GPL-2.0-or-later
# ./run matrix [RELEASE...] [-- FILE...]: runs ./run test on a copy of the tree, in each root.
source "$(dirname "$0")/common.bash"
source "$TOP/tools/released.bash"
source "$TOP/tools/roots.bash"

release_named() {
    case $1 in
    bookworm | 12 | 22.05) echo bookworm ;;
    trixie | 13 | 24.11) echo trixie ;;
    sid | 26.05) echo sid ;;
    *) die "\"$1\" is not a release: use bookworm, trixie or sid, and put files after --" ;;
    esac
}

test_in() {
    local root copy
    root=$(cache_folder)/roots/$1
    copy_root "$1" "$root" &&
        copy=$(copy_tree "$root") &&
        lend_released_archives "$root" &&
        in_root "$root" env -C "$copy" ./run test "${files[@]}"
}

((UID == 0)) || die "the matrix needs root, for debootstrap and mounts"
releases=() files=()
while (($#)) && [[ $1 != -- ]]; do
    releases+=("$(release_named "$1")")
    shift
done
((${#releases[@]})) || releases=(bookworm trixie sid)
for file in "${@:2}"; do
    files+=("$(realpath -e --relative-to="$TOP" "$file")")
done

need_packages roots
provide_conda_peers
logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT
for release in "${releases[@]}"; do
    echo "== $release"
    test_in "$release" 2>&1 | tee "$logs/$release" || :
done
echo
add_up "$logs"/*
