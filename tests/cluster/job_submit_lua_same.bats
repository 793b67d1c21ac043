#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# One stream of jobs and updates goes to Slurm's job_submit/lua, and then to JobSubmitLua. What the
# script saw, what the clients were told and the jobs that came of it must be the same.

load ../harness/bats
load ../harness/accounting
load ../harness/job_submit_lua

# The linker keeps "name" as the end of "user_name", so each such ending is a word too.
words_of_plugin() {
    strings -n 3 "$(slurm_plugin_folder)/job_submit_lua.so" | grep -xE '[a-z_0-9]+' |
        awk '{ do print; while (sub(/^[a-z0-9]*_/, "")) }' | grep . | sort -u
}

# Slurm's plugin notices a change to the jobs or reservations only in a later second.
await_next_second() {
    wait_until bash -c "((EPOCHSECONDS > $EPOCHSECONDS))"
}

# tell ACCOUNT COMMAND...: notes what a client prints, and its status.
tell() {
    local status=0
    echo "\$ $*"
    as "$1" env GIVEN=given "${@:2}" 2>&1 || status=$?
    echo "status $status"
} >>"$SEEN/clients"

hold() {
    tell "$1" sbatch -H -J "$2" "${@:3}" --wrap true
}

send_reads() {
    printf '#!/bin/sh\ntrue\n' | put_file "$WORK/job.sh"
    hold alice read
    hold bob read -p small -A physics -t 5 --mem 1 -N 1-2 -c 2 --mail-type END --nice=3 \
        --comment 'é "quoted"' --begin 2035-01-01 --export ALL,X=1
    hold root read
    hold alice read --array 1-9%2 --mem-per-cpu 1
    tell alice sbatch -H -J read job.sh one '' 'three 3'
    tell alice sbatch -H -J read -n 1 : -J read -n 2 -p small job.sh
    tell alice sbatch -J read --test-only --reservation absent --wrap true
    tell alice srun -Q -J read true
    tell alice scontrol update JobId=1 Comment=read TimeLimit=3
    tell root scontrol update JobId=2 Comment=read
    tell alice scontrol update JobId=4_3 Comment=read
    tell alice scontrol update JobId=5 Comment=read
    scontrol update PartitionName=small MaxTime=200 AllowGroups=bob
    hold alice read
    scontrol update PartitionName=small AllowGroups=ALL
}

send_writes() {
    local value
    for value in number digits text empty; do
        hold alice "write:$value"
        tell alice scontrol update JobId=1 "Comment=write:$value"
    done
    hold alice edit --comment gone
    hold alice edit --array 1-3
    tell alice sbatch -H -J edit : -J edit job.sh
    tell alice srun -Q -J edit true
    tell root scontrol update JobId=2 Comment=edit
}

send_answers() {
    local answer
    for answer in nothing denied failure word digits half false newer error format; do
        hold alice "answer:$answer"
        tell root scontrol update JobId=3 "Comment=answer:$answer"
    done
    tell alice srun -Q -J answer:denied true
    hold alice constants
    hold alice system
}

send_at_once() {
    local client job
    for client in 1 2 3 4 5 6; do
        for job in {1..15}; do
            as_user sbatch -H -J "count:$client.$job" --wrap true >/dev/null
        done 2>"$SEEN/client.$client" &
    done
    wait
    squeue -h -o '%j %k' | grep ^count | sort >"$SEEN/crowd"
}

no_job_runs() {
    [[ ! $(squeue -h -t running,completing) ]]
}

# run_stream NAME: on a controller with no jobs. What is seen goes to $CLUSTER/NAME.
run_stream() {
    export SEEN=$CLUSTER/$1
    mkdir "$SEEN"
    words_of_plugin >"$SEEN/names"
    : >"$CLUSTER/log/slurmctld.log"
    rm -f "$CLUSTER"/state/job_state*
    controller_start -c
    node_start c1
    daemon_await c1 node_is_up c1
    await_next_second
    scontrol create Reservation=daily StartTime=2035-01-01 Duration=60 Users=alice Nodes=c1 Flags=daily
    scontrol create Reservation=whole StartTime=2034-01-01 Duration=9 Accounts=physics Nodes=ALL
    send_reads
    send_writes
    send_answers
    wait_until no_job_runs
    # These depend on the clock, or on whether the scheduler has made a pass yet.
    scontrol show job | grep -vE 'Time=2|Eval=2|AccrueTime|AllocNode|SLUID' |
        sed -E 's/(Reason|RunTime)=[^ ]*//' >"$SEEN/jobs"
    # Enough jobs for slurm.jobs to be read both by job and by column.
    as bob submitter 260 filler 1 1
    await_next_second
    scontrol update JobId=1 Comment=stirred
    hold alice queue
    send_at_once
    # Slurm's own lines name the script that it was given, which is not the same file.
    grep -E 'lua.*(answering|\.lua:|unrecognized)' "$CLUSTER/log/slurmctld.log" | cut -d ' ' -f 2- |
        sed -E 's/0x[0-9a-f]+//; s,/etc/(job_submit|site).lua: ,: ,' >"$SEEN/log"
    scontrol delete Reservation=daily && scontrol delete Reservation=whole
    daemon_crash c1
    daemon_stop slurmctld
}

add_accounts() {
    local account
    sacctmgr -iQ add cluster private
    sacctmgr -iQ add qos high Priority=70
    for account in biology physics; do
        sacctmgr -iQ add account "$account" QOS=normal,high
        sacctmgr -iQ add user alice "Account=$account" DefaultQOS=high
    done
    sacctmgr -iQ modify user alice set DefaultAccount=biology
    sacctmgr -iQ add user bob Account=physics
    sacctmgr -iQ add user bob Account=physics Partition=small DefaultQOS=normal
    ! slurm_at_least 23.02 || sacctmgr -iQ modify user alice set Comment=noted
}

setup_file() {
    need_root
    need_tool mariadbd slurmdbd
    cluster_create 1
    accounting_on
    provide_modules
    export SCRIPTS
    slurm_conf "PartitionName=small Nodes=ALL MaxTime=120 DefMemPerCPU=1 AllowQos=normal,high" \
        "PartitionName=alices Nodes=ALL AllowGroups=alice MaxNodes=1 Alternate=main Hidden=YES" \
        "PartitionName=roots Nodes=ALL RootOnly=YES PriorityTier=4 TRESBillingWeights=CPU=2" \
        "PartitionName=rootless Nodes=ALL DisableRootJobs=YES DenyAccounts=biology State=DOWN"
    munge_start
    accounting_allow_associations
    accounting_start
    add_accounts >/dev/null

    slurm_conf JobSubmitPlugins=lua
    put_file "$CLUSTER/etc/site.lua" <"$SCRIPTS/site.lua"
    printf 'dofile("%s")\n' "$CLUSTER/etc/site.lua" "$SCRIPTS/witness.lua" |
        put_file "$CLUSTER/etc/job_submit.lua"
    run_stream slurm

    slurm_conf JobSubmitPlugins=pilotguard,lua
    guard_conf <<<"JobSubmitLua=site.lua JobSubmitLuaTimeout=30s"
    put_file "$CLUSTER/etc/job_submit.lua" <"$SCRIPTS/witness.lua"
    run_stream ours
}

# same TOPIC PART...: both runs wrote the same on this topic, and that has each part.
same() {
    local part
    diff -u "$CLUSTER/slurm/$1" "$CLUSTER/ours/$1" | head -n 60 | { ! grep .; }
    for part in "${@:2}"; do
        grep -qF -- "$part" "$CLUSTER/ours/$1" || fail "$1 lacks: $part"
    done
}

@test "the script ran in a worker, and never failed there" {
    log_has slurmctld 'pilotguard: loaded .*/site.lua'
    run -1 log_has slurmctld 'JobSubmitLua'
}

@test "every field of a request and of job_rec reads the same" {
    same read 'job_desc.argv {0=string' 'job_desc.array_inx string 1-9%2' 'job_desc.het_job_offset 1' \
        'job_desc.user_name string alice' 'job_rec.script string #!/bin/sh' \
        'job_rec.argv {1=string' 'job_rec.array_task_id 3' 'environment.GIVEN string given'
}

@test "the default account and QOS are those of slurmdbd" {
    same read 'job_desc.default_account string biology' 'job_desc.default_qos string high' \
        'job_desc.default_qos string normal'
    ! slurm_at_least 24.11 || same read 'assoc_qos string high,normal' 'assoc_comment string noted'
}

@test "part_list has the same partitions for each user, and follows a change" {
    alice=$(id -u alice) bob=$(id -u bob)
    same partitions "user $alice part_list[alices].alternate string main" 'user 0 part_list[roots]' \
        'part_list[small].max_time 120' 'part_list[main].flag_default 1'
    run -1 grep -F -e "user $bob part_list[alices]" -e 'user 0 part_list[rootless]' "$CLUSTER/ours/partitions"
}

@test "slurm.jobs and slurm.reservations are the same" {
    same queue 'jobs[1].comment string stirred' 'jobs[2].qos string high' '.array_task_cnt 8'
    same reservations 'reservations[daily].users string alice' 'reservations[whole].duration 9' \
        '.full_nodes boolean'
}

@test "every field is written the same, and reaches slurmctld" {
    same write 'text time_limit false' 'number comment true'
    same witness 'job_desc.cpus_per_task 7' 'job_desc.time_limit 65543' 'job_desc.wckey string two' \
        'environment.ADDED string new' 'environment.GIVEN string changed' '# added'
}

@test "clients get the same messages and codes, after a Lua error too" {
    same clients 'first denied' second 'Access/permission denied' 'status 0' 'status 1'
}

@test "the jobs that result are the same" {
    same jobs 'AdminComment=by the site' 'Nice=5' 'HetJobOffset=1' 'JobName=answer:word'
}

@test "slurmctld's log has the script's lines and errors" {
    same log 'lua: answering denied' 'site.lua:'
}

@test "constants, commands, native modules and globals are the same" {
    same constants 'CLUSTER_NAME private' 'NO_VAL64 1.8'
    same system ' 42 '
}

@test "concurrent clients each get their own answer, from one Lua state" {
    same count
    same crowd 'count:6.15 6.15 of alice'
    assert_equal "$(sort -u "$CLUSTER/ours/count" | wc -l)" 90
    for client in 1 2 3 4 5 6; do
        same "client.$client" "you are $client.15"
    done
}
