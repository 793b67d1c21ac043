/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A native Lua module for any version. Like most, it expects its host to have loaded Lua. */
#include <dlfcn.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

void lua_createtable(void *state, int items, int members);
void lua_pushnumber(void *state, double number);
void lua_pushcclosure(void *state, int (*function)(void *state), int values);
void lua_setfield(void *state, int index, const char *name);
void lua_pushstring(void *state, const char *text);
const char *lua_tolstring(void *state, int index, size_t *length);
int luaopen_native(void *state);

/* A connection to a server that echoes. */
static int ends[2];

static int crash(void *state)
{
    (void)state;
    return (int)strlen(dlsym(NULL, "no such symbol"));
}

static int connect_to_server(void *state)
{
    (void)state;
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    return 0;
}

static int send_text(void *state)
{
    char message[16] = "";
    strncpy(message, lua_tolstring(state, 1, NULL), sizeof message - 1);
    send(ends[0], message, sizeof message, MSG_NOSIGNAL);
    return 0;
}

static int receive_text(void *state)
{
    char message[16] = "";
    lua_pushstring(state, read(ends[1], message, sizeof message) > 0 ? message : "no-answer");
    return 1;
}

static void add_function(void *state, const char *name, int (*function)(void *state))
{
    lua_pushcclosure(state, function, 0);
    lua_setfield(state, -2, name);
}

int luaopen_native(void *state)
{
    lua_createtable(state, 0, 0);
    lua_pushnumber(state, 42);
    lua_setfield(state, -2, "answer");
    add_function(state, "crash", crash);
    add_function(state, "connect", connect_to_server);
    add_function(state, "send", send_text);
    add_function(state, "receive", receive_text);
    return 1;
}
