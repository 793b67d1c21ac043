/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The doctor's files in DataDir: its lock, its memory and its journal of actions. */

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "cli/doctor/doctor.h"
#include "cli/doctor/summary.h"
#include "os/clock.h"
#include "os/file.h"
#include "store/data_dir.h"

#define LOCK_FILE "doctor.lock"
#define MEMORY_FILE "doctor-memory.json"
#define ACTIONS_FILE "doctor-actions.jsonl"

#define LOCK_TIME_MS (5 * PG_SECOND)
#define MEMORY_MAX_BYTES (64 * PG_MIB)
#define ACTIONS_MAX_BYTES ((off_t)(4 * PG_MIB)) /* then it becomes the one older file */

static const char *path_of(const struct pg_doctor *doctor, const char *name)
{
    return pg_path_join(doctor->pool, doctor->request->data_dir, name);
}

/* What root makes goes to SlurmUser: slurmctld writes in the folder, and may run a doctor too. */
static void give_to_slurm_user(const struct pg_doctor *doctor, int fd)
{
    if (geteuid() == 0 && fchown(fd, doctor->settings.slurm_user_id, (gid_t)-1) < 0)
        pg_cli_log(PG_LOG_INFO, "cannot give the doctor's files to SlurmUser");
}

/* Never through a link, since the folder may not be root's. */
static int open_own(const struct pg_doctor *doctor, const char *name, mode_t mode)
{
    int flags = O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
    int fd = open(path_of(doctor, name), flags | O_CREAT | O_EXCL, mode);
    if (fd >= 0)
        give_to_slurm_user(doctor, fd);
    return fd < 0 && errno == EEXIST ? open(path_of(doctor, name), flags) : fd;
}

bool pg_doctor_lock(struct pg_doctor *doctor, struct pg_error *error)
{
    const char *path = path_of(doctor, LOCK_FILE);
    if (!pg_data_dir_make(doctor->pool, doctor->request->data_dir, doctor->settings.slurm_user_id,
                          error))
        return false;
    doctor->lock = open_own(doctor, LOCK_FILE, 0600);
    if (doctor->lock < 0)
        return pg_fail_errno(doctor->pool, error, "cannot open %s", path);

    pg_deadline deadline = pg_deadline_in(LOCK_TIME_MS);
    while (flock(doctor->lock, LOCK_EX | LOCK_NB) < 0) {
        if (errno == EWOULDBLOCK && pg_deadline_pause(deadline, 50))
            continue;
        pg_doctor_unlock(doctor);
        pg_fail(doctor->pool, error, "another doctor is at work: it holds %s", path);
        error->number = EWOULDBLOCK;
        return false;
    }
    return true;
}

void pg_doctor_unlock(struct pg_doctor *doctor)
{
    if (doctor->lock >= 0)
        close(doctor->lock);
    doctor->lock = -1;
}

void pg_doctor_load_memory(struct pg_doctor *doctor)
{
    struct pg_pool *pool = doctor->pool;
    const char *path = path_of(doctor, MEMORY_FILE);
    struct pg_file file;
    struct pg_error error = {0};
    if (pg_file_read(pool, path, MEMORY_MAX_BYTES, &file, &error) &&
        pg_file_trusted(pool, path, &file.status, doctor->settings.slurm_user_id, &error) &&
        pg_memory_decode(pool, file.bytes, &doctor->memory, &error))
        return;
    if (error.number != ENOENT)
        PG_PUSH(pool, &doctor->unexamined,
                pg_format(pool, "%s is of no use (%s), so the waiting starts again", path,
                          error.message));
}

bool pg_doctor_save_memory(const struct pg_doctor *doctor, struct pg_error *error)
{
    struct pg_text text = {.pool = doctor->pool};
    pg_text_add(&text, pg_memory_encode(doctor->pool, &doctor->memory));
    return pg_file_replace(doctor->pool, path_of(doctor, MEMORY_FILE), text.bytes, text.length,
                           0644, error);
}

bool pg_doctor_summarise(const struct pg_doctor *doctor, const struct pg_analysis *analysis,
                         struct pg_error *error)
{
    struct pg_doctor_summary summary = {.time = analysis->snapshot->now};
    for (const struct pg_diagnosis *diagnosis = pg_diagnoses; diagnosis->reason; diagnosis++)
        PG_PUSH(doctor->pool, &summary.counts, (struct pg_doctor_count){diagnosis->reason, 0});
    PG_EACH (found, analysis->cases)
        summary.counts.items[found->diagnosis - pg_diagnoses].nodes += found->due && !found->fixed;
    return pg_doctor_summary_write(doctor->pool, doctor->request->data_dir, &summary, error);
}

static bool append(const struct pg_doctor *doctor, const char *line)
{
    const char *path = path_of(doctor, ACTIONS_FILE);
    struct stat status;
    if (stat(path, &status) == 0 && status.st_size > ACTIONS_MAX_BYTES &&
        rename(path, pg_format(doctor->pool, "%s.1", path)) < 0)
        return false;
    int fd = open_own(doctor, ACTIONS_FILE, 0644);
    if (fd < 0)
        return false;
    bool written = pg_file_write_all(fd, line, strlen(line)) && fsync(fd) == 0;
    return close(fd) == 0 && written;
}

bool pg_doctor_journal(const struct pg_doctor *doctor, const struct pg_case *found,
                       const char *command, const char *outcome, struct pg_error *error)
{
    const struct pg_node *node = found->view->node;
    const struct pg_pair texts[] = {
        {"reason", found->diagnosis->reason},
        {"node", node->name},
        {"state", pg_node_state_format(doctor->pool, node->state)},
        {"command", command},
        {"outcome", outcome},
        {"failure", found->failure},
    };
    json_t *object = json_pack("{si sI sI}", "version", PG_DOCTOR_FORMAT, "time",
                               (json_int_t)time(NULL), "uid", (json_int_t)geteuid());
    for (size_t i = 0; i < PG_COUNT(texts); i++)
        if (texts[i].value)
            json_object_set_new(object, texts[i].key,
                                json_string(pg_printable(doctor->pool, texts[i].value)));
    const char *line = pg_doctor_json_line(doctor->pool, object);
    return (line && append(doctor, line)) ||
           pg_fail_errno(doctor->pool, error, "cannot write %s", path_of(doctor, ACTIONS_FILE));
}
