# SPDX-License-Identifier: GPL-2.0-or-later

nodist_man_MANS = man/sfpga.1 man/fpga.yaml.5 man/slurm-fpga.7 man/sfpgad.8
EXTRA_DIST += man/sfpga.1.in man/fpga.yaml.5.in man/slurm-fpga.7.in man/sfpgad.8.in
CLEANFILES += $(nodist_man_MANS)
$(nodist_man_MANS): man/%: man/%.in Makefile
	$(AM_V_GEN)$(MKDIR_P) man && $(substitute) $< >$@
