# SPDX-License-Identifier: GPL-2.0-or-later
# ./run build
source "$(dirname "$0")/common.bash"

need_packages build
build_and_install
echo "Installed under $PREFIX"
