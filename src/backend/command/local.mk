# SPDX-License-Identifier: GPL-2.0-or-later
backends += command
libdescriptions_la_SOURCES += src/backend/command/description.cc
libbackend_la_SOURCES += src/backend/command/command.cc
