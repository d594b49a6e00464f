# SPDX-License-Identifier: GPL-2.0-or-later
backends += dfl
libdescriptions_la_SOURCES += src/backend/dfl/description.cc
libbackend_la_SOURCES += \
	src/backend/dfl/binding.cc src/backend/dfl/card.cc src/backend/dfl/dfl.cc \
	src/backend/dfl/faults.cc src/backend/dfl/record.cc
