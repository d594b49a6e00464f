# SPDX-License-Identifier: GPL-2.0-or-later

# Libraries that know no Slurm, and one that knows only its public interface.
noinst_LTLIBRARIES = libcore.la libagent.la libbitstream.la libstore.la libsfpgad.la libsitefiles.la
base_libs = libagent.la libbitstream.la libcore.la
slurm_public_ldflags = -L$(SLURM_LIB_DIR) -R$(SLURM_LIB_DIR)

libcore_la_LIBADD = $(FMT_LIBS) $(YAML_LIBS)
libcore_la_SOURCES = \
	src/core/admin_comment.cc src/core/admin_comment.h \
	src/core/allocation.cc src/core/allocation.h src/core/allocation_json.h \
	src/core/board.h \
	src/core/channel_pool.cc src/core/channel_pool.h \
	src/core/config.cc src/core/config.h \
	src/core/config_model.cc src/core/config_model.h \
	src/core/design.cc src/core/design.h src/core/design_json.h \
	src/core/document.h \
	src/core/file.cc src/core/file.h \
	src/core/inventory.cc src/core/inventory.h src/core/inventory_json.h \
	src/core/layout.cc src/core/layout.h \
	src/core/placement.cc src/core/placement.h \
	src/core/request.cc src/core/request.h \
	src/core/result.h \
	src/core/slurm_settings.cc src/core/slurm_settings.h \
	src/core/text.cc src/core/text.h \
	src/core/yaml.cc src/core/yaml.h

libagent_la_SOURCES = \
	src/agent/client.cc src/agent/client.h \
	src/agent/message.cc src/agent/message.h \
	src/agent/protocol.cc src/agent/protocol.h src/agent/protocol_json.h

libbitstream_la_LIBADD = $(CRYPTO_LIBS)
libbitstream_la_SOURCES = \
	src/bitstream/digest.cc src/bitstream/digest.h \
	src/bitstream/resolve.cc src/bitstream/resolve.h

libstore_la_LIBADD = $(ACL_LIBS)
libstore_la_SOURCES = src/bitstream/store.cc src/bitstream/store.h

libsfpgad_la_LIBADD = libstore.la
libsfpgad_la_SOURCES = \
	src/backend/backend.cc src/backend/backend.h \
	src/backend/emulator/emulator.cc src/backend/emulator/emulator.h \
	src/sfpgad/board_keeper.cc src/sfpgad/board_keeper.h \
	src/sfpgad/child.cc src/sfpgad/child.h \
	src/sfpgad/device_node.cc src/sfpgad/device_node.h \
	src/sfpgad/ledger.cc src/sfpgad/ledger.h \
	src/sfpgad/log.h \
	src/sfpgad/node_agent.cc src/sfpgad/node_agent.h \
	src/sfpgad/process.cc src/sfpgad/process.h \
	src/sfpgad/server.cc src/sfpgad/server.h \
	src/sfpgad/worker.cc src/sfpgad/worker.h

libsitefiles_la_SOURCES = src/slurm/api/site_files.cc src/slurm/api/site_files.h

sbin_PROGRAMS = sfpgad
sfpgad_SOURCES = src/sfpgad/main.cc
sfpgad_LDADD = libsfpgad.la libsitefiles.la $(base_libs) -lslurm
sfpgad_LDFLAGS = $(slurm_public_ldflags)

bin_PROGRAMS = sfpga
sfpga_LDADD = libsitefiles.la $(base_libs) -lslurm
sfpga_LDFLAGS = $(slurm_public_ldflags)
sfpga_SOURCES = \
	src/sfpga/check.cc src/sfpga/commands.h src/sfpga/config.cc src/sfpga/list.cc \
	src/sfpga/main.cc src/sfpga/output.cc src/sfpga/output.h src/sfpga/status.cc \
	src/slurm/api/cluster.cc src/slurm/api/cluster.h src/slurm/api/settings.h

# The plugins of one process share their state through libsfpga-slurm, which is never unloaded and
# comes first so that it is installed first. Slurm's symbols come from the process, and each exists
# in only some daemons, so they must be bound lazily whatever the distribution's default is.
pkglib_LTLIBRARIES = libsfpga-slurm.la \
	switch_fpga.la job_submit_fpga.la gres_fpga.la gres_fpga_mgmt.la spank_fpga.la
override LDFLAGS += -Wl,-z,lazy

libsfpga_slurm_la_LIBADD = libsitefiles.la $(base_libs)
libsfpga_slurm_la_LDFLAGS = -avoid-version -Wl,-z,nodelete \
	-Wl,--version-script=$(srcdir)/src/slurm/exports.map
libsfpga_slurm_la_SOURCES = \
	src/slurm/client/options.cc src/slurm/client/options.h \
	src/slurm/controller/controller.cc src/slurm/controller/controller.h \
	src/slurm/controller/holdings.cc src/slurm/controller/holdings.h \
	src/slurm/controller/job_books.cc src/slurm/controller/job_books.h \
	src/slurm/controller/launches.cc src/slurm/controller/launches.h \
	src/slurm/controller/node_books.cc src/slurm/controller/node_books.h \
	src/slurm/controller/placing.cc src/slurm/controller/placing.h \
	src/slurm/controller/rebuild.cc src/slurm/controller/rebuild.h \
	src/slurm/controller/site.cc src/slurm/controller/site.h \
	src/slurm/controller/submit.cc src/slurm/controller/submit.h \
	src/slurm/guard.cc src/slurm/guard.h \
	src/slurm/job_rpc.cc src/slurm/job_rpc.h \
	src/slurm/node/node_setup.cc src/slurm/node/node_setup.h \
	src/slurm/node/slurmd.cc src/slurm/node/slurmd.h \
	src/slurm/opaque.h \
	src/slurm/packing.cc src/slurm/packing.h \
	src/slurm/step/devices.cc src/slurm/step/devices.h \
	src/slurm/step/preparation.cc src/slurm/step/preparation.h \
	src/slurm/step/readiness.cc src/slurm/step/readiness.h \
	src/slurm/step/step.cc src/slurm/step/step.h \
	src/slurm/step/user_file.cc src/slurm/step/user_file.h \
	src/slurm/step/variables.cc src/slurm/step/variables.h

plugin_ldflags = -module -avoid-version -Wl,--version-script=$(srcdir)/src/plugins/exports.map
EXTRA_DIST += src/plugins/exports.map src/slurm/exports.map

switch_fpga_la_SOURCES = src/plugins/switch/fpga/switch_fpga.cc
switch_fpga_la_LIBADD = libsfpga-slurm.la
switch_fpga_la_LDFLAGS = $(plugin_ldflags)

job_submit_fpga_la_SOURCES = src/plugins/job_submit/fpga/job_submit_fpga.cc
job_submit_fpga_la_LIBADD = libsfpga-slurm.la
job_submit_fpga_la_LDFLAGS = $(plugin_ldflags)

gres_fpga_la_SOURCES = src/plugins/gres/fpga/gres_fpga.cc src/plugins/gres/unused_hooks.cc
gres_fpga_la_LIBADD = libsfpga-slurm.la
gres_fpga_la_LDFLAGS = $(plugin_ldflags)

gres_fpga_mgmt_la_SOURCES = src/plugins/gres/fpga_mgmt/gres_fpga_mgmt.cc \
	src/plugins/gres/unused_hooks.cc
gres_fpga_mgmt_la_LIBADD = libsfpga-slurm.la
gres_fpga_mgmt_la_LDFLAGS = $(plugin_ldflags)

spank_fpga_la_SOURCES = src/plugins/spank/fpga/spank_fpga.cc
spank_fpga_la_LIBADD = libsfpga-slurm.la
spank_fpga_la_LDFLAGS = $(plugin_ldflags)

sandboxdir = $(pkgdatadir)/sandbox
dist_sandbox_DATA = src/sandbox/container.sh src/sandbox/daemons.sh src/sandbox/hardware.sh \
	src/sandbox/settings.sh
nodist_bin_SCRIPTS = sfpga-sandbox
EXTRA_DIST += src/sandbox/sfpga-sandbox.in
CLEANFILES += sfpga-sandbox
sfpga-sandbox: src/sandbox/sfpga-sandbox.in Makefile
	$(AM_V_GEN)$(substitute) $< >$@ && chmod +x $@
