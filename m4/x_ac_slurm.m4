# SPDX-License-Identifier: GPL-2.0-or-later

# X_AC_SLURM_FIND(VARIABLE, FILE, DIRS): the first of DIRS that holds FILE.
AC_DEFUN([X_AC_SLURM_FIND], [
  $1=
  for x_ac_dir in $3; do
    AS_IF([test -z "$$1" && test -e "$x_ac_dir/$2"], [$1=$x_ac_dir])
  done
  AS_IF([test -z "$$1"],
    [AC_MSG_ERROR([no $2 under $SLURM_PREFIX; give Slurm's prefix with --with-slurm=DIR])])
  AC_SUBST([$1])
])

# X_AC_SLURM: finds an installed Slurm and the configured source of exactly that version. Switch
# and GRES plugins use headers that Slurm does not install, and structures that change by release.
AC_DEFUN([X_AC_SLURM], [
  AC_ARG_WITH([slurm],
    [AS_HELP_STRING([--with-slurm=DIR], [prefix of the installed Slurm @<:@/usr@:>@])],
    [SLURM_PREFIX=$withval], [SLURM_PREFIX=/usr])
  AC_ARG_WITH([slurm-source],
    [AS_HELP_STRING([--with-slurm-source=DIR], [source tree of that Slurm (required)])])
  AC_ARG_WITH([slurm-build],
    [AS_HELP_STRING([--with-slurm-build=DIR],
      [where that tree was configured @<:@the source tree@:>@])],
    [], [with_slurm_build=$with_slurm_source])
  AC_ARG_WITH([slurm-conf-dir],
    [AS_HELP_STRING([--with-slurm-conf-dir=DIR],
      [folder of slurm.conf and fpga.yaml @<:@/etc/slurm, or etc under Slurm's prefix@:>@])],
    [SLURM_CONF_DIR=$withval],
    [AS_IF([test "$SLURM_PREFIX" != /usr && test ! -e /etc/slurm/slurm.conf],
      [SLURM_CONF_DIR=$SLURM_PREFIX/etc], [SLURM_CONF_DIR=/etc/slurm])])

  AS_IF([test ! -f "$with_slurm_source/src/interfaces/switch.h"],
    [AC_MSG_ERROR([give the source tree of the installed Slurm with --with-slurm-source=DIR])])
  AS_IF([test ! -f "$with_slurm_build/config.h"],
    [AC_MSG_ERROR([$with_slurm_build has no config.h; run Slurm's ./configure there, or give its build folder with --with-slurm-build=DIR])])
  SLURM_PREFIX=`cd "$SLURM_PREFIX" && pwd` || AC_MSG_ERROR([--with-slurm names no folder])
  with_slurm_source=`cd "$with_slurm_source" && pwd`
  with_slurm_build=`cd "$with_slurm_build" && pwd`

  x_ac_libdirs="$SLURM_PREFIX/lib64 $SLURM_PREFIX/lib/`$CXX -print-multiarch` $SLURM_PREFIX/lib"
  x_ac_plugindirs=
  for x_ac_dir in $x_ac_libdirs; do
    x_ac_plugindirs="$x_ac_plugindirs $x_ac_dir/slurm $x_ac_dir/slurm-wlm"
  done
  X_AC_SLURM_FIND([SLURM_INCLUDE_DIR], [slurm/slurm_version.h], [$SLURM_PREFIX/include])
  X_AC_SLURM_FIND([SLURM_LIB_DIR], [libslurm.so], [$x_ac_libdirs])
  X_AC_SLURM_FIND([SLURM_PLUGIN_DIR], [select_cons_tres.so], [$x_ac_plugindirs])

  # The loader looks in /usr by itself, and distributions refuse a run path that names it.
  SLURM_LDFLAGS=-L$SLURM_LIB_DIR
  AS_IF([test "$SLURM_PREFIX" != /usr], [SLURM_LDFLAGS="$SLURM_LDFLAGS -R$SLURM_LIB_DIR"])
  AC_SUBST([SLURM_LDFLAGS])

  AC_MSG_CHECKING([the version of Slurm])
  x_ac_pattern='s/^#define SLURM_VERSION_NUMBER  *//p'
  x_ac_installed=`$SED -n "$x_ac_pattern" "$SLURM_INCLUDE_DIR/slurm/slurm_version.h"`
  x_ac_source=`$SED -n "$x_ac_pattern" "$with_slurm_build/slurm/slurm_version.h"`
  x_ac_version=`$SED -n 's/^#define SLURM_VERSION_STRING "\(.*\)"/\1/p' "$with_slurm_build/config.h"`
  AC_MSG_RESULT([$x_ac_version])
  AS_IF([test "$x_ac_installed" != "$x_ac_source"],
    [AC_MSG_ERROR([the source is Slurm $x_ac_version ($x_ac_source), and the Slurm in $SLURM_PREFIX is another version ($x_ac_installed)])])

  # The plugins rely on how slurmctld keeps its books, so compiling against a series proves little.
  x_ac_supported="24.11 25.05 25.11 26.05"
  x_ac_series=`echo "$x_ac_version" | $SED 's/^\([[0-9]]*\.[[0-9]]*\).*/\1/'`
  AC_ARG_ENABLE([untested-slurm],
    [AS_HELP_STRING([--enable-untested-slurm], [try a Slurm series that is not supported])])
  AS_CASE([" $x_ac_supported "], [*" $x_ac_series "*], [],
    [AS_IF([test "$enable_untested_slurm" = yes],
      [AC_MSG_WARN([Slurm $x_ac_version is not supported; run scripts/check against it before you install this])],
      [AC_MSG_ERROR([Slurm $x_ac_version is not supported; the supported series are $x_ac_supported. To try it anyway, add --enable-untested-slurm])])])

  SLURM_CPPFLAGS="-isystem $with_slurm_build -isystem $with_slurm_source"
  AC_SUBST([SLURM_CPPFLAGS])
  # For `make distcheck`, which configures in another folder.
  SLURM_CONFIGURE_FLAGS="--with-slurm=$SLURM_PREFIX --with-slurm-source=$with_slurm_source"
  AS_VAR_APPEND([SLURM_CONFIGURE_FLAGS], [" --with-slurm-build=$with_slurm_build"])
  AS_VAR_APPEND([SLURM_CONFIGURE_FLAGS], [" --with-slurm-conf-dir=$SLURM_CONF_DIR"])
  AS_VAR_APPEND([SLURM_CONFIGURE_FLAGS], [" --enable-untested-slurm=${enable_untested_slurm:-no}"])
  AC_SUBST([SLURM_CONFIGURE_FLAGS])
  AC_SUBST([SLURM_PREFIX])
  AC_SUBST([SLURM_CONF_DIR])
])
