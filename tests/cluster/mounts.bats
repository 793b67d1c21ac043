# SPDX-License-Identifier: GPL-2.0-or-later
# Paths on mounts that are dead, or that fail to mount.

load ../harness/bats
load ../harness/dead_mount
load ../harness/launch_checks

setup_file() {
    cluster_create 1
    guard_on
    guard_conf <<END
LaunchTimeout=2m
Profile=DEFAULT BackoffAfter=0
Profile=bind MatchName=bind Bind={env:PLACE}
Profile=token MatchName=token Token={env:PLACE}
Profile=image MatchName=image Image={env:PLACE}
Profile=scan MatchName=scan ScanBinds=enforce
END
    cluster_start
}

setup() {
    need_root
    [[ -c /dev/fuse ]] || lacking /dev/fuse
}

# at PLACE NAME
at() {
    PLACE=$1 pilot "$2"
}

scanned() {
    run_job -J scan --wrap "exec apptainer exec -B $1:/data pilot.sif true"
}

@test "a folder that stat sees but that fails to open, as a failed automount does, is refused" {
    pkg-config --exists fuse3 || lacking libfuse3
    gcc -D_FILE_OFFSET_BITS=64 -o "$CLUSTER/faulty_mount" "$BATS_TEST_DIRNAME/faulty_mount.c" -lfuse3
    mkdir "$WORK/auto"
    daemon_start faulty "$CLUSTER/faulty_mount" -f -o allow_other,fsname=map "$WORK/auto"
    wait_until test -d "$WORK/auto/good"

    assert_runs "$(at "$WORK/auto/good" bind)"
    assert_refused "$(at "$WORK/auto/broken" bind)" 78 bind-missing "on the mount $WORK/auto (fuse"
    assert_refused "$(at "$WORK/auto/unshared" bind)" 78 bind-unusable
    assert_refused "$(at "$WORK/auto/broken" image)" 78 image-missing "on the mount $WORK/auto (fuse"
    assert_refused "$(at "$WORK/auto/broken" token)" 78 token-missing "on the mount $WORK/auto (fuse"
    assert_refused "$(scanned "$WORK/auto/broken")" 78 bind-missing "on the mount $WORK/auto (fuse"
}

@test "a mount whose daemon has gone is named, with a remedy about the mount" {
    mount_dead "$WORK/gone"
    daemon_crash fuse
    ln -s gone/below "$WORK/link"
    said=("The mount $WORK/gone (fuse, from dead) is dead" "mount $WORK/gone again on c1")

    assert_refused "$(at "$WORK/gone" bind)" 78 bind-unusable "${said[@]}"
    assert_refused "$(at "$WORK/link/data" bind)" 78 bind-unusable "${said[@]}"
    assert_refused "$(at "$WORK/gone/idtoken" token)" 78 token-unreadable "${said[@]}"
    assert_refused "$(at "$WORK/gone/pilot.sif" image)" 78 image-missing "${said[@]}"
    assert_refused "$(scanned "$WORK/gone/data")" 78 bind-unusable "${said[@]}"
    umount -lc "$WORK/gone"
    assert_runs "$(at "$WORK/gone" bind)"
}
