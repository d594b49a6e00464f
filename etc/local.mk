# SPDX-License-Identifier: GPL-2.0-or-later

nodist_systemdunit_DATA = etc/sfpgad.service
EXTRA_DIST += etc/sfpgad.service.in
CLEANFILES += etc/sfpgad.service
etc/sfpgad.service: etc/sfpgad.service.in Makefile
	$(AM_V_GEN)$(MKDIR_P) etc && $(substitute) $< >$@

dist_udevrules_DATA = etc/99-slurm-fpga.rules

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = etc/completion/sfpga

exampledir = $(docdir)/examples
dist_example_DATA = etc/fpga.yaml.example etc/fpga-mixed.yaml.example
commandexampledir = $(exampledir)/commands
dist_commandexample_SCRIPTS = etc/commands/aocl etc/commands/aws-fpga
monitoringexampledir = $(exampledir)/monitoring
dist_monitoringexample_DATA = etc/monitoring/alerts.yaml etc/monitoring/dashboard.json
