/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/interpreter.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "checks/elf.h"

/* Linux reads no more of a script's first line. */
#define HEAD_BYTES 256
#define BLANKS " \t"

static struct pg_interpreter of_script(struct pg_pool *pool, const char *head)
{
    size_t length = strcspn(head, "\n");
    if (length >= HEAD_BYTES - 1)
        return (struct pg_interpreter){0};
    const char *path = pg_copy_bytes(pool, head, length) + strlen("#!");
    path += strspn(path, BLANKS);
    const char *rest = path + strcspn(path, BLANKS);
    /* A relative one starts from whatever folder the script has moved to. */
    if (*path != '/')
        return (struct pg_interpreter){0};

    struct pg_interpreter found = {.path = pg_copy_bytes(pool, path, (size_t)(rest - path))};
    rest += strspn(rest, BLANKS);
    if (pg_after(rest, "-S ") && !strpbrk(rest, "\\\"'$"))
        rest += strlen("-S") + strspn(rest + strlen("-S"), BLANKS);
    const char *word = pg_copy_bytes(pool, rest, strcspn(rest, BLANKS));
    if (pg_ends_with(found.path, "/env") && *word && *word != '-' && !strchr(word, '=') &&
        (*word == '/' || !strchr(word, '/')))
        found.command = word;
    return found;
}

struct pg_interpreter pg_interpreter_of(struct pg_pool *pool, const char *program)
{
    int fd = open(program, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return (struct pg_interpreter){0};
    char head[HEAD_BYTES + 1] = {0};
    bool is_script = read(fd, head, HEAD_BYTES) > 0 && pg_after(head, "#!");
    close(fd);
    return is_script ? of_script(pool, head)
                     : (struct pg_interpreter){.path = pg_elf_loader(pool, program)};
}
