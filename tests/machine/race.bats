# SPDX-License-Identifier: GPL-2.0-or-later
# Four slurmds race for one lock. Each has its own mount, of NFS 3 or 4, so the server decides.

load site
load nfs

NODES=4

setup_file() {
    local n
    site_create
    nfs_start
    cat >>/etc/slurm/slurm.conf <<END
NodeName=r[1-$NODES] NodeHostname=guest NodeAddr=127.0.0.1 Port=[17001-1700$NODES] RealMemory=500
PartitionName=race Nodes=r[1-$NODES]
END
    install /dev/stdin /usr/local/bin/locked-at-the-signal <<END
#!/bin/sh
touch $WORK/waiting-\$1-\$SLURM_JOB_ID
flock -s /run/signal echo '{"state": "Locked", "lock_count": 1}'
END
    site_guard LaunchTimeout=10m ClaimDir=/nfs3/pilotguard/claims ClaimUser=slurm <<END
Profile=race MatchName=race* MatchUser=$JOB_USER \\
    State=command StateSource=/usr/local/bin/locked-at-the-signal
END
    claims_init
    systemctl restart slurmctld
    for ((n = 1; n <= NODES; n++)); do
        systemd-run -p Delegate=yes -p PrivateMounts=yes bash -c \
            "$(declare -f nfs_mount); nfs_mount $((3 + n % 2)) /nfs3 && exec slurmd -D -N r$n"
        eventually node_is_up "r$n"
    done
}

all_are_waiting() {
    local waiting=("$WORK/waiting-$1-"*)
    ((${#waiting[@]} == NODES))
}

# race NAME
race() {
    local signal
    exec {signal}>/run/signal
    flock "$signal"
    submit -J "$1" -p race --array "1-$NODES" -o "$1-%a.out" --wrap 'echo ran'
    eventually all_are_waiting "$1"
    exec {signal}>&-
    eventually queue_is_empty
    assert_equal "$(cat "$WORK/$1"-*.out | grep -cx ran)" 1
    assert_equal "$(cat "$WORK/$1"-*.out | grep -c '^pilotguard: already-claimed: ')" $((NODES - 1))
}

@test "of launches that claim one lock at the same moment, one starts" {
    race race
}

# bats test_tags=long
@test "and so in ten more races" {
    for round in {1..10}; do
        race "race$round"
    done
}
