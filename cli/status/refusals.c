/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Asking the controller's plugin for the caller's latest refusals, where there is no journal. */
#include "cli/status/overview.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/history/journal_read.h"
#include "core/decide.h"
#include "os/file.h"
#include "slurm/client/pending_job.h"

/* So the trial costs no job id where the plugin lets it pass, as after an upgrade of Slurm. */
#define NO_SUCH_JOB (UINT32_MAX - 2)

/* The plugin rejects the trial with the answer as its message, which libslurm only prints. */
static const char *catch_answer(struct pg_pool *pool)
{
    struct pg_file printed = {0};
    int caught = memfd_create("answer", MFD_CLOEXEC);
    if (caught < 0)
        return NULL;
    int own = dup(STDERR_FILENO);
    if (own >= 0) {
        dup2(caught, STDERR_FILENO);
        pg_pending_job_try(pool, NO_SUCH_JOB, PG_REFUSALS_NAME);
        dup2(own, STDERR_FILENO);
        close(own);
    }
    lseek(caught, 0, SEEK_SET);
    pg_file_read_stream(pool, caught, "the answer", PG_MIB, &printed, &(struct pg_error){0});
    close(caught);
    return printed.bytes;
}

pg_journal_entries pg_overview_ask_refusals(struct pg_pool *pool)
{
    pg_journal_entries entries = {0};
    pg_strings lines = pg_split(pool, catch_answer(pool), '\n');
    PG_EACH (line, lines) {
        char *json = pg_copy(pool, strchr(*line, '{'));
        struct pg_journal_entry entry;
        if (json && pg_journal_entry_parse(pool, json, &entry))
            PG_PUSH(pool, &entries, entry);
    }
    return entries;
}
