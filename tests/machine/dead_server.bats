# SPDX-License-Identifier: GPL-2.0-or-later
# An NFS server that stops answering: before a launch, and in the middle of a claim.

load site
load nfs

setup_file() {
    site_create
    nfs_start
    mint_token /export/idtoken
    site_guard LaunchTimeout=2m ClaimDir=/nfs3/pilotguard/claims ClaimUser=slurm <<END
Profile=token MatchName=token-{v} Token=/nfs{v}/idtoken
Profile=bind MatchName=bind-{v} Bind=/nfs{v}:rw
Profile=claim MatchName=claim-{id} MatchUser=$JOB_USER \\
    State=file StateSource=/srv/records/{id} StateKey={id}
END
    claims_init
    site_start
}

teardown() {
    report_on_failure
    mend
}

set_timeout() {
    sed -i "1s/LaunchTimeout=[^ ]*/LaunchTimeout=$1/" /etc/slurm/pilotguard.conf
}

# cut_off [NFS3_PROCEDURE]: each launch now lasts until its deadline, so that is made nearer.
cut_off() {
    set_timeout 15s
    nfs_cut "$@"
}

mend() {
    nfs_mend
    set_timeout 2m
}

# refuse_in_mid_claim ID NFS3_PROCEDURE: the server stays away. A slow guest may reach the deadline
# before it has sent that request, which is tried again.
refuse_in_mid_claim() {
    local job
    lock "/srv/records/$1"
    cut_off "$2"
    for _ in 1 2 3 4 5; do
        job=$(run_pilot "claim-$1")
        assert_refused "$job" check-timeout
        ! nfs_has_lost_a_request || return 0
    done
    fail "no launch came as far as its claim"
}

workers_are_gone() {
    ! pgrep -a pilotguard-laun
}

@test "pilots that need the server are refused, the node is kept, and another job runs" {
    lock /srv/records/early
    cut_off
    jobs=()
    for name in token-3 token-4 bind-3 claim-early; do
        jobs+=("$(start_pilot "$name")")
    done
    for job in "${jobs[@]}"; do
        await_job "$job"
        assert_refused "$job" check-timeout
    done
    assert_equal "$(job_output "$(run_pilot ordinary)")" ran
    eventually node_is guest IDLE
    eventually workers_are_gone

    mend
    assert_ran "$(run_pilot claim-early)"
}

@test "claims gives up on the dead mount, and names it" {
    cut_off
    run -2 timeout -s KILL "$PATIENCE" pilotguard claims
    assert_contains "$output" /nfs3/pilotguard/claims
}

# ends_despite_write ID
ends_despite_write() {
    refuse_in_mid_claim "$1" "$NFS3_WRITE"
    eventually node_is guest IDLE
    pgrep -r D pilotguard-laun || fail "no check is stuck, so nothing has been shown"
    mend
    eventually workers_are_gone
    assert_equal "$(find /sys/fs/cgroup/system.slice -name 'job_*')" ""
}

@test "a job ends, and its node is kept, while its check is stuck in a write" {
    ends_despite_write write
    assert_ran "$(run_pilot claim-write)"
}

@test "a claim that lands after its launch was refused lets the next job start, and only that" {
    refuse_in_mid_claim late "$NFS3_LINK"
    run ! compgen -G '/export/pilotguard/claims/late.*.claim'
    mend
    eventually compgen -G '/export/pilotguard/claims/late.*.claim'
    eventually workers_are_gone

    job=$(run_pilot claim-late)
    assert_ran "$job"
    assert_refused "$(run_pilot claim-late)" already-claimed "by job $job"
}

# Which cgroup a worker is born in depends on a race in slurmstepd.
# bats test_tags=long
@test "eight more jobs end while their checks are stuck in a write" {
    for n in {1..8}; do
        ends_despite_write "write$n"
    done
}
