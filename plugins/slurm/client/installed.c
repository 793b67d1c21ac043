/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "slurm/client/installed.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "os/worker.h"

#define DAEMON_FOLDERS PG_SLURM_CONF_DIR "/../sbin:/usr/local/sbin:/usr/sbin"
#define MOST_OUTPUT 4096

uint32_t pg_release_parse(const char *text)
{
    uint32_t release = 0;
    for (int part = 0; part < 3; part++) {
        char *end;
        unsigned long number = strtoul(text, &end, 10);
        if (end == text || number > UINT8_MAX || (part < 2 && *end != '.'))
            return 0;
        release = release << 8 | (uint32_t)number;
        text = end + 1;
    }
    return release;
}

const char *pg_installed_program(struct pg_pool *pool, const char *name)
{
    const char *path = getenv("PATH");
    pg_strings folders =
        pg_split(pool, pg_format(pool, "%s:" DAEMON_FOLDERS, path ? path : ""), ':');
    PG_EACH (folder, folders) {
        const char *program = pg_path_join(pool, *folder, name);
        if (*program == '/' && access(program, X_OK) == 0)
            return program;
    }
    return NULL;
}

static uint32_t ask(struct pg_pool *pool, const char *path, pg_deadline deadline,
                    struct pg_error *error)
{
    struct pg_program program = {.most_bytes = MOST_OUTPUT, .deadline = deadline};
    PG_PUSH(pool, &program.argv, path);
    PG_PUSH(pool, &program.argv, "-V");
    PG_PUSH(pool, &program.environment, pg_format(pool, "SLURM_CONF=%s", pg_slurm_conf_path()));
    const char *libraries = getenv("LD_LIBRARY_PATH");
    if (libraries)
        PG_PUSH(pool, &program.environment, pg_format(pool, "LD_LIBRARY_PATH=%s", libraries));

    int status;
    const char *output = pg_worker_run_program(pool, &program, &status, error);
    if (!output)
        return 0;
    uint32_t release = pg_release_parse(output + strcspn(output, " "));
    if (!release)
        pg_fail(pool, error, "`%s -V` names no release", path);
    return release;
}

uint32_t pg_installed_release(struct pg_pool *pool, const char *daemon, pg_deadline deadline,
                              struct pg_error *error)
{
    const char *path = pg_installed_program(pool, daemon);
    if (!path)
        path = pg_installed_program(pool, "sinfo");
    if (path)
        return ask(pool, path, deadline, error);
    pg_fail(pool, error, "neither %s nor sinfo is on PATH", daemon);
    return 0;
}

const char *pg_installed_plugin_dir(struct pg_pool *pool, pg_slurm_conf conf)
{
    const char *folders = pg_slurm_conf_get(conf, "plugindir");
    if (folders)
        return folders;
    const char *library = pg_release_find_loaded("libslurm.so");
    if (!library)
        library = "/usr/lib64/libslurm.so";
    char *real = realpath(library, NULL);
    const char *folder = pg_path_folder(pool, real ? pg_copy(pool, real) : library);
    free(real);
    const char *debian = pg_path_join(pool, folder, "slurm-wlm");
    return access(debian, F_OK) == 0 ? debian : pg_path_join(pool, folder, "slurm");
}
