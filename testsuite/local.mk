# SPDX-License-Identifier: GPL-2.0-or-later

# `make check` needs neither root nor a cluster. scripts/check also runs testsuite/cluster.
test_cppflags = -DSOURCE_DIR='"$(srcdir)"'

if HAVE_CHECK
check_PROGRAMS = testsuite/unit/unit_tests
TESTS = $(check_PROGRAMS)
if HAVE_SANITIZERS
check_PROGRAMS += testsuite/unit/sanitized_tests
endif
else
check-local:
	@echo "The tests need Check (Debian: check); install it and run configure again." >&2; exit 1
endif

testsuite_unit_unit_tests_CPPFLAGS = $(AM_CPPFLAGS) $(test_cppflags)
# A test fills in only the members that it is about.
testsuite_unit_unit_tests_CXXFLAGS = $(AM_CXXFLAGS) -Wno-missing-field-initializers
testsuite_unit_unit_tests_LDADD = libsfpgad.la libcommon.la $(CHECK_LIBS)
testsuite_unit_unit_tests_SOURCES = \
	testsuite/unit/main.cc \
	testsuite/unit/harness.cc testsuite/unit/harness.h \
	testsuite/unit/fixtures.cc testsuite/unit/fixtures.h \
	testsuite/unit/job_record_test.cc \
	testsuite/unit/bitstream_test.cc \
	testsuite/unit/channel_pool_test.cc \
	testsuite/unit/child_test.cc \
	testsuite/unit/config_test.cc \
	testsuite/unit/demand_test.cc \
	testsuite/unit/device_access_test.cc \
	testsuite/unit/fit_test.cc \
	testsuite/unit/gres_text_test.cc \
	testsuite/unit/node_extra_test.cc \
	testsuite/unit/energy_test.cc \
	testsuite/unit/history_test.cc \
	testsuite/unit/launch_test.cc \
	testsuite/unit/layout_test.cc \
	testsuite/unit/ledger_test.cc \
	testsuite/unit/links_test.cc \
	testsuite/unit/node_agent_test.cc \
	testsuite/unit/nearest_test.cc \
	testsuite/unit/placement_test.cc \
	testsuite/unit/pool_test.cc \
	testsuite/unit/property_test.cc \
	testsuite/unit/request_test.cc \
	testsuite/unit/shells_test.cc \
	testsuite/unit/slot_allocator_test.cc \
	testsuite/unit/slurm_settings_test.cc \
	testsuite/unit/store_test.cc \
	testsuite/unit/stored_formats_test.cc \
	testsuite/unit/unit_history_test.cc \
	testsuite/unit/worker_pool_test.cc \
	testsuite/unit/usage_test.cc src/sfpga/view/usage.cc src/sfpga/view/unit_times.cc

# These read text and files that users write.
parser_sources = $(libutil_la_SOURCES) $(libmodel_la_SOURCES) $(libdescriptions_la_SOURCES) \
	$(libconfig_la_SOURCES) $(librecords_la_SOURCES) $(libslurm_text_la_SOURCES) $(libsched_la_SOURCES) \
	$(libformats_la_SOURCES) src/bitstream/digest.cc src/bitstream/identify.cc \
	src/protocol/request.cc src/backend/fpga_manager/overlay.cc \
	src/backend/sysfs.cc
parser_libs = $(libutil_la_LIBADD) $(libformats_la_LIBADD) $(libbitstream_la_LIBADD)

# The parsers once more, with the tests that feed them most, under ASan and UBSan.
testsuite_unit_sanitized_tests_CPPFLAGS = $(AM_CPPFLAGS) $(test_cppflags) -DCORE_ONLY
testsuite_unit_sanitized_tests_CXXFLAGS = $(SANITIZER_FLAGS)
testsuite_unit_sanitized_tests_LDADD = $(parser_libs) $(CHECK_LIBS)
testsuite_unit_sanitized_tests_SOURCES = $(parser_sources) \
	testsuite/unit/corpus_test.cc testsuite/unit/main.cc \
	testsuite/unit/harness.cc testsuite/unit/fixtures.cc testsuite/unit/property_test.cc

# For testsuite/cluster/audit.bats. Without -rpath libtool would not make a module of it.
check_LTLIBRARIES = job_submit_tamper.la
job_submit_tamper_la_SOURCES = testsuite/plugins/job_submit_tamper.cc
job_submit_tamper_la_LIBADD = libsfpga-slurm.la
job_submit_tamper_la_LDFLAGS = $(plugin_ldflags) -rpath $(pkglibdir)

# For the end of each cluster test.
check_LTLIBRARIES += job_submit_audit.la
job_submit_audit_la_SOURCES = testsuite/plugins/job_submit_audit.cc
job_submit_audit_la_LIBADD = libsfpga-slurm.la
job_submit_audit_la_LDFLAGS = $(plugin_ldflags) -rpath $(pkglibdir)

# For testsuite/hardware, and for the cluster tests of real back ends.
check_LTLIBRARIES += simulated_drivers.la
simulated_drivers_la_SOURCES = testsuite/hardware/drivers/interpose.cc
# TSan calls these functions before it is ready, so they must reach no instrumented template either.
simulated_drivers_la_LDFLAGS = -module -avoid-version -rpath $(pkglibdir) -Wl,-Bsymbolic
testsuite/hardware/drivers/interpose.lo: CXXFLAGS += -fno-sanitize=thread
EXTRA_PROGRAMS = first_card
first_card_SOURCES = testsuite/hardware/drivers/first_card.cc
first_card_LDADD = -ldl
CLEANFILES += first_card

# For testsuite/drivers: what a job does with its card.
EXTRA_PROGRAMS += use_port use_alveo
use_port_SOURCES = testsuite/drivers/programs/use_port.cc
use_alveo_SOURCES = testsuite/drivers/programs/use_alveo.cc
use_alveo_LDADD = -ldl
CLEANFILES += use_port use_alveo

# For the cluster tests of crashes, and of careless users.
check_LTLIBRARIES += crash_at.la spank_forge.la spank_x11.la
spank_x11_la_SOURCES = testsuite/plugins/spank_x11.cc
spank_x11_la_LDFLAGS = $(plugin_ldflags) -rpath $(pkglibdir)
spank_forge_la_SOURCES = testsuite/plugins/spank_forge.cc
spank_forge_la_LDFLAGS = $(plugin_ldflags) -rpath $(pkglibdir)
crash_at_la_SOURCES = testsuite/plugins/crash_at.cc
crash_at_la_LDFLAGS = -module -avoid-version -rpath $(pkglibdir)
EXTRA_PROGRAMS += careless
careless_SOURCES = testsuite/plugins/careless.cc
careless_LDADD = libcommon.la
CLEANFILES += careless

# For those of other clients than Slurm's own.
EXTRA_PROGRAMS += api_client
api_client_SOURCES = testsuite/plugins/api_client.cc
api_client_LDFLAGS = $(sfpga_LDFLAGS)
api_client_LDADD = -lslurm
CLEANFILES += api_client

# For the cluster tests of channels.
EXTRA_PROGRAMS += frames
frames_SOURCES = testsuite/plugins/frames.cc
CLEANFILES += frames

# For those with job_container/tmpfs.
EXTRA_PROGRAMS += fresh_ids
fresh_ids_SOURCES = testsuite/plugins/fresh_ids.cc
CLEANFILES += fresh_ids

# For the test and the benchmark of memory. Not in `make check`, as it needs glibc 2.33.
EXTRA_LTLIBRARIES = heap_meter.la
heap_meter_la_SOURCES = testsuite/plugins/heap_meter.cc
heap_meter_la_LDFLAGS = -module -avoid-version -rpath $(pkglibdir)
CLEANFILES += heap_meter.la

.PHONY: test-helpers
test-helpers: $(check_LTLIBRARIES) $(EXTRA_LTLIBRARIES) $(EXTRA_PROGRAMS)

# For scripts/fuzz. libFuzzer needs clang, whatever else is built with.
fuzz_sources = $(parser_sources) src/slurm/api/site_files.cc
fuzz_cxx = clang++ -std=gnu++20 -O1 -g -fsanitize=fuzzer $(SANITIZER_FLAGS)
fuzz_link = $(fuzz_cxx) -o $@ $^ $(parser_libs) \
	-L$(SLURM_LIB_DIR) -Wl,-rpath,$(SLURM_LIB_DIR) -lslurm
fuzz/%.o: %.cc | $(BUILT_SOURCES)
	$(AM_V_CXX)$(MKDIR_P) $(@D) && $(fuzz_cxx) $(DEFS) $(AM_CPPFLAGS) -MMD -MP -c -o $@ $<
-include $(shell find fuzz -name '*.d' 2>/dev/null)
fuzz/bitstream: $(fuzz_sources:%.cc=fuzz/%.o) fuzz/testsuite/fuzz/fuzz_identify.o
	$(AM_V_CXXLD)$(fuzz_link)
fuzz/job_info fuzz/config fuzz/protocol fuzz/links fuzz/options: \
		$(fuzz_sources:%.cc=fuzz/%.o) fuzz/testsuite/fuzz/fuzz_texts.o
	$(AM_V_CXXLD)$(fuzz_link)
