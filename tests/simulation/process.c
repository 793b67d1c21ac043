/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Coroutines, in which the real code of a node runs until it waits. */
#include <stdlib.h>

#include "tests/simulation/world.h"

#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
#endif

#define STACK_BYTES ((size_t)96 << 10)

static ucontext_t scheduler;
static void *spare_stacks; /* each begins with a pointer to the next */

struct wake_up {
    struct sim_process *process;
    unsigned waits;
};

void sim_process_kill(struct sim_process *process)
{
    if (!process->stack)
        return;
    if (process->io.pool != &sim.pool)
        pg_pool_clear(process->io.pool);
    ASAN_UNPOISON_MEMORY_REGION(process->stack, STACK_BYTES);
    *(void **)process->stack = spare_stacks;
    spare_stacks = process->stack;
    process->stack = NULL;
    process->waits++;
}

void sim_process_wake(struct sim_process *process, unsigned waits)
{
    if (waits != process->waits)
        return;
    process->waits++;
    sim.running = process;
    swapcontext(&scheduler, &process->context);
    if (sim.running) /* it has returned */
        sim_process_kill(process);
    sim.running = NULL;
}

static void wake_up(void *subject)
{
    const struct wake_up *planned = subject;
    sim_process_wake(planned->process, planned->waits);
}

static void plan_wake_up(struct sim_process *process, pg_millis delay)
{
    struct wake_up *planned = PG_NEW(&sim.pool, struct wake_up);
    *planned = (struct wake_up){process, process->waits};
    sim_after(delay, process->node, wake_up, planned);
}

void sim_process_wait(pg_millis longest)
{
    struct sim_process *process = sim.running;
    plan_wake_up(process, longest);
    sim.running = NULL;
    swapcontext(&process->context, &scheduler);
}

static void enter(void)
{
    sim.running->body(sim.running);
}

static pg_deadline now(void)
{
    return sim.now * SIM_NS_PER_MS;
}

static time_t date(void)
{
    return sim.now / PG_SECOND + sim.running->node->clock_error_s;
}

static uint64_t draw(void)
{
    const struct sim_launch *launch = sim.running->launch;
    if (sim.options.without == SIM_RANDOM_PAUSES && (!launch || launch->ran_at))
        return 0;
    return (sim_random() & ~(uint64_t)SIM_INDEX_MASK) | (launch ? launch->index : 0);
}

static void log_line(enum pg_log_level level, const char *line)
{
    (void)level;
    SIM_TRACE("%s logs: %s", sim.running->node->name, line);
}

static void expect_within(struct pg_io *io, pg_millis duration)
{
    (void)io, (void)duration;
}

static void ask_early(struct pg_io *io, const struct pg_rpc *rpc)
{
    (void)io, (void)rpc;
}

static void hang_up(struct pg_io *io)
{
    (void)io;
}

static bool worker_speaks_by(struct pg_io *io, pg_deadline deadline)
{
    (void)io, (void)deadline;
    return true;
}

static void stop_worker(struct pg_io *io)
{
    ((struct sim_process *)io)->worker = SIM_NO_WORKER;
}

void sim_process_start(struct sim_process *process, pg_millis delay)
{
    process->io = (struct pg_io){.pool = &sim.pool,
                                 .error.message = "slurmctld was not asked",
                                 .now = now,
                                 .date = date,
                                 .sleep = sim_process_wait,
                                 .random = draw,
                                 .log = log_line,
                                 .expect_within = expect_within,
                                 .ask = sim_ask,
                                 .ask_early = ask_early,
                                 .use_disk = sim_use_disk,
                                 .hang_up = hang_up,
                                 .tell_worker = sim_tell_worker,
                                 .worker_speaks_by = worker_speaks_by,
                                 .hear_worker = sim_hear_worker,
                                 .stop_worker = stop_worker};
    process->stack = spare_stacks ? spare_stacks : calloc(1, STACK_BYTES);
    if (!process->stack)
        pg_pool_run_out(&sim.pool);
    spare_stacks = *(void **)process->stack;
    getcontext(&process->context);
    process->context.uc_stack = (stack_t){.ss_sp = process->stack, .ss_size = STACK_BYTES};
    process->context.uc_link = &scheduler;
    makecontext(&process->context, enter, 0);
    plan_wake_up(process, delay);
}
