#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The command finds and reads slurm.conf wherever Slurm's own commands do.

load ../harness/bats
load ../harness/outage

setup_file() {
    cluster_create
    slurm_conf SlurmctldParameters=enable_configless
    cluster_start
}

# A client's own copy, without the line that `included` gives back.
setup() {
    ETC=$BATS_TEST_TMPDIR/etc
    mkdir -p "$ETC/sub"
    grep -v '^StateSaveLocation=' "$SLURM_CONF" >"$ETC/slurm.conf"
}

# included NAME: a file that names a folder after itself, so that one can tell whether it was read.
included() {
    mkdir -p "$(dirname "$ETC/$1")"
    echo "StateSaveLocation=/absent/$1" >"$ETC/$1"
}

# reads NAME LINE...: with these lines added Slurm's commands work, and ours read that file.
reads() {
    printf '%s\n' "${@:2}" | cat "$ETC/slurm.conf" - >"$ETC/client.conf"
    SLURM_CONF=$ETC/client.conf run -0 timeout 50 sinfo
    SLURM_CONF=$ETC/client.conf run -0 pilotguard list
    SLURM_CONF=$ETC/client.conf run -1 pilotguard wait state
    assert_contains "$output" "/absent/$1"
}

# refuses CAUSE LINE: Slurm fails on this line, or retries for a minute, and we say why.
refuses() {
    echo "$2" | cat "$ETC/slurm.conf" - >"$ETC/client.conf"
    SLURM_CONF=$ETC/client.conf run ! timeout 3 sinfo
    assert_matches "$output" 'error|fatal'
    SLURM_CONF=$ETC/client.conf run -2 pilotguard list
    assert_contains "$output" "$1"
}

@test "every %c in an Include is the cluster's name in lower case" {
    sed -i 's/^ClusterName=.*/ClusterName=Private/' "$ETC/slurm.conf"
    included private/private.conf
    reads private/private.conf 'Include %c/%c.conf'
}

@test "a nested Include starts from slurm.conf's folder, but on 22.05 from its own file's" {
    included inner.conf
    included sub/inner.conf
    echo 'Include inner.conf' >"$ETC/sub/outer.conf"
    expected=inner.conf
    slurm_at_least 23.02 || expected=sub/inner.conf
    reads "$expected" 'Include sub/outer.conf'
}

@test "an Include names one file, whatever is in its name" {
    included a1.conf
    included 'a[1].conf'
    reads 'a[1].conf' 'INCLUDE a[1].conf # not a1.conf'
    reads a1.conf 'Include /dev/null' $'include\ta\\1.conf\r'
}

@test "an Include that Slurm refuses is refused, with the cause" {
    included sub/a.conf
    refuses 'Slurm expands no patterns' 'Include sub/*.conf'
    refuses 'takes one file' 'Include sub/a.conf sub/a.conf'
    refuses 'must start its line' '  Include sub/a.conf'
    sed -i /^ClusterName=/d "$ETC/slurm.conf"
    refuses 'before ClusterName' 'Include %c.conf'
}

# configless COMMAND...: on a host that has no slurm.conf, and whose name server is on loopback.
configless() {
    printf '%s\n' 'nameserver 127.0.0.1' 'search cluster.test' >"$ETC/resolv.conf"
    # shellcheck disable=SC2016 # the inner shell expands them
    env -u SLURM_CONF unshare --mount sh -ec '
        mount --bind "$0" /etc/resolv.conf
        [ ! -d /etc/slurm ] || mount -t tmpfs none /etc/slurm
        mount -t tmpfs -o mode=755 none /run
        mkdir /run/munge
        ln -s "$CLUSTER/munge/socket" /run/munge/munge.socket.2
        exec "$@"' "$ETC/resolv.conf" "$@"
}

@test "a client with no slurm.conf finds its controller by DNS SRV, and waits for it" {
    need_root
    need_tool dnsmasq
    run -2 configless pilotguard wait controller
    assert_matches "$output" 'DNS has no SRV record.*set SLURM_CONF'

    daemon_start dnsmasq dnsmasq --no-daemon --conf-file=/dev/null --no-resolv --no-hosts \
        --srv-host="_slurmctld._tcp.cluster.test,$CLUSTER_HOST,$(cluster_port 0)"
    daemon_await dnsmasq log_has dnsmasq started
    configless sinfo
    configless pilotguard list

    daemon_stop slurmctld
    run configless pilotguard wait controller --timeout 1s
    controller_start
    assert_contains "$output" "still waiting for slurmctld to answer"
}

@test "a client with no slurm.conf asks the backup controller too" {
    need_root
    daemon_stop slurmctld
    add_backup
    controller_start
    backup_start
    fail_over
    server=127.0.0.2:$(cluster_port 0)
    SLURM_CONF_SERVER=$server configless sinfo
    SLURM_CONF_SERVER=$server configless pilotguard list
}
