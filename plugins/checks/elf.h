/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading a program or a shared object without loading it. The file may hold anything. */
#ifndef PG_CHECKS_ELF_H
#define PG_CHECKS_ELF_H

#include <stdint.h>

#include "base/pool.h"

/* The full path of its loader. NULL if it has none, or is no program for this machine. */
const char *pg_elf_loader(struct pg_pool *pool, const char *path);

/* These two are false unless it is an ELF file of this process's word size. */
bool pg_elf_exports(struct pg_pool *pool, const char *path, const char *name);
/* The value of an exported uint32_t. */
bool pg_elf_number(struct pg_pool *pool, const char *path, const char *name, uint32_t *number);

#endif
