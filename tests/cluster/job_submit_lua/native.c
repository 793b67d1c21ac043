/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A native Lua module for any version. Like most, it expects its host to have loaded Lua. */
#include <dlfcn.h>
#include <string.h>

void lua_createtable(void *state, int items, int members);
void lua_pushnumber(void *state, double number);
void lua_pushcclosure(void *state, int (*function)(void *state), int values);
void lua_setfield(void *state, int index, const char *name);
int luaopen_native(void *state);

static int crash(void *state)
{
    (void)state;
    return (int)strlen(dlsym(NULL, "no such symbol"));
}

int luaopen_native(void *state)
{
    lua_createtable(state, 0, 0);
    lua_pushnumber(state, 42);
    lua_setfield(state, -2, "answer");
    lua_pushcclosure(state, crash, 0);
    lua_setfield(state, -2, "crash");
    return 1;
}
