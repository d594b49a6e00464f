# SPDX-License-Identifier: GPL-2.0-or-later

# `make check` needs neither root nor a cluster. scripts/check also runs testsuite/cluster.
test_cppflags = -DTEST_DATA_DIR='"$(abs_srcdir)/testsuite/unit/data"' \
	-DEXAMPLE_DIR='"$(abs_srcdir)/etc"'

if HAVE_CHECK
check_PROGRAMS = testsuite/unit/unit_tests
TESTS = testsuite/unit/unit_tests
else
check-local:
	@echo "The tests need Check (Debian: check); install it and run configure again." >&2; exit 1
endif

testsuite_unit_unit_tests_CPPFLAGS = $(AM_CPPFLAGS) $(test_cppflags)
testsuite_unit_unit_tests_LDADD = libsfpgad.la $(base_libs) $(CHECK_LIBS)
testsuite_unit_unit_tests_SOURCES = \
	testsuite/unit/harness.cc testsuite/unit/harness.h \
	testsuite/unit/fixtures.cc testsuite/unit/fixtures.h \
	testsuite/unit/admin_comment_test.cc \
	testsuite/unit/bitstream_test.cc \
	testsuite/unit/channel_pool_test.cc \
	testsuite/unit/child_test.cc \
	testsuite/unit/config_test.cc \
	testsuite/unit/layout_test.cc \
	testsuite/unit/ledger_test.cc \
	testsuite/unit/node_agent_test.cc \
	testsuite/unit/placement_test.cc \
	testsuite/unit/request_test.cc \
	testsuite/unit/slurm_settings_test.cc \
	testsuite/unit/stored_formats_test.cc
