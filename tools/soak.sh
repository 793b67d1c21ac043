# SPDX-License-Identifier: GPL-2.0-or-later
# ./run soak [--short]
source "$(dirname "$0")/common.bash"

need_packages build cluster test
build_and_install
exec "$SANDBOX" bash "$TOP/tests/soak/soak.sh" "$@"
