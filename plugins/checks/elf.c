/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/elf.h"

#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

typedef ElfW(Shdr) section_header;
typedef ElfW(Sym) symbol_entry;

struct elf {
    int fd;
    union {
        Elf32_Ehdr narrow;
        Elf64_Ehdr wide;
        ElfW(Ehdr) own;
    };
};

static bool take(const struct elf *elf, uint64_t start, uint64_t offset, void *to, size_t size)
{
    return start <= INT32_MAX && offset <= INT32_MAX &&
           pread(elf->fd, to, size, (off_t)(start + offset)) == (ssize_t)size;
}

/* Call close_elf whatever it returns. */
static bool open_elf(struct elf *elf, const char *path)
{
    elf->fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    return elf->fd >= 0 && take(elf, 0, 0, &elf->wide, sizeof elf->wide) &&
           memcmp(elf->wide.e_ident, ELFMAG, SELFMAG) == 0;
}

static void close_elf(const struct elf *elf)
{
    if (elf->fd >= 0)
        close(elf->fd);
}

/* An emulator may run another machine's program, and has a folder of its own for the loader. */
static bool is_for_this_machine(uint16_t machine)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): this process's loader, with its header first */
    const Elf32_Ehdr *own = (const Elf32_Ehdr *)getauxval(AT_BASE);
    return own && (machine == own->e_machine || (machine == EM_386 && own->e_machine == EM_X86_64));
}

static bool take_segment(const struct elf *elf, size_t index, Elf64_Phdr *segment)
{
    Elf32_Phdr narrow;
    if (elf->wide.e_ident[EI_CLASS] == ELFCLASS64)
        return index < elf->wide.e_phnum &&
               take(elf, elf->wide.e_phoff, index * sizeof *segment, segment, sizeof *segment);
    if (index >= elf->narrow.e_phnum ||
        !take(elf, elf->narrow.e_phoff, index * sizeof narrow, &narrow, sizeof narrow))
        return false;
    *segment = (Elf64_Phdr){
        .p_type = narrow.p_type, .p_offset = narrow.p_offset, .p_filesz = narrow.p_filesz};
    return true;
}

static const char *find_loader(struct pg_pool *pool, const struct elf *elf)
{
    Elf64_Phdr segment;
    for (size_t i = 0; take_segment(elf, i, &segment); i++) {
        if (segment.p_type != PT_INTERP || segment.p_filesz > PATH_MAX)
            continue;
        char *path = pg_alloc(pool, segment.p_filesz + 1, 1);
        return take(elf, segment.p_offset, 0, path, segment.p_filesz) && *path == '/' ? path : NULL;
    }
    return NULL;
}

const char *pg_elf_loader(struct pg_pool *pool, const char *path)
{
    struct elf elf;
    bool can_run = open_elf(&elf, path) && is_for_this_machine(elf.wide.e_machine);
    const char *loader = can_run ? find_loader(pool, &elf) : NULL;
    close_elf(&elf);
    return loader;
}

static bool take_section(const struct elf *elf, size_t index, section_header *section)
{
    return index < elf->own.e_shnum && elf->own.e_shentsize == sizeof *section &&
           take(elf, elf->own.e_shoff, index * sizeof *section, section, sizeof *section);
}

static bool find_exports(const struct elf *elf, section_header *symbols, section_header *names)
{
    for (size_t i = 0; take_section(elf, i, symbols); i++)
        if (symbols->sh_type == SHT_DYNSYM)
            return take_section(elf, symbols->sh_link, names);
    return false;
}

static bool find_symbol(struct pg_pool *pool, const struct elf *elf, const char *name,
                        symbol_entry *symbol)
{
    section_header symbols;
    section_header names;
    if (!find_exports(elf, &symbols, &names))
        return false;
    size_t size = strlen(name) + 1;
    char *text = pg_alloc(pool, size, 1);
    for (size_t at = 0;
         at < symbols.sh_size && take(elf, symbols.sh_offset, at, symbol, sizeof *symbol);
         at += sizeof *symbol)
        if (take(elf, names.sh_offset, symbol->st_name, text, size) && !memcmp(text, name, size))
            return symbol->st_shndx != SHN_UNDEF;
    return false;
}

bool pg_elf_exports(struct pg_pool *pool, const char *path, const char *name)
{
    struct elf elf;
    symbol_entry symbol;
    bool exports = open_elf(&elf, path) && find_symbol(pool, &elf, name, &symbol);
    close_elf(&elf);
    return exports;
}

bool pg_elf_number(struct pg_pool *pool, const char *path, const char *name, uint32_t *number)
{
    struct elf elf;
    symbol_entry symbol;
    section_header home;
    bool found = open_elf(&elf, path) && find_symbol(pool, &elf, name, &symbol) &&
                 take_section(&elf, symbol.st_shndx, &home) && home.sh_type == SHT_PROGBITS &&
                 take(&elf, home.sh_offset, symbol.st_value - home.sh_addr, number, sizeof *number);
    close_elf(&elf);
    return found;
}
