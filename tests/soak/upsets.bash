# SPDX-License-Identifier: GPL-2.0-or-later
# What goes wrong during a round. upset_NAME is repeated while the round's jobs come in, and fails
# if the plugin does not recover.

# submitter_is_told JOB_NAME TEXT
submitter_is_told() {
    [[ $(submit --test-only -J "$1" --wrap true 2>&1) == *"$2"* ]]
}

policy_is_in_force() {
    submitter_is_told pilot-banned-probe "banned by revision ${REVISION-0}."
}

script_is_in_force() {
    submitter_is_told site-probe "site revision ${REVISION-0}."
}

upset_nothing() {
    :
}

upset_reconfigure() {
    scontrol reconfigure && wait_until policy_is_in_force && sleep 2
}

# The reconfigure finds neither pilotguard.conf, nor the policy, nor the name in MatchUser.
upset_reconfigure_while_away() {
    local policy=$CLUSTER/etc/pilotguard.lua entry status=0
    entry=$(getent passwd "$FACTORY")
    mv "$GUARD_CONF"{,.away} && mv "$policy"{,.away} || return
    rename_last_user "${entry/#f/F}"
    upset_reconfigure && script_is_in_force || status=$?
    rename_last_user "$entry"
    mv "$policy"{.away,} && mv "$GUARD_CONF"{.away,} && return "$status"
}

# In place and to a line of the same length, since other processes are reading the file.
rename_last_user() {
    dd of=/etc/passwd bs=1 conv=notrunc status=none seek=$(($(wc -c </etc/passwd) - ${#1} - 1)) <<<"$1"
}

DEEP_PILOTS=100 DEEP_SLOTS=4

deep_pilots_are_put_off() {
    [[ $(squeue -h -n deep -o %r) == *BeginTime* ]]
}

deep_pilots_have_ended() {
    local jobs
    jobs=$(squeue -h -n deep) && [[ -z $jobs ]]
}

# A token dies under a deep queue, and is replaced. Two waves may be lost, and the probes meanwhile.
upset_deep_queue() {
    local ran n
    mint_token "$WORK/deep/idtoken" pool.example.org -60
    install -m 666 /dev/null "$WORK/deep/runs"
    for ((n = 0; n < DEEP_PILOTS; n++)); do
        submit -H -J deep -c 40 -o /dev/null --wrap 'echo >>deep/runs' || return
    done | paste -sd , | xargs scontrol release
    wait_until -t 120 deep_pilots_are_put_off && mint_token "$WORK/deep/idtoken" &&
        wait_until -t 600 deep_pilots_have_ended || return
    ran=$(wc -l <"$WORK/deep/runs")
    echo "a dead token cost $((DEEP_PILOTS - ran)) of $DEEP_PILOTS waiting pilots"
    ((ran >= DEEP_PILOTS - 2 * DEEP_SLOTS - 1))
}

# edit_and_await PATH LOG_REGEX: replaces the file, and waits for one more such line in the log.
edit_and_await() {
    logs_anew slurmctld "$2" put_file "$1"
}

# Breaks each file, and then mends it.
upset_edit() {
    local policy=$CLUSTER/etc/pilotguard.lua settings
    REVISION=$((${REVISION-0} + 1)) settings=$(sed 's/ # revision.*//' "$GUARD_CONF")
    edit_and_await "$policy" 'last good version stays' <<<'function (' &&
        edit_and_await "$GUARD_CONF" 'last good configuration stays' <<<"$settings Nonsense=1" &&
        edit_and_await "$GUARD_CONF" 'loaded .*pilotguard.conf' <<<"$settings # revision $REVISION" &&
        sed "s/REVISION = 0/REVISION = $REVISION/" "$TOP/tests/soak/policy.lua" | put_file "$policy" &&
        wait_until policy_is_in_force && edit_script
}

edit_script() {
    local script=$CLUSTER/etc/job_submit.lua
    edit_and_await "$script" 'JobSubmitLua does not load' <<<'function (' &&
        sed "s/REVISION = 0/REVISION = $REVISION/" "$TOP/tests/soak/job_submit.lua" | put_file "$script" &&
        wait_until script_is_in_force
}

# The site's script exits. One worker dies of a greedy policy, and then all the policy's are killed.
upset_kill_workers() {
    submitter_is_told site-exit "tried to end the process" && wait_until script_is_in_force || return
    wait_until submitter_is_told pilot-named-greedy PolicyMemory &&
        wait_until workers_are_back &&
        { policy_workers | xargs kill -KILL || :; } && # one may just have gone
        wait_until policy_is_in_force
}

workers_are_back() {
    (($(policy_workers | wc -l) == 2))
}

upset_fill_disk() {
    local before
    before=$(dropped_lines)
    cat /dev/zero >"$CLUSTER/data/filler" 2>/dev/null || :
    for _ in {1..20}; do submitter_is_told pilot-banned-probe banned || return; done
    sleep 1
    rm "$CLUSTER/data/filler"
    note_launched disk_full
    wait_until dropped_lines_exceed "$before"
}

dropped_lines() {
    pilotguard metrics | sed -n 's/^pilotguard_journal_dropped_lines_total //p'
}

dropped_lines_exceed() {
    (($(dropped_lines) > $1))
}
