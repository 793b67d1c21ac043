#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Slurm is upgraded and pilotguard is not rebuilt. Copies that claim another release stand for that.

load ../harness/bats
load ../harness/check
load ../harness/job_submit_lua
load ../harness/outage

setup() {
    need_tool jq perl
    WORKERS=$PREFIX/libexec/pilotguard
    [[ ! ${SANDBOX_IS_PRIVATE-} ]] || export SLURM_USER=bob
    cluster_create 2
    guard_on
    install -D -t "$CLUSTER/lib" "$PREFIX"/lib/slurm/*_pilotguard.so
    slurm_conf "PluginDir=$(slurm_plugin_folder):$CLUSTER/lib"
    echo "required spank_pilotguard.so" >"$CLUSTER/etc/plugstack.conf"
    mint_token "$WORK/good/idtoken"
    configure
}

teardown() {
    report_on_failure
    cluster_stop
    ! mountpoint -q "$WORKERS" || umount --lazy "$WORKERS"
}

# configure [SETTING...]
configure() {
    guard_conf <<END
$*
Profile=gateway MatchName=pilot-{dir} Token=$WORK/{dir}/idtoken BackoffAfter=0
Profile=trial MatchName=trial Token=$WORK/absent Mode=observe
END
}

# outdate micro|month PLUGIN...
outdate() {
    local plugin
    for plugin in "${@:2}"; do
        restamp "$PREFIX/lib/slurm/${plugin}_pilotguard.so" "$1" "$CLUSTER/lib"
    done
}

# site_script NAME: adds an x to each job's comment, and has a rule for each hook.
site_script() {
    put_file "$CLUSTER/etc/$1" <<'END'
function slurm_job_submit(job_desc)
    if job_desc.name == "banned" then
        slurm.log_user("banned by the site")
        return slurm.ERROR
    end
    job_desc.comment = (job_desc.comment or "") .. "x"
    return slurm.SUCCESS
end
function slurm_job_modify(job_desc)
    return job_desc.name == "banned" and slurm.ERROR or slurm.SUCCESS
end
END
}

assert_script_runs_once() {
    local job
    job=$(submit -H --wrap true)
    assert_equal "$(job_field "$job" Comment)" x
    run ! submit -J banned --wrap true
    assert_contains "$output" "banned by the site"
    run ! as_user scontrol update JobId="$job" JobName=banned
    as_user scontrol update JobId="$job" JobName=fine
}

# From 23.11 on, a reconfigure loads the plugins anew.
reload_controller() {
    if slurm_at_least 23.11; then
        scontrol reconfigure
        wait_until controller_is_up
    else
        daemon_stop slurmctld
        controller_start
    fi
}

@test "in another point release, pilots are guarded and the site's script is contained" {
    need_root
    outdate micro job_submit spank
    for worker in "$WORKERS"/*; do
        restamp "$worker" micro "$CLUSTER/workers"
    done
    mount --bind "$CLUSTER/workers" "$WORKERS"
    restamp "$PREFIX/bin/pilotguard" micro "$CLUSTER/bin"
    PATH=$CLUSTER/bin:$PATH
    site_script job_submit.lua
    configure JobSubmitLua=job_submit.lua
    finds ""
    cluster_start
    reload_controller

    assert_script_runs_once
    site_worker
    job=$(run_job -J pilot-good -N2 --wrap 'srun echo ran')
    assert_equal "$(job_output "$job")" $'ran\nran'
    assert_contains "$(job_comment "$job")" launch=started
    assert_contains "$(job_comment "$(run_job -J pilot-bad --wrap true)")" reason=token-missing
    wait_until pilotguard status
    run ! log_has slurmctld 'error: .*pilotguard: '
}

@test "a worker does not find slurmctld's layout with the Lua plugin of another point release" {
    site_script job_submit.lua
    configure JobSubmitLua=job_submit.lua
    install -D -t "$CLUSTER/lib" "$(slurm_plugin_folder)/job_submit_lua.so"
    ln -s "$(slurm_plugin_folder)/libslurmfull.so" "$CLUSTER/lib"
    slurm_conf "PluginDir=$CLUSTER/lib:$(slurm_plugin_folder)"
    cluster_start
    worker=$(site_worker)
    restamp "$CLUSTER/lib/job_submit_lua.so" micro "$CLUSTER/new"
    mv "$CLUSTER/new/job_submit_lua.so" "$CLUSTER/lib"
    finds ""
    kill -KILL "$worker"
    wait_until log_has slurmctld "job_submit_lua.so is not of the Slurm that is running"
    assert_script_runs_once
}

@test "check and status warn of another series while the old daemons still run" {
    cluster_start
    release=$(slurmd -V | cut -d ' ' -f 2)
    pretend_slurm "${release%.*}.99"
    finds ""
    wait_until pilotguard status

    pretend_slurm 99.05.1
    finds "error:plugin-version error:plugin-version"
    assert_contains "$SAID" "99.05.1 is installed, so once slurmctld restarts, no new pilot is guarded"
    assert_contains "$SAID" "99.05.1 is installed, so this host refuses pilots"
    run -1 pilotguard status
    assert_matches "$output" "slurm +BAD +99.05.1 is installed; build pilotguard for it"
}

# With any plugin that has a prolog, slurmstepd loads them all before it has loaded one of Slurm's.
add_spank_prolog() {
    cc -shared -fPIC -o "$CLUSTER/lib/prolog.so" -x c - <<'END'
#include <slurm/spank.h>
SPANK_PLUGIN(prolog, 1)
int slurm_spank_job_prolog(spank_t spank, int ac, char **argv) { return 0; }
END
    echo "required prolog.so" >>"$CLUSTER/etc/plugstack.conf"
}

@test "a node of another series runs ordinary jobs, and observed pilots, and is not drained" {
    add_spank_prolog
    cluster_start
    outdate month spank
    daemon_stop c2
    node_start c2
    wait_until log_has c2 "error: pilotguard: PILOTS ARE REFUSED HERE: this plugin was built for Slurm"

    submit -a 1-8 -o 'plain-%a' --wrap 'srun echo ran'
    submit -J trial -N2 -o trial --wrap 'srun echo ran'
    submit -J pilot-good -o /absent/out --wrap true # Slurm starts no task for it
    for name in plain trial; do
        run -0 as_user srun -Q -J "$name" -N2 echo ran
        assert_equal "$output" $'ran\nran'
    done
    run -0 as_user salloc -Q srun echo ran
    assert_equal "$output" ran
    wait_until queue_is_empty
    assert_equal "$(cat "$WORK"/plain-* "$WORK/trial" | uniq -c | xargs)" "10 ran"
    wait_until node_is c1 IDLE
    wait_until node_is c2 IDLE
}

@test "a node of another series refuses pilots and says why, but lets one that has started go on" {
    cluster_start
    running=$(submit -J pilot-good --wrap 'touch on; until [ -e go ]; do sleep 0.1; done; srun echo step')
    wait_until test -e "$WORK/on"
    outdate month spank

    job=$(run_job -J pilot-good -w c1 --wrap 'echo script ran')
    assert_equal "$(job_field "$job" ExitCode)" 75:0
    assert_matches "$(job_output "$job")" \
        "^pilotguard: check-failed: the plugin on c1 was built for Slurm [0-9.]+, and cannot work in"
    assert_lacks "$(job_output "$job")" "script ran"
    log_has c1 "pilotguard: refused job $job: the plugin"
    for pilot in --job-name=pilot-good --pilot; do
        run -75 as_user srun -Q "$pilot" -N2 echo script ran
        assert_contains "$output" "was built for Slurm"
        assert_lacks "$output" "script ran"
    done

    touch "$WORK/go"
    wait_until job_is "$running" COMPLETED
    assert_equal "$(job_output "$running")" step
    job=$(submit -H -J pilot-good --wrap true)
    configure Mode=off
    scontrol release "$job"
    wait_until job_is "$job" COMPLETED
    wait_until node_is c1 IDLE
}

@test "nor does a worker that is slow to start change what such a node does with a pilot" {
    need_root
    cluster_start
    wrap_launch_worker '/bin/sleep 1.5' # longer than an ordinary step waits for it
    outdate month spank
    job=$(submit -H -J pilot-good --wrap true)
    run as_user srun -Q --pilot true
    configure Mode=off
    scontrol release "$job"
    wait_until job_has_ended "$job"
    restore_launch_worker
    assert_equal "$status $(job_field "$job" JobState)" "75 COMPLETED"
}

@test "a controller of another series stays up, says so, and leaves requests as they are" {
    site_script job_submit.lua # which no setting names
    cluster_start
    good=$(submit -H -J pilot-good --wrap 'echo ran')
    bad=$(submit -H -J pilot-bad --wrap true)
    outdate month job_submit
    reload_controller
    wait_until log_has slurmctld "error: pilotguard: NO NEW PILOT IS GUARDED: this plugin was built for"

    job=$(run_job -J pilot-bad --requeue --wrap true)
    job_is "$job" COMPLETED
    assert_equal "$(job_field "$job" Requeue),$(whole_comment "$job"),$(job_field "$job" Comment)" 1,,

    # Nodes that have yet to be upgraded still check those that have their tag.
    scontrol release "$good,$bad"
    wait_until queue_is_empty
    assert_equal "$(job_output "$good")" ran
    assert_contains "$(job_comment "$bad")" reason=token-missing
}

@test "a controller of another series gives JobSubmitLua to Slurm's plugin, which runs it once" {
    site_script job_submit.lua
    configure JobSubmitLua=job_submit.lua
    chown "${SLURM_USER:-$UID}" "$GUARD_CONF"
    outdate month job_submit
    cluster_start
    assert_script_runs_once
    log_has slurmctld "JobSubmitLua IS NOT CONTAINED"
    for plugins in lua,pilotguard pilotguard,logging pilotguard,lua; do
        slurm_conf "JobSubmitPlugins=$plugins"
        scontrol reconfigure
        wait_until controller_is_up
        assert_script_runs_once
    done
}

@test "a controller of another series lets no job past a script that Slurm's plugin cannot run" {
    site_script site.lua
    configure JobSubmitLua=site.lua
    outdate month job_submit
    cluster_start
    run ! submit --wrap true
    assert_contains "$output" "the site's script cannot run since Slurm was upgraded"
    log_has slurmctld "CANNOT RUN.*make that a link to $CLUSTER/etc/site.lua"

    configure JobSubmitLua=site.lua OnJobSubmitLuaError=allow
    reload_controller
    jobs_get_comment ""
    ln -s site.lua "$CLUSTER/etc/job_submit.lua"
    assert_script_runs_once
}
