/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A slurm.conf of one file: any text can be read. */

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"
#include "os/file.h"
#include "slurm/client/slurm_conf.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    /* With no letter u there is no Include, however it is split, so no other file is read. */
    if (memchr(bytes, 'u', length) || memchr(bytes, 'U', length))
        return 0;
    struct pg_pool pool = {0};
    pg_slurm_conf conf;
    struct pg_error error;
    int fd = memfd_create("slurm.conf", 0);
    if (!pg_file_write_all(fd, (const char *)bytes, length) ||
        !pg_slurm_conf_read(&pool, pg_format(&pool, "/proc/self/fd/%d", fd), &conf, &error))
        abort();
    pg_slurm_conf_get(conf, "epilog");
    pg_slurm_conf_partitions(&pool, conf);
    close(fd);
    pg_pool_clear(&pool);
    return 0;
}
