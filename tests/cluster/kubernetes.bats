#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The configuration, the policy and the credential in volumes as the kubelet lays them out.

load ../harness/bats
load ../harness/manual
load ../harness/arvados
load ../harness/check

# project VOLUME FILE_MODE NAME=TEXT...: a new version in a folder of its own, then ..data swapped.
project() {
    local volume=$KUBELET/$1 item name old new
    new=$(mktemp -d "$volume/..version.XXXXXX")
    chmod a+rx "$new"
    for item in "${@:3}"; do
        install -D -m "$2" /dev/stdin "$new/${item%%=*}" <<<"${item#*=}"
    done
    chgrp -R "$(stat -c %g "$volume")" "$new"
    old=$(readlink "$volume/..data") || :
    ln -s "${new##*/}" "$volume/..data_tmp"
    mv -T "$volume/..data_tmp" "$volume/..data"
    for item in "${@:3}"; do
        name=${item%%[=/]*}
        [[ -L $volume/$name ]] || ln -s "..data/$name" "$volume/$name"
    done
    [[ ! $old ]] || rm -r "${volume:?}/$old"
}

# mount_volume VOLUME FOLDER_MODE [FS_GROUP]: the pod sees it, read-only, as $CLUSTER/VOLUME.
mount_volume() {
    mkdir "$CLUSTER/$1"
    install -d -m "$2" -g "${3-root}" "$KUBELET/$1"
    mount --bind -o ro "$KUBELET/$1" "$CLUSTER/$1"
}

# publish WORD: the ConfigMap, each of whose files has a say in what a pilot meets.
publish() {
    project config 644 "pilotguard.conf=DataDir=$CLUSTER/data Policy=pilotguard.lua
LaunchTimeout=50s PolicyTimeout=10s
Include profiles.conf" \
        "profiles.conf=Profile=p MatchName=pilot-{site} Bind=$WORK/{site} SetEnv=WORD=$1 BackoffAfter=0" \
        'pilotguard.lua=local site, rules = require("site"), require("lib.rules")
function pilot_submit(job) job.comment = site.word end
function pilot_launch(job)
    if job.name == "pilot-banned" then return pilot.refuse(rules.why) end
end' \
        "site.lua=return {word = '$1'}" "lib/rules.lua=return {why = 'banned in $1'}"
}

# start_with_config_map FOLDER_MODE [FS_GROUP]
start_with_config_map() {
    mount_volume config "$@"
    publish one
    ln -sf "$CLUSTER"/config/{pilotguard.conf,profiles.conf,pilotguard.lua,site.lua,lib} "$CLUSTER/etc"
    example install-config | sed "s|/etc/pilotguard|$CLUSTER/config|" >"$CLUSTER/etc/plugstack.conf"
    cluster_start
}

setup() {
    need_root
    need_tool jq
    SLURM_USER=bob cluster_create
    export SLURM_USER=bob KUBELET=$CLUSTER/kubelet
    install -d -m 700 "$KUBELET"
    mkdir "$WORK"/{good,banned}
    guard_on
}

teardown() {
    report_on_failure
    cluster_stop
}

controller_says() {
    [[ $(job_field "$(submit -H -J pilot-good --wrap true)" Comment) == "$1" ]]
}

# node_says WORD: the profile and the policy's module of that version are in force there.
node_says() {
    # shellcheck disable=SC2016 # the job expands it
    [[ $(job_output "$(run_job -J pilot-good --wrap 'echo $WORD')") == "$1" &&
        $(job_output "$(run_job -J pilot-banned --wrap true)") == *"banned in $1"* ]]
}

assert_guards_and_follows_updates() {
    finds "" --config "$CLUSTER/config/pilotguard.conf"
    wait_until controller_says one
    node_says one
    assert_contains "$(job_output "$(run_job -J pilot-absent --wrap true)")" "pilotguard: bind-missing"
    publish two
    wait_until controller_says two
    wait_until node_says two
    assert_lacks "$(daemon_log slurmctld)" "writable by others"
}

@test "a ConfigMap holds the configuration, the policy and its modules, and its updates are followed" {
    start_with_config_map 0777
    assert_guards_and_follows_updates
}

@test "so does one with an fsGroup, which holds slurm.conf too" {
    mount_volume config 2777 bob
    publish one
    mv "$CLUSTER"/etc/{slurm,plugstack}.conf "$KUBELET/config"
    [[ ! -e $CLUSTER/etc/cgroup.conf ]] || mv "$CLUSTER/etc/cgroup.conf" "$KUBELET/config"
    ln -s "$CLUSTER/config/plugstack.conf" "$CLUSTER/etc"
    export SLURM_CONF=$CLUSTER/config/slurm.conf
    cluster_start
    assert_guards_and_follows_updates
}

assert_refused_for_its_folder() {
    assert_contains "$(pilotguard check --config "$CLUSTER/config/pilotguard.conf")" \
        "error: file-unsafe: $CLUSTER/config/pilotguard.conf is in a folder that is writable"
    assert_contains "$(job_output "$(run_job -J pilot-good --wrap true)")" "is writable by others"
}

@test "the same folder is refused if it is mounted for writing, or others have put a name in it" {
    start_with_config_map 0777
    wait_until controller_says one
    mount -o remount,bind,rw "$CLUSTER/config"
    as_user touch "$CLUSTER/config/proof"
    assert_refused_for_its_folder

    mount -o remount,bind,ro "$CLUSTER/config"
    node_says one
    for name in pilotguard.conf ..data; do
        chown -h alice "$KUBELET/config/$name"
        assert_refused_for_its_folder
        chown -h root "$KUBELET/config/$name"
    done

    cp --remove-destination "$KUBELET/config/..data/pilotguard.conf" "$KUBELET/config"
    assert_refused_for_its_folder
}

# container_meets VOLUME: all that a Locked container's pilot prints, with the credential there.
container_meets() {
    guard_conf <<END
LaunchTimeout=50s
Profile=p MatchUser=alice State=arvados StateSource=$ARVADOS_URL StateCaFile=$ARVADOS/ca.pem \\
    StateTokenFile=$CLUSTER/$1/token BackoffAfter=0
END
    job_output "$(run_job -J "$(arvados_container)" --wrap 'echo started')"
}

@test "a Secret holds the credential, with or without an fsGroup, unless a job could read it" {
    need_tool socat openssl
    [[ -e $PREFIX/libexec/pilotguard/pilotguard-arvados ]] || lacking "a build with libcurl"
    arvados_start
    token=token=$(<"$ARVADOS/reader.token")
    mount_volume plain 1777
    project plain 400 "$token"
    mount_volume grouped 3777 bob
    project grouped 440 "$token"
    mount_volume shared 3777 pilots
    project shared 440 "$token"
    guard_conf <<<"Profile=p MatchUser=alice"
    cluster_start

    for volume in plain grouped; do
        assert_equal "$(container_meets "$volume")" started
        finds warning:claim-dir-unset
    done
    project grouped 440 "token=$(<"$ARVADOS/revoked.token")"
    assert_contains "$(container_meets grouped)" "does not accept the credential"

    assert_contains "$(container_meets shared)" "is open to a group of the job's user"
    finds "error:credential-exposed warning:claim-dir-unset"
    project plain 644 "$token"
    assert_contains "$(container_meets plain)" "has mode 0644"
    finds "error:credential-exposed warning:claim-dir-unset"
    mount -o remount,bind,rw "$CLUSTER/grouped"
    assert_contains "$(container_meets grouped)" "has mode 0440"
}
