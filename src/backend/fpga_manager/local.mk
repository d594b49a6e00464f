# SPDX-License-Identifier: GPL-2.0-or-later
backends += fpga_manager
libdescriptions_la_SOURCES += src/backend/fpga_manager/description.cc
libbackend_la_SOURCES += \
	src/backend/fpga_manager/fpga_manager.cc src/backend/fpga_manager/overlay.cc
