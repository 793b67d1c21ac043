/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/doctor/port_probe.h"

#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/text.h"
#include "os/worker.h"

#define CONNECT_TIMEOUT_MS (2 * PG_SECOND)

/* In a worker, since both the name's look-up and the connection may hang. */
static void try_connecting(struct pg_pool *pool, void *context)
{
    const struct pg_node *node = context;
    struct addrinfo *places;
    if (getaddrinfo(node->address, pg_format(pool, "%u", node->port),
                    &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &places) != 0)
        _exit(1);
    for (const struct addrinfo *place = places; place; place = place->ai_next) {
        int fd = socket(place->ai_family, place->ai_socktype, place->ai_protocol);
        if (fd >= 0 && connect(fd, place->ai_addr, place->ai_addrlen) == 0)
            _exit(0);
    }
    _exit(1);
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
        nodes.items[i]->listening = pg_worker_reap(&workers[i], deadline) && workers[i].status == 0;
        pg_worker_stop(&workers[i]);
    }
    return started == nodes.count;
}
