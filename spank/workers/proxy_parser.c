/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pilotguard-proxy: parses one X.509 proxy with OpenSSL, as the job's user. */
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "checks/token/proxy_protocol.h"
#include "os/worker.h"

#define MOST_CERTIFICATES 64
#define DRAFT_PROXY_EXTENSION "1.3.6.1.4.1.3536.1.222"
#define VOMS_EXTENSION "1.3.6.1.4.1.8005.100.100.5"
#define VALIDITY_MEMBER 5 /* of an AttributeCertificateInfo, in RFC 5755 */

/* The process ends after one answer, so nothing of OpenSSL's is freed. */
struct chain {
    X509 *certificates[MOST_CERTIFICATES];
    size_t count;
};

/* Without a callback of ours, OpenSSL would ask the terminal. */
/* NOLINTNEXTLINE(readability-non-const-parameter): OpenSSL fixes the type. */
static int give_no_password(char *password, int size, int is_writing, void *was_asked)
{
    (void)password;
    (void)size;
    (void)is_writing;
    *(bool *)was_asked = true;
    return -1;
}

/* Each of these returns a fault, or NULL. */
static const char *read_chain(struct pg_pool *pool, const char *text, struct chain *chain)
{
    BIO *input = BIO_new_mem_buf(text, -1);
    bool was_asked;
    for (X509 *next; (next = PEM_read_bio_X509(input, NULL, give_no_password, &was_asked));) {
        if (chain->count == MOST_CERTIFICATES)
            return pg_format(pool, "holds more than %d certificates", MOST_CERTIFICATES);
        chain->certificates[chain->count++] = next;
    }
    if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE)
        return pg_format(pool, "is damaged or cut short after %zu whole certificate%s",
                         chain->count, chain->count == 1 ? "" : "s");
    if (!chain->count)
        return *text ? "holds no certificate in PEM" : "is empty";
    return NULL;
}

static const char *check_key(const char *text, X509 *certificate)
{
    bool was_asked = false;
    if (!strstr(text, "PRIVATE KEY-----"))
        return "holds a certificate but no private key";
    EVP_PKEY *key =
        PEM_read_bio_PrivateKey(BIO_new_mem_buf(text, -1), NULL, give_no_password, &was_asked);
    if (!key)
        return was_asked ? "has a private key that needs a password" : "has a damaged private key";
    return X509_check_private_key(certificate, key) == 1
               ? NULL
               : "has a private key that is not its first certificate's";
}

static bool is_signed_by(X509 *certificate, X509 *issuer)
{
    return X509_NAME_cmp(X509_get_issuer_name(certificate), X509_get_subject_name(issuer)) == 0;
}

static bool has_text(const ASN1_STRING *string, const char *text)
{
    return (size_t)ASN1_STRING_length(string) == strlen(text) &&
           memcmp(ASN1_STRING_get0_data(string), text, strlen(text)) == 0;
}

/* Globus marks such a proxy only by the last part of its subject. */
static bool is_legacy_proxy(X509 *certificate)
{
    const X509_NAME *subject = X509_get_subject_name(certificate);
    const X509_NAME_ENTRY *last = X509_NAME_get_entry(subject, X509_NAME_entry_count(subject) - 1);
    if (!last || OBJ_obj2nid(X509_NAME_ENTRY_get_object(last)) != NID_commonName)
        return false;
    const ASN1_STRING *name = X509_NAME_ENTRY_get_data(last);
    if (!has_text(name, "proxy") && !has_text(name, "limited proxy"))
        return false;

    /* An authority may issue a certificate to a host that is called "proxy". */
    X509_NAME *signer = X509_NAME_dup(subject);
    X509_NAME_delete_entry(signer, X509_NAME_entry_count(signer) - 1);
    return X509_NAME_cmp(signer, X509_get_issuer_name(certificate)) == 0;
}

/* OpenSSL knows only the proxies of RFC 3820. */
static bool is_proxy(X509 *certificate)
{
    return (X509_get_extension_flags(certificate) & EXFLAG_PROXY) ||
           X509_get_ext_by_OBJ(certificate, OBJ_txt2obj(DRAFT_PROXY_EXTENSION, 1), -1) >= 0 ||
           is_legacy_proxy(certificate);
}

/* Servers know the authorities, but each proxy must bring the certificate that signed it. */
static const char *check_links(struct pg_pool *pool, const struct chain *chain)
{
    for (size_t i = 0; i < chain->count; i++) {
        bool has_signer = !is_proxy(chain->certificates[i]);
        for (size_t other = 0; other < chain->count && !has_signer; other++)
            has_signer = is_signed_by(chain->certificates[i], chain->certificates[other]);
        if (!has_signer)
            return pg_format(pool, "lacks the certificate that signed its certificate %zu", i + 1);
    }
    return NULL;
}

static bool read_time(const ASN1_TIME *time, long long *seconds)
{
    struct tm parts;
    if (ASN1_TIME_to_tm(time, &parts) != 1)
        return false;
    *seconds = timegm(&parts);
    return true;
}

static const char *add_times(struct pg_pool *pool, const struct chain *chain, pg_pairs *answer)
{
    long long latest_start = 0;
    long long earliest_end = 0;
    size_t first_to_end = 0;
    for (size_t i = 0; i < chain->count; i++) {
        long long start;
        long long end;
        if (!read_time(X509_get0_notBefore(chain->certificates[i]), &start) ||
            !read_time(X509_get0_notAfter(chain->certificates[i]), &end))
            return pg_format(pool, "has a damaged date in its certificate %zu", i + 1);
        if (start > latest_start)
            latest_start = start;
        if (!first_to_end || end < earliest_end) {
            earliest_end = end;
            first_to_end = i + 1;
        }
    }
    pg_pairs_add_number(pool, answer, PG_PROXY_CERTIFICATES, (long long)chain->count);
    pg_pairs_add_number(pool, answer, PG_PROXY_NOT_BEFORE, latest_start);
    pg_pairs_add_number(pool, answer, PG_PROXY_NOT_AFTER, earliest_end);
    pg_pairs_add_number(pool, answer, PG_PROXY_FIRST_TO_END, (long long)first_to_end);
    return NULL;
}

static ASN1_SEQUENCE_ANY *parse_sequence(const ASN1_STRING *encoded)
{
    const unsigned char *bytes = ASN1_STRING_get0_data(encoded);
    return d2i_ASN1_SEQUENCE_ANY(NULL, &bytes, ASN1_STRING_length(encoded));
}

/* NULL unless the sequence, which may be NULL, has another in that place. */
static ASN1_SEQUENCE_ANY *inner_sequence(const ASN1_SEQUENCE_ANY *outer, int index)
{
    const ASN1_TYPE *member = sk_ASN1_TYPE_value(outer, index);
    return member && member->type == V_ASN1_SEQUENCE ? parse_sequence(member->value.sequence)
                                                     : NULL;
}

/* Each VO has an attribute certificate. Returns their earliest end, or 0 if none can be read. */
static long long attributes_end(X509_EXTENSION *extension)
{
    ASN1_SEQUENCE_ANY *all = inner_sequence(parse_sequence(X509_EXTENSION_get_data(extension)), 0);
    long long earliest = 0;
    for (int i = 0; i < sk_ASN1_TYPE_num(all); i++) {
        ASN1_SEQUENCE_ANY *info = inner_sequence(inner_sequence(all, i), 0);
        const ASN1_TYPE *time = sk_ASN1_TYPE_value(inner_sequence(info, VALIDITY_MEMBER), 1);
        long long end;
        if (time && time->type == V_ASN1_GENERALIZEDTIME &&
            read_time(time->value.generalizedtime, &end) && (!earliest || end < earliest))
            earliest = end;
    }
    return earliest;
}

/* The newest attributes count: a proxy that renews them keeps the old ones further down. */
static void add_attributes(struct pg_pool *pool, const struct chain *chain, pg_pairs *answer)
{
    for (size_t i = 0; i < chain->count; i++) {
        int at = X509_get_ext_by_OBJ(chain->certificates[i], OBJ_txt2obj(VOMS_EXTENSION, 1), -1);
        if (at < 0)
            continue;
        long long end = attributes_end(X509_get_ext(chain->certificates[i], at));
        if (end)
            pg_pairs_add_number(pool, answer, PG_PROXY_VOMS_END, end);
        return;
    }
}

static pg_pairs inspect(struct pg_pool *pool, const char *text)
{
    struct chain chain = {0};
    pg_pairs answer = {0};
    const char *fault = read_chain(pool, text, &chain);
    if (!fault)
        fault = check_key(text, chain.certificates[0]);
    if (!fault)
        fault = check_links(pool, &chain);
    if (!fault)
        fault = add_times(pool, &chain, &answer);
    if (fault)
        pg_pairs_add(pool, &answer, PG_PROXY_FAULT, fault);
    else
        add_attributes(pool, &chain, &answer);
    return answer;
}

int main(void)
{
    pg_worker_enter();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_DUMPABLE, 0);

    struct pg_pool pool = {0};
    struct pg_error error;
    pg_pairs question = {0};
    pg_channel_receive(&pool, PG_WORKER_CHANNEL, &question, pg_deadline_in(PG_MINUTE), &error);
    const char *text = pg_pairs_get(question, PG_PROXY_TEXT);
    _exit(!text ||
          !pg_channel_send(&pool, PG_WORKER_CHANNEL, inspect(&pool, text), PG_NEVER, &error));
}
