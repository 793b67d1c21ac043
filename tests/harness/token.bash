# SPDX-License-Identifier: GPL-2.0-or-later
# Tokens in the shape of HTCondor's IDTOKENs, with a signature that no pool would accept.

base64url() {
    printf %s "$1" | basenc --base64url -w 0 | tr -d =
}

# mint_token PATH [ISSUER [SECONDS_LEFT [KEY_ID]]]: JOB_USER's own file, in folders made as needed.
mint_token() {
    local path=$1 issuer=${2-pool.example.org} life=${3-86400} key=${4-POOL} claims
    printf -v claims '{"exp":%d,"iat":%d,"iss":"%s","sub":"pilot@%s"}' \
        $((EPOCHSECONDS + life)) $((EPOCHSECONDS - 86400)) "$issuer" "$issuer"
    printf '%s.%s.%s\n' "$(base64url "{\"alg\":\"HS256\",\"kid\":\"$key\"}")" \
        "$(base64url "$claims")" "$(base64url 'thirty-two bytes of no signature')" |
        install -D -m 600 -o "$JOB_USER" /dev/stdin "$path"
}
