AC_INIT([slurm-pilotguard], [1.1.1])
AC_CONFIG_SRCDIR([plugins/core/config.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_SED
AC_PROG_CPP

AC_CHECK_TOOL([PKG_CONFIG], [pkg-config])
AS_IF([test -z "$PKG_CONFIG"], [PG_MISSING([pkg-config], [pkgconf], [pkgconf-pkg-config])])

PG_SLURM

dnl glibc has had dlopen in libc only since 2.34.
AC_CHECK_FUNC([dlopen], [], [AC_SUBST([DL_LIBS], [-ldl])])

PG_LUA
PG_LIBRARY([JANSSON], [jansson], [2.11], [],
           [PG_MISSING([jansson], [libjansson-dev], [jansson-devel])])

AC_ARG_WITH([curl], [AS_HELP_STRING([--without-curl], [build without State=arvados])],
            [], [with_curl=check])
have_curl=no
AS_IF([test "$with_curl" != no],
      [PG_LIBRARY([CURL], [libcurl], [7.61], [have_curl=yes],
                  [AS_IF([test "$with_curl" = yes],
                         [PG_MISSING([libcurl], [libcurl4-openssl-dev], [libcurl-devel])],
                         [PG_WITHOUT([State=arvados], [libcurl4-openssl-dev], [libcurl-devel])])])])
AM_CONDITIONAL([HAVE_CURL], [test "$have_curl" = yes])

AC_ARG_WITH([openssl], [AS_HELP_STRING([--without-openssl], [build without Proxy=])],
            [], [with_openssl=check])
have_openssl=no
AS_IF([test "$with_openssl" != no],
      [PG_LIBRARY([CRYPTO], [libcrypto], [1.1.1], [have_openssl=yes],
                  [AS_IF([test "$with_openssl" = yes],
                         [PG_MISSING([OpenSSL], [libssl-dev], [openssl-devel])],
                         [PG_WITHOUT([Proxy=], [libssl-dev], [openssl-devel])])])])
AM_CONDITIONAL([HAVE_OPENSSL], [test "$have_openssl" = yes])

PG_LIBRARY([CMOCKA], [cmocka], [1.1], [have_cmocka=yes],
           [PG_WITHOUT([the unit tests], [libcmocka-dev], [libcmocka-devel])])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

AC_CHECK_PROG([BATS], [bats], [bats])
AS_IF([test -z "$BATS"], [PG_WITHOUT([the command and cluster tests], [bats], [bats])])

AC_CHECK_PROG([SCDOC], [scdoc], [scdoc])
AS_IF([test -z "$SCDOC"], [PG_WITHOUT([the man pages], [scdoc], [scdoc])])
AM_CONDITIONAL([HAVE_SCDOC], [test -n "$SCDOC"])

AC_ARG_WITH([plugindir],
            [AS_HELP_STRING([--with-plugindir=DIR], [where the plugins go @<:@LIBDIR/slurm@:>@])],
            [plugindir=$withval], [plugindir='${libdir}/slurm'])
AC_SUBST([plugindir])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_ARG_ENABLE([sanitizers],
              [AS_HELP_STRING([--enable-sanitizers@<:@=LIST@:>@],
                              [build with sanitizers @<:@address,undefined@:>@])])
AS_CASE([$enable_sanitizers], [yes], [enable_sanitizers=address,undefined], [no], [enable_sanitizers=])
AS_IF([test -n "$enable_sanitizers"],
      [AC_SUBST([SANITIZE],
                ["-fsanitize=$enable_sanitizers -fno-sanitize-recover=all -fno-omit-frame-pointer"])])

AS_IF([test -n "$pg_missing"], [AC_MSG_ERROR([these are missing:$pg_missing])])
AS_IF([test -n "$pg_without"], [AC_MSG_WARN([building without:$pg_without])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
