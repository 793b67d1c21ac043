/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pilotguard-avoid: slurmctld's worker for AvoidNodes, which decides when to look at whose jobs. */

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/avoid/exclusions.h"
#include "core/avoid_protocol.h"
#include "os/file.h"
#include "os/throttle.h"
#include "os/worker.h"

/* A job may not be in the queue yet when its hook has run. */
#define SECOND_LOOK_MS (2 * PG_SECOND)
#define RETRY_PAUSE_MS (5 * PG_SECOND)
#define COMPLAINT_PAUSE_MS PG_MINUTE
/* After each look it rests for this many times as long, so a long queue is loaded less often. */
#define REST_FACTOR 4

struct user {
    uint32_t id;
    pg_deadline look_at; /* PG_NEVER once nothing is left to do */
    pg_deadline second_look_at;
};

struct schedule {
    struct pg_pool pool;
    const char *folder;
    PG_LIST(struct user) users;
    pg_deadline rest_until;
    struct pg_throttle complaints;
};

static void look_soon(struct schedule *schedule, const char *user_id)
{
    uint64_t id;
    if (!pg_parse_number(user_id, UINT32_MAX, &id))
        return;
    struct user due = {(uint32_t)id, pg_clock_now_ns(), pg_deadline_in(SECOND_LOOK_MS)};
    PG_EACH (user, schedule->users) {
        if (user->id == id) {
            due.look_at = pg_deadline_sooner(due.look_at, user->look_at);
            *user = due;
            return;
        }
    }
    PG_PUSH(&schedule->pool, &schedule->users, due);
}

static void complain(struct pg_pool *pool, struct schedule *schedule, struct pg_error error)
{
    pg_pairs message = {0};
    if (!pg_throttle_allows(&schedule->complaints, COMPLAINT_PAUSE_MS))
        return;
    pg_pairs_add(pool, &message, PG_AVOID_SAY_ERROR, error.message);
    pg_channel_send(pool, PG_WORKER_CHANNEL, message, PG_NEVER, &error);
}

/* The mark comes before any exclusion, so that the next controller knows to lift it. */
static void look(struct pg_pool *pool, struct schedule *schedule, struct user *user)
{
    const char *mark = pg_format(pool, "%s/%u", schedule->folder, user->id);
    struct pg_error error;
    pg_unix_time next_end;
    pg_deadline began = pg_clock_now_ns();
    bool is_marked =
        access(mark, F_OK) == 0 || (pg_file_make_folder(pool, schedule->folder, 0750, &error) &&
                                    pg_file_replace(pool, mark, "", 0, 0640, &error));
    if (!is_marked || !pg_exclusions_update(pool, user->id, &next_end, &error)) {
        complain(pool, schedule, error);
        user->look_at = pg_deadline_in(RETRY_PAUSE_MS);
        return;
    }
    schedule->rest_until = began + (pg_clock_now_ns() - began) * (REST_FACTOR + 1);
    user->look_at = next_end ? pg_deadline_in((next_end - time(NULL)) * PG_SECOND) : PG_NEVER;
    if (began < user->second_look_at)
        user->look_at = pg_deadline_sooner(user->look_at, user->second_look_at);
    if (user->look_at == PG_NEVER)
        unlink(mark);
}

static struct user *most_urgent(const struct schedule *schedule)
{
    struct user *first = NULL;
    PG_EACH (user, schedule->users)
        if (!first || user->look_at < first->look_at)
            first = user;
    return first;
}

/* Takes one message or one look. False once the plugin has gone. */
static bool step(struct pg_pool *pool, struct schedule *schedule)
{
    struct user *user = most_urgent(schedule);
    pg_deadline due = user ? user->look_at : PG_NEVER;
    struct pollfd channel = {.fd = PG_WORKER_CHANNEL, .events = POLLIN};
    if (poll(&channel, 1, 0) <= 0 &&
        !pg_deadline_poll(due > schedule->rest_until ? due : schedule->rest_until, channel.fd,
                          POLLIN)) {
        if (user)
            look(pool, schedule, user);
        return true;
    }
    struct pg_error error;
    pg_pairs message;
    if (!pg_channel_receive(pool, channel.fd, &message, PG_NEVER, &error))
        return false;
    pg_strings users = pg_pairs_get_all(pool, message, PG_AVOID_SAY_USER);
    PG_EACH (id, users)
        look_soon(schedule, *id);
    return true;
}

int main(void)
{
    struct schedule schedule = {0};
    struct pg_error error;
    pg_pairs opening;
    pg_worker_enter();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (!pg_channel_receive(&schedule.pool, PG_WORKER_CHANNEL, &opening, PG_NEVER, &error))
        return 1;
    const char *slurm_conf = pg_pairs_get(opening, PG_AVOID_SAY_SLURM_CONF);
    if (!pg_empty(slurm_conf))
        setenv("SLURM_CONF", slurm_conf, 1);
    schedule.folder = pg_pairs_get(opening, PG_AVOID_SAY_FOLDER);
    pg_strings marked = pg_file_list_folder(&schedule.pool, schedule.folder, "");
    PG_EACH (id, marked)
        look_soon(&schedule, *id);

    for (bool goes_on = true; goes_on;) {
        struct pg_pool scratch = {0};
        goes_on = step(&scratch, &schedule);
        pg_pool_clear(&scratch);
    }
    pg_pool_clear(&schedule.pool);
    return 0;
}
