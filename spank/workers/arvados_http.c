/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * pilotguard-arvados: one HTTPS request, with retries, as arvados_protocol.h describes. It is a
 * program of its own so that no other launch pays for loading libcurl, and no other process ever
 * holds the credential.
 */
#include <ctype.h>
#include <curl/curl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/text.h"
#include "checks/state/arvados_protocol.h"
#include "os/file.h"
#include "os/worker.h"

#define MOST_REPLY_BYTES PG_MIB
#define MOST_CREDENTIAL_BYTES 8192
#define QUESTION_TIME_MS (10 * PG_SECOND)
#define FIRST_PAUSE_MS 100
#define LONGEST_PAUSE_MS (2 * PG_SECOND)
#define SHORTEST_ATTEMPT_MS 100
#define MOST_BROKEN_ATTEMPTS 3
#define DEFAULT_CA_FILE "/etc/arvados/ca-certificates.crt"

struct reply {
    CURLcode code;
    long status;
    pg_millis retry_after;
    struct pg_text body;
    char cause[CURL_ERROR_SIZE];
};

static bool is_one_word(const char *text)
{
    while (isgraph((unsigned char)*text))
        text++;
    return !*text;
}

static const char *read_credential(struct pg_pool *pool, pg_pairs question, struct pg_error *error)
{
    const char *path = pg_pairs_get(question, PG_ARVADOS_TOKEN_FILE);
    struct pg_file file;
    if (!path) {
        pg_fail(pool, error, "the profile has no StateTokenFile=");
        return NULL;
    }
    if (!pg_file_read(pool, path, MOST_CREDENTIAL_BYTES, &file, error) ||
        !pg_file_trusted(pool, path, &file.status, 0, error))
        return NULL;

    const char *credential = pg_trim(pool, pg_skip_bom(file.bytes));
    if (!pg_file_is_private(pool, path, &file.status))
        pg_fail(pool, error, "%s has mode %04o, so a job could read it: make it 0600", path,
                file.status.st_mode & ALLPERMS);
    else if (!*credential || !is_one_word(credential) || strlen(file.bytes) < file.length)
        pg_fail(pool, error, "%s must hold an Arvados token and nothing else", path);
    else
        return credential;
    return NULL;
}

static size_t take_body(char *bytes, size_t size, size_t count, void *context)
{
    struct reply *reply = context;
    if (reply->body.length + size * count > MOST_REPLY_BYTES)
        return 0;
    pg_text_add_bytes(&reply->body, bytes, size * count);
    return size * count;
}

static size_t take_header(char *bytes, size_t size, size_t count, void *context)
{
    static const char name[] = "Retry-After:";
    struct reply *reply = context;
    struct pg_pool *pool = reply->body.pool;
    uint64_t seconds;
    if (size * count > strlen(name) && strncasecmp(bytes, name, strlen(name)) == 0 &&
        pg_parse_number(pg_trim(pool, pg_copy_bytes(pool, bytes, size * count) + strlen(name)),
                        UINT32_MAX, &seconds))
        reply->retry_after = (pg_millis)seconds * PG_SECOND;
    return size * count;
}

/* libcurl verifies the certificate and its name, and follows no redirect, unless told otherwise. */
static void prepare(struct pg_pool *pool, CURL *curl, pg_pairs question, const char *credential)
{
    const char *header = pg_format(pool, "Authorization: Bearer %s", credential);
    curl_easy_setopt(curl, CURLOPT_URL, pg_pairs_get(question, PG_ARVADOS_URL));
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, curl_slist_append(NULL, header));
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "pilotguard/" PACKAGE_VERSION);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, take_header);

    const char *ca_file = pg_pairs_get(question, PG_ARVADOS_CA_FILE);
    if (!ca_file && access(DEFAULT_CA_FILE, R_OK) == 0)
        ca_file = DEFAULT_CA_FILE;
    if (ca_file) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, ca_file);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
}

static void attempt(struct pg_pool *pool, CURL *curl, pg_deadline deadline, struct reply *reply)
{
    *reply = (struct reply){.body = {.pool = pool}};
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, reply);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, reply);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, reply->cause);
    /* A timeout of 0 would be none. */
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)pg_deadline_left_ms(deadline) + 1);
    reply->code = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply->status);
}

static bool is_worth_retrying(const struct reply *reply, int attempts)
{
    switch (reply->code) {
    case CURLE_OK:
        return reply->status == 429 || reply->status >= 500;
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE:
        return attempts < MOST_BROKEN_ATTEMPTS;
    default:
        return false;
    }
}

/* Returns the number of attempts. Pauses vary, so that a thousand nodes do not return together. */
static int persist(struct pg_pool *pool, CURL *curl, pg_deadline deadline, struct reply *reply)
{
    pg_millis base = FIRST_PAUSE_MS;
    for (int attempts = 1;; attempts++) {
        attempt(pool, curl, deadline, reply);
        pg_millis pause = reply->retry_after + base / 2 + pg_clock_now_ns() % (base / 2);
        if (!is_worth_retrying(reply, attempts) ||
            pause + SHORTEST_ATTEMPT_MS > pg_deadline_left_ms(deadline))
            return attempts;
        pg_deadline_pause(deadline, pause);
        base = 2 * base < LONGEST_PAUSE_MS ? 2 * base : LONGEST_PAUSE_MS;
    }
}

static const char *describe_failure(struct pg_pool *pool, const struct reply *reply)
{
    const char *cause = *reply->cause ? reply->cause : curl_easy_strerror(reply->code);
    switch (reply->code) {
    case CURLE_WRITE_ERROR:
        return "the reply is larger than the limit of 1 MiB";
    case CURLE_PARTIAL_FILE:
        return "the reply was cut short";
    case CURLE_OPERATION_TIMEDOUT:
        return pg_format(pool, "no whole reply came in time (%s)", cause);
    case CURLE_PEER_FAILED_VERIFICATION:
        return pg_format(pool, "its TLS certificate is not trusted (%s)", cause);
    default:
        return cause;
    }
}

static bool fetch(struct pg_pool *pool, pg_pairs question, pg_deadline deadline, pg_pairs *answer,
                  struct pg_error *error)
{
    const char *url = pg_pairs_get(question, PG_ARVADOS_URL);
    if (!url || strncasecmp(url, "https://", strlen("https://")) != 0)
        return pg_fail(pool, error, "StateSource= must start with https://");
    const char *credential = read_credential(pool, question, error);
    if (!credential)
        return false;
    CURL *curl = curl_easy_init();
    if (!curl)
        return pg_fail(pool, error, "libcurl could not start");

    struct reply *reply = PG_NEW(pool, struct reply);
    prepare(pool, curl, question, credential);
    pg_pairs_add_number(pool, answer, PG_ARVADOS_ATTEMPTS, persist(pool, curl, deadline, reply));
    pg_pairs_add_number(pool, answer, PG_ARVADOS_HTTP_STATUS, reply->status);
    pg_pairs_add(pool, answer, PG_ARVADOS_BODY, pg_text_string(&reply->body));
    return reply->code == CURLE_OK || pg_fail(pool, error, "%s", describe_failure(pool, reply));
}

int main(void)
{
    pg_worker_enter();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_DUMPABLE, 0);

    struct pg_pool pool = {0};
    struct pg_error error;
    pg_pairs question = {0};
    if (!pg_channel_receive(&pool, PG_WORKER_CHANNEL, &question, pg_deadline_in(QUESTION_TIME_MS),
                            &error))
        return EXIT_FAILURE;
    pg_millis time_given = pg_pairs_get_number(question, PG_ARVADOS_TIMEOUT_MS, 0);
    alarm((unsigned)(time_given / PG_SECOND) + 2);

    pg_pairs answer = {0};
    if (!fetch(&pool, question, pg_deadline_in(time_given), &answer, &error))
        pg_pairs_add(&pool, &answer, PG_ARVADOS_ERROR, error.message);
    /* libcurl's clean-up would wait for a name look-up that hangs. */
    _exit(!pg_channel_send(&pool, PG_WORKER_CHANNEL, answer, PG_NEVER, &error));
}
