# SPDX-License-Identifier: GPL-2.0-or-later
backends += coyote
libdescriptions_la_SOURCES += src/backend/coyote/description.cc
libbackend_la_SOURCES += src/backend/coyote/coyote.cc
