# SPDX-License-Identifier: GPL-2.0-or-later
# Puts the controller plugin under ThreadSanitizer, and the workers under AddressSanitizer and UBSan.
# The mounts that swap them in are the sandbox's own. Reports go to the folder REPORTS.

# wrap PATH COMMAND...: writes a script that runs this shell text with its own arguments.
wrap() {
    printf '#!/bin/sh\nexec %s "$@"\n' "${*:2}" | install -D /dev/stdin "$1"
}

sanitize() {
    REPORTS=$CLUSTER/reports
    install -d -m 1777 "$REPORTS"
    sanitize_controller
    sanitize_workers
}

# ThreadSanitizer needs fixed addresses, and a limit on the stack that slurmctld cannot lift.
sanitize_controller() {
    local plugin=$BUILD-tsan/job_submit/job_submit_pilotguard.so runtime
    runtime=$(ldd "$plugin" | awk '/libtsan/ { print $3 }')
    mount --bind "$plugin" "$PREFIX/lib/slurm/${plugin##*/}"
    wrap "$CLUSTER/bin/slurmctld" setarch -R prlimit --stack=$((8 << 20)) env LD_PRELOAD="$runtime" \
        TSAN_OPTIONS="log_path=$REPORTS/threads:die_after_fork=0" "$(command -v slurmctld)"
    PATH=$CLUSTER/bin:$PATH
}

# A worker has no environment and no stderr. The policy's may not write a file, so it gets a pipe.
# Workers are killed when they have served, which leaves no time to look for leaks.
sanitize_workers() {
    local name real=$CLUSTER/workers/real options=(env UBSAN_OPTIONS=abort_on_error=1)
    local address=ASAN_OPTIONS=handle_abort=1:detect_leaks=0
    install -D -t "$real" "$BUILD-asan"/{lua/pilotguard-policy,lua/job_submit_lua/pilotguard-job-submit-lua,spank/pilotguard-launch} \
        "$BUILD-asan"/{job_submit/pilotguard-queue,spank/pilotguard-idle}
    mkfifo "$CLUSTER/workers/pipe"
    # shellcheck disable=SC2016 # the inner shell expands them
    daemon_start reports sh -c 'exec cat <>"$0" >"$1"' "$CLUSTER/workers/pipe" "$REPORTS/memory.policy"
    wrap "$CLUSTER/workers/pilotguard-policy" "${options[@]}" "$address" \
        "$real/pilotguard-policy" "2>$CLUSTER/workers/pipe"
    for name in launch queue idle; do
        wrap "$CLUSTER/workers/pilotguard-$name" "${options[@]}" "$address:log_path=$REPORTS/memory" \
            "$real/pilotguard-$name"
    done
    # This one has slurmctld's environment, and a shell does not survive ThreadSanitizer's runtime.
    wrap "$CLUSTER/workers/pilotguard-job-submit-lua" "${options[@]}" \
        "$address:log_path=$REPORTS/memory" "$real/pilotguard-job-submit-lua"
    sed -i '1c #!/usr/bin/env -S -u LD_PRELOAD /bin/sh' "$CLUSTER/workers/pilotguard-job-submit-lua"
    mount --bind "$CLUSTER/workers" "$PREFIX/libexec/pilotguard"
}

# So that silence means something.
check_sanitizers() {
    grep -q libtsan "/proc/$(daemon_pid slurmctld)/maps" || fault threads "slurmctld is not watched"
    grep -q libasan "/proc/$(policy_workers | head -n 1)/maps" || fault memory "no worker is watched"
    grep -q libasan "/proc/$(site_worker)/maps" || fault memory "the script's worker is not watched"
}
