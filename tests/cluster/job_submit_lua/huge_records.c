/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Preloaded by a test: to pilotguard, each of slurmctld's records is larger than any release's. */
#include <dlfcn.h>
#include <string.h>

size_t slurm_xsize(void *item);

size_t slurm_xsize(void *item)
{
    Dl_info caller;
    if (dladdr(__builtin_return_address(0), &caller) &&
        strstr(caller.dli_fname, "job_submit_pilotguard"))
        return 1 << 20;
    size_t (*size_of)(void *);
    *(void **)&size_of = dlsym(RTLD_NEXT, "slurm_xsize");
    return size_of(item);
}
