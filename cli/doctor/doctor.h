/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One pass of the doctor over a live cluster: look, repair, save its memory and report. */
#ifndef PG_CLI_DOCTOR_DOCTOR_H
#define PG_CLI_DOCTOR_DOCTOR_H

#include "cli/cli.h"
#include "cli/doctor/json.h"

/* What the command line asks for. */
struct pg_doctor_request {
    const char *data_dir;
    struct pg_doctor_limits limits;
    pg_strings repairs; /* the reasons whose repair is allowed */
    int64_t most_repairs;
    const char *save_path;
};

struct pg_doctor {
    struct pg_pool *pool;
    const struct pg_doctor_request *request;
    struct pg_cluster_settings settings;
    struct pg_memory memory; /* each look brings it up to date */
    pg_strings unexamined;   /* what the pass could not examine, a sentence each */
    size_t repairs_made;
    int lock; /* -1 unless this doctor is the one that may write and act */
};

/* collect.c. Tries the ports of `suspects` if any are given, else of the first that are due. */
struct pg_analysis *pg_doctor_look(struct pg_doctor *doctor, pg_strings suspects,
                                   struct pg_error *error);

/* repair.c. Makes the allowed repairs, and notes in the analysis's cases how each went. */
bool pg_doctor_repair(struct pg_doctor *doctor, struct pg_analysis *analysis,
                      struct pg_error *error);

/* store.c: the files in DataDir. */
bool pg_doctor_lock(struct pg_doctor *doctor, struct pg_error *error);
void pg_doctor_unlock(struct pg_doctor *doctor);
void pg_doctor_load_memory(struct pg_doctor *doctor);
bool pg_doctor_save_memory(const struct pg_doctor *doctor, struct pg_error *error);
bool pg_doctor_summarise(const struct pg_doctor *doctor, const struct pg_analysis *analysis,
                         struct pg_error *error);
bool pg_doctor_journal(const struct pg_doctor *doctor, const struct pg_case *found,
                       const char *command, const char *outcome, struct pg_error *error);

/* output.c */
void pg_doctor_report(struct pg_cli *cli, const struct pg_analysis *analysis,
                      pg_strings unexamined);

/* Changes when a report has something new to say, and not as its findings age. */
uint64_t pg_doctor_report_hash(const struct pg_analysis *analysis, pg_strings unexamined);

#endif
