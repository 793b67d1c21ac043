/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What differs between Slurm's releases, and all that the plugins use of its daemons beyond the
 * public headers. A build serves its whole series, so only pg_release_running may decide on a
 * point release. Slurm does not promise the weak symbols, so each has a fallback for NULL.
 */
#ifndef PG_SLURM_COMPAT_H
#define PG_SLURM_COMPAT_H

#include <slurm/slurm.h>
#include <slurm/slurm_version.h>

/* Memory that Slurm will free must come from its allocator; libc's would crash the daemon. */
char *slurm_xstrdup(const char *string);
void slurm_xfree(void **memory);
void *slurm_xrecalloc(void **memory, size_t count, size_t size, bool clear, bool may_fail,
                      const char *file, int line, const char *function);

char *slurm_get_extra_conf_path(const char *name) __attribute__((weak));
extern slurm_conf_t slurm_conf __attribute__((weak));
extern char *default_part_name __attribute__((weak));
extern void *fed_mgr_fed_rec __attribute__((weak)); /* NULL outside a federation */
extern time_t control_time __attribute__((weak));   /* when slurmctld took control; else 0 */
extern int backup_inx __attribute__((weak));        /* 0 in the primary controller */
job_desc_msg_t *copy_job_record_to_job_desc(void *record) __attribute__((weak));
void slurm_free_job_desc_msg(job_desc_msg_t *descriptor) __attribute__((weak));

/* Such as 2205, for code that includes no header of Slurm's. */
#define PG_SLURM_YYMM                                                                              \
    (SLURM_VERSION_MAJOR(SLURM_VERSION_NUMBER) * 100 + SLURM_VERSION_MINOR(SLURM_VERSION_NUMBER))

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
#define PG_DESCRIPTOR_JOB_ID(descriptor) ((descriptor)->step_id.job_id)
#else
#define PG_DESCRIPTOR_JOB_ID(descriptor) ((descriptor)->job_id)
#endif

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
#define PG_JOB_TO_LOAD(id)                                                                         \
    ((slurm_step_id_t){.job_id = (id), .step_het_comp = NO_VAL, .step_id = NO_VAL})
#else
#define PG_JOB_TO_LOAD(id) (id)
#endif

/*
 * See job_update.h. Earlier series refuse a task count for a running job. From 25.05.3 on none is
 * needed, but the job's own still counts as no change, so the point release does not matter.
 */
#define PG_UPDATE_COUNTS_TASKS (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 2, 0))

/*
 * Has its grace time begun? Before 24.05 a job that then ends by itself is COMPLETED or FAILED, and
 * only this tells of the preemption. Slurm may note the time of one that only suspends, too.
 */
#define PG_JOB_IS_PREEMPTED(job) ((job)->preempt_time > (job)->suspend_time)

/* How this release spells a generic resource in tres_per_node. */
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 11, 0)
#define PG_GRES_PREFIX "gres/"
#else
#define PG_GRES_PREFIX "gres:"
#endif

#endif
