#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Slurm takes an account or a QOS in any letter case, and so must a profile.

load ../harness/bats
load ../harness/accounting
load ../harness/backoff

setup_file() {
    need_root
    need_tool mariadbd slurmdbd
    cluster_create 1
    accounting_on
    slurm_conf AccountingStorageEnforce=associations,qos
    guard_on
    guard_conf <<END
Profile=account MatchAccount=Physics Token=$WORK/absent BackoffAfter=0
Profile=qos MatchQOS=pilot Token=$WORK/absent BackoffAfter=0
Profile=vo MatchAccount=vo-{VO} Token=$WORK/{VO}
END
    munge_start
    accounting_allow_associations
    accounting_start
    sacctmgr -i add cluster private
    sacctmgr -i add account other,physics,vo-cms,vo-lhcb
    sacctmgr -i add qos pilot
    sacctmgr -i add user "$JOB_USER" account=other,physics,vo-cms,vo-lhcb defaultaccount=other \
        qos=normal,pilot defaultqos=normal
    cluster_start
}

@test "an account or a QOS matches in any case, for sbatch, srun and explain" {
    for option in --account={physics,PHYSICS} --qos=Pilot; do
        profile=${option%=*}
        job=$(run_job "$option" --wrap true)
        assert_matches "$(job_comment "$job")" "profile=${profile#--},.*reason=token-missing"
        run -78 as_user srun "$option" true
        run -1 as_user pilotguard explain "$option" --wrap true
        assert_contains "$output" token-missing
    done
    job=$(run_job -A Other --qos=Normal --wrap true)
    assert_equal "$(job_field "$job" JobState) $(job_comment "$job")" "COMPLETED "
}

@test "letter case makes no second source" {
    for account in vo-cms VO-CMS vo-Cms; do fail_pilots 1 -A "$account"; done
    job=$(submit -A Vo-cmS --wrap true)
    assert_equal "$(delay_of "$job")" 30
    assert_contains "$(job_comment "$job")" profile=vo,VO=cms
}

@test "list and pause find such a source as its account was typed" {
    pilotguard pause vo --capture VO=LHCb
    job=$(submit -A vo-LHCB --wrap true)
    (($(delay_of "$job") > 0))
    assert_equal "$(pilotguard list --capture VO=LHCb --json | jq -c '[.pilots[].job_id]')" "[$job]"
}
