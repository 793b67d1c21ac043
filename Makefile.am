# SPDX-License-Identifier: GPL-2.0-or-later
# One Makefile for the whole tree; each folder's local.am lists what it holds.

ACLOCAL_AMFLAGS = -I m4
ARFLAGS = cr

workerdir = $(libexecdir)/pilotguard
# Automake installs a name with "exec" in it together with the programs.
pluginexecdir = $(plugindir)
workerexecdir = $(workerdir)

AM_CPPFLAGS = -I$(srcdir) -iquote $(srcdir)/plugins -D_GNU_SOURCE \
	$(SLURM_CFLAGS) $(LUA_CFLAGS) $(JANSSON_CFLAGS) $(CURL_CFLAGS) $(CMOCKA_CFLAGS) \
	-DPG_WORKER_DIR='"$(workerdir)"' -DPG_PLUGIN_DIR='"$(plugindir)"' \
	-DPG_DATA_DIR='"$(localstatedir)/lib/pilotguard"' \
	-DPG_SLURM_CONF_DIR='"$(SLURM_CONF_DIR)"' -DPG_SLURM_RELEASE='"$(SLURM_RELEASE)"'

WARNINGS = -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wwrite-strings -Wvla -Wundef
AM_CFLAGS = -std=c11 -fPIC -fno-semantic-interposition -pthread -fstack-protector-strong \
	-ffunction-sections -fdata-sections $(WARNINGS) $(WERROR) $(SANITIZE)
AM_LDFLAGS = -Wl,-z,relro -Wl,--as-needed -Wl,--gc-sections

# A program takes from this archive only what it calls, which keeps the plugins to libc.
noinst_LIBRARIES = plugins/libpilotguard.a
plugins_libpilotguard_a_SOURCES =

bin_PROGRAMS = cli/pilotguard
cli_pilotguard_SOURCES = cli/main.c
cli_pilotguard_LDADD = plugins/libpilotguard.a $(JANSSON_LIBS) $(SLURM_LIBS)

pluginexec_PROGRAMS =
workerexec_PROGRAMS =
check_PROGRAMS =
check_LIBRARIES =
EXTRA_PROGRAMS =
EXTRA_DIST = run
CLEANFILES =
TESTS = $(check_PROGRAMS)

if HAVE_CMOCKA
check_LIBRARIES += tests/unit/libunit.a
tests_unit_libunit_a_SOURCES = tests/unit/unit.c tests/unit/unit.h
endif
# The default, for unit tests; every other program names its own.
LDADD = tests/unit/libunit.a plugins/libpilotguard.a $(JANSSON_LIBS) $(CMOCKA_LIBS)

include parts/base.am
include parts/doctor.am
include parts/infra.am
include parts/lua.am
include parts/ops.am
include parts/scan.am
include parts/token.am
include parts/check.am
include tests/soak/local.am
