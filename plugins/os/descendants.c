/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "os/descendants.h"

#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_PROCESSES 1024

struct processes {
    pid_t pids[MOST_PROCESSES];
    size_t count;
};

static struct processes spared;

static bool is_spared(pid_t pid)
{
    for (size_t i = 0; i < spared.count; i++)
        if (spared.pids[i] == pid)
            return true;
    return false;
}

/* Each gets the signal as it is found. */
static void add_children(struct processes *list, pid_t parent, int signal)
{
    char path[64];
    char text[4096];
    snprintf(path, sizeof path, "/proc/%d/task/%d/children", parent, parent);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    ssize_t length = read(fd, text, sizeof text - 1);
    close(fd);
    text[length > 0 ? length : 0] = '\0';
    for (char *at = text; list->count < MOST_PROCESSES;) {
        pid_t child = (pid_t)strtol(at, &at, 10);
        /* A number without the space after it was cut short. */
        if (child <= 0 || *at != ' ')
            return;
        if (!is_spared(child) && kill(child, signal) == 0)
            list->pids[list->count++] = child;
    }
}

void pg_descendants_spare(void)
{
    siginfo_t ignored;
    spared.count = 0;
    if (waitid(P_ALL, 0, &ignored, WEXITED | WNOHANG | WNOWAIT) == 0)
        add_children(&spared, getpid(), 0);
}

/* A stopped process neither starts another nor hands its own to init. */
void pg_descendants_kill(void)
{
    struct processes tree = {0};
    add_children(&tree, getpid(), SIGSTOP);
    for (size_t i = 0; i < tree.count; i++)
        add_children(&tree, tree.pids[i], SIGSTOP);
    while (tree.count)
        kill(tree.pids[--tree.count], SIGKILL);
}
