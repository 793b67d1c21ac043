# SPDX-License-Identifier: GPL-2.0-or-later
# ./run soak [--short]: runs the soak on the product as it ships, and a smaller one under sanitizers.
source "$(dirname "$0")/common.bash"

# Submissions and launches in each round. An outage adds launches of its own.
case $* in
'') plain=(long 5000 50) sanitized=(long 400 10) ;;
--short) plain=(short 400 8) sanitized=(short 80 4) ;;
*) die "soak takes --short or nothing" ;;
esac
((UID == 0)) || die "the soak needs root, for mounts of its own"

need_packages build cluster test
build_and_install
configure_in "$BUILD-asan" --enable-werror --enable-sanitizers CFLAGS="-g -O1"
configure_in "$BUILD-tsan" --enable-werror --enable-sanitizers=thread CFLAGS="-g -O1"
echo "Building with sanitizers"
make_in "$BUILD-asan" lua/pilotguard-policy lua/job_submit_lua/pilotguard-job-submit-lua \
    spank/pilotguard-launch spank/pilotguard-idle job_submit/pilotguard-queue
make_in "$BUILD-tsan" job_submit/job_submit_pilotguard.so

logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT

# soak VARIANT PLAN SUBMISSIONS LAUNCHES
soak() {
    "$SANDBOX" bash "$TOP/tests/soak/soak.sh" "$@" 2>&1 | tee "$logs/$1" | sed -u "s/^/$1: /" || :
}

# Each spends much of its time waiting for Slurm.
soak plain "${plain[@]}" &
soak sanitized "${sanitized[@]}"
wait
echo
add_up "$logs"/*
