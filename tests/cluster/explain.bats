# SPDX-License-Identifier: GPL-2.0-or-later
# pilotguard explain against the real sbatch, and on jobs that the controller has.

load ../harness/bats

setup_file() {
    cluster_create 3
    slurm_conf GresTypes=gpu
    guard_on
    guard_conf <<END
Profile=shown MatchEnv=SHOW_FIELDS
Profile=gateway MatchName=pilot-{site}-* Bind=$WORK/{site}
Profile=by-id MatchName=by-id Bind=$WORK/job-{job_id}
Profile=by-env MatchEnv=SITE={site} Token=env:TOKEN Bind=$WORK/{site}
END
    fields=$(grep -oP '^(TEXT|NUMBER)\(\K\w+' "$TOP/plugins/core/fields.def" | grep -vx script | xargs)
    guard_policy <<END
function pilot_submit(job)
    if job.profile ~= "shown" then return end
    for name in ("$fields"):gmatch("%S+") do
        slurm.log_user("%s", "field " .. name .. "=" .. tostring(job[name]))
    end
    return pilot.refuse("shown")
end
END
    cluster_start
    mkdir -p "$WORK/GOOD" "$WORK/sub"
}

# fields_by COMMAND...: the job as the policy gets it, or nothing if it never gets that far.
fields_by() {
    SHOW_FIELDS=1 as_user "$@" 2>&1 | grep -o 'field .*' || :
}

# both_read DIRECTIVES [OPTION...]: sets by_sbatch and by_explain.
both_read() {
    printf '#!/bin/sh\n#SBATCH %s\ntrue\n' "$1" | put_file "$WORK/job.sh"
    by_sbatch=$(fields_by sbatch "${@:2}" job.sh)
    by_explain=$(fields_by pilotguard explain "${@:2}" job.sh)
}

agree() {
    both_read "$@"
    [[ $by_sbatch == "$by_explain" ]] || fail "$*" "$(diff <(echo "$by_sbatch") <(echo "$by_explain"))"
}

accepted_alike() {
    agree "$@"
    assert_contains "$by_sbatch" "field name="
}

@test "words are cut as sbatch cuts them" {
    accepted_alike '--job pilot-a --part=main --comm "a # b" # -A no'
    accepted_alike "-Jit\\'s -A 'a b'c#d"
    accepted_alike $'-J\n#SBATCH next-line\n\n  # note\n #SBATCH -A indented\n#SBATCH-qglued'
    accepted_alike $'-J a "" -A dropped\n#SBATCH --comment=""\ntrue\n#SBATCH -A late'
    accepted_alike '-vHkoff -sJ name --propagate --open-mode append --no-kill --'
    agree '-J a\ b'
}

@test "tasks, nodes and CPUs are worked out as sbatch works them out" {
    for line in '-N 2 --ntasks-per-node=3' '--tasks-per-node 2 -c 4' '-N 1-3 --ntasks-per-node 2' \
        '-N 2' '-N 3 -n 2' '-N 1-3 -n 2' '-n 5 --ntasks-per-node 2' '-n 4 -c 2 --mincpus 3' \
        '-N 2 -n 8 -O' '-w c2,c1' '-w c[1-2] -N 3 -x c3' '-N 2 --sockets-per-node 2 --cores-per-socket 3' \
        '--threads-per-core 2 --ntasks-per-socket 2'; do
        accepted_alike "$line"
    done
}

@test "paths, times and other values come out as sbatch sends them" {
    for line in '-D /tmp -o logs/%j.out' '-D /tmp -D sub -e err -i in' '-o none -e /tmp/e' \
        '-t 1-2:3 --time-min 0:30 --mem 2G --tmp 100' '-t 0 --mem-per-cpu=512 --nice' \
        '--begin 2099-01-02T03:04 --priority 7 --switches 2@60' '--mail-type END,fail --mail-user a@b' \
        '--mail-type ALL --mail-type TIME_LIMIT_80' '--exclusive=user --no-requeue' \
        '--exclusive --requeue -a 1-3 -d singleton -C x -L y --wckey k --reservation r' \
        '--gres gpu:2' '--gres none' '--gpus-per-node 1' '-n 1 -c 2 --gpus-per-task 1'; do
        accepted_alike "$line"
    done
}

@test "the command line beats the environment, which beats the script" {
    SBATCH_ACCOUNT=variable SBATCH_QOS=variable accepted_alike '-A script -q script -J script -D /tmp' \
        --qos line --chd sub
}

@test "what sbatch rejects is an error" {
    for line in '-J a one hour' '-J "open' '-J a : -n 1' '--ntasks-per 2' '--no-such-option' '-Z' \
        '--hold=yes' '-J' '-N 3-2' '-t soon' '--mem 1 --mem-per-cpu 1' '--exclusive=all' \
        '--mail-type sometimes' '--begin never'; do
        agree "$line"
        assert_equal "$by_sbatch" ""
        run -2 as_user pilotguard explain job.sh
    done
}

@test "numbers and sizes are taken or rejected as by sbatch" {
    for line in '-t -1' '--time-min -1' '-N 1k' '-N 1-2K' '--mem 4GB' '--mem 4g --tmp 1T' '--mem 1500K'; do
        accepted_alike "$line"
    done
    for line in '-n 0' '-c 0' '--ntasks-per-node=0' '--tasks-per-node=0' '--mem=4GiB' \
        '--mem-per-cpu=1MiB' '--tmp=1GiB' '-t 1-2-3' '-N 1kk' --ntasks-per-socket=0 \
        --threads-per-core=0 --mincpus=0 --switches=0; do
        agree "$line"
        run -2 as_user pilotguard explain job.sh
    done
}

@test "a #PBS or #BSUB line gets a warning as far down as sbatch reads it" {
    for directive in '#PBS -N' '#BSUB -J'; do
        for commands in 1 100 101; do
            both_read "-A a$(printf '\ntrue%.0s' $(seq "$commands"))"$'\n'"$directive foreign"
            [[ $by_sbatch == *name=foreign* ]] && read=true || read=false
            assert_equal "$commands $(explained 'any(.findings[]; .reason == "sbatch-directives")' job.sh)" \
                "$commands $read"
        done
    done
}

# explained FILTER ARGUMENT...
explained() {
    as_user pilotguard explain --json "${@:2}" | jq -c "$1"
}

@test "--job explains a queued job with its script, under the configuration or a draft" {
    # shellcheck disable=SC2016 # the job expands it
    job=$(submit -H -J pilot-BAD-1 --wrap 'apptainer run -B /etc,${DATA:-/gone}:/d image')
    assert_equal "$(explained '[.job.profile, .captures.site, .verdict, .findings[].reason, .binds[].status]' --job "$job")" \
        '["gateway","BAD","refused","bind-missing","present","unknown"]'

    put_file "$WORK/draft.conf" <<<'Profile=draft MatchName=pilot-* MatchScript=condor'
    assert_equal "$(explained '[.job.profile, .profile, .misses[].key]' --job "$job" --config draft.conf)" \
        '["gateway",null,"MatchScript"]'
    put_file "$WORK/draft.conf" <<<'Profile=draft MatchScript=apptainer'
    assert_equal "$(explained '[.profile, .verdict, .edits.admin_comment]' --job "$job" --config draft.conf)" \
        '["draft","start","pilotguard:profile=draft"]'
}

@test "--job takes from the tag what Slurm does not give out, and says what it cannot check" {
    job=$(submit -H --export=SITE=GOOD,TOKEN=x --wrap true)
    assert_equal "$(explained '[.profile, .captures.site, .verdict, .job.unchecked]' --job "$job")" \
        '["by-env","GOOD","start",["Token"]]'
    job=$(submit -H --pilot-bind /gone --wrap true)
    assert_equal "$(explained '[.profile, .findings[].reason]' --job "$job")" '["opt-in","bind-missing"]'
    job=$(submit -H --wrap true)
    run -0 as_user pilotguard explain --job "$job"
    assert_contains "$output" "MatchEnv=SITE={site}: the job's environment is not known"
}

@test "--job fills in the job's id, which a waiting task of an array has yet to get" {
    job=$(submit -H -J by-id --wrap true)
    assert_contains "$(explained '.findings[0].message' --job "$job")" "$WORK/job-$job "
    mkdir "$WORK/job-$job"
    assert_equal "$(explained '[.verdict, .unchecked]' --job "$job")" '["start",[]]'
    job=$(submit -H -J by-id -a 1-3 --wrap true)
    assert_equal "$(explained '[.verdict, (.unchecked | length)]' --job "${job}_2")" '["start",1]'
}

@test "--job finds an array's task, a component, and a job of srun alone" {
    job=$(submit -H -J pilot-GOOD-1 -a 1-3 --wrap true)
    assert_equal "$(explained .verdict --job "${job}_2")" '"start"'
    job=$(submit -H -J pilot-GOOD-1 -n 1 : -J pilot-OTHER-1 -n 1 --wrap true)
    assert_equal "$(explained .captures.site --job "$job+1")" '"OTHER"'
    job=$(as_user srun -J pilot-GOOD-1 printenv SLURM_JOB_ID)
    assert_equal "$(explained '[.profile, .verdict]' --job "$job")" '["gateway","start"]'
}

@test "--job says when there is no such job, or its script is another user's" {
    run -2 as_user pilotguard explain --job 99999
    assert_contains "$output" "shows no job 99999"
    need_root
    job=$(submit -H -J pilot-GOOD-1 --wrap true)
    run -2 as "$OTHER_USER" pilotguard explain --job "$job"
    assert_contains "$output" "cannot read the script of job $job"
    run -0 pilotguard explain --job "$job"
    assert_contains "$output" "it would start"
}
