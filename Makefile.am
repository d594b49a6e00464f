# SPDX-License-Identifier: GPL-2.0-or-later
ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -iquote $(srcdir)/src -iquote src $(SLURM_CPPFLAGS) \
	$(FMT_CFLAGS) $(YAML_CFLAGS) $(CRYPTO_CFLAGS) $(ACL_CFLAGS) $(MNL_CFLAGS) $(ZLIB_CFLAGS) \
	$(CHECK_CFLAGS)
# Autoconf's PACKAGE_* macros would clash with those in Slurm's config.h.
DEFS = -D_FILE_OFFSET_BITS=64
AM_CXXFLAGS = $(WARNING_FLAGS) -pthread -fstack-protector-strong

EXTRA_DIST = scripts testsuite/bench testsuite/cluster testsuite/drivers testsuite/fuzz \
	testsuite/hardware testsuite/package testsuite/upgrade testsuite/unit/data .clang-format .clang-tidy
# File by file, as a package build works in that folder.
EXTRA_DIST += slurm-fpga.spec debian/changelog debian/control debian/copyright debian/relations \
	debian/rules debian/slurm-fpga.install debian/slurm-fpga.lintian-overrides \
	debian/slurm-fpga.postrm debian/slurm-fpga.prerm debian/source/format
CLEANFILES =

substitute = $(SED) -e 's|@bindir[@]|$(bindir)|g' -e 's|@sbindir[@]|$(sbindir)|g' \
	-e 's|@pkglibdir[@]|$(pkglibdir)|g' -e 's|@pkgdatadir[@]|$(pkgdatadir)|g' \
	-e 's|@SLURM_PREFIX[@]|$(SLURM_PREFIX)|g' -e 's|@SLURM_PLUGIN_DIR[@]|$(SLURM_PLUGIN_DIR)|g' \
	-e 's|@SLURM_CONF_DIR[@]|$(SLURM_CONF_DIR)|g' -e 's|@docdir[@]|$(docdir)|g' \
	-e 's|@udevrulesdir[@]|$(udevrulesdir)|g' -e 's|@PACKAGE_VERSION[@]|$(PACKAGE_VERSION)|g'

include etc/local.mk
include man/local.mk
include src/local.mk
include testsuite/local.mk
include tools/local.mk

# The pages link to each other, so they keep their places.
nobase_dist_doc_DATA = NEWS.md README.md $(patsubst $(srcdir)/%,%,$(wildcard $(srcdir)/doc/*.md))

AM_DISTCHECK_CONFIGURE_FLAGS = $(SLURM_CONFIGURE_FLAGS)

# The folders of EXTRA_DIST are copied with whatever a build or a test has left in them.
dist-hook:
	find $(distdir) \( -name __pycache__ -o -name .mypy_cache -o -name .deps -o -name .libs \
	  -o -name .dirstamp -o -name '*.o' -o -name '*.lo' -o -name '*~' \) -prune -exec rm -rf {} +

# `make tidy` runs clang-tidy. Most of its time goes into library headers, so it reads the files of
# a folder as one. The analyzer follows included sources only from a file named UnifiedSource.
tidy_files := $(shell cd $(srcdir) && find src testsuite -name '*.cc' -o -name '*.h')
tidy_programs = $(filter testsuite/drivers/%.cc testsuite/fuzz/%.cc testsuite/plugins/%.cc,$(tidy_files))
tidy_folders = $(sort $(dir $(filter-out $(tidy_programs) %.h,$(tidy_files))))
tidy_flags = -std=gnu++20 $(DEFS) -iquote tidy -iquote $(srcdir) $(AM_CPPFLAGS) $(test_cppflags)
tidy_targets = $(tidy_folders:%/=tidy-%) $(tidy_programs:%=tidy-%)
.PHONY: tidy $(tidy_targets)
tidy: $(tidy_targets)
$(tidy_targets): tidy-%: tidy/configured.h src/backend_list.h
	@$(MKDIR_P) tidy/$*
	@(cd $(srcdir) && printf '#include "%s"  // NOLINT\n' $(if $(suffix $*),$*,$*/*.cc)) >tidy/$*/UnifiedSource.cc
	@CXX=$(lastword $(filter-out -%,$(CXX))) \
	  $(srcdir)/scripts/lib/tidy $(srcdir)/.clang-tidy tidy/$*/UnifiedSource.cc $(tidy_flags)
# Left unfilled, so that a pass holds for every prefix.
tidy/configured.h: src/configured.h.in
	@$(MKDIR_P) tidy && cp $< $@
clean-local:
	rm -rf tidy fuzz
