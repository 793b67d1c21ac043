/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "lua/job_submit_lua/link.h"

#include <fcntl.h>
#include <unistd.h>

#include "os/worker.h"

#define LOG_LINES_IN_A_MESSAGE 16

struct pg_job_submit_lua_link pg_job_submit_lua_link;

static pid_t own_pid;
static struct pg_pool unsent_pool;
static pg_pairs unsent;
static unsigned unsent_lines;

void pg_job_submit_lua_link_open(void)
{
    pg_worker_enter();
    own_pid = getpid();
    pg_job_submit_lua_link.channel = fcntl(PG_WORKER_CHANNEL, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    int nothing = open("/dev/null", O_RDONLY);
    dup2(nothing, STDIN_FILENO);
    close(nothing);
}

void pg_job_submit_lua_link_adopt(int channel)
{
    own_pid = getpid();
    dup3(channel, pg_job_submit_lua_link.channel, O_CLOEXEC);
}

bool pg_job_submit_lua_link_is_ours(void)
{
    return getpid() == own_pid;
}

bool pg_job_submit_lua_link_next(void)
{
    struct pg_job_submit_lua_link *link = &pg_job_submit_lua_link;
    static char room[64 * 1024];
    pg_pool_clear(&link->pool);
    if (!pg_channel_await(&link->pool, link->channel, room, sizeof room, &link->order))
        return false;
    link->log_level = (int)pg_pairs_get_number(link->order, PG_JOB_SUBMIT_LUA_LOG_LEVEL, 0);
    return true;
}

void pg_job_submit_lua_link_put(const char *key, const char *value)
{
    pg_pairs_add(&unsent_pool, &unsent, pg_copy(&unsent_pool, key), pg_copy(&unsent_pool, value));
}

pg_pairs pg_job_submit_lua_link_take(struct pg_pool *pool)
{
    pg_pairs taken = {0};
    PG_EACH (pair, unsent)
        pg_pairs_add(pool, &taken, pg_copy(pool, pair->key), pg_copy(pool, pair->value));
    unsent = (pg_pairs){0};
    return taken;
}

void pg_job_submit_lua_link_log(int level, const char *line)
{
    pg_pairs_add(&unsent_pool, &unsent, PG_JOB_SUBMIT_LUA_LOG,
                 pg_format(&unsent_pool, "%d%s", level, line));
    if (++unsent_lines >= LOG_LINES_IN_A_MESSAGE)
        pg_job_submit_lua_link_send(&unsent_pool, (pg_pairs){0});
}

bool pg_job_submit_lua_link_send(struct pg_pool *pool, pg_pairs more)
{
    if (!pg_job_submit_lua_link_is_ours())
        _exit(0);
    pg_job_submit_lua_link.is_sending = true;
    pg_pairs message = more;
    if (unsent.count) {
        message = (pg_pairs){0};
        PG_EACH (pair, unsent)
            PG_PUSH(pool, &message, *pair);
        PG_EACH (pair, more)
            PG_PUSH(pool, &message, *pair);
    }
    struct pg_error ignored;
    bool sent = pg_channel_send(pool, pg_job_submit_lua_link.channel, message, PG_NEVER, &ignored);
    unsent = (pg_pairs){0};
    unsent_lines = 0;
    pg_pool_clear(&unsent_pool);
    pg_job_submit_lua_link.is_sending = false;
    return sent;
}

pg_pairs pg_job_submit_lua_link_ask(struct pg_pool *pool, const char *subject, pg_pairs question)
{
    pg_pairs answer;
    struct pg_error ignored;
    pg_job_submit_lua_link.has_asked = true;
    pg_pairs_add(pool, &question, PG_JOB_SUBMIT_LUA_ASK, subject);
    if (!pg_job_submit_lua_link_send(pool, question) ||
        !pg_channel_receive(pool, pg_job_submit_lua_link.channel, &answer, PG_NEVER, &ignored))
        _exit(1);
    return answer;
}
