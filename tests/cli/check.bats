#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# pilotguard check, on the files of a cluster that is not running.

load ../harness/bats
load ../harness/manual
load ../harness/arvados
load ../harness/check

STALE="error:plugin-version error:plugin-version" # what pretend_slurm causes

setup() {
    need_tool jq
    [[ ! ${SANDBOX_IS_PRIVATE-} ]] || export SLURM_USER=bob
    cluster_create
    guard_on
    guard_conf <<<'Profile=gateway MatchName=pilot-*'
    PLUGSTACK=$CLUSTER/etc/plugstack.conf
}

teardown() {
    cluster_stop
}

@test "a sound installation gets a summary and no finding" {
    guard_conf <<<$'Profile=gateway MatchName=pilot-*\nProfile=trial MatchName=t-* Mode=observe'
    guard_policy <<<'function pilot_submit(job) job.comment = "seen" end'
    run -0 pilotguard check
    assert_matches "$output" "Configuration +$GUARD_CONF"
    assert_matches "$output" "Policy +$CLUSTER/etc/pilotguard.lua"
    assert_matches "$output" "gateway +enforce +$GUARD_CONF:2"
    assert_matches "$output" "trial +observe"
    assert_equal "${lines[-1]}" "No fault found."
    finds ""
    assert_equal "$(reported slurm_release)" "$(slurmctld -V | cut -d ' ' -f 2)"
    assert_equal "$(reported 'profiles[1].mode')" observe
}

@test "each fault of the configuration gets its file, line and cause" {
    echo 'Profile=q MatchName=q Token=/srv/{sight}' | put_file "$CLUSTER/etc/more.conf"
    guard_conf <<<$'Profile=p MachName=x\nMode=loud\nInclude more.conf'
    finds "error:config-invalid error:config-invalid error:config-invalid"
    assert_contains "$SAID" "$GUARD_CONF:2: unknown key \"MachName\"; did you mean"
    assert_contains "$SAID" "$GUARD_CONF:3: Mode: \"loud\""
    assert_contains "$SAID" "more.conf:1: Token: {sight}"
}

@test "a policy that does not load is an error with its line" {
    guard_policy <<<$'function pilot_submit(job)\n  job.comment = = 1\nend'
    finds error:policy-load
    assert_contains "$SAID" pilotguard.lua:2:
    rm "$CLUSTER/etc/pilotguard.lua"
    finds error:policy-load
}

@test "an absent configuration is a finding, and a misspelt --config a failure" {
    rm "$GUARD_CONF"
    finds error:config-missing
    run -2 pilotguard check --config "$CLUSTER/typo.conf"
    assert_contains "$output" "cannot read $CLUSTER/typo.conf"
}

@test "a file of no bytes warns, since the daemons take it for broken" {
    : >"$GUARD_CONF"
    rm "$SLURM_CONF"
    finds "warning:config-empty info:not-checked" --config "$GUARD_CONF"
    assert_contains "$SAID" "$GUARD_CONF is empty"
}

@test "without slurm.conf, --init fails only if it cannot make the folders" {
    guard_conf <<END
ClaimDir=$CLUSTER/shared/claims
Profile=p MatchUser=no-such-user State=file StateSource=$CLUSTER/records/{name}
END
    rm "$SLURM_CONF"
    finds "warning:account-unknown warning:state-unreachable info:not-checked" --init --config "$GUARD_CONF"
    guard_conf <<<"ClaimDir=$GUARD_CONF/claims"
    rm -r "$CLUSTER/data"
    touch "$CLUSTER/data"
    finds "error:data-dir-unusable error:claim-dir-unusable info:not-checked" --init --config "$GUARD_CONF"
}

@test "without slurm.conf, what only a cluster could have is no error" {
    guard_conf <<<"ClaimDir=$CLUSTER/absent"$'\nProfile=p MatchUser=no-such-user'
    rm "$SLURM_CONF"
    finds "warning:account-unknown warning:claim-dir-unusable info:not-checked" --config "$GUARD_CONF"
    assert_contains "$SAID" "the installation was not checked"
}

@test "shadowed, unmatched and ownerless profiles are named" {
    guard_conf <<END
Profile=all MatchName=pilot-*
Profile=stfc MatchName=pilot-STFC-*
Profile=asked Bind=/srv
Profile=lost MatchUser=root,no-such-user MatchGroup=no-such-group
END
    finds "error:account-unknown error:account-unknown warning:profile-shadowed info:profile-unmatched"
    assert_contains "$SAID" "$GUARD_CONF:3: every job that matches profile \"stfc\" goes to \"all\""
    assert_contains "$SAID" "user no-such-user"
    assert_contains "$SAID" "group no-such-group"
}

@test "files that others can write are errors" {
    guard_policy <<<'function pilot_submit() end'
    chmod 666 "$GUARD_CONF" "$CLUSTER/etc/pilotguard.lua"
    chmod 777 "$CLUSTER/data"
    finds "error:file-unsafe error:file-unsafe error:data-dir-unusable"
}

@test "an owner whom the daemons distrust is an error even when that owner asks, but not in a draft" {
    need_root
    install -m 644 -o alice "$GUARD_CONF" "$WORK/draft.conf"
    finds warning:file-unsafe --config "$WORK/draft.conf"
    chown bob "$GUARD_CONF"
    finds ""
    chown alice "$GUARD_CONF"
    CHECK_AS=alice finds "error:file-unsafe info:not-checked"
}

@test "what root can use but SlurmUser cannot is found" {
    need_root
    chmod 600 "$GUARD_CONF"
    touch "$CLUSTER/data/kept"
    chown root "$CLUSTER/data"
    finds "error:file-unreadable error:data-dir-unusable" --init
    assert_equal "$(stat -c %U "$CLUSTER/data")" root
    slurm_conf SlurmUser=no-such-user
    finds error:account-unknown
}

@test "--init makes DataDir for SlurmUser and marks ClaimDir, once" {
    guard_conf <<<"ClaimDir=$CLUSTER/shared/claims"
    rmdir "$CLUSTER/data"
    finds "error:claim-dir-unusable warning:data-dir-missing"
    [[ ! -e $CLUSTER/data && ! -e $CLUSTER/shared ]]

    finds "" --init
    assert_equal "$(stat -c %U:%a "$CLUSTER/data")" "${SLURM_USER:-$(id -un)}:755"
    id=$(reported claim_dir_id)
    assert_matches "$id" '^.{8,}$'
    finds "" --init
    assert_equal "$(reported claim_dir_id)" "$id"
}

@test "a ClaimDir that is unmarked, open to all or impossible to make is an error" {
    guard_conf <<<"ClaimDir=$WORK"
    finds error:claim-dir-unusable
    assert_contains "$SAID" "lacks the mark"
    finds error:claim-dir-unusable --init --local
    assert_contains "$SAID" "writable by anyone"
    guard_conf <<<"ClaimDir=$SLURM_CONF/claims"
    finds error:claim-dir-unusable --init
}

@test "--init marks no local folder in a cluster of several hosts, unless it is told to" {
    guard_conf <<<"ClaimDir=$CLUSTER/shared/claims"
    cp "$SLURM_CONF" "$CLUSTER/alone.conf"
    for other in "NodeName=far[1-9]" MaxNodeCount=9 SlurmctldHost=elsewhere; do
        cp "$CLUSTER/alone.conf" "$SLURM_CONF"
        slurm_conf "$other"
        finds error:claim-dir-unusable --init
        assert_contains "$SAID" "$CLUSTER is on this host's own disk, and the cluster has other hosts"
        [[ ! -e $CLUSTER/shared ]]
    done
    finds "" --init --local
    finds "" --init
    run -2 pilotguard check --local
}

@test "--init leaves a bare mount point alone, and marks what is mounted there" {
    need_root
    mkdir "$CLUSTER/shared"
    guard_conf <<<"ClaimDir=$CLUSTER/shared/pilotguard/claims"
    finds error:claim-dir-unusable --init
    assert_contains "$SAID" "like a mount point that is not mounted"
    assert_equal "$(ls -A "$CLUSTER/shared")" ""

    slurm_conf "NodeName=far1"
    # Like NFS, it is none of the kinds that check knows for local.
    mount -t ramfs -o mode=755 share "$CLUSTER/shared"
    finds "" --init
    [[ -e $CLUSTER/shared/pilotguard/claims/.pilotguard-claims ]]
}

# As on an export that squashes root: it can become any user, but has no say over their files.
squash_root() {
    install -D /dev/stdin "$CLUSTER/bin/pilotguard" <<END
#!/bin/sh
[ "\$(id -u)" = 0 ] || exec $PREFIX/bin/pilotguard "\$@"
exec setpriv --bounding-set -dac_override,-dac_read_search,-chown,-fowner $PREFIX/bin/pilotguard "\$@"
END
    PATH=$CLUSTER/bin:$PATH
}

@test "a state source is tried as each user whose jobs would read it, not as root" {
    need_root
    install -d -m 700 -o alice "$CLUSTER/records"
    squash_root
    guard_conf <<<"Profile=p MatchUser=alice State=file StateSource=$CLUSTER/records/{name}"
    finds warning:claim-dir-unset
    CHECK_AS=bob finds "warning:claim-dir-unset info:not-checked"

    guard_conf <<<"Profile=p MatchUser=alice,bob State=file StateSource=$CLUSTER/records/{name}"
    finds "error:state-unreachable warning:claim-dir-unset"
    assert_contains "$SAID" "user bob cannot use $CLUSTER/records: Permission denied"

    guard_conf <<<"Profile=p MatchUser=bob State=file StateSource={work_dir}/record"
    cd "$CLUSTER/records" || return
    finds warning:claim-dir-unset
}

@test "where root is squashed, the remedies lead to a ClaimDir that works" {
    need_root
    install -d -m 755 -o alice "$CLUSTER/export"
    touch "$CLUSTER/export/other"
    claims=$CLUSTER/export/claims
    squash_root
    guard_conf <<<"ClaimDir=$claims"
    finds error:claim-dir-unusable --init
    assert_contains "$SAID" "Set ClaimUser="

    guard_conf <<<"ClaimDir=$claims ClaimUser=bob"
    finds error:claim-dir-unusable --init
    assert_contains "$SAID" "give it to ClaimUser=bob"
    install -d -m 700 -o bob "$claims"
    finds "" --init --local
    finds ""

    guard_conf <<<"ClaimDir=$claims"
    finds error:claim-dir-unusable
    assert_contains "$SAID" "Set ClaimUser="
    run -2 pilotguard claims
    assert_contains "$output" "set ClaimUser="
}

@test "a dead mount costs one deadline, and the other checks still run" {
    need_root
    mkdir "$CLUSTER/dead"
    exec {unanswered}<>/dev/fuse
    mount -i -t fuse -o "fd=$unanswered,rootmode=40000,user_id=0,group_id=0,allow_other" dead "$CLUSTER/dead"
    guard_conf <<<"LaunchTimeout=3s ClaimDir=$CLUSTER/dead/claims"
    slurm_conf JobSubmitPlugins=lua
    finds "error:no-answer error:job-submit-unlisted" || failed=yes
    exec {unanswered}>&-
    umount -lc "$CLUSTER/dead"
    [[ ! ${failed-} ]]
    assert_contains "$SAID" "ClaimDir $CLUSTER/dead/claims gave no answer within 3s"
}

@test "State= wants a ClaimDir and a source that exists" {
    guard_conf <<<"Profile=p MatchUser=root State=file StateSource=$CLUSTER/records/{name}"
    finds "error:state-unreachable warning:claim-dir-unset"
    mkdir "$CLUSTER/records"
    finds warning:claim-dir-unset
    assert_contains "$SAID" "slurmctld decides its locks"
}

@test "Arvados is asked with the credential, which is never printed" {
    need_tool socat openssl
    [[ -e $PREFIX/libexec/pilotguard/pilotguard-arvados ]] || lacking "a build with libcurl"
    arvados_start
    guard_conf <<END
ClaimDir=$CLUSTER/claims
Profile=p MatchUser=root State=arvados StateSource=$ARVADOS_URL StateCaFile=$ARVADOS/ca.pem \\
    StateTokenFile=$ARVADOS/reader.token
END
    finds "" --init
    cp "$ARVADOS"/{revoked,reader}.token
    finds error:state-unreachable
    assert_contains "$SAID" "does not accept the credential"
    assert_lacks "$REPORT" tokenofthetests
    chmod 644 "$ARVADOS/reader.token"
    finds error:credential-exposed
    assert_lacks "$REPORT" tokenofthetests
}

@test "a job_submit.lua whose slurm_job_modify has rules is told how to let verdicts pass" {
    guard_on lua,pilotguard
    script=$CLUSTER/etc/job_submit.lua
    printf '%s\r\n' 'function slurm_job_modify(a, b, c, d) -- no rules' $'\treturn slurm.SUCCESS' end >"$script"
    finds ""
    printf '%s\n' '-- comment:find("pilotguard")' 'function slurm_job_modify(job)' \
        'if not job.account then return slurm.ERROR end return slurm.SUCCESS end' >"$script"
    finds warning:job-submit-lua
    assert_contains "$SAID" 'comment:find("pilotguard") then return slurm.SUCCESS end'
    sed -i 's/^-- //' "$script"
    finds ""
}

@test "JobSubmitPlugins must end with pilotguard, wherever it is set" {
    guard_off
    finds "error:job-submit-unlisted error:spank-unlisted"
    guard_on pilotguard,lua
    finds warning:job-submit-not-last
    echo jobsubmitplugins=lua,job_submit/pilotguard >"$CLUSTER/etc/more.conf"
    slurm_conf "Include more.conf"
    finds ""
    rm "$CLUSTER/etc/more.conf"
    finds error:slurm-conf-invalid
}

@test "plugstack.conf is read as Slurm reads it" {
    mkdir "$PLUGSTACK.d"
    echo 'include plugstack.conf.d/*.conf' >"$PLUGSTACK"
    echo '#required spank_pilotguard.so' >"$PLUGSTACK.d/a.conf"
    finds error:spank-unlisted
    printf '\nrequired\tspank_pilotguard.so # guard' >"$PLUGSTACK.d/b.conf"
    finds ""
    echo 'optional spank_pilotguard.so conf=/etc/x' >"$PLUGSTACK.d/b.conf"
    finds "warning:spank-optional warning:spank-argument"
    assert_contains "$SAID" b.conf:1:
    echo 'Required spank_pilotguard.so' >"$PLUGSTACK"
    finds error:spank-unlisted
    printf 'required spank_pilotguard.so\r\n' >"$PLUGSTACK"
    finds error:plugin-missing
    assert_contains "$SAID" 'spank_pilotguard.so\x0d'
    echo 'include plugstack.conf' >"$PLUGSTACK"
    finds "error:slurm-conf-invalid error:spank-unlisted"
}

@test "the file that config= names must be the same as the controller's" {
    slurm_conf SlurmctldParameters=enable_configless
    echo "required spank_pilotguard.so config=$CLUSTER/node.conf" >"$PLUGSTACK"
    finds warning:config-differs
    cp "$GUARD_CONF" "$CLUSTER/node.conf"
    finds ""
    echo Mode=off >>"$CLUSTER/node.conf"
    finds warning:config-differs
}

# configless RELEASE
configless() {
    pretend_slurm "$1"
    slurm_conf SlurmctldParameters=enable_configless
    mkdir -p "$CLUSTER/records"
    STATE="Profile=p MatchUser=$(id -un) State=file StateSource=$CLUSTER/records/{name}"
}

@test "configless nodes lack nothing, but for State=, ClaimDir and pilot_launch" {
    configless 23.11.0
    guard_policy <<<'function pilot_submit(job) job.comment = "seen" end'
    finds "$STALE"
    guard_policy <<<'function pilot_launch() end'
    finds "$STALE warning:configless"
    assert_contains "$SAID" "pilot_launch needs"
    assert_contains "$SAID" "include pilotguard.conf"
    guard_conf <<<"$STATE"
    finds "$STALE warning:claim-dir-unset warning:configless"
    assert_contains "$SAID" 'State= in profile "p" needs'
    guard_conf <<<"ClaimDir=$CLUSTER/claims"
    finds "$STALE warning:configless" --init
    cp "$GUARD_CONF" "$CLUSTER/node.conf"
    echo "required spank_pilotguard.so config=$CLUSTER/node.conf" >"$PLUGSTACK"
    finds "$STALE"
}

# deliver NAME...: has configless Slurm send those files.
deliver() {
    printf '%s\n' '--[[' "${@/#/include }" ']]' | put_file "$CLUSTER/etc/scrun.lua"
}

@test "Slurm's delivery is recognised from 23.11 on, with the files that pilotguard.conf includes" {
    configless 23.11.0
    guard_conf <<<$'Policy=site.lua PolicyTimeout=10s\nInclude more.conf'
    echo 'Profile=p MatchName=p' >"$CLUSTER/etc/more.conf"
    echo 'function pilot_launch() require("rules") end' >"$CLUSTER/etc/site.lua"
    echo 'return {}' >"$CLUSTER/etc/rules.lua"
    deliver pilotguard.conf site.lua rules.lua
    finds "$STALE"
    pretend_slurm 23.02.7
    finds "$STALE warning:configless"
    assert_contains "$SAID" config=PATH
}

@test "a file that Slurm would not deliver, or that nodes would look for elsewhere, is named" {
    configless 23.11.0
    mkdir "$CLUSTER/etc/lib"
    echo 'return {}' | tee "$CLUSTER"/etc/{rules,lib/deep}.lua "$CLUSTER/far.lua"
    echo 'function pilot_launch() require("rules") require("lib.deep") end' >"$CLUSTER/etc/site.lua"
    guard_conf <<<"Policy=site.lua PolicyTimeout=10s"
    deliver pilotguard.conf site.lua lib/deep.lua
    echo ' include rules.lua' >>"$CLUSTER/etc/scrun.lua"
    finds "$STALE warning:delivery-incomplete warning:delivery-incomplete"
    assert_contains "$SAID" "include rules.lua"
    assert_contains "$SAID" "lib/deep.lua is in a subfolder"

    echo 'function pilot_launch() end' | tee "$CLUSTER"/{etc/site,far}.lua
    guard_conf <<<"Policy=$CLUSTER/etc/site.lua PolicyTimeout=10s"
    finds "$STALE warning:delivery-incomplete"
    assert_contains "$SAID" "by its absolute path"
    guard_conf <<<"Policy=$CLUSTER/far.lua PolicyTimeout=10s"
    finds "$STALE info:delivery-incomplete"
}

@test "a listed file that is absent, and a listed credential, are errors" {
    configless 23.11.0
    deliver pilotguard.conf gone.lua pilotguard.conf
    finds "error:delivery-missing $STALE"
    assert_contains "$SAID" "scrun.lua includes gone.lua"

    install -m 600 /dev/stdin "$CLUSTER/etc/arvados.token" <<<secret
    guard_conf <<END
Profile=p MatchUser=root Mode=off State=arvados StateSource=https://localhost:1 \\
    StateTokenFile=$CLUSTER/etc/arvados.token
END
    deliver pilotguard.conf arvados.token
    finds "error:credential-exposed $STALE"
}

@test "a node without pilotguard.conf is at no fault, unless config= promises one" {
    rm "$GUARD_CONF"
    slurm_conf SlurmctldHost=elsewhere
    finds info:config-missing
    echo "required spank_pilotguard.so config=$CLUSTER/node.conf" >"$PLUGSTACK"
    finds warning:config-missing
}

@test "a node follows config=, and needs no controller plugin" {
    mv "$GUARD_CONF" "$CLUSTER/node.conf"
    echo "required $PREFIX/lib/slurm/spank_pilotguard.so config=$CLUSTER/node.conf" >"$PLUGSTACK"
    slurm_conf SlurmctldHost=elsewhere "PluginDir=$(slurm_plugin_folder)"
    finds ""
    assert_equal "$(reported config)" "$CLUSTER/node.conf"
}

@test "a plugin outside PluginDir gets the line that would find it" {
    sed -i /^PluginDir=/d "$SLURM_CONF"
    finds error:plugin-missing
    assert_contains "$SAID" "Set PluginDir=$(slurm_plugin_folder):$PREFIX/lib/slurm"
}

@test "plugins are compared with the Slurm that is installed, not the one they were built for" {
    pretend_slurm 99.05.1-0rc1
    finds "$STALE"
    assert_contains "$SAID" "but 99.05.1 is installed"
}

@test "a plugin that was cut short is damaged" {
    head -c 5000 "$PREFIX/lib/slurm/spank_pilotguard.so" >"$CLUSTER/spank_pilotguard.so"
    echo "required $CLUSTER/spank_pilotguard.so" >"$PLUGSTACK"
    finds error:plugin-damaged
}

@test "a missing worker is found" {
    need_root
    # shellcheck disable=SC2016 # the inner shell expands it
    run -1 unshare --mount sh -c 'mount -t tmpfs none "$0" && pilotguard check' "$PREFIX/libexec/pilotguard"
    assert_matches "$output" "error: worker-missing: cannot run [^ ]*/pilotguard-launch"
    assert_matches "$output" "warning: worker-missing: cannot run [^ ]*/pilotguard-policy"
}

@test "before Slurm 23.11.5, RequeueExit matters to every pilot" {
    pretend_slurm 23.11.4
    slurm_conf RequeueExit=1-9,76
    finds "$STALE warning:requeue-exit"
    slurm_conf RequeueExit=1,76-77 RequeueExitHold=75
    finds "$STALE error:requeue-refusal error:requeue-refusal"
}

@test "from Slurm 23.11.5 on, RequeueExit matters only with Requeue=allow" {
    pretend_slurm 23.11.5
    slurm_conf RequeueExit=78
    finds "$STALE info:requeue-exit"
    guard_conf <<<'Profile=p MatchName=p Requeue=allow'
    finds "$STALE error:requeue-refusal"
}

@test "forced requeues and cloud nodes are explained" {
    pretend_slurm 23.02.1
    slurm_conf PrologFlags=Alloc,forcerequeueonfail "NodeName=cloud1 State=CLOUD"
    finds "$STALE warning:cloud-nodes info:requeue-prolog"
    slurm_conf PrologFlags=Alloc SchedulerParameters=defer,requeue_on_resume_failure
    finds "$STALE warning:cloud-nodes"
    assert_contains "$SAID" "Slurm 23.02.1 ignores"
    pretend_slurm 25.05.0
    finds "$STALE info:requeue-resume"
}

@test "a partition or a QOS that preempts by requeue is named, with the profiles that it can end" {
    guard_conf <<<$'Profile=any MatchName=a\nProfile=top MatchPartition=high\nProfile=again MatchName=b Requeue=allow'
    slurm_conf PreemptType=preempt/partition_prio PreemptMode=REQUEUE \
        "PartitionName=high PriorityTier=5" "PartitionName=killed PreemptMode=CANCEL"
    finds info:requeue-preempt
    assert_contains "$SAID" "partition main preempts by requeue. There a preemption ends an enforced pilot of any for good"
    slurm_conf PreemptMode=SUSPEND,GANG
    finds ""
    slurm_conf PreemptType=preempt/qos PreemptMode=REQUEUE
    finds info:requeue-preempt
    assert_contains "$SAID" "pilot of any, top for good"
}

@test "the manual lists every reason, and no other" {
    assert_equal "$(section reference/reasons.md "pilotguard check" | grep -oP '^\| .\K[a-z-]+(?=. \| (error|warning|info))' | sort)" \
        "$(grep -oP '^FAULT\(\w+, "\K[^"]+' "$TOP/cli/check/faults.def" | sort)"
}
