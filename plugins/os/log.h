/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where shared code reports to: a daemon's log, a job's stderr or a terminal. */
#ifndef PG_OS_LOG_H
#define PG_OS_LOG_H

enum pg_log_level {
    PG_LOG_ERROR,
    PG_LOG_INFO,
    PG_LOG_VERBOSE,
    PG_LOG_DEBUG,
};

/* Takes one printable line, and adds pilotguard's name itself. Callable from any thread. */
typedef void pg_log_fn(enum pg_log_level level, const char *line);

#endif
