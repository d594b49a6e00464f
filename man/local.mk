# SPDX-License-Identifier: GPL-2.0-or-later

roff_pages = man/sfpga.1 man/sfpga-sandbox.1 man/slurm-fpga-formats.5 man/slurm-fpga.7 \
	man/slurm-fpga-programs.7 man/sfpgad.8
nodist_man_MANS = $(roff_pages)
EXTRA_DIST += $(roff_pages:=.in)
CLEANFILES += $(nodist_man_MANS)
$(roff_pages): man/%: man/%.in Makefile
	$(AM_V_GEN)$(MKDIR_P) man && $(substitute) $< >$@

# The keys of fpga.yaml are written down once, in the manual. Only its title and headings differ here.
if HAVE_MD2MAN
nodist_man_MANS += man/fpga.yaml.5
endif
fpga_yaml_title = FPGA.YAML 5 "" "slurm-fpga $(PACKAGE_VERSION)" "Slurm Configuration Files"
man/fpga.yaml.5: doc/fpga-yaml.md Makefile
	$(AM_V_GEN)$(MKDIR_P) man && { \
	  printf '%s\n\n' '# $(fpga_yaml_title)' '## NAME' 'fpga.yaml - the FPGA boards of a Slurm cluster' '## DESCRIPTION'; \
	  $(SED) -e 1d -e 's/^## .*/\U&/' $<; } | $(MD2MAN) -out $@
