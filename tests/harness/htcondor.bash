# SPDX-License-Identifier: GPL-2.0-or-later
# A private HTCondor pool on a spare port of the private cluster, all of it run by JOB_USER. It
# takes only IDTOKENs from pool.test, signed with the keys POOL or site. POOL is its folder.

# pool_configure NAME [SETTING...]: writes POOL/NAME/config, for one party with folders of its own.
pool_configure() {
    local folder=$POOL/$1
    as_user mkdir -p "$folder"/{log,spool,execute,lock,run,tokens.d}
    put_file "$folder/config" <<END
RELEASE_DIR=/usr
LIBEXEC=/usr/libexec/condor
LOCAL_DIR=$folder
LOCAL_CONFIG_DIR=
LOG=$folder/log
SPOOL=$folder/spool
EXECUTE=$folder/execute
LOCK=$folder/lock
RUN=$folder/run
NETWORK_INTERFACE=127.0.0.1
BIND_ALL_INTERFACES=false
ENABLE_IPV6=false
NO_DNS=true
DEFAULT_DOMAIN_NAME=pool.test
USE_SHARED_PORT=false
CONDOR_HOST=127.0.0.1
COLLECTOR_HOST=127.0.0.1:$(cluster_port 21)
CONDOR_DEVELOPERS_COLLECTOR=NONE
TRUST_DOMAIN=pool.test
UID_DOMAIN=pool.test
FILESYSTEM_DOMAIN=pool.test
SEC_DEFAULT_AUTHENTICATION=REQUIRED
SEC_DEFAULT_AUTHENTICATION_METHODS=IDTOKENS
SEC_CLIENT_AUTHENTICATION_METHODS=IDTOKENS
SEC_TOKEN_DIRECTORY=$folder/tokens.d
SEC_PASSWORD_DIRECTORY=$folder/keys
SEC_TOKEN_POOL_SIGNING_KEY_FILE=$folder/keys/POOL
$(printf 'ALLOW_%s=*@pool.test\n' READ WRITE DAEMON NEGOTIATOR ADVERTISE_{STARTD,MASTER,SCHEDD})
$(printf '%s\n' "${@:2}")
END
}

# pool_run NAME COMMAND...: as that party.
pool_run() {
    as_user env CONDOR_CONFIG="$POOL/$1/config" "${@:2}"
}

# pool_token [OPTION...]: prints a token from condor_token_create.
pool_token() {
    pool_run manager condor_token_create -identity "$JOB_USER@pool.test" "$@"
}

# pool_sign HEADER CLAIMS: prints a token that condor_token_create would not make, under key site.
pool_sign() {
    local byte secret='' key text mask=(0xde 0xad 0xbe 0xef)
    for byte in $(od -An -v -tu1 "$POOL/manager/keys/site"); do
        printf -v secret %s%02x "$secret" $((byte ^ mask[${#secret} / 2 % 4]))
    done
    key=$(openssl kdf -keylen 32 -kdfopt digest:SHA256 -kdfopt "hexkey:$secret" \
        -kdfopt salt:htcondor -kdfopt 'info:master jwt' HKDF)
    text=$(base64url "$1").$(base64url "$2")
    printf %s "$text" | openssl dgst -sha256 -mac HMAC -macopt "hexkey:${key//:/}" -binary |
        basenc --base64url | tr -d = | cat <(printf %s. "$text") -
}

# pool_secret PATH: writes standard input to a file that is JOB_USER's alone.
pool_secret() {
    install -D -m 600 -o "$JOB_USER" /dev/stdin "$1"
}

pool_start() {
    local key
    export POOL=$WORK/pool
    pool_configure manager "DAEMON_LIST=MASTER COLLECTOR NEGOTIATOR SCHEDD" NEGOTIATOR_INTERVAL=2 \
        NEGOTIATOR_CYCLE_DELAY=1 NEGOTIATOR_MIN_INTERVAL=1 SCHEDD_INTERVAL=2 SCHEDD_MIN_INTERVAL=1
    for key in POOL site; do
        head -c 48 /dev/urandom | basenc --base64 -w 0 | pool_secret "$POOL/manager/keys/$key"
    done
    pool_token | pool_secret "$POOL/manager/tokens.d/own"
    daemon_start htcondor bash -c "$(declare -f as); as \"\$@\"" - "$JOB_USER" \
        env CONDOR_CONFIG="$POOL/manager/config" condor_master -f
    daemon_await htcondor pool_run manager condor_q
}
