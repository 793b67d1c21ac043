# SPDX-License-Identifier: GPL-2.0-or-later
# A configless node that has the plugin and no file. The controller's files are in /etc/controller.

export SLURM_ETC=/etc/controller
load site
load readme

setup_file() {
    site_create
    rm -r /etc/slurm
    echo SlurmctldParameters=enable_configless >>"$SLURM_ETC/slurm.conf"
    echo "SLURM_CONF=$SLURM_ETC/slurm.conf" >/etc/default/slurmctld
    echo 'SLURMD_OPTIONS="--conf-server 127.0.0.1"' >/etc/default/slurmd
    # Debian's unit skips a controller that has no /etc/slurm/slurm.conf.
    printf '%s\n' '[Unit]' ConditionPathExists= |
        install -D -m 644 /dev/stdin /etc/systemd/system/slurmctld.service.d/moved.conf
    systemctl daemon-reload

    readme_add_lines
    cat >>"$SLURM_ETC/pilotguard.conf" <<END
Profile=binds MatchName=bind-{folder} Bind=/srv/{folder}:rw SetEnv=PLACE=/srv/{folder}
END
    readme_check
    allow_for_emulation
    mint_token /srv/CERN/idtoken
    site_start
}

@test "the node has only what Slurm has sent it" {
    [[ -s /run/slurm/conf/plugstack.conf ]]
    assert_equal "$(find /etc /var/lib/slurm -name 'pilotguard.conf')" "$SLURM_ETC/pilotguard.conf"
}

@test "the README's lines refuse a pilot without its token, and run one that has it" {
    assert_refused "$(run_pilot pilot-STFC-1)" token-missing /srv/STFC/idtoken
    assert_ran "$(run_pilot pilot-CERN-1)"
}

@test "so they do with --export=NONE" {
    assert_refused "$(run_pilot pilot-RAL-1 --export=NONE)" token-missing /srv/RAL/idtoken
    # shellcheck disable=SC2016 # the job expands it
    job=$(SCRIPT='echo $PILOTGUARD_TOKEN_PATH' run_pilot pilot-CERN-2 --export=NONE)
    assert_equal "$(job_output "$job")" /srv/CERN/idtoken
}

@test "so they do for srun alone" {
    run -78 as_user srun -J pilot-DESY-1 echo ran
    assert_contains "$output" "token-missing: /srv/DESY/idtoken"
}

@test "a bind is checked as the job's user" {
    assert_refused "$(run_pilot bind-CERN)" bind-unusable /srv/CERN
}

@test "SetEnv reaches the script, with --export=NONE too" {
    for exported in ALL NONE; do
        # shellcheck disable=SC2016 # the job expands it
        job=$(SCRIPT='echo $PLACE' run_pilot bind-work --export=$exported)
        assert_equal "$(job_output "$job")" /srv/work
    done
}
