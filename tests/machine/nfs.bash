# SPDX-License-Identifier: GPL-2.0-or-later
# The guest's own NFS server, which squashes root. /export is its side of /nfs3 and /nfs4.

NFS3_WRITE=7 NFS3_LINK=15
export NFS3_WRITE NFS3_LINK

nfs_start() {
    mkdir -p /export /etc/nfs.conf.d
    install -d -o slurm /export/pilotguard
    echo '/export 127.0.0.0/8(rw,sync,root_squash,no_subtree_check,fsid=1)' >/etc/exports
    printf '%s\n' '[nfsd]' grace-time=10 >/etc/nfs.conf.d/grace.conf
    systemctl start nfs-server
    nfs_mount 3 /nfs3
    nfs_mount 4 /nfs4
}

# nfs_mount VERSION FOLDER [OPTIONS]: each mount has caches of its own, as another node's would.
nfs_mount() {
    mkdir -p "$2"
    mount -t nfs -o "vers=$1,hard,nolock,nosharecache${3:+,$3}" 127.0.0.1:/export "$2"
}

# nfs_cut [NFS3_PROCEDURE]: the server hears nothing more, from now or from that request on. The
# procedure is the seventh word of a request, and TCP delivers nothing after a lost segment.
nfs_cut() {
    nft -f - <<END
table inet cut {
    chain input {
        type filter hook input priority 0
        tcp dport 2049 ${1:+@ih,192,32 $1} counter drop
    }
}
END
}

nfs_has_lost_a_request() {
    nft list table inet cut | grep 'counter packets [1-9]'
}

# Returns once the server answers again.
nfs_mend() {
    nft destroy table inet cut
    stat -f /nfs3 /nfs4 >/dev/null
}

# lock RECORD [LOCK_COUNT]
lock() {
    install -D -m 644 /dev/stdin "$1" <<<"{\"state\": \"Locked\", \"lock_count\": ${2-1}}"
}

# Marks ClaimDir. What else the check finds is for the tests to judge.
claims_init() {
    pilotguard check --init || :
    [[ -s /export/pilotguard/claims/.pilotguard-claims ]]
}
