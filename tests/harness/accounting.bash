# SPDX-License-Identifier: GPL-2.0-or-later
# slurmdbd on MariaDB. It cannot be kept to loopback, so it needs the sandbox's network.

accounting_on() {
    slurm_conf AccountingStorageType=accounting_storage/slurmdbd \
        "AccountingStorageHost=$CLUSTER_HOST" "AccountingStoragePort=$(cluster_port 21)" \
        "AccountingStoragePass=$CLUSTER/munge/socket"
}

# munged must be running.
accounting_start() {
    local folder=$CLUSTER/database
    install -d -m 700 "$folder"
    # With TLS, which a private socket does not need, slurmdbd fails on libmariadb 11.8.9.
    daemon_start mariadbd mariadbd --no-defaults --user="$(id -un)" --datadir="$folder" \
        --socket="$folder/socket" --skip-networking --skip-ssl --skip-grant-tables \
        --innodb-log-file-size=8M --innodb-flush-log-at-trx-commit=0
    daemon_await mariadbd test -S "$folder/socket"

    install -m 600 /dev/stdin "$CLUSTER/etc/slurmdbd.conf" <<END
AuthInfo=socket=$CLUSTER/munge/socket
DbdHost=${CLUSTER_HOST%%.*}
DbdPort=$(cluster_port 21)
PidFile=$CLUSTER/run/slurmdbd.pid
SlurmUser=$(id -un)
StorageType=accounting_storage/mysql
END
    daemon_start slurmdbd env MYSQL_UNIX_PORT="$folder/socket" slurmdbd -D
    daemon_await slurmdbd log_has slurmdbd 'slurmdbd version .* started'
}

# Before accounting_start. Associations need stored procedures, and those need MariaDB's own tables.
accounting_allow_associations() {
    mariadb-install-db --no-defaults --user="$(id -un)" --datadir="$CLUSTER/database" \
        --skip-test-db --innodb-log-file-size=8M >"$CLUSTER/log/mariadbd.log" 2>&1
}
