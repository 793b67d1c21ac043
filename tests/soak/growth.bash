# SPDX-License-Identifier: GPL-2.0-or-later
# What the daemons hold when they are at rest, with every job purged.
#
# The heap is all that slurmctld has allocated and not freed, which unlike its RSS goes back down.
# It has the plugin's leaks through Slurm's allocator too. slurmd runs the node plugin only as it
# starts, and each slurmstepd ends with its step.

# glibc counts what its caches hold as in use.
export GLIBC_TUNABLES=glibc.malloc.tcache_count=0:glibc.pthread.stack_cache_size=0

jobs_are_purged() {
    local jobs
    jobs=$(squeue -h -t all) && [[ -z $jobs ]]
}

descriptors_of() {
    find "/proc/$1/fd" -mindepth 1 | wc -l
}

# Prints "WHAT AMOUNT" lines.
take_reading() {
    local name pid
    submit --test-only -J gauge --wrap true 2>&1 | sed -n 's/.*heap=/slurmctld-heap /p' || :
    for name in slurmctld "${NODES[@]}"; do
        pid=$(daemon_pid "$name")
        echo "$name-descriptors $(descriptors_of "$pid")"
        echo "$name-children $(children_of "$name" | wc -l)"
    done
    echo "all-workers $(pgrep -c --ns $$ --nslist net ^pilotguard-)"
}

# measure NAME: notes the least of several readings, since a thread may be busy during any one.
measure() {
    wait_until -t 300 jobs_are_purged
    for _ in {1..8}; do
        take_reading 2>/dev/null
        sleep 0.3
    done | sort -k 1,1 -k 2n | awk '!seen[$1]++' >"$NOTES/held.$1"
}

heap_growth() {
    join "$NOTES"/held.{before,after} | awk '/heap/ { print $3 - $2 }' | grep .
}

# Notes "PID KIBIBYTES DESCRIPTORS" for each Lua worker. Most rounds replace them.
measure_workers() {
    local pid
    for pid in $(policy_workers) $(site_worker); do
        echo "$pid $(awk '/^RssAnon:/ { print $2 }' "/proc/$pid/status") $(descriptors_of "$pid")"
    done | sort >"$NOTES/workers.$1"
}
