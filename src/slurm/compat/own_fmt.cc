// SPDX-License-Identifier: GPL-2.0-or-later
// The functions of libfmt, for libsfpga-step.so: libfmt itself would bring in the C++ runtime. This
// file is compiled so that all of them are emitted, and the linker drops those that nobody calls.
#define FMT_HEADER_ONLY
#include <fmt/format.h>
