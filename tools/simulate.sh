# SPDX-License-Identifier: GPL-2.0-or-later
# ./run simulate [COUNT [SEED [SAFEGUARD]]]: runs the launch protocol through schedules of faults.
source "$(dirname "$0")/common.bash"

need_packages build cluster
locate_build
configure_in "$BUILD" --enable-werror
make_in "$BUILD" tests/simulation/simulate
exec "$BUILD/tests/simulation/simulate" "$@"
