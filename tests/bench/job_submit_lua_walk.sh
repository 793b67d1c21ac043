# SPDX-License-Identifier: GPL-2.0-or-later
# A site's job_submit.lua that walks a very deep queue, under the default timeout and memory.
set -euo pipefail
source "$TOP/tests/harness/cluster.bash"

: "${QUEUED:=150000}"

cluster_create 1
trap cluster_stop EXIT
slurm_conf "MaxJobCount=$((QUEUED + 1000))" MessageTimeout=60 SchedulerType=sched/builtin
guard_on
put_file "$CLUSTER/etc/job_submit.lua" <<'END'
function slurm_job_submit(job_desc, _, uid)
    local own = 0
    for _, job in pairs(slurm.jobs) do
        if job.user_id == uid and job.partition == "main" and job.name == "other" then own = own + 1 end
    end
    job_desc.comment = own
    return slurm.SUCCESS
end
function slurm_job_modify() return slurm.SUCCESS end
END
munge_start
controller_start
submitter "$QUEUED" other 1 1
guard_conf_in_force <<<"JobSubmitLua=job_submit.lua"
for _ in 1 2 3; do
    began=${EPOCHREALTIME/./}
    job=$(sbatch --parsable -H -o /dev/null --wrap true)
    echo "The script counted $(job_field "$job" Comment) jobs, and sbatch took $(((${EPOCHREALTIME/./} - began) / 1000)) ms"
done
