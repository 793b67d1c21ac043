# SPDX-License-Identifier: GPL-2.0-or-later

# PG_MISSING(WHAT, DEB, RPM) and PG_WITHOUT(WHAT, DEB, RPM) note a need and a wish that are not met,
# so that configure can name all their packages at once.
AC_DEFUN([PG_MISSING], [pg_missing="$pg_missing
  $1: install $2 (Debian) or $3 (RPM)"])
AC_DEFUN([PG_WITHOUT], [pg_without="$pg_without
  $1: install $2 (Debian) or $3 (RPM)"])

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
     PG_MISSING([Slurm's headers and libslurm (see --with-slurm)], [libslurm-dev], [slurm-devel])])
  CPPFLAGS=$pg_cppflags LIBS=$pg_libs

  AC_SUBST([SLURM_CFLAGS])
  AC_SUBST([SLURM_LIBS])
  AC_SUBST([SLURM_RELEASE])
  AC_SUBST([SLURM_CONF_DIR])
])
