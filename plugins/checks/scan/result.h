/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a scan of a script has found. */
#ifndef PG_CHECKS_SCAN_RESULT_H
#define PG_CHECKS_SCAN_RESULT_H

#include "base/list.h"

/* The most binds, container calls, written paths and here-document comments that a scan keeps. */
#define PG_SCAN_MOST 1000

#define PG_SCAN_MOST_CONTAINERS 16

struct pg_script_bind {
    /* Absolute if `known`. A part that only a run can tell is spelt $NAME or $(...). */
    const char *source, *destination;
    bool known;
    unsigned line;     /* 0 for one that sbatch's own options ask for */
    const char *fault; /* why the runtime rejects it, whatever its source is; or NULL */

    /* A sentence on why a bad source may not make the job fail. NULL: it surely does. */
    const char *doubt;
    size_t paths_before; /* how many of the scan's paths come before the call */
    bool was_named;      /* to an earlier program, which may have created it */
    bool ends_job;       /* if the call fails, nothing runs after it */
    size_t moment;
};

/* A container call whose binds, or some of them, only a run can tell. */
struct pg_unread_call {
    const char *label; /* names the variable that hides them, and no other text of the script */
    unsigned line;
    size_t binds_before;
};

enum pg_path_use {
    PG_PATH_MADE,    /* may be created or changed, with the folders above it */
    PG_PATH_FILLED,  /* and so may anything below it */
    PG_PATH_ENTERED, /* the scan went on as if `cd` to it had worked */
};

/* What that does to a file there. */
enum pg_path_effect {
    PG_PATH_GETS_CONTENT,
    PG_PATH_GETS_FILES,   /* and no folder, as from cp without -r */
    PG_PATH_GETS_MODE,    /* as from chmod */
    PG_PATH_GETS_NOTHING, /* as from mkdir */
};

struct pg_script_path {
    const char *path; /* absolute */
    enum pg_path_use use;
    enum pg_path_effect effect;
    pg_strings names; /* patterns of what is copied there, if it is a folder; none for anything */
};

/* The shell blames its errors on the line that opens the here-document. */
struct pg_heredoc_command {
    unsigned line, opening_line;
};

/* One assignment to the variable that the caller asked about. */
struct pg_script_value {
    const char *value; /* may have holes; see scan/expanded.h */
    unsigned line;
    bool may_be_used; /* false if it is surely replaced before anything can read it */
};

/* One call of apptainer or singularity, so far as it can be repeated with `exec`. */
struct pg_script_container {
    const char *runtime; /* as written; NULL if it is not known, like the next two */
    const char *image;   /* absolute, or a URL */
    const char *folder;
    pg_strings options; /* each one word; none is a bind */
    pg_pairs variables; /* those that the runtime heeds, where the script has changed them */
    size_t first_bind, end_bind; /* among the scan's */
    unsigned line;

    bool is_exact;         /* all that decides how it starts is known, but perhaps for its binds */
    bool binds_are_plain;  /* none is of a part of an image */
    bool runtime_is_known; /* the script neither chooses nor installs another */
    bool follows_writes;   /* the script may have made or changed any file by then */
    bool is_optional;      /* the script may do its work without it, or handle its failure */
};

struct pg_scan {
    PG_LIST(struct pg_script_bind) binds;
    PG_LIST(struct pg_unread_call) unread_calls;
    PG_LIST(struct pg_script_path) paths;
    PG_LIST(struct pg_heredoc_command) heredoc_commands;
    PG_LIST(struct pg_script_value) values;
    bool may_use_job_value;  /* of the same variable */
    const char *final_value; /* what the script surely gives it after any unread code; or NULL */
    PG_LIST(struct pg_script_container) containers;
    bool has_unread_code; /* such as `source` or `module`, which may set any variable */

    /* Why the rest of the script was not read, or NULL. */
    const char *stop_cause;
    unsigned stop_line;
};

#endif
