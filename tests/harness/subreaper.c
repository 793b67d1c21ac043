/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * subreaper [--daemon] COMMAND...: runs a command so that none of its descendants can be left
 * behind.
 *
 * They are all killed at SIGTERM or SIGHUP, and when the command ends. With --daemon they outlive
 * the command instead, as jobs outlive their slurmd. SIGINT is the command's business.
 */
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* A process that is stuck in the kernel is given up on after ROUNDS * PAUSE_US. */
enum {
    ROUNDS = 1000,
    PAUSE_US = 5000
};

static void kill_children(void)
{
    FILE *children = fopen("/proc/thread-self/children", "re");
    if (!children) {
        perror("subreaper: /proc/thread-self/children");
        exit(2);
    }
    char *word = NULL;
    size_t size = 0;
    while (getdelim(&word, &size, ' ', children) > 0)
        kill((pid_t)strtol(word, NULL, 10), SIGKILL);
    free(word);
    fclose(children);
}

/* Collects those that have ended, noting the command's exit status. False once none is left. */
static bool reap(pid_t command, int *exit_status)
{
    int status;
    pid_t ended;
    while ((ended = waitpid(-1, &status, WNOHANG)) > 0)
        if (ended == command)
            *exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    return ended == 0;
}

static pid_t start(char **argv, const sigset_t *mask)
{
    pid_t command = fork();
    if (command < 0) {
        perror("subreaper: fork");
        exit(2);
    }
    if (command > 0)
        return command;
    sigprocmask(SIG_SETMASK, mask, NULL);
    execvp(argv[0], argv);
    perror(argv[0]);
    _exit(127);
}

int main(int argc, char **argv)
{
    bool is_daemon = argc > 1 && strcmp(argv[1], "--daemon") == 0;
    if (argc < 2 + is_daemon) {
        fputs("Usage: subreaper [--daemon] COMMAND...\n", stderr);
        return 2;
    }
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigdelset(&all, SIGTSTP);
    sigprocmask(SIG_BLOCK, &all, &before);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (is_daemon)
        setsid();
    else
        prctl(PR_SET_PDEATHSIG, SIGTERM);

    pid_t command = start(argv + 1 + is_daemon, &before);
    int exit_status = -1;
    while (reap(command, &exit_status) && (is_daemon || exit_status < 0)) {
        int number = sigwaitinfo(&all, NULL);
        if (number == SIGTERM || number == SIGHUP)
            break;
    }
    /* Each round's orphans become this process's children, for the next round. */
    for (int round = 0; round < ROUNDS && reap(command, &exit_status); round++) {
        kill_children();
        usleep(PAUSE_US);
    }
    return exit_status;
}
