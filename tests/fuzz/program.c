/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Any bytes as a user's program or a plugin's file: what is found there is part of them. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"
#include "checks/elf.h"
#include "checks/interpreter.h"
#include "os/file.h"

static bool is_among(const char *word, const uint8_t *data, size_t size)
{
    return !word || (*word && memmem(data, size, word, strlen(word)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pg_pool pool = {0};
    int fd = memfd_create("program", 0);
    if (fd < 0 || !pg_file_write_all(fd, (const char *)data, size))
        abort();
    const char *path = pg_format(&pool, "/proc/self/fd/%d", fd);

    struct pg_interpreter needs = pg_interpreter_of(&pool, path);
    if (!is_among(needs.path, data, size) || !is_among(needs.command, data, size) ||
        (needs.path ? *needs.path != '/' : needs.command != NULL))
        abort();
    uint32_t number;
    if (pg_elf_number(&pool, path, "plugin_version", &number) &&
        !pg_elf_exports(&pool, path, "plugin_version"))
        abort();

    close(fd);
    pg_pool_clear(&pool);
    return 0;
}
