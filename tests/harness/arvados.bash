# SPDX-License-Identifier: GPL-2.0-or-later
# A stand-in for Arvados's API over HTTPS, on a spare port of the private cluster. arvados_start
# exports ARVADOS (its folder, with ca.pem and a NAME.token for each token) and ARVADOS_URL.

# arvados_certify NAME HOST: makes NAME.pem, a certificate that is its own authority, and NAME.key.
arvados_certify() {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj "/CN=$2" \
        -addext "subjectAltName=DNS:$2" -out "$ARVADOS/$1.pem" -keyout "$ARVADOS/$1.key" 2>/dev/null
}

# arvados_listen PORT_NUMBER CERTIFICATE_NAME
arvados_listen() {
    local port tls="verify=0,cert=$ARVADOS/$2.pem,key=$ARVADOS/$2.key"
    port=$(cluster_port "$1")
    daemon_start "arvados-$2" socat "OPENSSL-LISTEN:$port,bind=127.0.0.1,reuseaddr,fork,$tls" \
        "EXEC:$ARVADOS/server $ARVADOS"
    daemon_await "arvados-$2" arvados_listens "$port"
}

arvados_listens() {
    [[ $(ss -Htln "sport = $1") ]]
}

arvados_start() {
    local token
    ARVADOS=$CLUSTER/arvados ARVADOS_URL=https://localhost:$(cluster_port 21)
    export ARVADOS ARVADOS_URL
    install -D "$TOP/tests/harness/arvados-server" "$ARVADOS/server"
    touch "$ARVADOS/requests"
    for token in admin reader narrow stranger revoked; do
        install -m 600 /dev/stdin "$ARVADOS/$token.token" <<<"v2/zzzzz-gj3su-tokenofthetests/$token"
    done
    arvados_certify ca localhost
    arvados_listen 21 ca
}

# arvados_container [STATE [FAULT...]]: prints the UUID of a new one, by default Locked.
arvados_container() {
    local uuid
    printf -v uuid zzzzz-dz642-%015d "$SRANDOM"
    echo "${1-Locked} 1" >"$ARVADOS/$uuid"
    (($# < 2)) || printf '%s\n' "${@:2}" >"$ARVADOS/$uuid.faults"
    echo "$uuid"
}

# arvados_call METHOD PATH [STATE]: as the dispatcher or crunch-run would.
arvados_call() {
    curl -fsS --noproxy '*' --cacert "$ARVADOS/ca.pem" -H 'Authorization: Bearer admin' -X "$1" \
        -d "{\"container\": {\"state\": \"${3-}\"}}" "$ARVADOS_URL/arvados/v1/containers/$2"
}

# How often it was asked about this container.
arvados_requests() {
    grep -c "^GET .*$1" "$ARVADOS/requests"
}
