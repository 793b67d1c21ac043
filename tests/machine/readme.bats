# SPDX-License-Identifier: GPL-2.0-or-later
# The README's steps, followed word for word on a running cluster; then the manual's lines for systemd.

load site
load readme
load ../harness/manual

METRICS=/var/lib/prometheus/node-exporter/pilotguard.prom

setup_file() {
    site_create
    site_start
}

journal_has() {
    pilotguard why "$1" | grep "$2"
}

@test "discover finds the pilots that wait" {
    # shellcheck disable=SC2016 # the inner shell expands them
    as_user sh -c 'for site in STFC CERN; do for n in 1 2 3 4 5 6 7 8 9 a; do
        sbatch -QH -J pilot-$site-${n}f3${n}b7 --wrap true; done; done'
    pilotguard discover >/etc/slurm/pilotguard.conf
    # shellcheck disable=SC2016 # the backticks are the README's
    assert_contains "$(</etc/slurm/pilotguard.conf)" "$(readme_steps | grep -oP '`\KProfile=[^`]+') Mode=observe"
    scancel -u "$JOB_USER"
}

@test "the README's lines pass its check" {
    sed -i /^Profile=/d /etc/slurm/pilotguard.conf
    readme_add_lines
    readme_check
    allow_for_emulation
}

# A slurmd on the same host would prepare DataDir, which a real controller cannot count on.
@test "slurmctld, as SlurmUser, keeps its journal from the first pilot on" {
    systemctl restart slurmctld
    job=$(start_pilot pilot-early-1 --hold)
    eventually grep -rq pilot-early-1 /var/lib/pilotguard
    scancel "$job"
}

@test "while it is observed, a pilot without its token runs, and status and report show it" {
    systemctl restart slurmd
    eventually node_is_up guest
    job=$(run_pilot pilot-RAL-1)
    assert_matches "$(job_output "$job")" $'token-missing.*\nran$'
    eventually journal_has "$job" token-missing
    assert_contains "$(pilotguard status)" token-missing
    assert_contains "$(pilotguard report)" "1 of profile \"pilot\" for token-missing"
}

is_enforced() {
    pilotguard status | grep '1 enforced'
}

@test "once it is enforced, such a pilot is refused, and the node is kept" {
    sed -i /^Mode=observe/d /etc/slurm/pilotguard.conf
    eventually is_enforced
    job=$(run_pilot pilot-STFC-1)
    assert_equal "$(job_field "$job" Requeue)" 0
    assert_refused "$job" token-missing "/srv/STFC/idtoken does not exist on guest"
    eventually journal_has "$job" token-missing
    eventually node_is guest IDLE
}

@test "a pilot with its token runs, and another job is left alone" {
    mint_token /srv/CERN/idtoken
    assert_ran "$(run_pilot pilot-CERN-1)"
    job=$(run_pilot ordinary)
    assert_equal "$(job_output "$job") $(job_field "$job" Requeue) [$(job_comment "$job")]" "ran 1 []"
}

@test "the metrics timer works where no exporter has been installed" {
    [[ ! -e ${METRICS%/*} ]]
    run_example operating-units
    systemctl start pilotguard-metrics.service
    assert_contains "$(<"$METRICS")" 'reason="token-missing"'
}

# doctor_remembers DATA_DIR
doctor_remembers() {
    systemctl restart pilotguard-doctor
    eventually test -s "$1/doctor-summary.json" || fail "$(journalctl -o cat -u pilotguard-doctor)"
    systemctl is-active pilotguard-doctor
}

@test "the doctor's unit keeps its memory in DataDir" {
    systemctl is-enabled pilotguard-doctor
    doctor_remembers /var/lib/pilotguard
}

@test "the doctor's unit can write a DataDir under /usr/local" {
    sed -i '1i DataDir=/usr/local/var/lib/pilotguard' /etc/slurm/pilotguard.conf
    pilotguard check --init
    doctor_remembers /usr/local/var/lib/pilotguard
}

# The guest is the only node, so clush has only to run its command.
@test "with the drop-in, the ordered restart brings both daemons back" {
    example operating-drop-in | install -D -m 644 /dev/stdin /etc/systemd/system/slurmctld.service.d/wait.conf
    systemctl daemon-reload
    printf '#!/bin/sh\nshift\nexec "$@"\n' | install /dev/stdin /usr/local/bin/clush
    before=$(systemctl show -P MainPID slurmd)
    run_example operating-restart
    [[ $(systemctl show -P MainPID slurmd) != "$before" ]]
    assert_matches "$(systemctl show -P ExecStartPost slurmctld)" 'wait controller.*code=exited ; status=0'
    assert_ran "$(run_pilot pilot-CERN-2)"
}
