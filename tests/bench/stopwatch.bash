# SPDX-License-Identifier: GPL-2.0-or-later
# What the benchmarks of the two plugins share.

source "$TOP/tests/harness/cluster.bash"

# build_stopwatch SOURCE PREFIX: makes PREFIXstart.so and PREFIXstop.so.
build_stopwatch() {
    cc -O2 -shared -fPIC -o "${2}start.so" "$TOP/tests/bench/$1"
    cc -O2 -shared -fPIC -DSTOP -o "${2}stop.so" "$TOP/tests/bench/$1"
}

# percentile P DIVISOR FILE: of the numbers in a file.
percentile() {
    sort -n "$3" | awk -v p="$1" -v divisor="$2" \
        '{ all[NR] = $1 } END { printf "%.2f", all[int((NR - 1) * p / 100) + 1] / divisor }'
}
