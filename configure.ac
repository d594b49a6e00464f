# SPDX-License-Identifier: GPL-2.0-or-later
AC_PREREQ([2.69])
AC_INIT([slurm-fpga], [0.2.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([foreign subdir-objects -Wall -Wno-portability tar-ustar])
AM_SILENT_RULES([yes])

AC_PROG_CXX
AM_PROG_AR
AC_PROG_SED
AC_SYS_LARGEFILE
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG
AC_LANG([C++])

X_AC_COMPILER
X_AC_SLURM

PKG_CHECK_MODULES([FMT], [fmt >= 8])
PKG_CHECK_MODULES([YAML], [yaml-0.1])
PKG_CHECK_MODULES([CRYPTO], [libcrypto])
PKG_CHECK_MODULES([ACL], [libacl])
PKG_CHECK_MODULES([MNL], [libmnl])
PKG_CHECK_MODULES([CURSES], [ncurses])
PKG_CHECK_MODULES([ZLIB], [zlib])
X_AC_HEADER_LIBRARY([libfdt.h], [libfdt], [libfdt-dev])
X_AC_HEADER_LIBRARY([linux/fpga-dfl.h], [the DFL header of Linux 4.19], [linux-libc-dev])
X_AC_HEADER_LIBRARY([nlohmann/json.hpp], [nlohmann-json 3.11], [nlohmann-json3-dev])
X_AC_HEADER_LIBRARY([tl/expected.hpp], [tl-expected], [libexpected-dev])
X_AC_HEADER_LIBRARY([CLI/CLI.hpp], [CLI11], [libcli11-dev])
PKG_CHECK_MODULES([CHECK], [check], [have_check=yes],
  [AC_MSG_WARN([Check is missing, so 'make check' will not work (Debian: check)])])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])

AC_CHECK_PROGS([MD2MAN], [go-md2man])
AS_IF([test -z "$MD2MAN"],
  [AC_MSG_WARN([go-md2man is missing, so the manual page fpga.yaml(5) will not be made])])
AM_CONDITIONAL([HAVE_MD2MAN], [test -n "$MD2MAN"])

AC_ARG_WITH([systemd-unit-dir],
  [AS_HELP_STRING([--with-systemd-unit-dir=DIR],
    [where to install sfpgad.service @<:@PREFIX/lib/systemd/system@:>@])],
  [systemdunitdir=$withval], [systemdunitdir='${prefix}/lib/systemd/system'])
AC_SUBST([systemdunitdir])

AC_ARG_WITH([udev-rules-dir],
  [AS_HELP_STRING([--with-udev-rules-dir=DIR],
    [where to install the udev rules @<:@PREFIX/lib/udev/rules.d@:>@])],
  [udevrulesdir=$withval], [udevrulesdir='${prefix}/lib/udev/rules.d'])
AC_SUBST([udevrulesdir])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
