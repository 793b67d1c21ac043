/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reach: does the address accept a TCP connection from the job's user? Nothing is sent. */
#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/text.h"
#include "checks/check.h"
#include "core/address.h"

/* Of one name. Each gets a head start on the next, so a healthy server sees one connection. */
#define MOST_ADDRESSES 16
#define HEAD_START_MS 100

struct attempts {
    struct pollfd sockets[MOST_ADDRESSES]; /* the fd is -1 once that one has failed */
    size_t count, pending;
    int failure; /* the errno that says most */
    bool connected;
};

/* A refusal says more than that the node has no route to another of the name's addresses. */
static void note_failure(struct attempts *attempts, int number)
{
    if (attempts->failure != ECONNREFUSED && (!attempts->failure || number != EAFNOSUPPORT))
        attempts->failure = number;
}

static void begin(struct attempts *attempts, const struct addrinfo *address)
{
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0 &&
        (connect(fd, address->ai_addr, address->ai_addrlen) == 0 || errno == EINPROGRESS)) {
        attempts->sockets[attempts->count++] = (struct pollfd){.fd = fd, .events = POLLOUT};
        attempts->pending++;
        return;
    }
    note_failure(attempts, errno);
    if (fd >= 0)
        close(fd);
}

static void await_any(struct attempts *attempts, pg_deadline deadline)
{
    if (!attempts->pending ||
        poll(attempts->sockets, attempts->count, (int)pg_deadline_left_ms(deadline)) <= 0)
        return;
    for (struct pollfd *one = attempts->sockets; one < attempts->sockets + attempts->count; one++) {
        int number = 0;
        if (!one->revents)
            continue;
        if (getsockopt(one->fd, SOL_SOCKET, SO_ERROR, &number, &(socklen_t){sizeof number}) < 0)
            number = errno;
        if (number)
            note_failure(attempts, number);
        else
            attempts->connected = true;
        close(one->fd);
        one->fd = -1;
        attempts->pending--;
    }
}

/* Returns 0 or an errno. */
static int connect_to_any(const struct addrinfo *address, pg_deadline deadline)
{
    struct attempts attempts = {0};
    for (; address && attempts.count < MOST_ADDRESSES && !attempts.connected;
         address = address->ai_next) {
        begin(&attempts, address);
        await_any(&attempts, pg_deadline_sooner(deadline, pg_deadline_in(HEAD_START_MS)));
    }
    while (!attempts.connected && attempts.pending && pg_deadline_left_ms(deadline))
        await_any(&attempts, deadline);
    for (size_t i = 0; i < attempts.count; i++)
        if (attempts.sockets[i].fd >= 0)
            close(attempts.sockets[i].fd);
    if (attempts.connected)
        return 0;
    return attempts.pending ? ETIMEDOUT : attempts.failure;
}

static void report_name(struct pg_check *check, const char *text, const char *host, int code)
{
    const char *node = check->launch->node;
    if (code == EAI_NONAME || code == EAI_NODATA || code == EAI_ADDRFAMILY)
        pg_add_finding(check->pool, &check->findings, PG_UNREACHABLE,
                       "cannot reach %s from %s: the name %s is unknown", text, node, host)
            ->remedy = "Correct the name, or make it known to the nodes.";
    else
        pg_add_finding(check->pool, &check->findings, PG_CHECK_FAILED,
                       "cannot look up %s on %s: %s", host, node,
                       code == EAI_SYSTEM ? strerror(errno) : gai_strerror(code))
            ->remedy = "Repair the node's name service.";
}

static void report_connection(struct pg_check *check, const char *text, int number)
{
    struct pg_pool *pool = check->pool;
    const char *start = pg_format(pool, "cannot reach %s from %s", text, check->launch->node);
    if (number == ECONNREFUSED)
        pg_add_finding(pool, &check->findings, PG_UNREACHABLE, "%s: the connection was refused",
                       start)
            ->remedy = "Start the server that should listen there, or correct the port.";
    else if (number == ETIMEDOUT)
        pg_add_finding(pool, &check->findings, PG_UNREACHABLE, "%s: the connection timed out",
                       start)
            ->remedy = "Look for a firewall that drops it, or for a host that is down.";
    else
        pg_add_finding(pool, &check->findings, PG_UNREACHABLE, "%s: %s", start, strerror(number));
}

void pg_check_reach(struct pg_check *check)
{
    const struct pg_launch *launch = check->launch;
    const char *text = launch->addresses.items[check->part];
    struct pg_address address;
    struct pg_error error;
    if (!pg_address_parse(check->pool, text, &address, &error)) {
        pg_add_finding(check->pool, &check->findings, PG_UNREACHABLE,
                       "what this job makes of Reach= on %s is no address: %s", launch->node,
                       error.message)
            ->remedy = "Submit the job with a usable value, or correct Reach=.";
        return;
    }

    static const struct addrinfo wanted = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found;
    pg_check_awaits(check, "the look-up of %s", address.host);
    int code = getaddrinfo(address.host, address.port, &wanted, &found);
    if (code) {
        report_name(check, text, address.host, code);
        return;
    }
    /* Silence is an answer here, so the wait ends before the check is killed for giving none. */
    pg_check_awaits(check, "%s", text);
    int number =
        connect_to_any(found, pg_deadline_in(pg_deadline_left_ms(launch->deadline) * 3 / 4));
    freeaddrinfo(found);
    if (number)
        report_connection(check, text, number);
}
