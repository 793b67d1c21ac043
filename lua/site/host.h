/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The table of C functions through which lua/site/wrapper.lua reaches the worker. */
#ifndef PG_LUA_SITE_HOST_H
#define PG_LUA_SITE_HOST_H

#include "site_lua/library.h"

/* Called by Lua, with package.loadlib. It is how the worker learns of the plugin's state. */
pg_site_function pg_site_host_open;

#endif
