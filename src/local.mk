# SPDX-License-Identifier: GPL-2.0-or-later

BUILT_SOURCES = src/configured.h
EXTRA_DIST += src/configured.h.in
CLEANFILES += src/configured.h
src/configured.h: src/configured.h.in Makefile
	$(AM_V_GEN)$(MKDIR_P) src && $(substitute) $< >$@

# Libraries that know no Slurm, and one that knows only its public interface.
noinst_LTLIBRARIES = libcore.la libagent.la libbitstream.la libbackend.la libfabric.la libsfpgad.la libslurmapi.la
base_libs = libagent.la libbitstream.la libcore.la
slurm_public_ldflags = $(SLURM_LDFLAGS)

libcore_la_LIBADD = $(FMT_LIBS) $(YAML_LIBS)
libcore_la_SOURCES = \
	src/core/abilities.cc src/core/abilities.h \
	src/core/admin_comment.cc src/core/admin_comment.h src/core/admin_comment_json.h \
	src/core/allocation.cc src/core/allocation.h src/core/allocation_json.h \
	src/core/array_tasks.cc src/core/array_tasks.h \
	src/core/board.h \
	src/core/channel_pool.cc src/core/channel_pool.h \
	src/core/chore.cc src/core/chore.h \
	src/core/config.cc src/core/config.h \
	src/core/config_backend.cc src/core/config_backend.h \
	src/core/config_extras.cc src/core/config_extras.h \
	src/core/config_fabric.cc src/core/config_fabric.h \
	src/core/config_model.cc src/core/config_model.h \
	src/core/config_policy.cc src/core/config_policy.h \
	src/core/config_pools.cc src/core/config_pools.h \
	src/core/credentials.h \
	src/core/demand.cc src/core/demand.h \
	src/core/design.cc src/core/design.h src/core/design_json.h \
	src/core/document.h \
	src/core/fabric_settings.h \
	src/core/file.cc src/core/file.h \
	src/core/fit.cc src/core/fit.h src/core/fit_json.h \
	src/core/gres_text.cc src/core/gres_text.h \
	src/core/health.cc src/core/health.h \
	src/core/hosts.cc src/core/hosts.h \
	src/core/image.cc src/core/image.h \
	src/core/inventory.cc src/core/inventory.h src/core/inventory_json.h \
	src/core/layout.cc src/core/layout.h \
	src/core/load_witnesses.cc src/core/load_witnesses.h \
	src/core/links.cc src/core/links.h \
	src/core/nearest.cc src/core/nearest.h \
	src/core/needs.cc src/core/needs.h \
	src/core/network.cc src/core/network.h src/core/network_json.h \
	src/core/outlook.cc src/core/outlook.h \
	src/core/placement.cc src/core/placement.h \
	src/core/policy.cc src/core/policy.h \
	src/core/pool.cc src/core/pool.h src/core/pool_json.h \
	src/core/pool_confinement.cc src/core/pool_confinement.h \
	src/core/progress.cc src/core/progress.h \
	src/core/readings.h \
	src/core/request.cc src/core/request.h \
	src/core/result.h \
	src/core/shared_text.cc src/core/shared_text.h \
	src/core/slot_book.cc src/core/slot_book.h \
	src/core/slot_request.cc src/core/slot_request.h \
	src/core/slurm_settings.cc src/core/slurm_settings.h \
	src/core/text.cc src/core/text.h \
	src/core/topologies.cc src/core/topologies.h \
	src/core/type_names.cc src/core/type_names.h \
	src/core/unit_history.cc src/core/unit_history.h \
	src/core/usage.cc src/core/usage.h \
	src/core/yaml.cc src/core/yaml.h

# With the one fabric that works inside a step.
libagent_la_SOURCES = \
	src/agent/address_filter.cc src/agent/address_filter.h \
	src/agent/address_programs.cc src/agent/address_programs.h \
	src/agent/bpf_assembler.h \
	src/agent/cgroup_filter.cc src/agent/cgroup_filter.h \
	src/agent/child.cc src/agent/child.h \
	src/agent/client.cc src/agent/client.h \
	src/agent/closed_nodes.cc src/agent/closed_nodes.h \
	src/agent/device_filter.cc src/agent/device_filter.h \
	src/agent/device_view.cc src/agent/device_view.h \
	src/agent/job_state.cc src/agent/job_state.h \
	src/agent/lister.cc src/agent/lister.h \
	src/agent/message.cc src/agent/message.h \
	src/agent/pool_addresses.cc src/agent/pool_addresses.h \
	src/agent/process.cc src/agent/process.h \
	src/agent/protocol.cc src/agent/protocol.h src/agent/protocol_json.h \
	src/agent/slot_users.cc src/agent/slot_users.h \
	src/agent/slot_view.cc src/agent/slot_view.h \
	src/agent/variables.cc src/agent/variables.h \
	src/fabric/device/device.cc src/fabric/device/device.h

libbitstream_la_LIBADD = $(ZLIB_LIBS) -ldl -lfdt
parser_sources = \
	src/bitstream/byte_range.cc src/bitstream/byte_range.h \
	src/bitstream/device_tree.cc src/bitstream/device_tree.h \
	src/bitstream/digest.cc src/bitstream/digest.h \
	src/bitstream/formats/aocx.cc \
	src/bitstream/formats/bin.cc \
	src/bitstream/formats/bit.cc \
	src/bitstream/formats/boot_image.cc \
	src/bitstream/formats/formats.h \
	src/bitstream/formats/gbs.cc \
	src/bitstream/formats/pdi.cc \
	src/bitstream/formats/xclbin.cc \
	src/bitstream/gzip.cc src/bitstream/gzip.h \
	src/bitstream/identify.cc src/bitstream/identify.h \
	src/bitstream/sha256.cc src/bitstream/sha256.h
libbitstream_la_SOURCES = $(parser_sources) \
	src/bitstream/bundle.cc src/bitstream/bundle.h \
	src/bitstream/catalog.cc src/bitstream/catalog.h \
	src/bitstream/group_parts.cc src/bitstream/group_parts.h \
	src/bitstream/resolve.cc src/bitstream/resolve.h \
	src/bitstream/snapshots.cc src/bitstream/snapshots.h \
	src/bitstream/vendor_folders.cc src/bitstream/vendor_folders.h

libbackend_la_LIBADD = -ldl
libbackend_la_SOURCES = \
	src/backend/backend.cc src/backend/backend.h \
	src/backend/command/command.cc src/backend/command/command.h \
	src/backend/coyote/coyote.cc src/backend/coyote/coyote.h \
	src/backend/coyote/reconfiguration.cc src/backend/coyote/reconfiguration.h \
	src/backend/dfl/binding.cc src/backend/dfl/binding.h \
	src/backend/dfl/card.cc src/backend/dfl/card.h \
	src/backend/dfl/dfl.cc src/backend/dfl/dfl.h \
	src/backend/dfl/health.cc src/backend/dfl/health.h \
	src/backend/dfl/missed_resets.cc src/backend/dfl/missed_resets.h \
	src/backend/dfl/record.cc src/backend/dfl/record.h \
	src/backend/discovery.cc src/backend/discovery.h \
	src/backend/emulator/emulator.cc src/backend/emulator/emulator.h \
	src/backend/extra_devices.cc src/backend/extra_devices.h \
	src/backend/fpga_manager/fpga_manager.cc src/backend/fpga_manager/fpga_manager.h \
	src/backend/fpga_manager/overlay.cc src/backend/fpga_manager/overlay.h \
	src/backend/hwmon.cc src/backend/hwmon.h \
	src/backend/json_program.cc src/backend/json_program.h \
	src/backend/operations.cc src/backend/operations.h \
	src/backend/payload.cc src/backend/payload.h \
	src/backend/program.cc src/backend/program.h \
	src/backend/restore.cc src/backend/restore.h \
	src/backend/sysfs.cc src/backend/sysfs.h \
	src/backend/xrt/card.cc src/backend/xrt/card.h \
	src/backend/xrt/driver.cc src/backend/xrt/driver.h \
	src/backend/xrt/library.cc src/backend/xrt/library.h \
	src/backend/xrt/reset.cc src/backend/xrt/reset.h \
	src/backend/xrt/xrt.cc src/backend/xrt/xrt.h

libfabric_la_LIBADD = $(MNL_LIBS)
libfabric_la_SOURCES = \
	src/fabric/bridge/bridge.cc src/fabric/bridge/bridge.h \
	src/fabric/bridge/netlink.cc src/fabric/bridge/netlink.h \
	src/fabric/command/command.cc src/fabric/command/command.h \
	src/fabric/fabric.cc src/fabric/fabric.h src/fabric/fabric_json.h

libsfpgad_la_LIBADD = libbackend.la libfabric.la $(ACL_LIBS)
libsfpgad_la_SOURCES = \
	src/bitstream/staging.cc src/bitstream/staging.h \
	src/bitstream/store.cc src/bitstream/store.h \
	src/core/acl.cc src/core/acl.h \
	src/sfpgad/board_health.cc src/sfpgad/board_health.h \
	src/sfpgad/board_keeper.cc src/sfpgad/board_keeper.h \
	src/sfpgad/board_cleaning.cc src/sfpgad/board_devices.cc src/sfpgad/board_rebinding.cc \
	src/sfpgad/board_reuse.cc \
	src/sfpgad/channel_keeper.cc src/sfpgad/channel_keeper.h \
	src/sfpgad/channel_records.cc src/sfpgad/channel_records.h \
	src/sfpgad/device_access.cc src/sfpgad/device_access.h \
	src/sfpgad/device_node.cc src/sfpgad/device_node.h \
	src/sfpgad/exercise.cc src/sfpgad/exercise.h \
	src/sfpgad/job_register.cc src/sfpgad/job_register.h \
	src/sfpgad/job_work.cc src/sfpgad/job_work.h \
	src/sfpgad/known_designs.cc src/sfpgad/known_designs.h \
	src/sfpgad/ledger.cc src/sfpgad/ledger.h \
	src/sfpgad/leftovers.cc src/sfpgad/leftovers.h \
	src/sfpgad/log.h \
	src/sfpgad/meter.cc src/sfpgad/meter.h \
	src/sfpgad/meter_reader.cc src/sfpgad/meter_reader.h \
	src/sfpgad/node_agent.cc src/sfpgad/node_agent.h \
	src/sfpgad/node_boards.cc src/sfpgad/node_boards.h \
	src/sfpgad/pool_agent.cc src/sfpgad/pool_agent.h \
	src/sfpgad/pool_watch.cc src/sfpgad/pool_watch.h \
	src/sfpgad/publisher.cc src/sfpgad/publisher.h \
	src/sfpgad/recovery.cc src/sfpgad/recovery.h \
	src/sfpgad/residents.cc src/sfpgad/residents.h \
	src/sfpgad/rewiring.cc src/sfpgad/rewiring.h \
	src/sfpgad/running_jobs.cc src/sfpgad/running_jobs.h \
	src/sfpgad/server.cc src/sfpgad/server.h \
	src/sfpgad/slot_release.cc src/sfpgad/slot_release.h \
	src/sfpgad/slot_work.cc src/sfpgad/slot_work.h \
	src/sfpgad/worker.cc src/sfpgad/worker.h

libslurmapi_la_SOURCES = \
	src/slurm/api/job_rpc.cc src/slurm/api/job_rpc.h \
	src/slurm/api/node_rpc.cc src/slurm/api/node_rpc.h \
	src/slurm/api/reply.h \
	src/slurm/api/reporter.cc src/slurm/api/reporter.h \
	src/slurm/api/site_files.cc src/slurm/api/site_files.h

sbin_PROGRAMS = sfpgad
sfpgad_SOURCES = src/sfpgad/main.cc
sfpgad_LDADD = libsfpgad.la libslurmapi.la $(base_libs) -lslurm
sfpgad_LDFLAGS = $(slurm_public_ldflags)

bin_PROGRAMS = sfpga
sfpga_LDADD = libbackend.la libslurmapi.la $(base_libs) -ldl -lslurm
sfpga_LDFLAGS = $(slurm_public_ldflags)
sfpga_SOURCES = \
	src/sfpga/all_nodes.cc src/sfpga/all_nodes.h \
	src/sfpga/catalog.cc \
	src/sfpga/check.cc src/sfpga/check.h src/sfpga/check_node.cc src/sfpga/check_slurm.cc \
	src/sfpga/check_plugstack.cc \
	src/sfpga/check_gres.cc src/sfpga/check_gres.h \
	src/sfpga/check_hardware.cc \
	src/sfpga/cluster_map.cc src/sfpga/cluster_map.h \
	src/sfpga/commands.h \
	src/sfpga/config.cc \
	src/sfpga/discover.cc \
	src/sfpga/discovered_yaml.cc src/sfpga/discovered_yaml.h \
	src/sfpga/drain.cc \
	src/sfpga/env.cc \
	src/sfpga/gres_conf.cc src/sfpga/gres_conf.h \
	src/sfpga/health.cc \
	src/sfpga/in_job.cc \
	src/sfpga/inspect.cc \
	src/sfpga/links.cc \
	src/sfpga/list.cc \
	src/sfpga/local_agent.cc src/sfpga/local_agent.h \
	src/sfpga/main.cc \
	src/sfpga/metrics.cc \
	src/sfpga/output.cc src/sfpga/output.h \
	src/sfpga/report.cc \
	src/sfpga/slurm_file.cc src/sfpga/slurm_file.h \
	src/sfpga/snapshots.cc \
	src/sfpga/status.cc \
	src/sfpga/takeover.cc src/sfpga/takeover.h \
	src/sfpga/unit_state.h \
	src/sfpga/waits.cc src/sfpga/waits.h \
	src/slurm/api/accounts.cc src/slurm/api/accounts.h \
	src/slurm/api/cluster.cc src/slurm/api/cluster.h \
	src/slurm/api/settings.h

# The plugins of one process share their state through libsfpga-slurm, which is never unloaded and
# comes first so that it is installed first. Slurm's symbols come from the process, and each exists
# in only some daemons, so they must be bound lazily whatever the distribution's default is.
pkglib_LTLIBRARIES = libsfpga-slurm.la \
	switch_fpga.la job_submit_fpga.la gres_fpga.la gres_fpga_mgmt.la spank_fpga.la
override LDFLAGS += -Wl,-z,lazy

libsfpga_slurm_la_LIBADD = libslurmapi.la $(base_libs)
libsfpga_slurm_la_LDFLAGS = -avoid-version -Wl,-z,nodelete \
	-Wl,--version-script=$(srcdir)/src/slurm/exports.map
libsfpga_slurm_la_SOURCES = \
	src/slurm/client/options.cc src/slurm/client/options.h \
	src/slurm/client/spank_options.cc src/slurm/client/spank_options.h \
	src/slurm/controller/controller.cc src/slurm/controller/controller.h \
	src/slurm/controller/demands.cc src/slurm/controller/demands.h \
	src/slurm/controller/finished_jobs.cc src/slurm/controller/finished_jobs.h \
	src/slurm/controller/gres_entries.cc src/slurm/controller/gres_entries.h \
	src/slurm/controller/history.cc src/slurm/controller/history.h \
	src/slurm/controller/holdings.cc src/slurm/controller/holdings.h \
	src/slurm/controller/holds.cc src/slurm/controller/holds.h \
	src/slurm/controller/job_books.cc src/slurm/controller/job_books.h \
	src/slurm/controller/job_clock.cc src/slurm/controller/job_clock.h \
	src/slurm/controller/job_notes.cc src/slurm/controller/job_notes.h \
	src/slurm/controller/job_terms.cc src/slurm/controller/job_terms.h \
	src/slurm/controller/launches.cc src/slurm/controller/launches.h \
	src/slurm/controller/migration.cc src/slurm/controller/migration.h \
	src/slurm/controller/node_books.cc src/slurm/controller/node_books.h \
	src/slurm/controller/overrides.h \
	src/slurm/controller/placing.cc src/slurm/controller/placing.h \
	src/slurm/controller/rebuild.cc src/slurm/controller/rebuild.h \
	src/slurm/controller/refusals.cc src/slurm/controller/refusals.h \
	src/slurm/controller/reservations.cc src/slurm/controller/reservations.h \
	src/slurm/controller/service.cc src/slurm/controller/service.h \
	src/slurm/controller/site.cc src/slurm/controller/site.h \
	src/slurm/controller/slots.cc src/slurm/controller/slots.h \
	src/slurm/controller/submit.cc src/slurm/controller/submit.h \
	src/slurm/controller/update.cc \
	src/slurm/controller/vetting.cc src/slurm/controller/vetting.h \
	src/slurm/controller/whole_nodes.cc src/slurm/controller/whole_nodes.h \
	src/slurm/controller/without_select.cc src/slurm/controller/without_select.h \
	src/slurm/guard.cc src/slurm/guard.h \
	src/slurm/node/node_setup.cc src/slurm/node/node_setup.h \
	src/slurm/node/slurmd.cc src/slurm/node/slurmd.h \
	src/slurm/opaque.h \
	src/slurm/packing.cc src/slurm/packing.h \
	src/slurm/select/affinity.cc src/slurm/select/affinity.h \
	src/slurm/select/job_test.h \
	src/slurm/select/node_counts.cc src/slurm/select/node_counts.h \
	src/slurm/select/occupancy.cc src/slurm/select/occupancy.h \
	src/slurm/select/reserved_units.cc src/slurm/select/reserved_units.h \
	src/slurm/select/selector.cc src/slurm/select/selector.h \
	src/slurm/select/shortlist.cc src/slurm/select/shortlist.h \
	src/slurm/select/stand_in.cc src/slurm/select/stand_in.h \
	src/slurm/select/wrapper.cc src/slurm/select/wrapper.h \
	src/slurm/step/devices.cc src/slurm/step/devices.h \
	src/slurm/step/epilog.cc src/slurm/step/epilog.h \
	src/slurm/step/opened_designs.cc src/slurm/step/opened_designs.h \
	src/slurm/step/preparation.cc src/slurm/step/preparation.h \
	src/slurm/step/readiness.cc src/slurm/step/readiness.h \
	src/slurm/step/spank_step.cc src/slurm/step/spank_step.h \
	src/slurm/step/step.cc src/slurm/step/step.h \
	src/slurm/step/task_notes.cc src/slurm/step/task_notes.h \
	src/slurm/step/user_file.cc src/slurm/step/user_file.h \
	src/slurm/step/wait_reports.cc src/slurm/step/wait_reports.h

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

# It has the name of Slurm's own, so it needs a folder that a site can put first in PluginDir.
selectexecdir = $(pkglibdir)/select
selectexec_LTLIBRARIES = select_cons_tres.la
select_cons_tres_la_SOURCES = src/plugins/select/cons_tres/select_cons_tres.cc
select_cons_tres_la_LIBADD = -ldl
select_cons_tres_la_LDFLAGS = $(plugin_ldflags)

nodist_sbin_SCRIPTS = sfpga-health
EXTRA_DIST += src/sfpga/sfpga-health.in
CLEANFILES += sfpga-health
sfpga-health: src/sfpga/sfpga-health.in Makefile
	$(AM_V_GEN)$(substitute) $< >$@ && chmod +x $@

sandboxdir = $(pkgdatadir)/sandbox
dist_sandbox_DATA = src/sandbox/container.sh src/sandbox/daemons.sh src/sandbox/hardware.sh \
	src/sandbox/net_board.py src/sandbox/pool.sh src/sandbox/settings.sh src/sandbox/stock-hooks.sh src/sandbox/stock.sh
nodist_bin_SCRIPTS = sfpga-sandbox
EXTRA_DIST += src/sandbox/sfpga-sandbox.in
CLEANFILES += sfpga-sandbox
sfpga-sandbox: src/sandbox/sfpga-sandbox.in Makefile
	$(AM_V_GEN)$(substitute) $< >$@ && chmod +x $@
