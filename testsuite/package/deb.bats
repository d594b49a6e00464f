#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The package's life, in order, in the root that scripts/check-package has made with Debian's Slurm.

load ../cluster/lib/cluster
load ../cluster/lib/release
load lib/package

setup_file() {
  require_throwaway_root
  PACKAGE=$(echo /root/slurm-fpga_*.deb)
  VERSION=$(dpkg-deb --field "$PACKAGE" Version)
  SLURM_VERSION=$(dpkg-query --show --showformat '${source:Upstream-Version}' slurmctld)
  export PACKAGE VERSION SLURM_VERSION DEBIAN_FRONTEND=noninteractive
}

setup() { cd "$BATS_TEST_TMPDIR" || return; }

teardown() {
  rm -rf /run/systemd /run/slurm /etc/slurm/slurm.conf /etc/apt/sources.list.d/test.list
  [[ ! -e /usr/sbin/policy-rc.d.off ]] || mv /usr/sbin/policy-rc.d{.off,}
  [[ -z ${SYSTEMCTL_LOG-} ]] || rm /usr/bin/systemctl
  end_sandbox
}

teardown_file() { :; }

apt_get() { apt-get --yes --no-install-recommends --allow-downgrades "$@"; }
installed() { dpkg-query --show --showformat '${Version}' "$1"; }
later_slurm() { echo "${SLURM_VERSION%.*}.$((${SLURM_VERSION##*.} + $1))"; }
checksums() { find "$1" -type f -exec sha256sum {} + | sort; }

# higher_package [SED-SCRIPT]: the same files in a package of a higher version, with that edit of its fields.
higher_package() {
  dpkg-deb --raw-extract "$PACKAGE" higher
  sed -i -e 's/^Version: .*/&+1/' -e "${1-}" higher/DEBIAN/control
  dpkg-deb -Znone --build higher higher.deb >&2
  echo "$PWD/higher.deb"
}

# offer_slurm VERSION: apt finds empty packages of that version for each installed one of Slurm.
offer_slurm() {
  local package current
  current=$(installed slurmctld)
  for package in $(dpkg-query --show --showformat '${Package} ${source:Package}\n' | sed -n 's/ slurm-wlm$//p'); do
    mkdir -p "$package/DEBIAN"
    dpkg-query --status "$package" | grep -E '^(Package|Version|Architecture|Maintainer|Depends|Description):' |
      sed "s/$current/$1/g" >"$package/DEBIAN/control"
    dpkg-deb --build "$package" >/dev/null
    cat "$package/DEBIAN/control"
    printf '%s\n' "Filename: $package.deb" "Size: $(stat --format %s "$package.deb")" ''
  done >Packages
  echo "deb [trusted=yes] file:$PWD ./" >/etc/apt/sources.list.d/test.list
  apt-get update -qq -o Acquire::Languages=none --no-list-cleanup \
    -o APT::Sandbox::User=root -o Dir::Etc::SourceList=sources.list.d/test.list -o Dir::Etc::SourceParts=-
}

# The maintainer scripts then take this for a host with systemd, and tell it what they would do.
pretend_systemd() {
  record_systemctl /usr/bin
  mkdir -p /run/systemd/system
  mv /usr/sbin/policy-rc.d{,.off}
}

@test "it names its Slurm, and needs libcrypto but none of Slurm's daemons" {
  assert_equal "${VERSION#*+slurm}" "$SLURM_VERSION"
  run -0 dpkg-deb --field "$PACKAGE" Depends
  assert_output --partial "slurm-wlm-basic-plugins (>= $SLURM_VERSION)"
  assert_output --partial libssl3
  refute_output --regexp 'slurmd|slurmctld|-dev'
}

@test "it installs without a compiler, starts and enables nothing, and leaves /etc/slurm alone" {
  local before
  before=$(checksums /etc/slurm)
  pretend_systemd
  apt_get install "$PACKAGE"
  assert_equal "$(checksums /etc/slurm)" "$before"
  assert_links_lead_somewhere /usr/share/doc/slurm-fpga
  assert test -e /usr/lib/systemd/system/sfpgad.service
  assert_equal "$(find /etc/systemd -name sfpgad.service)" ''
  run -0 cat "$SYSTEMCTL_LOG"
  refute_line --regexp '(start|enable|preset) .*sfpgad'
  run -0 dpkg-query --show
  refute_line --regexp '^(gcc|g\+\+|make|[a-z0-9.-]*-dev)[:[:space:]]'
}

@test "Debian's Slurm runs an FPGA job" {
  assert_demo_job
}

@test "jobs run on through an upgrade from the last release, and are cleaned up after" {
  [[ -d /root/last-release ]] || skip 'the last release has not been built'
  dpkg-deb --extract "$PACKAGE" new
  apt_get install /root/last-release/slurm-fpga_*.deb
  assert_jobs_outlast_an_upgrade new/usr apt_get install "$PACKAGE"
  assert_equal "$(installed slurm-fpga)" "$VERSION"
}

@test "an upgrade restarts sfpgad only if it runs" {
  apt_get install "$PACKAGE"
  pretend_systemd
  apt_get install "$(higher_package)"
  run -0 cat "$SYSTEMCTL_LOG"
  assert_line --regexp 'try-restart .*sfpgad.service'
  refute_line --regexp '(^| )(start|restart|stop|enable) .*sfpgad'
}

@test "apt and dpkg install no later Slurm under it" {
  local current next
  next=$(later_slurm 1)-1
  current=$(installed slurmctld)
  offer_slurm "$next"
  run -0 apt_get --simulate upgrade
  assert_output --regexp 'kept back:.*slurm-wlm-basic-plugins'
  refute_line --regexp '^(Inst|Remv) .*slurm'
  run ! apt_get --simulate install slurm-fpga "slurmctld=$next"
  assert_output --regexp 'slurm-fpga.*(Depends|Conflicts)'
  run ! dpkg --install slurm-wlm-basic-plugins.deb
  assert_output --partial 'slurm-fpga conflicts with slurm-wlm-basic-plugins'
  assert_equal "$(installed slurm-wlm-basic-plugins)" "$current"
}

@test "a package for the next Slurm brings that Slurm, and is not removed on the way" {
  local next
  next=$(later_slurm 1)
  offer_slurm "$next-1"
  run -0 apt_get --simulate install \
    "$(higher_package "s/$next/$(later_slurm 2)/g; s/$SLURM_VERSION/$next/g")"
  assert_line --regexp "^Inst slurm-fpga .*slurm$next"
  assert_line --regexp "^Inst slurmd .*\($next-1 "
  refute_line --regexp '^Remv '
}

@test "apt takes Debian's fixes of the same Slurm" {
  offer_slurm "$(installed slurmctld).1"
  run -0 apt_get --simulate upgrade
  assert_line --regexp '^Inst slurm-wlm-basic-plugins '
  refute_line --regexp '^Remv '
}

@test "removal stops sfpgad, and names the lines that Slurm cannot start with" {
  printf '%s\n' SwitchType=switch/fpga '# GresTypes=fpga_mgmt,fpga' >/etc/slurm/slurm.conf
  mkdir -p /run/slurm cached
  ln -s "$PWD/cached" /run/slurm/conf
  echo 'required spank_fpga.so' >cached/plugstack.conf
  pretend_systemd
  run -0 apt_get remove slurm-fpga
  assert_output --partial "WARNING: Slurm's configuration still names the plugins"
  assert_output --partial /etc/slurm/slurm.conf:SwitchType=switch/fpga
  assert_output --partial '/run/slurm/conf/plugstack.conf:required spank_fpga.so'
  refute_output --partial GresTypes
  run -0 cat "$SYSTEMCTL_LOG"
  assert_line --regexp 'stop .*sfpgad.service'
}

@test "a purge leaves only the site's data, and says so" {
  local before
  apt_get install "$PACKAGE"
  echo 'version: 1' >/etc/slurm/fpga.yaml
  mkdir -p /var/lib/slurm-fpga/catalog
  echo design >/var/lib/slurm-fpga/catalog/fft
  before=$(checksums /etc/slurm)
  run -0 apt_get purge slurm-fpga
  refute_output --partial WARNING
  assert_output --partial 'keeping /var/lib/slurm-fpga'
  assert_equal "$(checksums /etc/slurm)" "$before"
  assert_equal "$(</var/lib/slurm-fpga/catalog/fft)" design
  rm -r /etc/slurm/fpga.yaml /var/lib/slurm-fpga
  assert_equal "$(our_files)" ''
}
