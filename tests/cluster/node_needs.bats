# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2016 # the tests' own shells expand them
# Space=, Mount=, Check= and a full bind: what a pilot needs of its node.

load ../harness/bats
load ../harness/dead_mount
load ../harness/launch_checks

setup_file() {
    cluster_create 2
    guard_on
    guard_conf <<END
LaunchTimeout=2m
Profile=DEFAULT BackoffAfter=0
Profile=space MatchName=space-{dir} Space=$WORK/{dir}:1M
Profile=bind MatchName=bind-{dir} Bind=$WORK/{dir}:rw
Profile=reader MatchName=reader-{dir} Bind=$WORK/{dir}
Profile=mount MatchName=mount-{dir} Mount=$WORK/{dir}
Profile=site MatchName=site-{test}@{argument} Check="/bin/sh $WORK/{test}.sh {argument}"
Profile=absent MatchName=absent Check=$WORK/no-program
Profile=pair MatchName=pair Check="/bin/sh $WORK/meet.sh a b" Check="/bin/sh $WORK/meet.sh b a"
Profile=DEFAULT Space=/:999999T Mount=$WORK Check=/bin/false
Profile=lenient MatchName=lenient Warn=space-low,mount-missing,site-check
Profile=watched MatchName=watched Mode=observe
END
    cluster_start
}

# site_test NAME: takes the test's text on standard input.
site_test() {
    put_file "$WORK/$1.sh"
}

@test "Space= refuses a pilot that lacks blocks or inodes, and starts one that has them" {
    need_root
    mount_tmpfs "$WORK/ample" size=2M
    mount_tmpfs "$WORK/small" size=512K
    mount_tmpfs "$WORK/inodes" size=2M,nr_inodes=2 && touch "$WORK/inodes/last"
    mount_tmpfs "$WORK/frozen" size=2M,ro
    mount_tmpfs "$WORK/boundless" size=0,nr_inodes=0
    assert_runs "$(pilot space-ample)"
    assert_runs "$(pilot space-boundless)"
    assert_refused "$(pilot space-small -w c1)" 78 space-low "mount $WORK/small (tmpfs" \
        "$WORK/small on c1 has too little room: its file system has 512K left, and the pilot needs 1M"
    assert_refused "$(pilot space-inodes)" 78 space-low "has no inodes left"
    assert_refused "$(pilot space-frozen)" 78 space-low "is read-only"
    assert_refused "$(pilot space-none)" 78 space-low "$WORK/none does not exist"
}

@test "a :rw bind on a full file system is refused, and one that is only read is not" {
    need_root
    mount_tmpfs "$WORK/blocks" size=64K
    mount_tmpfs "$WORK/names" nr_inodes=2 && touch "$WORK/names/last"
    assert_runs "$(pilot bind-blocks)"
    run -1 dd if=/dev/zero of="$WORK/blocks/fill" bs=4k count=99
    assert_refused "$(pilot bind-blocks)" 78 bind-unusable "its file system is full" "Free some room"
    assert_refused "$(pilot bind-names)" 78 bind-unusable "no inodes left"
    assert_runs "$(pilot reader-blocks)"
}

@test "Mount= tells a live mount from a bare folder, a missing one and a dead mount" {
    need_root
    [[ -c /dev/fuse ]] || lacking /dev/fuse
    mkdir "$WORK/share"
    ln -s share "$WORK/link"
    assert_refused "$(pilot mount-share -w c2)" 78 mount-missing "nothing is mounted at $WORK/share on c2"
    mount_tmpfs "$WORK/share" size=1M
    assert_runs "$(pilot mount-share)"
    assert_runs "$(pilot mount-link)"
    assert_refused "$(pilot mount-none)" 78 mount-missing "does not exist"

    mount_dead "$WORK/dead"
    daemon_crash fuse
    assert_refused "$(pilot mount-dead)" 78 mount-missing "The mount $WORK/dead (fuse, from dead) is dead"
    umount -lc "$WORK/dead"
}

@test "Mount= refuses a mount that a later one above it has covered" {
    need_root
    mkdir -p "$WORK/outer/share"
    mount -t tmpfs -o size=1M inner "$WORK/outer/share"
    ln -s outer/share "$WORK/covered"
    assert_runs "$(pilot mount-covered)"
    mount -t tmpfs -o size=1M outer "$WORK/outer"
    mkdir "$WORK/outer/share"
    job=$(pilot mount-covered)
    umount --lazy "$WORK/outer"
    umount --lazy "$WORK/outer/share"
    assert_refused "$job" 78 mount-missing "nothing is mounted at" "on the mount $WORK/outer (tmpfs"
}

@test "Check= refuses on any exit but 0, with the test's first lines as the message" {
    site_test exits <<<'printf "\nGPU 0 has fallen off the bus\n"; echo Xid 79 >/dev/stderr; exit $1'
    site_test dies <<<'kill -KILL $$'
    assert_runs "$(pilot site-exits@0)"
    job=$(pilot site-exits@3 -w c1)
    assert_refused "$job" 78 site-check \
        $'/bin/sh exited with status 3 on c1: GPU 0 has fallen off the bus\n  Xid 79\n'
    assert_refused "$(pilot site-dies@x)" 78 site-check "was killed by signal 9"
    assert_refused "$(pilot absent)" 75 check-failed "cannot run $WORK/no-program"
    wait_until why_says "$job" "GPU 0 has fallen off the bus"
}

@test "a site's test runs as the job's user, with no shell and without the job's environment" {
    site_test tells <<<'echo "$(id -un) [$1] $# [$OWN] $CUDA_VISIBLE_DEVICES $SLURMD_NODENAME"; exit 1'
    job=$(OWN=mine CUDA_VISIBLE_DEVICES=2 pilot 'site-tells@a b;$(id)' -w c2)
    assert_refused "$job" 78 site-check "on c2: $JOB_USER [a b;\$(id)] 1 [] 2 c2"
    assert_refused "$(pilot site-tells@--option)" 78 site-check "starts with a -"
}

@test "a site's test may print any amount, of which little is shown, as text and with no token" {
    mint_token "$WORK/idtoken"
    site_test floods <<END
printf 'red \033[31m\377\n'; printf '%05000d\n' 0; cat $WORK/idtoken
head -c 5000000 /dev/zero | tr '\0' x; exit \$1
END
    assert_runs "$(pilot site-floods@0)"
    job=$(pilot site-floods@1)
    assert_refused "$job" 78 site-check 'red \x1b[31m\xff' "000... | (a line that holds a token)"
    (($(job_output "$job" | wc -c) < 1000))
}

@test "a site's test is not quoted from where a folded or wrapped credential starts" {
    mint_token "$WORK/idtoken"
    site_test shows <<<"echo no pool; cat $WORK/\$1; exit 1"
    fold -w 76 "$WORK/idtoken" | put_file "$WORK/folded"
    fold -w 40 "$WORK/idtoken" | sed 's/^/  /' | put_file "$WORK/narrow"
    base64 "$WORK/idtoken" | put_file "$WORK/wrapped"
    for file in folded narrow wrapped; do
        assert_refused "$(pilot "site-shows@$file")" 78 site-check \
            $'no pool\n  (a line that holds a token)\n'
    done
}

@test "a NUL byte in a site's test's output hides no message, and disguises no token" {
    mint_token "$WORK/idtoken"
    site_test nul <<<"printf '\\0no GPU\\n'; iconv -t UTF-16LE $WORK/idtoken; exit 1"
    assert_refused "$(pilot site-nul@x)" 78 site-check $': \\x00no GPU\n  (a line that holds a token)\n'
}

@test "a profile's tests run side by side" {
    site_test meet <<END
touch $WORK/here-\$1; until [ -e $WORK/here-\$2 ]; do sleep 0.05; done
END
    assert_runs "$(pilot pair)"
}

@test "Warn= and observe mode let the pilot start, and explain foresees the refusal" {
    lenient=$(pilot lenient) watched=$(pilot watched)
    run -1 as_user pilotguard explain --json -J space-none --wrap true
    assert_equal "$(jq -r '.verdict, .findings[].reason' <<<"$output" | xargs)" "refused space-low"
    for reason in space-low mount-missing site-check; do
        assert_warned "$lenient" "$reason"
        assert_warned "$watched" "$reason" "(observe mode: not refused)"
    done
}

@test "a step is tested on a node that its pilot reaches for the first time, and only there" {
    site_test fit <<END
echo \$SLURMD_NODENAME >>$WORK/tested; [ \$SLURMD_NODENAME = c1 ]
END
    job=$(run_job -J site-fit@x -N 2 --wrap 'srun printenv SLURMD_NODENAME')
    assert_equal "$(grep -c c1 "$WORK/tested")" 1
    assert_equal "$(job_output "$job" | grep '^c[12]$')" c1
    assert_contains "$(job_comment "$job")" launch=started,reason=script-failed,node=c1,warn=site-check
}
