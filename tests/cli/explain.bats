# SPDX-License-Identifier: GPL-2.0-or-later
# pilotguard explain, and the frame that all subcommands share.

load ../harness/bats

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export SLURM_CONF=$PWD/slurm.conf
    cat >pilotguard.conf <<END
Profile=gateway MatchName=pilot-{site}-* Token=$PWD/{site}/idtoken SetEnv=SECRET=hunter2
Profile=watched MatchName=watched Token=/absent Mode=observe
Profile=grid MatchPartition=grid MatchEnv=SITE={site}
END
    printf '#!/bin/sh\ntouch ran\napptainer exec -B /etc:/a,/absent:/b image true || :\n' >job.sh
    JOB_USER=$(id -un) mint_token GOOD/idtoken
}

json() {
    pilotguard explain --json "${@:2}" | jq -c "$1"
}

@test "a good pilot is explained, and its script is not run" {
    run -0 pilotguard explain -J pilot-GOOD-1 job.sh
    assert_contains "$output" 'is a pilot of profile "gateway"'
    assert_contains "$output" "requeue = 0"
    assert_contains "$output" "it would start"
    assert_lacks "$output" hunter2
    [[ ! -e ran ]]
}

@test "a pilot that would be refused exits 1, with the reason and its exit code" {
    run -1 pilotguard explain -J pilot-BAD-1 job.sh
    assert_contains "$output" "refused with exit code 78: token-missing"
    assert_equal "$(json '[.ok, .verdict, (.findings[0] | .reason, .severity, (keys | join(",")))]' -J pilot-BAD-1 job.sh)" \
        '[false,"refused","token-missing","error","message,reason,remedy,severity"]'
}

@test "JSON gives the profile, the captures and the edits" {
    assert_equal "$(json '[.ok, .profile, .captures, .edits.requeue, .edits.admin_comment]' -J pilot-GOOD-1 job.sh)" \
        '[true,"gateway",{"site":"GOOD"},0,"pilotguard:profile=gateway,site=GOOD"]'
}

@test "an ordinary job has no profile and no edits, and its binds are still listed" {
    assert_equal "$(json '[.ok, .profile, .edits, [.binds[] | [.source, .destination, .line, .status]]]' job.sh)" \
        '[true,null,{},[["/etc","/a",3,"present"],["/absent","/b",3,"missing"]]]'
}

@test "observe mode says what enforcing would do, and exits 0" {
    run -0 pilotguard explain -J watched job.sh
    assert_contains "$output" "Mode=enforce would refuse it: token-missing"
    assert_equal "$(json '[.edits.requeue, .withheld.requeue]' -J watched job.sh)" '[null,0]'
}

@test "the command line beats SBATCH_ variables, which beat #SBATCH lines" {
    printf '#!/bin/sh\r\n#SBATCH -N 1 --job-name="pilot-A B-1" # note\r\ntrue\r\n#SBATCH -J late\r\n' >named.sh
    assert_equal "$(json .captures.site named.sh)" '"A B"'
    export SBATCH_JOB_NAME=pilot-B-1
    assert_equal "$(json .captures.site named.sh)" '"B"'
    assert_equal "$(json .captures.site --mail-type END -vJpilot-C-1 named.sh -J argument)" '"C"'
}

@test "--wrap, standard input, --export and --pilot are understood" {
    assert_equal "$(json .captures.site -p grid --export=ALL,SITE=RAL --wrap true)" '"RAL"'
    assert_equal "$(SITE=RAL json .profile -p grid --export=NONE - <job.sh)" null
    assert_equal "$(json '[.profile, .findings[0].reason]' --pilot-bind /absent --wrap true)" \
        '["opt-in","bind-missing"]'
}

@test "the policy's edits and refusals are shown" {
    echo Policy=policy.lua PolicyTimeout=10s >>pilotguard.conf
    cat >policy.lua <<'END'
function pilot_submit(job)
    if job.time_limit > 1440 then return pilot.refuse("too long") end
    job.time_limit = job.time_limit * 2
end
END
    assert_equal "$(json .edits.time_limit -J pilot-GOOD-1 -t 1:30:00 job.sh)" 180
    assert_equal "$(json '[.verdict, .findings[0].message]' -J pilot-GOOD-1 -t 2-0 job.sh)" \
        '["rejected","too long"]'
}

@test "a job that names no partition is matched in slurm.conf's default one" {
    assert_equal "$(SITE=RAL json .profile job.sh)" null
    echo "PartitionName=grid Nodes=ALL Default=YES" >slurm.conf
    assert_equal "$(SITE=RAL json .profile job.sh)" '"grid"'
}

@test "on a node, the file that plugstack.conf names is found" {
    mv pilotguard.conf node.conf
    echo "required spank_pilotguard.so config=$PWD/node.conf" >plugstack.conf
    assert_equal "$(json .profile -J pilot-GOOD-1 job.sh)" '"gateway"'
}

@test "a missing script, a wrong value and a broken configuration each exit 2 and say why" {
    run -2 pilotguard explain absent.sh
    assert_contains "$output" "cannot read absent.sh: No such file"
    run -2 pilotguard explain -t soon job.sh
    assert_contains "$output" '"soon" is no value for --time'
    echo Tokn=x >>pilotguard.conf
    run -2 --separate-stderr pilotguard explain --json job.sh
    assert_equal "$(jq .ok <<<"$output")" false
    assert_contains "$output" "pilotguard.conf:4: unknown key"
}

@test "--help and --version answer, and a misspelt word gets a suggestion" {
    run -0 pilotguard --help
    assert_contains "$output" explain
    run -0 pilotguard --version
    assert_matches "$output" '^pilotguard [0-9.]+ \(built for Slurm [0-9.]+\)$'
    run -2 pilotguard explian
    assert_contains "$output" "did you mean explain?"
    run -2 pilotguard token --isuer x GOOD
    assert_contains "$output" "did you mean --issuer?"
}

@test "with no configuration, it says so and names the file that it looked for" {
    assert_equal "$(json .config job.sh)" "\"$PWD/pilotguard.conf\""
    rm pilotguard.conf
    run -2 pilotguard explain -J pilot-GOOD-1 job.sh
    assert_lacks "$output" "no pilot"
    assert_contains "$output" "There is no configuration here: $PWD/pilotguard.conf does not exist"
    assert_equal "$(json '[.config, .verdict]' job.sh)" '[null,"unknown"]'
}

@test "a job that is no pilot is told each key that missed, and no script or variable" {
    cat >pilotguard.conf <<END
Profile=near MatchName=pilot-* MatchUser=12345
Profile=far MatchGroup=12345 MatchAccount=a MatchPartition=p MatchQOS=q MatchComment=c \
    MatchScript=glidein MatchEnv=SITE=RAL
Profile=asked-for
END
    SITE=hush run -0 pilotguard explain -J pilot-1 -q $'odd\e' job.sh
    assert_contains "$output" "MatchUser=12345: the job's user is \"$(id -un)\""
    assert_contains "$output" 'MatchQOS=q: the job'\''s QOS is "odd\x1b"'
    assert_contains "$output" "MatchAccount=a: the job gives no account"
    assert_contains "$output" "MatchScript=glidein: not in the job's script"
    assert_contains "$output" "it is for --pilot=asked-for"
    assert_lacks "$output" hush
    assert_equal "$(json '[.misses[] | .profile + "." + .key[5:]] | join(" ")' -J pilot-1 job.sh)" \
        '"near.User far.Group far.Account far.Partition far.QOS far.Comment far.Script far.Env"'
    assert_equal "$(json '[.profile, .misses]' --uid 12345 -J pilot-1 job.sh)" '["near",[]]'
}

@test "a job whose profile is off is told so" {
    echo "Profile=spared MatchName=spared Mode=off" >>pilotguard.conf
    run -0 pilotguard explain -J spared job.sh
    assert_matches "$output" 'matches profile "spared" .*, whose Mode is off'
}

@test "the help shows --job and --uid, and --job takes nothing but an id" {
    run -0 pilotguard explain --help
    assert_matches "$output" "--job ID .*--uid USER "
    run -2 pilotguard explain --job pilot-1
    assert_contains "$output" "a name goes after -J"
    run -2 pilotguard explain --job 7 job.sh
    assert_contains "$output" "no script or sbatch option"
    run -2 pilotguard explain
    assert_contains "$output" "needs a script, --wrap COMMAND or --job ID"
}

@test "a wrong #SBATCH line is named" {
    printf '#!/bin/sh\n#SBATCH -N 1\n#SBATCH -J two words\n' >bad.sh
    run -2 pilotguard explain bad.sh
    assert_contains "$output" 'bad.sh:3: sbatch rejects the stray word "words"'
    printf '#!/bin/sh\n#SBATCH --ntasks-per=2\n' >bad.sh
    run -2 pilotguard explain bad.sh
    assert_contains "$output" 'bad.sh:2: --ntasks-per could be --ntasks-per-core or '
}

@test "what sbatch may take otherwise is a warning" {
    printf '#!/bin/sh\n#SBATCH --partiton grid -J watched\n#PBS -N other\n' >odd.sh
    assert_equal "$(json '[.profile, .findings[:2][].reason]' odd.sh)" \
        '["watched","sbatch-option","sbatch-directives"]'
    assert_contains "$(json .findings odd.sh)" "did you mean --partition?"
    for text in '#!/bin/sh\r\n' '\xef\xbb\xbf#!/bin/sh\n' 'true\n'; do
        printf %b "$text" >odd.sh
        run -0 pilotguard explain odd.sh
        assert_matches "$output" "warning: sbatch-script: .*first correct the script"
    done
}

@test "it warns that the site's job_submit.lua was not run, and says what runs it" {
    assert_lacks "$(pilotguard explain job.sh)" JobSubmitLua
    echo "JobSubmitLua=$PWD/site.lua" >>pilotguard.conf
    echo 'os.execute("touch ran")' >site.lua
    for name in ordinary pilot-GOOD-1; do
        run -0 pilotguard explain -J "$name" job.sh
        assert_matches "$output" "warning: job-submit-lua-not-run: .*pilotguard policy test $PWD/site.lua"
        assert_equal "$(json '.findings[0] | [.severity, .reason]' -J "$name" job.sh)" \
            '["warning","job-submit-lua-not-run"]'
    done
    [[ ! -e ran ]]
}

@test "there is no verdict on a job that a site's script sees first" {
    echo Policy=policy.lua PolicyTimeout=10s >>pilotguard.conf
    echo 'function pilot_submit(job) if not job.account then return pilot.refuse("whose?") end end' >policy.lua
    echo JobSubmitPlugins=job_submit/pilotguard,lua >slurm.conf
    run -1 pilotguard explain -J pilot-GOOD-1 job.sh
    assert_equal "$(json '[.verdict, .provisional]' -J pilot-GOOD-1 job.sh)" '["rejected",null]'

    echo JobSubmitPlugins=lua,pilotguard >slurm.conf
    run -2 pilotguard explain -J pilot-GOOD-1 job.sh
    assert_contains "$output" "There is no verdict, since job_submit/lua sees the job first"
    rm slurm.conf
    echo "JobSubmitLua=$PWD/site.lua" >>pilotguard.conf
    assert_equal "$(json '[.verdict, .provisional]' -J pilot-GOOD-1 job.sh)" '["unknown","rejected"]'
    assert_equal "$(json '[.verdict, .provisional, .ok]' job.sh)" '["unknown","untouched",true]'
}

@test "a check that needs the job's id is listed as not checked, and the others still run" {
    cat >pilotguard.conf <<END
Profile=binds MatchName=bind-{folder} Bind=/scratch/{job_id},/{folder}
Profile=tokens MatchName=tokens Token=/absent,/run/{job_id}/idtoken
Profile=image MatchName=image Image=/images/{job_id}.sif RequireCommand=only-in-the-image
Profile=variable MatchName=variable SetEnv=JOB_DIR=/scratch/{job_id},SUB={env:JOB_DIR}/sub \\
    Bind={env:SUB} ScanBinds=enforce
Profile=braces MatchName=braces Bind=/{{job_id}}
END
    run -0 pilotguard explain -J bind-etc --wrap true
    assert_contains "$output" "Not checked, since the job has no id yet: Bind=/scratch/{job_id}."
    assert_equal "$(json '[.verdict, .unchecked]' -J bind-absent --wrap true)" \
        '["refused",["Bind=/scratch/{job_id}"]]'
    assert_equal "$(json '[.verdict, .unchecked]' -J tokens --wrap true)" \
        '["start",["Token=/absent","Token=/run/{job_id}/idtoken"]]'
    assert_equal "$(json '[.verdict, .unchecked]' -J image --wrap true)" \
        '["start",["Image=/images/{job_id}.sif","RequireCommand"]]'
    # shellcheck disable=SC2016 # the job expands it
    assert_equal "$(json '[.verdict, .unchecked]' -J variable --wrap 'apptainer run -B $JOB_DIR /etc/passwd')" \
        '["start",["Bind={env:SUB}","ScanBinds"]]'
    assert_equal "$(json '[.verdict, .unchecked]' -J braces --wrap true)" '["refused",[]]'
}
