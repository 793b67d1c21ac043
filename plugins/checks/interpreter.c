/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/interpreter.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/text.h"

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

static bool read_at(int fd, uint64_t offset, void *to, size_t size)
{
    return offset <= INT32_MAX && pread(fd, to, size, (off_t)offset) == (ssize_t)size;
}

/* An emulator may run another machine's program, and has a folder of its own for the loader. */
static bool is_for_this_machine(uint16_t machine)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): this process's loader, with its header first */
    const Elf32_Ehdr *own = (const Elf32_Ehdr *)getauxval(AT_BASE);
    return own && (machine == own->e_machine || (machine == EM_386 && own->e_machine == EM_X86_64));
}

static bool read_segment(int fd, bool is_wide, uint64_t offset, Elf64_Phdr *segment)
{
    Elf32_Phdr narrow;
    if (is_wide)
        return read_at(fd, offset, segment, sizeof *segment);
    if (!read_at(fd, offset, &narrow, sizeof narrow))
        return false;
    *segment = (Elf64_Phdr){
        .p_type = narrow.p_type, .p_offset = narrow.p_offset, .p_filesz = narrow.p_filesz};
    return true;
}

static const char *loader_of(struct pg_pool *pool, int fd)
{
    union {
        Elf32_Ehdr narrow;
        Elf64_Ehdr wide;
    } header;
    if (!read_at(fd, 0, &header, sizeof header) || !is_for_this_machine(header.wide.e_machine))
        return NULL;
    bool is_wide = header.wide.e_ident[EI_CLASS] == ELFCLASS64;
    uint64_t offset = is_wide ? header.wide.e_phoff : header.narrow.e_phoff;
    size_t count = is_wide ? header.wide.e_phnum : header.narrow.e_phnum;
    for (Elf64_Phdr segment; count-- && read_segment(fd, is_wide, offset, &segment);) {
        if (segment.p_type == PT_INTERP && segment.p_filesz <= PATH_MAX) {
            char *path = pg_alloc(pool, segment.p_filesz + 1, 1);
            return read_at(fd, segment.p_offset, path, segment.p_filesz) && *path == '/' ? path
                                                                                         : NULL;
        }
        offset += is_wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
    }
    return NULL;
}

struct pg_interpreter pg_interpreter_of(struct pg_pool *pool, const char *program)
{
    struct pg_interpreter found = {0};
    int fd = open(program, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return found;
    char head[HEAD_BYTES + 1] = {0};
    bool has_head = read(fd, head, HEAD_BYTES) > 0;
    if (has_head && pg_after(head, "#!"))
        found = of_script(pool, head);
    else if (has_head && pg_after(head, ELFMAG))
        found.path = loader_of(pool, fd);
    close(fd);
    return found;
}
