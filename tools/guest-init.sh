# SPDX-License-Identifier: GPL-2.0-or-later
# The guest's side of tools/guest.bash. It is saved while it waits here, and each copy of it then
# finds an archive on its second disk, runs the script in that, and switches itself off.
stty -F /dev/ttyS1 raw -echo
exec >/dev/ttyS1 2>&1
echo "The guest is ready"
mkdir -p /opt/parcel
cd /opt/parcel || exit
until [[ -e start.sh ]]; do
    sleep 0.2
    tar -x --touch --no-same-owner -f /dev/vdb
done
bash start.sh
# Setting a mode waits for what has been written to go out. A shutdown could hang on dead NFS.
stty -F /dev/ttyS1 raw
echo o >/proc/sysrq-trigger
