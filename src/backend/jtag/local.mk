# SPDX-License-Identifier: GPL-2.0-or-later
backends += jtag
libdescriptions_la_SOURCES += src/backend/jtag/description.cc
libbackend_la_SOURCES += \
	src/backend/jtag/cable.cc src/backend/jtag/families.cc src/backend/jtag/jtag.cc \
	src/backend/jtag/loader.cc
