# SPDX-License-Identifier: GPL-2.0-or-later
backends += xrt
libdescriptions_la_SOURCES += src/backend/xrt/description.cc
libbackend_la_SOURCES += \
	src/backend/xrt/card.cc src/backend/xrt/driver.cc src/backend/xrt/library.cc \
	src/backend/xrt/reset.cc src/backend/xrt/xrt.cc
