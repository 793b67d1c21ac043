/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Preloaded by tests: looking up "bob" hangs while HANG_FILE exists, and writes a line to it. */
#include <dlfcn.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#ifndef HANG_FILE
#define HANG_FILE "hang"
#endif

static void hang_on(const char *name)
{
    int file = strcmp(name, "bob") == 0 ? open(HANG_FILE, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    if (file >= 0) {
        dprintf(file, "hung\n");
        close(file);
        while (access(HANG_FILE, F_OK) == 0)
            usleep(10000);
    }
}

int getpwnam_r(const char *name, struct passwd *resultbuf, char *buffer, size_t buflen,
               struct passwd **result)
{
    int (*look_up)(const char *, struct passwd *, char *, size_t, struct passwd **);
    *(void **)&look_up = dlsym(RTLD_NEXT, "getpwnam_r");
    hang_on(name);
    return look_up(name, resultbuf, buffer, buflen, result);
}

int getgrnam_r(const char *name, struct group *resultbuf, char *buffer, size_t buflen,
               struct group **result)
{
    int (*look_up)(const char *, struct group *, char *, size_t, struct group **);
    *(void **)&look_up = dlsym(RTLD_NEXT, "getgrnam_r");
    hang_on(name);
    return look_up(name, resultbuf, buffer, buflen, result);
}
