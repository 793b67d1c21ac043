/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/check/elf.h"

#include <link.h>
#include <string.h>

typedef ElfW(Ehdr) file_header;
typedef ElfW(Shdr) section_header;
typedef ElfW(Sym) symbol_entry;

struct image {
    const char *bytes;
    size_t length;
    file_header header;
};

/* The `size` bytes at start + offset, or NULL if they are not all in the file. */
static const char *span(const struct image *image, size_t start, size_t offset, size_t size)
{
    bool inside = start <= image->length && offset <= image->length - start &&
                  size <= image->length - start - offset;
    return inside ? image->bytes + start + offset : NULL;
}

static bool take(const struct image *image, size_t start, size_t offset, void *value, size_t size)
{
    const char *from = span(image, start, offset, size);
    return from && memcpy(value, from, size);
}

static bool take_section(const struct image *image, size_t index, section_header *section)
{
    return index < image->header.e_shnum &&
           take(image, image->header.e_shoff, index * sizeof *section, section, sizeof *section);
}

static bool find_exports(const struct image *image, section_header *symbols, section_header *names)
{
    for (size_t i = 0; take_section(image, i, symbols); i++)
        if (symbols->sh_type == SHT_DYNSYM)
            return take_section(image, symbols->sh_link, names);
    return false;
}

static bool find_symbol(const struct image *image, const char *name, symbol_entry *symbol)
{
    section_header symbols;
    section_header names;
    if (!find_exports(image, &symbols, &names))
        return false;
    size_t size = strlen(name) + 1;
    for (size_t at = 0;
         at < symbols.sh_size && take(image, symbols.sh_offset, at, symbol, sizeof *symbol);
         at += sizeof *symbol) {
        const char *text = span(image, names.sh_offset, symbol->st_name, size);
        if (text && memcmp(text, name, size) == 0)
            return symbol->st_shndx != SHN_UNDEF;
    }
    return false;
}

static bool take_header(struct image *image)
{
    return take(image, 0, 0, &image->header, sizeof image->header) &&
           memcmp(image->header.e_ident, ELFMAG, SELFMAG) == 0 &&
           image->header.e_shentsize == sizeof(section_header);
}

bool pg_elf_exports(const char *bytes, size_t length, const char *name)
{
    struct image image = {.bytes = bytes, .length = length};
    symbol_entry symbol;
    return take_header(&image) && find_symbol(&image, name, &symbol);
}

bool pg_elf_number(const char *bytes, size_t length, const char *name, uint32_t *number)
{
    struct image image = {.bytes = bytes, .length = length};
    symbol_entry symbol;
    section_header home;
    return take_header(&image) && find_symbol(&image, name, &symbol) &&
           take_section(&image, symbol.st_shndx, &home) && home.sh_type == SHT_PROGBITS &&
           take(&image, home.sh_offset, symbol.st_value - home.sh_addr, number, sizeof *number);
}
