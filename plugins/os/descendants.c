/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "os/descendants.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MOST_PROCESSES 1024

struct tree {
    pid_t pids[MOST_PROCESSES];
    size_t count;
};

/* Each is stopped as it is found, so that it neither starts another nor hands its own to init. */
static void stop_children(struct tree *tree, pid_t parent)
{
    char path[64];
    char list[4096];
    snprintf(path, sizeof path, "/proc/%d/task/%d/children", parent, parent);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    ssize_t length = read(fd, list, sizeof list - 1);
    close(fd);
    list[length > 0 ? length : 0] = '\0';
    for (char *at = list; tree->count < MOST_PROCESSES;) {
        pid_t child = (pid_t)strtol(at, &at, 10);
        /* A number without the space after it was cut short. */
        if (child <= 0 || *at != ' ')
            return;
        kill(child, SIGSTOP);
        tree->pids[tree->count++] = child;
    }
}

void pg_descendants_kill(pid_t ancestor)
{
    struct tree tree = {0};
    stop_children(&tree, ancestor);
    for (size_t i = 0; i < tree.count; i++)
        stop_children(&tree, tree.pids[i]);
    while (tree.count)
        kill(tree.pids[--tree.count], SIGKILL);
}
