# SPDX-License-Identifier: GPL-2.0-or-later

# X_AC_COMPILER: C++20 with the GNU statement expressions that TRY uses, and the warnings.
AC_DEFUN([X_AC_COMPILER], [
  CXX="$CXX -std=gnu++20"
  AC_MSG_CHECKING([for C++20])
  AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <thread>]], [[std::jthread thread;]])],
    [AC_MSG_RESULT([yes])],
    [AC_MSG_ERROR([a C++20 compiler is needed, such as GCC 12])])

  WARNING_FLAGS="-Wall -Wextra -Wconversion -Wformat=2 -Wnon-virtual-dtor"
  AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
  AS_IF([test "$enable_werror" = yes], [WARNING_FLAGS="$WARNING_FLAGS -Werror"])
  AC_SUBST([WARNING_FLAGS])

  SANITIZER_FLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS"
  AC_MSG_CHECKING([for ASan and UBSan, which some tests use])
  x_ac_flags=$CXXFLAGS
  CXXFLAGS="$CXXFLAGS $SANITIZER_FLAGS"
  AC_LINK_IFELSE([AC_LANG_PROGRAM()], [x_ac_sanitizers=yes], [x_ac_sanitizers=no])
  CXXFLAGS=$x_ac_flags
  AC_MSG_RESULT([$x_ac_sanitizers])
  AC_SUBST([SANITIZER_FLAGS])
  AM_CONDITIONAL([HAVE_SANITIZERS], [test "$x_ac_sanitizers" = yes])
])

# X_AC_HEADER_LIBRARY(HEADER, NAME, DEBIAN-PACKAGE): only preprocesses, as these compile slowly.
AC_DEFUN([X_AC_HEADER_LIBRARY], [
  AC_MSG_CHECKING([for $2])
  AC_PREPROC_IFELSE([AC_LANG_SOURCE([[#include <$1>]])],
    [AC_MSG_RESULT([yes])],
    [AC_MSG_ERROR([$2 is needed (Debian: $3)])])
])
