# SPDX-License-Identifier: GPL-2.0-or-later
# ./run demo
source "$(dirname "$0")/common.bash"

need_packages build cluster
build_and_install
exec "$SANDBOX" bash "$TOP/tools/demo/scenes.sh"
