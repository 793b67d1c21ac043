# SPDX-License-Identifier: GPL-2.0-or-later

# PG_MISSING(WHAT, DEB, RPM) and PG_WITHOUT(WHAT, DEB, RPM) note a need and a wish that are not met,
# so that configure can name all their packages at once.
AC_DEFUN([PG_MISSING], [pg_missing="$pg_missing
  $1: install $2 (Debian) or $3 (RPM)"])
AC_DEFUN([PG_WITHOUT], [pg_without="$pg_without
  $1: install $2 (Debian) or $3 (RPM)"])

# PG_ADVICE(TEXT) adds a line to the need that was noted last.
AC_DEFUN([PG_ADVICE], [pg_missing="$pg_missing
    $1"])

# PG_LIBRARY(PREFIX, NAMES, VERSION, IF-FOUND, IF-NOT) sets PREFIX_CFLAGS and PREFIX_LIBS from the
# first of pkg-config's NAMES that is new enough. It does without pkg.m4, whose absence would stop
# autoreconf before configure could name the package.
AC_DEFUN([PG_LIBRARY], [
  AC_ARG_VAR([$1_CFLAGS], [compiler flags for $1, in place of pkg-config's])
  AC_ARG_VAR([$1_LIBS], [linker flags for $1, in place of pkg-config's])
  AC_MSG_CHECKING([for $1 $3 or later])
  for pg_name in $2; do
    AS_IF([test -z "$$1_LIBS" && $PKG_CONFIG --atleast-version=$3 $pg_name 2>/dev/null],
          [$1_CFLAGS=`$PKG_CONFIG --cflags $pg_name`
           $1_LIBS=`$PKG_CONFIG --libs $pg_name`])
  done
  AS_IF([test -n "$$1_LIBS"], [AC_MSG_RESULT([$$1_LIBS]); $4], [AC_MSG_RESULT([no]); $5])
])

# PG_LUA_UNDER(PREFIX) sets LUA_CFLAGS and LUA_LIBS without pkg-config, for which Lua's own
# "make install" leaves no file. It prefers an archive, so that no other host needs the prefix.
AC_DEFUN([PG_LUA_UNDER], [
  LUA_CFLAGS= LUA_LIBS=
  for pg_dir in "$1/include" "$1"/include/lua5.4 "$1"/include/lua-5.4 "$1"/include/lua54; do
    AS_IF([test -f "$pg_dir/lua.h"], [LUA_CFLAGS="-isystem $pg_dir"])
  done
  for pg_kind in a so; do
    for pg_name in lua5.4 lua-5.4 lua54 lua; do
      for pg_dir in "$1/lib64" "$1/lib"; do
        AS_IF([test -n "$LUA_CFLAGS" && test -z "$LUA_LIBS" && test -f "$pg_dir/lib$pg_name.$pg_kind"],
              [LUA_LIBS="$pg_dir/lib$pg_name.$pg_kind -lm -ldl"
               AS_IF([test $pg_kind = so], [LUA_LIBS="-Wl,-rpath,$pg_dir $LUA_LIBS"])])
      done
    done
  done
])

# PG_LUA finds Lua 5.4, and no other: the C API changes with each version.
AC_DEFUN([PG_LUA], [
  AC_ARG_WITH([lua], [AS_HELP_STRING([--with-lua=PREFIX], [where Lua 5.4 is installed])])
  AS_CASE([$with_lua], [''|yes|/usr|/usr/], [with_lua=], [/*], [],
          [AC_MSG_ERROR([--with-lua takes the absolute path of a prefix, not "$with_lua"])])
  AS_IF([test -n "$with_lua"], [PG_LUA_UNDER([$with_lua])],
        [PG_LIBRARY([LUA], [lua5.4 lua-5.4 lua54 lua], [5.4], [], [])])

  pg_cppflags=$CPPFLAGS pg_libs=$LIBS pg_links=no
  CPPFLAGS="$LUA_CFLAGS $CPPFLAGS" LIBS="$LUA_LIBS $LIBS"
  AC_MSG_CHECKING([that Lua is 5.4 and links])
  AS_IF([test -n "$LUA_LIBS"], [AC_LINK_IFELSE([AC_LANG_PROGRAM([#include <lauxlib.h>
#if LUA_VERSION_NUM != 504
#error another version
#endif], [return !lua_newuserdatauv(luaL_newstate(), 0, 0);])], [pg_links=yes])])
  AC_MSG_RESULT([$pg_links])
  CPPFLAGS=$pg_cppflags LIBS=$pg_libs

  AS_IF([test $pg_links = no],
        [PG_MISSING([Lua 5.4${with_lua:+ under $with_lua}], [liblua5.4-dev], [lua-devel])
         PG_ADVICE([RHEL 8's lua-devel is 5.3, which will not do. There, unpack Lua 5.4 from lua.org, run])
         PG_ADVICE(['make linux && make install INSTALL_TOP=/opt/lua', and give --with-lua=/opt/lua.])])
])

# PG_SLURM finds Slurm's public headers and libslurm, and tells their release.
AC_DEFUN([PG_SLURM], [
  AC_ARG_WITH([slurm], [AS_HELP_STRING([--with-slurm=PREFIX], [where Slurm is installed])])
  SLURM_LIBS=-lslurm
  SLURM_CONF_DIR=/etc/slurm
  AS_CASE([$with_slurm], [''|yes|/usr|/usr/], [],
          [AS_IF([test -f "$with_slurm/include/slurm/spank.h"], [],
                 [PG_MISSING([Slurm's headers in $with_slurm/include], [libslurm-dev], [slurm-devel])])
           SLURM_CFLAGS="-isystem $with_slurm/include"
           SLURM_CONF_DIR=$with_slurm/etc
           for pg_dir in "$with_slurm/lib" "$with_slurm/lib64"; do
             AS_IF([test -e "$pg_dir/libslurm.so"], [SLURM_LIBS="-L$pg_dir -Wl,-rpath,$pg_dir -lslurm"])
           done])

  pg_cppflags=$CPPFLAGS pg_libs=$LIBS
  CPPFLAGS="$SLURM_CFLAGS $CPPFLAGS" LIBS="$SLURM_LIBS $LIBS"
  AC_MSG_CHECKING([for Slurm])
  AC_LINK_IFELSE([AC_LANG_PROGRAM([#include <slurm/slurm.h>
#include <slurm/spank.h>], [return slurm_ping(0);])],
    [AC_COMPUTE_INT([pg_number], [SLURM_VERSION_NUMBER], [#include <slurm/spank.h>])
     SLURM_RELEASE=`printf %d.%02d.%d $((pg_number >> 16)) $((pg_number >> 8 & 255)) $((pg_number & 255))`
     AC_MSG_RESULT([$SLURM_RELEASE])
     AS_IF([test "$pg_number" -lt $((0x160500))],
           [PG_MISSING([Slurm 22.05 or later], [libslurm-dev], [slurm-devel])])],
    [AC_MSG_RESULT([no])
     PG_MISSING([Slurm's headers and libslurm (see --with-slurm)], [libslurm-dev], [slurm-devel])
     PG_ADVICE([SchedMD's Debian package is slurm-smd-dev, and OpenHPC's RPM is slurm-devel-ohpc.])])
  CPPFLAGS=$pg_cppflags LIBS=$pg_libs
  # A configless client looks for its controller in DNS.
  SLURM_LIBS="$SLURM_LIBS -lresolv"

  AC_SUBST([SLURM_CFLAGS])
  AC_SUBST([SLURM_LIBS])
  AC_SUBST([SLURM_RELEASE])
  AC_SUBST([SLURM_CONF_DIR])
])
