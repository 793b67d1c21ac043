/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading a shared object without loading it. */
#ifndef PG_CLI_CHECK_ELF_H
#define PG_CLI_CHECK_ELF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The value of an exported uint32_t. False unless the bytes are such a file for this word size. */
bool pg_elf_number(const char *bytes, size_t length, const char *name, uint32_t *number);

bool pg_elf_exports(const char *bytes, size_t length, const char *name);

#endif
