/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The counts of the doctor's last pass, kept in DataDir for `pilotguard metrics`. */
#ifndef PG_CLI_DOCTOR_SUMMARY_H
#define PG_CLI_DOCTOR_SUMMARY_H

#include <stdint.h>

#include "base/error.h"
#include "base/list.h"
#include "base/units.h"

struct pg_doctor_count {
    const char *reason;
    uint32_t nodes; /* that have the finding, and were not repaired */
};

struct pg_doctor_summary {
    pg_unix_time time;
    PG_LIST(struct pg_doctor_count) counts; /* one for each diagnosis */
};

bool pg_doctor_summary_write(struct pg_pool *pool, const char *data_dir,
                             const struct pg_doctor_summary *summary, struct pg_error *error);

/* False if the doctor has never run, or its file is damaged. */
bool pg_doctor_summary_read(struct pg_pool *pool, const char *data_dir,
                            struct pg_doctor_summary *summary);

#endif
