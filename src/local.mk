# SPDX-License-Identifier: GPL-2.0-or-later

BUILT_SOURCES = src/configured.h src/backend_list.h
EXTRA_DIST += src/configured.h.in
CLEANFILES += $(BUILT_SOURCES)
src/configured.h: src/configured.h.in Makefile
	$(AM_V_GEN)$(MKDIR_P) src && $(substitute) $< >$@
src/backend_list.h: Makefile
	$(AM_V_GEN)$(MKDIR_P) src && echo '#define FOR_EACH_BACKEND(X) $(foreach name,$(backends),X($(name)))' >$@

headers := $(shell cd $(srcdir) && find src -mindepth 2 -name '*.h' | LC_ALL=C sort)
EXTRA_DIST += $(headers)

# Each folder is a library, and uses only those that stand above it here. libcommon gathers those
# that every program and the plugins share. None of them knows Slurm.
common_libs = libutil.la libprocess.la libmodel.la libdescriptions.la libconfig.la librecords.la \
	libslurm_text.la libsched.la libformats.la libbitstream.la libprotocol.la libconfine.la \
	libfabric_device.la
noinst_LTLIBRARIES = $(common_libs) libcommon.la libbackend.la libfabric.la libslurmapi.la \
	libslurmnode.la libown_fmt.la libsfpgad.la
slurm_public_ldflags = $(SLURM_LDFLAGS)

libcommon_la_SOURCES =
libcommon_la_LIBADD = $(common_libs)
# Without a C++ source of its own, automake would link it as C.
nodist_EXTRA_libcommon_la_SOURCES = as_cxx.cc

libutil_la_LIBADD = $(FMT_LIBS) $(YAML_LIBS)
libutil_la_SOURCES = \
	src/util/file.cc src/util/nearest.cc src/util/progress.cc src/util/text.cc \
	src/util/yaml.cc

libprocess_la_SOURCES = \
	src/process/child.cc src/process/message.cc src/process/process.cc \
	src/process/process_list.cc src/process/program.cc

libmodel_la_SOURCES = \
	src/model/board.cc src/model/design.cc src/model/fit.cc src/model/image.cc \
	src/model/inventory.cc src/model/layout.cc src/model/links.cc src/model/network.cc \
	src/model/parts.cc src/model/pool.cc src/model/topologies.cc src/model/type_names.cc

libdescriptions_la_SOURCES = src/backend/description.cc

libconfig_la_SOURCES = \
	src/config/config.cc src/config/hidden_devices.cc src/config/read_extras.cc \
	src/config/read_fabric.cc src/config/read_models.cc src/config/read_policy.cc \
	src/config/read_pools.cc src/config/read_shells.cc src/config/share_addresses.cc

librecords_la_SOURCES = \
	src/records/allocation.cc src/records/history.cc src/records/job_record.cc \
	src/records/job_state.cc src/records/journal.cc src/records/node_extra.cc \
	src/records/node_report.cc src/records/shared_text.cc

libslurm_text_la_SOURCES = \
	src/slurm_text/gres_text.cc src/slurm_text/job_options.cc src/slurm_text/slurm_file.cc \
	src/slurm_text/slurm_settings.cc

libsched_la_SOURCES = \
	src/sched/channel_pool.cc src/sched/demand.cc src/sched/hosts.cc src/sched/launch.cc \
	src/sched/load_witnesses.cc src/sched/needs.cc src/sched/outlook.cc src/sched/placement.cc \
	src/sched/request.cc src/sched/shells.cc src/sched/slot_allocator.cc \
	src/sched/slot_request.cc src/sched/unit_history.cc

libformats_la_LIBADD = $(ZLIB_LIBS) -lfdt
libformats_la_SOURCES = \
	src/bitstream/formats/aocx.cc src/bitstream/formats/bin.cc src/bitstream/formats/bit.cc \
	src/bitstream/formats/boot_image.cc src/bitstream/formats/byte_range.cc \
	src/bitstream/formats/device_tree.cc src/bitstream/formats/elf.cc \
	src/bitstream/formats/fs.cc src/bitstream/formats/gbs.cc src/bitstream/formats/gzip.cc \
	src/bitstream/formats/lattice.cc src/bitstream/formats/pdi.cc src/bitstream/formats/svf.cc \
	src/bitstream/formats/xclbin.cc

libbitstream_la_LIBADD = -ldl
libbitstream_la_SOURCES = \
	src/bitstream/bundle.cc src/bitstream/catalog.cc src/bitstream/digest.cc \
	src/bitstream/group_parts.cc src/bitstream/identify.cc src/bitstream/resolve.cc \
	src/bitstream/snapshots.cc src/bitstream/task_lists.cc src/bitstream/vendor_folders.cc

libprotocol_la_SOURCES = \
	src/protocol/client.cc src/protocol/lister.cc src/protocol/lister_child.cc \
	src/protocol/request.cc src/protocol/variables.cc

libconfine_la_SOURCES = \
	src/confine/address_filter.cc src/confine/address_programs.cc src/confine/cgroup_filter.cc \
	src/confine/closed_devices.cc src/confine/device_filter.cc src/confine/device_view.cc \
	src/confine/pool_addresses.cc src/confine/slot_users.cc src/confine/slot_view.cc \
	src/confine/usb_view.cc

# This is the one fabric that works inside a step, and not in sfpgad.
libfabric_device_la_SOURCES = src/fabric/device/device.cc

libbackend_la_LIBADD = -ldl
libbackend_la_SOURCES = \
	src/backend/backend.cc src/backend/discovery.cc src/backend/extra_devices.cc \
	src/backend/hwmon.cc src/backend/operations.cc src/backend/restore.cc src/backend/sysfs.cc \
	src/backend/usb.cc

# A back end is a folder and one of these lines.
backends =
include src/backend/dfl/local.mk
include src/backend/xrt/local.mk
include src/backend/fpga_manager/local.mk
include src/backend/coyote/local.mk
include src/backend/jtag/local.mk
include src/backend/command/local.mk
include src/backend/emulator/local.mk

libfabric_la_LIBADD = $(MNL_LIBS)
libfabric_la_SOURCES = \
	src/fabric/bridge/bridge.cc src/fabric/bridge/netlink.cc \
	src/fabric/command/command.cc

libslurmapi_la_SOURCES = \
	src/slurm/api/job_rpc.cc src/slurm/api/node_rpc.cc src/slurm/api/reporter.cc \
	src/slurm/api/site_files.cc

libsfpgad_la_LIBADD = libbackend.la libfabric.la $(ACL_LIBS)
libsfpgad_la_SOURCES = \
	src/sfpgad/extra_writer.cc src/sfpgad/handlers.cc src/sfpgad/history_writer.cc \
	src/sfpgad/server.cc \
	src/sfpgad/board/board_health.cc src/sfpgad/board/cleaner.cc \
	src/sfpgad/board/device_access.cc src/sfpgad/board/device_files.cc \
	src/sfpgad/board/device_node.cc src/sfpgad/board/ledger.cc src/sfpgad/board/local_board.cc \
	src/sfpgad/board/node_boards.cc src/sfpgad/board/prober.cc src/sfpgad/board/unit_states.cc \
	src/sfpgad/channel/channel_records.cc src/sfpgad/channel/node_channels.cc \
	src/sfpgad/hardware/board_driver.cc src/sfpgad/hardware/board_metrics.cc \
	src/sfpgad/hardware/board_shell.cc src/sfpgad/hardware/energy_meter.cc \
	src/sfpgad/hardware/leftovers.cc src/sfpgad/hardware/staging.cc \
	src/sfpgad/hardware/store.cc src/sfpgad/hardware/worker.cc \
	src/sfpgad/hardware/worker_pool.cc \
	src/sfpgad/job/ended_jobs.cc src/sfpgad/job/exercise.cc src/sfpgad/job/job_table.cc \
	src/sfpgad/job/job_work.cc src/sfpgad/job/local_status.cc src/sfpgad/job/node_agent.cc \
	src/sfpgad/job/recovery.cc src/sfpgad/job/running_jobs.cc \
	src/sfpgad/pool/pool_agent.cc src/sfpgad/pool/pool_watch.cc \
	src/sfpgad/pool/slot_release.cc src/sfpgad/pool/slot_work.cc

sbin_PROGRAMS = sfpgad
sfpgad_SOURCES = src/sfpgad/main.cc
sfpgad_LDADD = libsfpgad.la libslurmapi.la libcommon.la -lslurm
sfpgad_LDFLAGS = $(slurm_public_ldflags)

bin_PROGRAMS = sfpga
sfpga_LDADD = libbackend.la libslurmapi.la libcommon.la $(CURSES_LIBS) -ldl -lslurm
sfpga_LDFLAGS = $(slurm_public_ldflags)
sfpga_SOURCES = \
	src/sfpga/catalog.cc src/sfpga/config.cc src/sfpga/drain.cc src/sfpga/health.cc \
	src/sfpga/inspect.cc src/sfpga/main.cc src/sfpga/output.cc src/sfpga/snapshots.cc \
	src/sfpga/check/check.cc src/sfpga/check/gres.cc src/sfpga/check/hardware.cc \
	src/sfpga/check/node.cc src/sfpga/check/slurm_conf.cc \
	src/sfpga/discover/cables.cc src/sfpga/discover/discover.cc \
	src/sfpga/discover/discovered_yaml.cc src/sfpga/discover/takeover.cc \
	src/sfpga/job/all_nodes.cc src/sfpga/job/env.cc src/sfpga/job/in_job.cc \
	src/sfpga/job/links.cc src/sfpga/job/local_agent.cc \
	src/sfpga/top/frame.cc src/sfpga/top/scene.cc src/sfpga/top/screen.cc src/sfpga/top/top.cc \
	src/sfpga/view/cluster_map.cc src/sfpga/view/colours.cc src/sfpga/view/history.cc \
	src/sfpga/view/list.cc src/sfpga/view/metrics.cc src/sfpga/view/report.cc \
	src/sfpga/view/runs.cc src/sfpga/view/status.cc src/sfpga/view/unit_times.cc \
	src/sfpga/view/usage.cc src/sfpga/view/waits.cc \
	src/slurm/api/accounts.cc \
	src/slurm/api/cluster.cc

# The plugins of one process share their state through libsfpga-hooks, which opens one of the other
# two libraries when it must (see slurm/hooks/libraries.h). None of the three is ever unloaded, and
# each comes before those that link to it, so that it is installed first. Slurm's symbols come from
# the process, and each exists in only some daemons, so they must be bound lazily whatever the
# distribution's default is.
pkglib_LTLIBRARIES = libsfpga-hooks.la libsfpga-slurm.la libsfpga-step.la \
	switch_fpga.la job_submit_fpga.la gres_fpga.la gres_fpga_mgmt.la prep_fpga.la spank_fpga.la
override LDFLAGS += -Wl,-z,lazy

EXTRA_DIST += src/plugins/exports.map src/slurm/exports.map src/slurm/slurmstepd/exports.map
library_ldflags = -avoid-version -Wl,-z,nodelete
plugin_ldflags = -module -avoid-version -Wl,--version-script=$(srcdir)/src/plugins/exports.map

# What is linked in this way does not get the C++ runtime.
link_as_c = $(LIBTOOL) $(AM_V_lt) --tag=CC --mode=link $(CC) -pthread $(CXXFLAGS) $(LDFLAGS) -o $@
thin_cxxflags = $(AM_CXXFLAGS) -fno-exceptions

libsfpga_hooks_la_CXXFLAGS = $(thin_cxxflags)
libsfpga_hooks_la_LIBADD = -ldl
EXTRA_libsfpga_hooks_la_DEPENDENCIES = src/slurm/exports.map
libsfpga_hooks_la_LINK = $(link_as_c) $(library_ldflags) -Wl,-Bsymbolic-functions \
	-Wl,--version-script=$(srcdir)/src/slurm/exports.map
libsfpga_hooks_la_SOURCES = \
	src/slurm/hooks/bare_step.cc src/slurm/hooks/client.cc src/slurm/hooks/epilog.cc \
	src/slurm/hooks/libraries.cc src/slurm/hooks/plugstack.cc src/slurm/hooks/switch_info.cc

# Both of the other libraries have these.
libslurmnode_la_SOURCES = \
	src/slurm/guard.cc src/slurm/node_setup.cc src/slurm/readiness.cc src/slurm/switch_info.cc

libsfpga_slurm_la_LIBADD = libsfpga-hooks.la libslurmnode.la libslurmapi.la libcommon.la
EXTRA_libsfpga_slurm_la_DEPENDENCIES = src/slurm/exports.map
libsfpga_slurm_la_LDFLAGS = $(library_ldflags) -Wl,--version-script=$(srcdir)/src/slurm/exports.map
libsfpga_slurm_la_SOURCES = \
	src/slurm/main_library.cc \
	src/slurm/client/job_environment.cc src/slurm/client/options.cc \
	src/slurm/slurmd/epilog.cc src/slurm/slurmd/slurmd.cc \
	src/slurm/slurmctld/audit.cc src/slurm/slurmctld/config.cc \
	src/slurm/slurmctld/controller.cc src/slurm/slurmctld/migration.cc \
	src/slurm/slurmctld/given_up_jobs.cc src/slurm/slurmctld/journal.cc \
	src/slurm/slurmctld/node_extra_cache.cc src/slurm/slurmctld/roll_call.cc \
	src/slurm/slurmctld/slots.cc src/slurm/slurmctld/thread.cc \
	src/slurm/slurmctld/gres/demands.cc src/slurm/slurmctld/gres/exclusive.cc \
	src/slurm/slurmctld/gres/gres_entries.cc src/slurm/slurmctld/gres/history.cc \
	src/slurm/slurmctld/gres/job_gres.cc src/slurm/slurmctld/gres/node_gres.cc \
	src/slurm/slurmctld/gres/placing.cc src/slurm/slurmctld/gres/reservations.cc \
	src/slurm/slurmctld/jobs/allocations.cc src/slurm/slurmctld/jobs/board_waiters.cc \
	src/slurm/slurmctld/jobs/final_records.cc src/slurm/slurmctld/jobs/finished_jobs.cc \
	src/slurm/slurmctld/jobs/held_jobs.cc src/slurm/slurmctld/jobs/job_constraints.cc \
	src/slurm/slurmctld/jobs/job_notes.cc src/slurm/slurmctld/jobs/launches.cc \
	src/slurm/slurmctld/jobs/refusals.cc src/slurm/slurmctld/jobs/stalls.cc \
	src/slurm/slurmctld/jobs/time_limit.cc \
	src/slurm/slurmctld/select/affinity.cc src/slurm/slurmctld/select/dropped_lists.cc \
	src/slurm/slurmctld/select/new_reservation.cc src/slurm/slurmctld/select/occupancy.cc \
	src/slurm/slurmctld/select/reserved_units.cc src/slurm/slurmctld/select/selector.cc \
	src/slurm/slurmctld/select/shortlist.cc src/slurm/slurmctld/select/wrapper.cc \
	src/slurm/slurmctld/submit/job_modify.cc src/slurm/slurmctld/submit/job_submit.cc \
	src/slurm/slurmctld/submit/validate.cc src/slurm/slurmctld/submit/without_select.cc

libown_fmt_la_SOURCES = src/slurm/compat/own_fmt.cc
libown_fmt_la_CXXFLAGS = $(AM_CXXFLAGS) -fkeep-inline-functions -fno-lto

# libtool would link all of an archive of its own, so the linker is given these two behind its back.
libsfpga_step_la_LIBADD = libsfpga-hooks.la libslurmnode.la libown_fmt.la
EXTRA_libsfpga_step_la_DEPENDENCIES = libslurmapi.la libcommon.la src/slurm/slurmstepd/exports.map
libsfpga_step_la_LINK = $(link_as_c) $(library_ldflags) -Wl,.libs/libslurmapi.a,.libs/libcommon.a \
	-Wl,-Bstatic,-lstdc++,-Bdynamic -Wc,-static-libgcc -Wl,--gc-sections \
	-Wl,--version-script=$(srcdir)/src/slurm/slurmstepd/exports.map
libsfpga_step_la_SOURCES = \
	src/slurm/slurmstepd/devices.cc src/slurm/slurmstepd/lost_steps.cc \
	src/slurm/slurmstepd/preparation.cc src/slurm/slurmstepd/spank_step.cc \
	src/slurm/slurmstepd/step.cc src/slurm/slurmstepd/step_library.cc \
	src/slurm/slurmstepd/step_locks.cc src/slurm/slurmstepd/task_notes.cc \
	src/slurm/slurmstepd/user_file.cc

# Since it is bound lazily, a function that the step's library lacks would be missed only in a job.
# A sanitizer brings its own C++ runtime.
all-local: libsfpga-step.la
	@case '$(CXXFLAGS)' in *-fsanitize=*) exit 0;; esac; \
	{ $(NM) -D --defined-only .libs/libsfpga-hooks.so; $(NM) -D --undefined-only .libs/libsfpga-step.so; } | \
	  $(AWK) 'NF == 3 { known[$$3] } $$1 == "U" && $$2 ~ /^(_Z|yaml_|fdt_|inflate)/ && !($$2 in known) \
	    { print "libsfpga-step.so lacks " $$2; status = 1 } END { exit status }'

job_submit_fpga_la_SOURCES = src/plugins/job_submit/fpga/job_submit_fpga.cc
job_submit_fpga_la_LIBADD = libsfpga-slurm.la
job_submit_fpga_la_LDFLAGS = $(plugin_ldflags)
EXTRA_job_submit_fpga_la_DEPENDENCIES = src/plugins/exports.map

switch_fpga_la_SOURCES = src/plugins/switch/fpga/switch_fpga.cc
switch_fpga_la_CXXFLAGS = $(thin_cxxflags)
switch_fpga_la_LIBADD = libsfpga-hooks.la
switch_fpga_la_LDFLAGS = $(plugin_ldflags)
EXTRA_switch_fpga_la_DEPENDENCIES = src/plugins/exports.map
switch_fpga_la_LINK = $(link_as_c) $(switch_fpga_la_LDFLAGS)

gres_fpga_la_SOURCES = src/plugins/gres/fpga/gres_fpga.cc src/plugins/gres/unused_hooks.cc
gres_fpga_la_CXXFLAGS = $(thin_cxxflags)
gres_fpga_la_LIBADD = libsfpga-hooks.la
gres_fpga_la_LDFLAGS = $(plugin_ldflags)
EXTRA_gres_fpga_la_DEPENDENCIES = src/plugins/exports.map
gres_fpga_la_LINK = $(link_as_c) $(gres_fpga_la_LDFLAGS)

gres_fpga_mgmt_la_SOURCES = src/plugins/gres/fpga_mgmt/gres_fpga_mgmt.cc \
	src/plugins/gres/unused_hooks.cc
gres_fpga_mgmt_la_CXXFLAGS = $(thin_cxxflags)
gres_fpga_mgmt_la_LIBADD = libsfpga-hooks.la
gres_fpga_mgmt_la_LDFLAGS = $(plugin_ldflags)
EXTRA_gres_fpga_mgmt_la_DEPENDENCIES = src/plugins/exports.map
gres_fpga_mgmt_la_LINK = $(link_as_c) $(gres_fpga_mgmt_la_LDFLAGS)

prep_fpga_la_SOURCES = src/plugins/prep/fpga/prep_fpga.cc
prep_fpga_la_CXXFLAGS = $(thin_cxxflags)
prep_fpga_la_LIBADD = libsfpga-hooks.la
prep_fpga_la_LDFLAGS = $(plugin_ldflags)
EXTRA_prep_fpga_la_DEPENDENCIES = src/plugins/exports.map
prep_fpga_la_LINK = $(link_as_c) $(prep_fpga_la_LDFLAGS)

spank_fpga_la_SOURCES = src/plugins/spank/fpga/spank_fpga.cc
spank_fpga_la_CXXFLAGS = $(thin_cxxflags)
spank_fpga_la_LIBADD = libsfpga-hooks.la
spank_fpga_la_LDFLAGS = $(plugin_ldflags)
EXTRA_spank_fpga_la_DEPENDENCIES = src/plugins/exports.map
spank_fpga_la_LINK = $(link_as_c) $(spank_fpga_la_LDFLAGS)

# It has the name of Slurm's own, so it needs a folder that a site can put first in PluginDir.
selectexecdir = $(pkglibdir)/select
selectexec_LTLIBRARIES = select_cons_tres.la
select_cons_tres_la_SOURCES = src/plugins/select/cons_tres/select_cons_tres.cc
select_cons_tres_la_LIBADD = -ldl
select_cons_tres_la_LDFLAGS = $(plugin_ldflags)
EXTRA_select_cons_tres_la_DEPENDENCIES = src/plugins/exports.map

nodist_sbin_SCRIPTS = sfpga-health
EXTRA_DIST += src/sfpga/sfpga-health.in
CLEANFILES += sfpga-health
sfpga-health: src/sfpga/sfpga-health.in Makefile
	$(AM_V_GEN)$(substitute) $< >$@ && chmod +x $@
