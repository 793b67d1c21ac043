/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "lua/file_table.h"

#include "base/path.h"
#include "lua/request.h"

static struct pg_pool table_pool;
static const char *folder, *main_name;
static pg_policy_files files;

void pg_file_table_init(const char *policy_path)
{
    folder = pg_copy(&table_pool, pg_path_folder(&table_pool, policy_path));
    main_name = pg_copy(&table_pool, pg_path_name(policy_path));
}

const char *pg_file_table_main(void)
{
    return main_name;
}

const char *pg_file_table_path(const char *name)
{
    return pg_equal(folder, ".") ? name : pg_path_join(&pg_lua_request.pool, folder, name);
}

pg_policy_files pg_file_table_all(void)
{
    return files;
}

const char *pg_file_table_locate(const char *message)
{
    PG_EACH (file, files)
        if (pg_after(pg_after(message, file->name), ":"))
            return pg_file_table_path(message);
    return NULL;
}

/* Without a byte order mark, and with each CR or CRLF as LF. */
static const char *plain_text(const char *text)
{
    char *plain = pg_copy(&table_pool, pg_skip_bom(text));
    char *to = plain;
    for (const char *from = plain; *from; from++) {
        if (*from != '\r')
            *to++ = *from;
        else if (from[1] != '\n')
            *to++ = '\n';
    }
    *to = '\0';
    return plain;
}

struct pg_policy_file *pg_file_table_fetch(const char *name)
{
    PG_EACH (file, files)
        if (pg_equal(file->name, name))
            return file;
    if (pg_lua_request.hook != PG_LOADING)
        return NULL;
    pg_pairs reply = pg_lua_request_ask(PG_WIRE_FILE, name);
    const char *text = pg_pairs_get(reply, PG_WIRE_FILE_TEXT);
    PG_PUSH(&table_pool, &files,
            (struct pg_policy_file){
                .name = pg_copy(&table_pool, name),
                .text = text ? plain_text(text) : NULL,
                .error = pg_copy(&table_pool, pg_pairs_get(reply, PG_WIRE_FILE_ERROR))});
    return &files.items[files.count - 1];
}
