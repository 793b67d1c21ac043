/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How a node and the controller agree on a launch. Both ends are state machines with no I/O.
 *
 *   node                                      controller
 *   asks, with the verdict of its checks -->  the first start of this job, and under this lock?
 *   starts or refuses                    <--  adds the launch to its ledger, and answers
 *
 * Any outcome other than the one that the controller agreed to goes into the node's outbox before
 * it takes effect, and is sent until it is taken. A message may be lost, late or repeated.
 */
#ifndef PG_LAUNCH_PROTOCOL_H
#define PG_LAUNCH_PROTOCOL_H

#include <time.h>

#include "core/config.h"
#include "launch/ledger.h"

enum pg_moment {
    PG_AT_LAUNCH,
    PG_AT_STEP,    /* a step of a started pilot was refused */
    PG_AT_END,     /* a started pilot ended before MinRunTime */
    PG_AT_FAILURE, /* its script failed, after MinRunTime or with none */
    PG_AT_IDLE,    /* its tag has other notes of idleness, and perhaps the reason to end it */
};

/* The job that now has the id of a lock's holder, and is in the queue. It may be another job. */
struct pg_rival {
    uint64_t job; /* its key, or 0 if that cannot be told */
    uint32_t job_id, user_id;
    bool is_sibling; /* a component of the job that asks */
};

struct pg_launch_message {
    uint64_t launch; /* random, for one attempt to launch on one node */
    uint64_t job;    /* the same for all launches of a job, and for no other job with its id */
    uint64_t lock;   /* to be decided by the controller; 0 for none */
    uint32_t job_id;
    const char *node;
    enum pg_moment moment;
    bool starts;       /* the verdict */
    bool asks;         /* the node awaits the answer before it acts on the verdict */
    bool may_repeat;   /* the profile lets the job start again */
    bool is_shared;    /* the job has no script, so any of its steps may be its first */
    uint32_t replaces; /* a holder of the lock that has left the queue, or 0 */
    time_t answer_by;  /* when the node will give up and refuse, or 0 */
    uint32_t user_id;
    struct pg_rival rival;
    uint64_t step; /* the same on all nodes of a shared job's step that has several; else 0 */
    bool follows;  /* it only wants to know what became of that step on its first node */
};

/* These values travel between releases. */
enum pg_answer {
    PG_ANSWER_NONE,    /* the controller is silent */
    PG_ANSWER_BLOCKED, /* it answers, but another plugin keeps the message from ours */
    PG_ANSWER_TAKEN,   /* to a launch that asks to start: yes */
    PG_ANSWER_AGAIN,   /* it cannot take the message just now */
    PG_ANSWER_LATE,    /* answer_by has passed, so the message was ignored */
    PG_ANSWER_STARTED, /* another launch has started this job */
    PG_ANSWER_CLAIMED, /* another launch holds the lock */
    PG_ANSWER_OBSERVE, /* start whatever the checks found, and say so */
    PG_ANSWER_OFF,     /* start, and say nothing */
    PG_ANSWER_REFUSED, /* to one that follows: the first node has refused */
    PG_ANSWER_COUNT
};

struct pg_launch_reply {
    enum pg_answer answer;
    uint32_t holder; /* with PG_ANSWER_CLAIMED, that launch's job */
};

/* The controller's end. */

struct pg_launch_heard {
    struct pg_launch_reply reply;
    bool is_news;     /* to be journalled and counted: true once for each verdict */
    bool is_outdated; /* a later message has been taken, so the tag must stay as it is */
    struct pg_ledger_entry start; /* by another launch of the job; its flags are 0 if none */
};

/* `mode` is what the controller's configuration now gives the job's profile. */
struct pg_launch_heard pg_launch_hear(struct pg_ledger *ledger,
                                      const struct pg_launch_message *message, enum pg_mode mode,
                                      time_t now);

/* The node's end. */

enum pg_admission_state {
    PG_ADMISSION_ASKS,         /* send the message; then pg_admission_hear or _give_up */
    PG_ADMISSION_NEEDS_HOLDER, /* look the holder up; then pg_admission_hear_of_holder */
    /* In the rest, message.starts is final. */
    PG_ADMISSION_AGREED,
    PG_ADMISSION_TO_REPORT, /* put the message into the outbox before acting on it */
    PG_ADMISSION_IS_STEP,   /* another step has started the job: judge this one as a step */
};

/* What stood in the way, beside the checks. */
enum pg_obstacle {
    PG_OBSTACLE_NONE,
    PG_OBSTACLE_STARTED,
    PG_OBSTACLE_CLAIMED,
    PG_OBSTACLE_START_UNKNOWN,
    PG_OBSTACLE_LOCK_UNKNOWN,
};

struct pg_admission {
    /* The caller sets these, and may learn of a restart later. */
    struct pg_launch_message message;
    enum pg_mode mode;
    bool restarted;       /* Slurm has requeued the job */
    bool lock_is_counted; /* so it is never free again */
    bool has_siblings;    /* other components of the job may take the same lock */
    bool claimed_warns;   /* Warn=already-claimed */
    bool unknown_warns;   /* OnUnknown=allow */

    enum pg_admission_state state;
    enum pg_obstacle obstacle;
    uint32_t holder;
};

/* `known_start`: the node's own files or the job's tag show that the job has started. */
void pg_admission_begin(struct pg_admission *admission, bool known_start);
void pg_admission_hear(struct pg_admission *admission, struct pg_launch_reply reply);
void pg_admission_hear_of_holder(struct pg_admission *admission, struct pg_rival rival,
                                 bool has_left);
/* No answer has come in time. */
void pg_admission_give_up(struct pg_admission *admission);

#endif
