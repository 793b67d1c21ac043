# SPDX-License-Identifier: GPL-2.0-or-later
# Tokens, binds, records and claims on NFS 3 and 4, with root squashed; and on automounts.

load site
load nfs

setup_file() {
    site_create
    nfs_start
    install -d -m 700 -o "$JOB_USER" /export/own /export/own/records
    install -d -m 700 /export/roots
    mint_token /export/own/idtoken
    site_guard LaunchTimeout=2m ClaimDir=/nfs3/pilotguard/claims ClaimUser=slurm <<END
Profile=own MatchName=own-{v}-{id} MatchUser=$JOB_USER Token=/nfs{v}/own/idtoken \\
    Bind=/nfs{v}/own:rw State=file StateSource=/nfs4/own/records/{id} StateKey={id}
Profile=roots MatchName=roots-{v} Bind=/nfs{v}/roots
Profile=cached MatchName=cached-{v}-{case} Token=/cached{v}/{case}{v}/folder/idtoken
Profile=auto MatchName=auto-{map}-{key} Bind=/{map}/{key}
END
    claims_init
    site_start
}

# Writes a second configuration, from standard input.
draft() {
    put_file /etc/slurm/draft.conf
}

# claim_through VERSION
claim_through() {
    sed -i "1s|ClaimDir=/nfs.|ClaimDir=/nfs$1|" /etc/slurm/pilotguard.conf
}

@test "a token, a bind and a record that root cannot read start a pilot, once for each lock" {
    for v in 3 4; do
        run ! cat "/nfs$v/own/idtoken"
        claim_through "$v"
        lock "/export/own/records/work$v"
        job=$(run_pilot "own-$v-work$v")
        assert_ran "$job"
        assert_refused "$(run_pilot "own-$v-work$v")" already-claimed "by job $job"
    done
    assert_equal "$(stat -c %U /export/pilotguard/claims/work[34].*.claim | xargs)" "slurm slurm"
    assert_equal "$(pilotguard claims --json | jq -c '[.claims[].key]')" '["work3","work4"]'
}

@test "a bind that the server closes to the job's user is refused" {
    for v in 3 4; do
        assert_refused "$(run_pilot "roots-$v")" bind-unusable "/nfs$v/roots"
    done
}

@test "check judges a record's folder as the job's user" {
    run -0 pilotguard check
    assert_lacks "$output" state-unreachable
}

@test "check names ClaimUser where root cannot write a claim" {
    draft <<<ClaimDir=/nfs4/pilotguard/claims
    run ! pilotguard check --config /etc/slurm/draft.conf
    assert_matches "$output" 'claim-dir-unusable.*ClaimUser'
}

@test "check --init marks nothing where the share is not mounted" {
    mkdir /unmounted
    draft <<<"ClaimDir=/unmounted/pilotguard/claims ClaimUser=slurm"
    run ! pilotguard check --init --config /etc/slurm/draft.conf
    assert_contains "$output" claim-dir-unusable
    assert_equal "$(ls -A /unmounted)" ""
}

# Linux asks the server anew at each login, so the miss and the check share one shell of the user.
@test "a token that has just been written is found, although the node remembers that it was not" {
    for v in 3 4; do
        nfs_mount "$v" "/cached$v" actimeo=3600
        install -d -m 755 "/export/shell$v/folder"
        mkfifo -m 666 "$WORK"/{missed,written}$v
        token=/cached$v/shell$v/folder/idtoken
        as_user sh -c "cat $token; echo >missed$v; read _ <written$v
            test -e $token || echo stale; pilotguard token $token && echo found" >"$WORK/seen" 2>&1 &
        read -r _ <"$WORK/missed$v"
        mint_token "/export/shell$v/folder/idtoken"
        echo >"$WORK/written$v"
        wait $!
        assert_matches "$(<"$WORK/seen")" $'\nstale\n.*\nfound$'

        install -d -m 755 "/export/pilot$v"
        run ! as_user cat "/cached$v/pilot$v/folder/idtoken"
        mint_token "/export/pilot$v/folder/idtoken"
        assert_ran "$(run_pilot "cached-$v-pilot")"
    done
}

@test "a bind on an automount is mounted, and one that fails is refused with the mount's name" {
    mkdir -p /etc/auto.master.d
    # Without nobind and a port, autofs would take a short cut to a server on the same host.
    echo "/named /etc/auto.named browse nobind" >/etc/auto.master.d/named.autofs
    printf '%s -fstype=nfs4,port=2049 127.0.0.1:/export/%s\n' good own broken absent >/etc/auto.named
    systemctl restart autofs

    run ! findmnt /named/good
    assert_ran "$(run_pilot auto-named-good)"
    findmnt -t nfs4 /named/good
    assert_refused "$(run_pilot auto-named-broken)" bind-missing "the automount /named/broken failed"
}
