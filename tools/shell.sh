# SPDX-License-Identifier: GPL-2.0-or-later
# ./run shell
source "$(dirname "$0")/common.bash"

need_packages build cluster
build_and_install
exec "$SANDBOX" bash --rcfile "$TOP/tools/demo/bashrc.bash" -i
