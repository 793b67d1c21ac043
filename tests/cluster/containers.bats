# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2016 # the jobs' own shells expand them
# shellcheck disable=SC2030,SC2031 # a test changes PATH or IMAGE for itself alone
# TryImage= on real Apptainer, and RequireCommand= with a script that goes its own way.

load ../harness/bats
load ../harness/apptainer
load ../harness/launch_checks

setup_file() {
    cluster_create 2
    export IMAGE=$WORK/image
    ! command -v busybox >/dev/null || make_image "$IMAGE"
    guard_on
    guard_conf <<END
LaunchTimeout=5m
Profile=DEFAULT BackoffAfter=0 ScanBinds=off
Profile=try MatchName=try TryImage=yes Image={env:IMAGE}
Profile=own MatchName=own TryImage=yes
Profile=token MatchName=token TryImage=yes Token=$WORK/idtoken
Profile=tools MatchName=tools-{tool} TryImage=yes Image={env:IMAGE} RequireCommand={tool}
Profile=inside MatchName=inside Image={env:IMAGE} RequireCommand=cat
Profile=lenient MatchName=lenient TryImage=yes Warn=container-failed
Profile=watched MatchName=watched TryImage=yes Mode=observe
Profile=needs MatchName=needs RequireCommand=pool_worker
Profile=node MatchName=node-{tool} RequireCommand={tool}
END
    cluster_start
    install -D /dev/stdin "$WORK/venv/pool_worker" <<<$'#!/bin/sh\necho script ran'
}

# job NAME SCRIPT [SBATCH_OPTION...]
job() {
    run_job -J "$1" "${@:3}" --wrap "$2"
}

# contained NAME OPTIONS [EARLIER_COMMANDS]: a script that says it ran only from inside IMAGE.
contained() {
    job "$1" "${3-true}; exec apptainer -s exec $2 \$IMAGE sh -c 'echo script ran'"
}

# assert_doomed OPTIONS PART_OF_THE_MESSAGE...: it fails unguarded, and is refused with or without Image=.
assert_doomed() {
    local name
    job_is "$(contained unguarded "$1")" FAILED || fail "it starts with $1" || return
    for name in try own; do
        assert_refused "$(contained "$name" "$1")" 78 container-failed "${@:2}" || return
    done
}

@test "a container that works starts, and its commands are looked for in the same start" {
    need_apptainer
    assert_runs "$(contained try "-c -B $WORK:/data")"
    assert_runs "$(contained own "")"
    assert_runs "$(contained tools-cat "")"
    assert_refused "$(contained tools-kubectl "")" 78 command-missing
}

@test "a node that forbids user namespaces refuses the pilot, wherever the call is" {
    need_apptainer
    # The limit is that of a namespace of the wrapper's own.
    install -D /dev/stdin "$WORK/forbidden/apptainer" <<END
#!/bin/sh
exec unshare -U -c --keep-caps sh -c 'echo 0 >/proc/sys/user/max_user_namespaces
    exec setpriv --inh-caps=-all --ambient-caps=-all "\$@"' - $(command -v apptainer) "\$@"
END
    PATH=$WORK/forbidden:$PATH
    assert_doomed "" "Failed to create user namespace" "Allow user namespaces"
    assert_refused "$(job try ./start-pilot)" 78 container-failed "Failed to create user namespace"
    assert_runs "$(contained try "" "PATH=${PATH#*:}")"
}

@test "an image that is cut short is refused, and the whole one starts" {
    need_apptainer
    as_user apptainer -s build whole.sif "$IMAGE"
    head -c 300000 "$WORK/whole.sif" | put_file "$WORK/cut.sif"
    head -c 5000 "$WORK/whole.sif" | put_file "$WORK/stump.sif"
    assert_runs "$(IMAGE=$WORK/whole.sif contained try --unsquash)"
    IMAGE=$WORK/cut.sif assert_doomed --unsquash "cut.sif does not start on c" "it is cut short or damaged"
    IMAGE=$WORK/stump.sif assert_doomed "" "could not open image"
    assert_warned "$(IMAGE=$WORK/cut.sif contained own --unsquash "cp whole.sif again.sif; IMAGE=again.sif")" check-failed
}

@test "a bind whose destination cannot be made is refused, with the runtime's words" {
    need_apptainer
    assert_doomed "-B $WORK:/bin/busybox" "as the job script:4 starts it: FATAL:" "not a directory"
    assert_doomed "--writable -B $WORK:/nowhere" "destination /nowhere doesn't exist"
    assert_doomed "-B $WORK/absent:/data" "$WORK/absent"
    job=$(contained own "" "export APPTAINER_BIND=$WORK:/bin/busybox")
    assert_refused "$job" 78 container-failed
    wait_until why_says "$job" "not a directory"

    mint_token "$WORK/idtoken"
    assert_runs "$(contained token '-B $PILOTGUARD_TOKEN_PATH:/idtoken')"
    assert_refused "$(contained token '-B $PILOTGUARD_TOKEN_PATH:/etc')" 78 container-failed
}

@test "a pilot that works only with --no-home is not refused" {
    need_apptainer
    export IMAGE=$WORK/homeless
    make_image "$IMAGE"
    install -D -m 644 /dev/null "$IMAGE$(as_user printenv HOME)"
    assert_doomed ""
    assert_runs "$(contained try --no-home)"
    assert_runs "$(contained try "" "export APPTAINER_NO_HOME=1")"
    assert_runs "$(contained inside --no-home)"
    assert_warned "$(contained try '$(echo --no-home)')" container-failed "only a run can tell"
    assert_runs "$(job try 'apptainer -s exec $IMAGE true 2>/dev/null ||
        apptainer -s exec --no-home $IMAGE sh -c "echo script ran"')"
}

@test "what the script makes before its call is not held against it" {
    need_apptainer
    assert_runs "$(contained try "-B made:/data" "mkdir made")"
    assert_warned "$(contained try "--env-file later.env" "echo A=1 >later.env")" container-failed
}

@test "a call that the script can do without only warns, unless Image= asks for the container" {
    need_apptainer
    call="apptainer -s exec -B $WORK:/bin/busybox $IMAGE true"
    for script in "$call || true" "! $call" "if false; then $call; fi" "false && $call" \
        "true && exec echo script ran; $call" "if true; then echo script ran; exit; fi; $call"; do
        assert_warned "$(job own "$script; echo script ran")" container-failed
    done
    assert_refused "$(job own "cd . || exit 1; $call && echo script ran")" 78 container-failed

    script='if command -v apptainer; then apptainer exec $IMAGE true; fi; echo script ran'
    assert_warned "$(job own "$script" --export=IMAGE,PATH=/nowhere)" container-failed
    assert_refused "$(job try "$script" --export=IMAGE,PATH=/nowhere)" 78 container-failed
}

@test "an image that is absent is not called damaged, and an archive is not taken for a path" {
    need_apptainer
    assert_refused "$(job own "apptainer exec gone.sif true")" 78 container-failed "Put the image on that node"
    assert_warned "$(job own "apptainer -s exec oci-archive:pilot.tar true; echo script ran")" check-failed
    assert_warned "$(IMAGE=docker-archive:pilot.tar job try "echo script ran")" check-failed "not pulled"
}

@test "a runtime that is absent refuses, unless the script may load one" {
    need_apptainer
    runtime=$(command -v apptainer)
    echo "PATH=${runtime%/*}:$PATH" | put_file "$WORK/runtime.env"
    call='apptainer -s exec $IMAGE sh -c "echo script ran"'
    assert_refused "$(job try "$call" --export=IMAGE,PATH=/nowhere)" 78 container-failed "no program apptainer"
    assert_warned "$(job try ". ./runtime.env; $call" --export=IMAGE,PATH=/nowhere)" container-failed
    assert_warned "$(job inside ". ./runtime.env; $call" --export=IMAGE,PATH=/nowhere)" check-failed
}

@test "Warn= and observe mode let the pilot start, and explain foresees the refusal" {
    need_apptainer
    call="apptainer -s exec -B $WORK:/bin/busybox $IMAGE true; echo script ran"
    assert_warned "$(job lenient "$call")" container-failed
    assert_warned "$(job watched "$call")" container-failed "(observe mode: not refused)"
    run -1 as_user pilotguard explain -J own --wrap "$call"
    assert_contains "$output" "refused with exit code 78: container-failed"
    need_root
    run -0 pilotguard explain -J own --wrap "$call"
    assert_contains "$output" "not repeated as root"
}

@test "RequireCommand= looks where the script's own PATH leads" {
    assert_refused "$(job needs pool_worker)" 78 command-missing "not in the job's PATH"
    assert_runs "$(job needs "PATH=$WORK/venv:\$PATH; pool_worker")"
    assert_runs "$(job needs 'export PATH="$PWD/venv:$(echo /bin)"; pool_worker')"
}

# broken_programs FOLDER: `scripted`, `searched` and `linked`, none of which can start.
broken_programs() {
    install -D /dev/stdin "$1/scripted" <<<'#!/usr/bin/python0 -u'
    install /dev/stdin "$1/searched" <<<'#!/bin/env python0'
    LC_ALL=C sed 's|/ld-linux|/ld-older|' /bin/true | install /dev/stdin "$1/linked"
}

@test "RequireCommand= names the interpreter or loader without which a program fails" {
    broken_programs "$WORK/broken"
    for pair in scripted:/usr/bin/python0 searched:python0 linked:/ld-older; do
        path=--export=PATH=$WORK/broken:/bin
        job_is "$(job unguarded "${pair%:*}" "$path")" FAILED
        assert_refused "$(job "node-${pair%:*}" "${pair%:*}" "$path")" 78 command-missing "${pair#*:}"
    done
    assert_runs "$(job node-ls 'echo script ran')"
}

@test "so it does inside an image, but only warns of one that a bind may bring" {
    need_apptainer
    cp -a "$IMAGE" "$WORK/broken-image"
    IMAGE=$WORK/broken-image
    for tool in env grep head tr; do
        ln -sf busybox "$IMAGE/bin/$tool"
    done
    broken_programs "$IMAGE/bin"
    for pair in scripted:/usr/bin/python0 searched:python0 linked:/ld-older; do
        assert_refused "$(contained "tools-${pair%:*}" "")" 78 command-missing "${pair#*:}"
    done
    install /dev/stdin "$IMAGE/bin/good" <<<'#!/bin/env sh'
    assert_runs "$(contained tools-good "")"
    install /dev/stdin "$IMAGE/bin/bound" <<<'#!/cvmfs/sw/python'
    assert_warned "$(contained tools-bound "")" command-missing /cvmfs/sw/python
}

@test "RequireCommand= only warns where a run alone can tell the PATH, also in the pilot's steps" {
    echo "PATH=$WORK/venv:\$PATH" | put_file "$WORK/activate"
    assert_warned "$(job needs '. ./activate; pool_worker')" command-missing "a PATH of its own"
    assert_warned "$(job needs 'PATH=$(echo venv); pool_worker')" command-missing
    job=$(job needs 'srun sh -c ". ./activate; pool_worker"; . ./activate' -N 2)
    assert_equal "$(job_output "$job" | grep -c '^script ran$')" 2
}

@test "RequireCommand= only warns where a command is given a PATH of its own" {
    for script in 'env PATH=venv pool_worker' 'srun --export=PATH=venv /usr/bin/env pool_worker' \
        "bash -c 'export PATH=venv; pool_worker'" "bash -lc 'echo script ran'" \
        'conda run pool_worker || echo script ran'; do
        assert_warned "$(job needs "$script")" command-missing "a PATH of its own"
    done
    assert_refused "$(job needs 'env LD_LIBRARY_PATH=venv pool_worker')" 78 command-missing
}

@test "RequireCommand= only warns where the script sets the PATH inside the image" {
    need_apptainer
    install -D "$WORK/venv/pool_worker" "$IMAGE/opt/pool_worker"
    call="apptainer -s exec"
    for script in "APPTAINERENV_APPEND_PATH=/opt $call $IMAGE pool_worker" \
        "$call --env PATH=/opt $IMAGE pool_worker" "$call $IMAGE sh -c 'PATH=/opt; pool_worker'"; do
        assert_warned "$(job tools-pool_worker "$script")" command-missing "a PATH of its own"
    done
    assert_refused "$(job tools-pool_worker "PATH=\$PATH:/opt; $call $IMAGE pool_worker")" 78 command-missing
    assert_refused "$(job tools-/bin/pool_worker "$call --env PATH=/opt $IMAGE pool_worker")" 78 command-missing
}
