# SPDX-License-Identifier: GPL-2.0-or-later
backends += emulator
libdescriptions_la_SOURCES += src/backend/emulator/description.cc
libbackend_la_SOURCES += src/backend/emulator/emulator.cc
