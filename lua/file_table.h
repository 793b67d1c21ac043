/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The texts of the policy, its modules and its data. The supervisor reads them and hands them
 * over, and only while the policy loads: a hook runs under the controller's locks.
 */
#ifndef PG_LUA_FILE_TABLE_H
#define PG_LUA_FILE_TABLE_H

#include "base/list.h"

struct pg_policy_file {
    const char *name;         /* below the policy's folder */
    const char *text, *error; /* one of them is NULL */
    bool is_lua;
};
typedef PG_LIST(struct pg_policy_file) pg_policy_files;

void pg_file_table_init(const char *policy_path);

/* The name of the policy itself, and the path of any name. */
const char *pg_file_table_main(void);
const char *pg_file_table_path(const char *name);

/* Those asked for so far. */
pg_policy_files pg_file_table_all(void);

/* A message that starts with "NAME:", with the whole path instead; NULL for any other. */
const char *pg_file_table_locate(const char *message);

/* Asks for the file unless it is known. NULL if a hook is running. Good until the next call. */
struct pg_policy_file *pg_file_table_fetch(const char *name);

#endif
