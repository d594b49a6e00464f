# SPDX-License-Identifier: GPL-2.0-or-later
# For a Slurm that was installed from SchedMD's slurm.spec. See doc/install.md.
#   rpmbuild -tb slurm-fpga-VERSION.tar.gz --define 'slurm_source /usr/src/slurm-24.11.5'
# The other options are:
#   --define 'slurm_build DIR'          where Slurm's configure was run, if not in its source tree
#   --define 'slurm_prefix DIR'         the prefix of the installed Slurm, by default /usr
#   --define '_slurm_sysconfdir DIR'    the folder of slurm.conf, by default /etc/slurm
#   --without check                     leaves out the unit tests

%{!?slurm_source:%{error:give the configured source tree of the installed Slurm with --define 'slurm_source DIR'}}
%{!?slurm_build:%global slurm_build %{slurm_source}}
%{!?slurm_prefix:%global slurm_prefix %{_prefix}}
%{!?_slurm_sysconfdir:%global _slurm_sysconfdir /etc/slurm}

# configure sees to it that the installed Slurm has this version too.
%global slurm_version %(sed -n 's/^#define SLURM_VERSION_STRING "\\([0-9.]*\\).*/\\1/p' '%{slurm_build}/config.h')
%if "%{slurm_version}" == ""
%{error:%{slurm_build} is no configured Slurm tree; run its ./configure, or name its build folder with --define 'slurm_build DIR'}
%endif

%bcond_without check

# The plugins and their libraries are for no other package.
%global __provides_exclude_from ^%{_libdir}/slurm-fpga/
%global __requires_exclude ^libsfpga-

Name:           slurm-fpga
Version:        0.2.0
Release:        1.slurm%{slurm_version}%{?dist}
Summary:        FPGAs as a scheduled resource in Slurm
License:        GPL-2.0-or-later
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc-c++ make /usr/bin/go-md2man
BuildRequires:  slurm-devel = %{slurm_version}
BuildRequires:  libstdc++-static
BuildRequires:  pkgconfig(CLI11) pkgconfig(fmt) pkgconfig(libacl) pkgconfig(libcrypto)
BuildRequires:  pkgconfig(libmnl) pkgconfig(ncurses) pkgconfig(nlohmann_json) pkgconfig(yaml-0.1) pkgconfig(zlib)
BuildRequires:  cmake(tl-expected) libfdt-devel
%if %{with check}
BuildRequires:  pkgconfig(check)
%endif

# Every host with Slurm has this package, whatever its role.
Requires:       slurm%{?_isa} = %{slurm_version}
# libcrypto is loaded with dlopen().
Requires:       openssl-libs%{?_isa}
Suggests:       openFPGALoader

%description
Plugins with which Slurm gives jobs whole FPGA boards or regions of them. A
job's design is loaded before it starts, each step can open only its own
devices, and the units are wiped afterwards.

The package also has the node agent sfpgad, the command sfpga, and
sfpga-sandbox, a throwaway cluster with emulated boards. It goes on every host
of a cluster, and works only with Slurm %{slurm_version}.

%prep
%setup -q

%build
%configure --docdir=%{_docdir}/%{name} --with-slurm='%{slurm_prefix}' \
  --with-slurm-source='%{slurm_source}' --with-slurm-build='%{slurm_build}' \
  --with-slurm-conf-dir='%{_slurm_sysconfdir}'
%make_build

%install
%make_install
find %{buildroot}%{_libdir}/%{name} -name '*.la' -delete
install scripts/warn-if-configured %{buildroot}%{_datadir}/%{name}

%check
# Each of Slurm's symbols exists in only some of the programs that load the plugins.
if readelf --dynamic %{buildroot}%{_libdir}/%{name}/*.so | grep -w 'BIND_NOW\|NOW'; then
  echo "the linker flags bind the plugins at load, so Slurm could not load them" >&2
  exit 1
fi
%if %{with check}
%make_build check check_PROGRAMS=testsuite/unit/unit_tests
%endif

# Not systemd's macros, by which a preset may enable sfpgad: most hosts have no FPGA.
%preun
if [ "$1" = 0 ]; then
  %{_datadir}/%{name}/warn-if-configured
  systemctl disable --now sfpgad.service >/dev/null 2>&1 || :
  %{_sbindir}/sfpgad --remove-filters || :
fi

%postun
systemctl daemon-reload >/dev/null 2>&1 || :
if [ "$1" != 0 ]; then
  systemctl try-restart sfpgad.service >/dev/null 2>&1 || :
fi

%files
%license COPYING
%{_bindir}/sfpga
%{_bindir}/sfpga-sandbox
%{_sbindir}/sfpgad
%{_sbindir}/sfpga-health
%{_libdir}/%{name}/
%{_datadir}/%{name}/
%{_datadir}/bash-completion/completions/sfpga
%{_prefix}/lib/systemd/system/sfpgad.service
%{_prefix}/lib/udev/rules.d/99-slurm-fpga.rules
%{_mandir}/man?/*
%doc %{_docdir}/%{name}/
