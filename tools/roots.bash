# SPDX-License-Identifier: GPL-2.0-or-later
# Debian roots, made with debootstrap and kept between runs.

# Where this machine gets Debian's own packages.
debian_mirror() {
    # shellcheck disable=SC2016 # apt expands it
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}

# base_root RELEASE: prints the folder of a minimal system, which must be left as it is.
base_root() {
    local root
    root=$(cache_folder)/roots/$1-base
    install -d -m 700 "${root%/*}"
    {
        flock 9
        if [[ ! -d $root ]]; then
            echo "Making a Debian $1 root in $root" >&2
            rm -rf --one-file-system "$root.new"
            # shellcheck disable=SC2046 # with no mirror, debootstrap has its own
            quietly "$root.log" unshare --mount debootstrap --variant=minbase "$1" "$root.new" \
                $(debian_mirror)
            echo force-unsafe-io >"$root.new/etc/dpkg/dpkg.cfg.d/scratch"
            mv "$root.new" "$root"
        fi
    } 9>"$root.lock"
    echo "$root"
}

# copy_root RELEASE FOLDER: unless it is there already.
copy_root() {
    local base
    base=$(base_root "$1")
    {
        flock 9
        if [[ ! -d $2 ]]; then
            rm -rf --one-file-system "$2.new"
            cp -a "$base" "$2.new"
            mv "$2.new" "$2"
        fi
    } 9>"$2.lock"
}

# in_root ROOT COMMAND...
in_root() {
    unshare --mount bash "$TOP/tools/enter-root.sh" "$(cache_folder)" "$@"
}

# copy_tree ROOT: prints where the working tree now is in it. The copy keeps its own generated
# files, so that the next run builds only what has changed.
copy_tree() {
    local copy
    copy=/src/$(checkout_id)
    rsync -rlp --checksum --mkpath --delete-after --exclude=/.git --filter=':- .gitignore' \
        "$TOP/" "$1$copy" && echo "$copy"
}

# root_install ROOT PACKAGE...
root_install() {
    in_root "$1" bash -c "$(<"$TOP/tools/apt-install.sh")" - "${@:2}"
}
