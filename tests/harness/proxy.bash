# SPDX-License-Identifier: GPL-2.0-or-later
# Real X.509 proxies and bearer tokens, from an authority of the test's own, all in WORK/grid.

ISSUER=https://issuer.example.org

# make_authority: and JOB_USER's key.
make_authority() {
    install -d -o "$JOB_USER" "$WORK"/grid/{,trusted}
    as_user bash -e <<'END'
cd grid
umask 077
openssl req -x509 -newkey rsa:2048 -nodes -keyout ca.key -out ca.pem -days 30 -subj /O=Grid/CN=CA
hash=$(openssl x509 -in ca.pem -noout -hash)
cp ca.pem "trusted/$hash.0"
printf '%s\n' "access_id_CA X509 '/O=Grid/CN=CA'" "pos_rights globus CA:sign" \
    "cond_subjects globus '\"/O=Grid/*\"'" >"trusted/$hash.signing_policy"
openssl req -newkey rsa:2048 -nodes -keyout user.key -out user.csr -subj /O=Grid/CN=Pilot
echo keyUsage=digitalSignature,keyEncipherment >user.cnf
END
}

# make_certificate NAME DAYS: NAME.pem for that key. VOMS takes none without extensions.
make_certificate() {
    as_user env -C grid openssl x509 -req -in user.csr -CA ca.pem -CAkey ca.key -set_serial "$SRANDOM" \
        -days "$2" -extfile user.cnf -out "$1.pem"
    chmod 644 "$WORK/grid/$1.pem"
}

# make_proxy NAME [OPTION...]: of user.pem, unless the options say otherwise.
make_proxy() {
    as_user env -C grid grid-proxy-init -q -certdir trusted -cert user.pem -key user.key \
        -out "$WORK/grid/$1" "${@:2}"
}

# expire_proxy NAME: signs its first certificate again, with dates that have passed.
expire_proxy() {
    as_user bash -e -s "$1" <<'END'
cd grid
printf '%s\n' '[ca]' default_ca=own '[own]' database=index rand_serial=yes new_certs_dir=. \
    default_md=sha256 policy=any x509_extensions=proxy '[any]' '[proxy]' \
    proxyCertInfo=critical,language:id-ppl-inheritAll >signing.cnf
: >index
openssl x509 -in "$1" -x509toreq -signkey "$1" -out first.csr
openssl ca -batch -notext -preserveDN -config signing.cnf -cert user.pem -keyfile user.key \
    -startdate 20200101000000Z -enddate 20200101120000Z -in first.csr -out first.pem
sed '1,/END CERTIFICATE/d' "$1" >>first.pem
cat first.pem >"$1"
END
}

# make_voms_proxy NAME OPTION...: it lasts four days, and the options say how long its attributes do.
make_voms_proxy() {
    as_user env -C grid voms-proxy-fake -q -certdir trusted -cert user.pem -key user.key -rfc \
        -hostcert ca.pem -hostkey ca.key -voms test -uri voms.test:15000 -fqan /test/Role=pilot \
        -hours 96 -out "$WORK/grid/$1" "${@:2}"
}

# own NAME: makes standard input a private file of the job's user.
own() {
    install -m 600 -o "$JOB_USER" /dev/stdin "$WORK/grid/$1"
}

# sign_bearer NAME CLAIMS: really signed, with RS256.
sign_bearer() {
    local signed
    signed=$(base64url '{"alg":"RS256","kid":"rsa1"}').$(base64url "$2")
    printf '%s.%s\n' "$signed" "$(printf %s "$signed" | openssl dgst -sha256 -sign "$WORK/grid/ca.key" |
        basenc --base64url -w 0 | tr -d =)" | own "$1"
}

# mint_bearer NAME [SECONDS_LEFT [ISSUER [MORE_CLAIMS]]]
mint_bearer() {
    local claims
    printf -v claims '{"wlcg.ver":"1.0","sub":"pilot","iss":"%s","exp":%d.5%s}' \
        "${3-$ISSUER}" $((EPOCHSECONDS + ${2-86400})) "${4-}"
    sign_bearer "$1" "$claims"
}
