/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the kernel must find before it can start a program. */
#ifndef PG_CHECKS_INTERPRETER_H
#define PG_CHECKS_INTERPRETER_H

#include "base/list.h"

struct pg_interpreter {
    const char *path;    /* of a script's interpreter or an ELF file's loader */
    const char *command; /* if that is env: what it will look for in PATH */
};

/* Each member is NULL if there is none, or if reading the file cannot tell. */
struct pg_interpreter pg_interpreter_of(struct pg_pool *pool, const char *program);

#endif
