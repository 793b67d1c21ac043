/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/doctor/port_probe.h"

#include <errno.h>
#include <netdb.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "os/worker.h"

#define CONNECT_TIMEOUT_MS (2 * PG_SECOND)

/* The exit codes of a worker. */
enum answer {
    ACCEPTED,
    NO_ANSWER,
    REFUSED
};

/* In a worker, since both the name's look-up and the connection may hang. */
static void try_connecting(struct pg_pool *pool, void *context)
{
    const struct pg_node *node = context;
    struct addrinfo *places;
    if (getaddrinfo(node->address, pg_format(pool, "%u", node->port),
                    &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &places) != 0)
        _exit(NO_ANSWER);
    enum answer answer = NO_ANSWER;
    for (const struct addrinfo *place = places; place; place = place->ai_next) {
        int fd = socket(place->ai_family, place->ai_socktype, place->ai_protocol);
        if (fd >= 0 && connect(fd, place->ai_addr, place->ai_addrlen) == 0)
            _exit(ACCEPTED);
        if (errno == ECONNREFUSED)
            answer = REFUSED;
    }
    _exit(answer);
}

bool pg_port_probe(struct pg_pool *pool, pg_node_refs nodes, struct pg_error *error)
{
    struct pg_worker *workers = pg_alloc(pool, nodes.count, sizeof *workers);
    size_t started = 0;
    while (started < nodes.count &&
           pg_worker_fork(pool, &workers[started], try_connecting, nodes.items[started], error))
        started++;

    pg_deadline deadline = pg_deadline_in(CONNECT_TIMEOUT_MS);
    for (size_t i = 0; i < started; i++) {
        bool ended = pg_worker_reap(&workers[i], deadline) && WIFEXITED(workers[i].status);
        nodes.items[i]->listening = ended && WEXITSTATUS(workers[i].status) == ACCEPTED;
        nodes.items[i]->refusing = ended && WEXITSTATUS(workers[i].status) == REFUSED;
        pg_worker_stop(&workers[i]);
    }
    return started == nodes.count;
}
