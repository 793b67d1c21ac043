# SPDX-License-Identifier: GPL-2.0-or-later
# A site's own job_submit.lua, under JobSubmitLua.

SCRIPTS=$TOP/tests/cluster/job_submit_lua

# Builds the module "native" into the cluster's etc/, and has Lua look for modules there.
provide_modules() {
    cc -shared -fPIC -o "$CLUSTER/etc/native.so" "$SCRIPTS/native.c"
    export LUA_PATH="$CLUSTER/etc/?.lua" LUA_CPATH="$CLUSTER/etc/?.so"
}

# The pids of the script's worker and its spare.
site_worker() {
    pgrep -P "$(daemon_pid slurmctld)" --runstates R,S,T pilotguard-job
}

# Writes a script from the body of slurm_job_submit on standard input, which starts on line 2.
submit_script() {
    cat <<END
function slurm_job_submit(job_desc, part_list, submit_uid)
$(cat)
return slurm.SUCCESS
end
function slurm_job_modify() return slurm.SUCCESS end
END
}

# jobs_get_comment TEXT: tries with a held job.
jobs_get_comment() {
    [[ $(job_field "$(submit -H --wrap true)" Comment) == "$1" ]]
}

# damage_plugin NAME: puts first in PluginDir a job_submit_lua.so in which that name is misspelt, as
# if a release had dropped it.
damage_plugin() {
    local folder=$CLUSTER/plugins
    install -d -m 755 "$folder"
    ln -sf "$(slurm_plugin_folder)/libslurmfull.so" "$folder"
    LC_ALL=C sed "s/$1/${1%?}X/g" "$(slurm_plugin_folder)/job_submit_lua.so" |
        put_file "$folder/job_submit_lua.so"
    slurm_conf "PluginDir=$folder:$(slurm_plugin_folder):$PREFIX/lib/slurm"
}
