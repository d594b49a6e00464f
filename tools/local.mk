# SPDX-License-Identifier: GPL-2.0-or-later

sandboxdir = $(pkgdatadir)/sandbox
dist_sandbox_DATA = tools/sandbox/container.sh tools/sandbox/daemons.sh tools/sandbox/hardware.sh \
	tools/sandbox/jtag.sh tools/sandbox/jtag_board.py tools/sandbox/jtag_chips.py \
	tools/sandbox/jtag_designs.py \
	tools/sandbox/net_board.py tools/sandbox/pool.sh tools/sandbox/settings.sh \
	tools/sandbox/stock-hooks.sh tools/sandbox/stock.sh
nodist_bin_SCRIPTS = sfpga-sandbox
EXTRA_DIST += tools/sandbox/sfpga-sandbox.in
CLEANFILES += sfpga-sandbox
sfpga-sandbox: tools/sandbox/sfpga-sandbox.in Makefile
	$(AM_V_GEN)$(substitute) $< >$@ && chmod +x $@
