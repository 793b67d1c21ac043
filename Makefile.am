# SPDX-License-Identifier: GPL-2.0-or-later
# One Makefile for the whole tree; each folder's local.am lists what it holds.

ACLOCAL_AMFLAGS = -I m4
ARFLAGS = cr

workerdir = $(libexecdir)/pilotguard
default_data_dir = $(localstatedir)/lib/pilotguard
# Automake installs a name with "exec" in it together with the programs.
pluginexecdir = $(plugindir)
workerexecdir = $(workerdir)

AM_CPPFLAGS = -I$(srcdir) -iquote $(srcdir)/plugins -iquote . -iquote plugins -D_GNU_SOURCE \
	$(SLURM_CFLAGS) $(LUA_CFLAGS) $(JANSSON_CFLAGS) $(CURL_CFLAGS) $(CRYPTO_CFLAGS) $(CMOCKA_CFLAGS) \
	-DPG_WORKER_DIR='"$(workerdir)"' -DPG_PLUGIN_DIR='"$(plugindir)"' \
	-DPG_DATA_DIR='"$(default_data_dir)"' \
	-DPG_SLURM_CONF_DIR='"$(SLURM_CONF_DIR)"' -DPG_SLURM_RELEASE='"$(SLURM_RELEASE)"'

WARNINGS = -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wwrite-strings -Wvla -Wundef
AM_CFLAGS = -std=c11 -fPIC -fno-semantic-interposition -pthread -fstack-protector-strong \
	-ffunction-sections -fdata-sections $(WARNINGS) $(WERROR) $(SANITIZE)
AM_LDFLAGS = -Wl,-z,relro -Wl,--as-needed -Wl,--gc-sections

# nodelete: a thread that is stuck on a dead mount may outlive the plugin's unloading.
PLUGIN_LINKING = $(AM_LDFLAGS) -shared -Wl,-z,nodelete -Wl,-z,noexecstack

noinst_LIBRARIES =
pluginexec_PROGRAMS =
workerexec_PROGRAMS =
CLEANFILES =
EXTRA_DIST = run .clang-format .clang-tidy .luacheckrc .shellcheckrc

include plugins/local.am
include plugins/checks/local.am
include plugins/launch/local.am
include job_submit/local.am
include spank/local.am
include lua/local.am
include lua/job_submit_lua/local.am
include cli/local.am
include tests/local.am
include docs/local.am
include packaging/local.am

# Whole folders. As EXTRA_DIST they would take along what was built in them.
dist-hook:
	tar -C $(srcdir) -c $(addprefix --exclude=,$(CLEANFILES) $(check_PROGRAMS)) \
		--exclude='*.[ao]' --exclude='*_test.log' --exclude='*.trs' --exclude=.deps \
		--exclude=.dirstamp docs packaging tests tools | tar -C $(distdir) -x --skip-old-files

.DELETE_ON_ERROR:
