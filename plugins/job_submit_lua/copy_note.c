/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit_lua/copy_note.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>

struct parcel {
    struct msghdr message;
    struct iovec bytes;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static void wrap(struct parcel *parcel, struct pg_job_submit_lua_copy_note *note)
{
    *parcel = (struct parcel){.message = {.msg_iov = &parcel->bytes,
                                          .msg_iovlen = 1,
                                          .msg_control = parcel->control,
                                          .msg_controllen = sizeof parcel->control},
                              .bytes = {note, sizeof *note}};
}

bool pg_job_submit_lua_copy_note_send(int channel, struct pg_job_submit_lua_copy_note note)
{
    struct parcel parcel;
    struct cmsghdr header = {
        .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    wrap(&parcel, &note);
    memcpy(parcel.control, &header, sizeof header);
    memcpy(parcel.control + CMSG_LEN(0), &note.channel, sizeof note.channel);
    if (!note.pid)
        parcel.message.msg_controllen = 0;
    return sendmsg(channel, &parcel.message, MSG_NOSIGNAL) == sizeof note;
}

bool pg_job_submit_lua_copy_note_receive(int channel, struct pg_job_submit_lua_copy_note *note,
                                         pg_deadline deadline)
{
    struct parcel parcel;
    wrap(&parcel, note);
    if (!pg_deadline_poll(deadline, channel, POLLIN) ||
        recvmsg(channel, &parcel.message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT) != sizeof *note)
        return false;
    /* A daemon that is out of descriptors gets none. The copy then ends, and must be reaped. */
    note->channel = -1;
    if (CMSG_FIRSTHDR(&parcel.message))
        memcpy(&note->channel, parcel.control + CMSG_LEN(0), sizeof note->channel);
    return true;
}
