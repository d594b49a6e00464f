#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The package's life, in order, in the root that scripts/check-package has made with Debian's Slurm.

load ../cluster/lib/cluster
load lib/package

setup_file() {
  [[ $(cat /usr/sbin/policy-rc.d) == *'exit 101' && $CHECKOUT == /usr/src/slurm-fpga ]] ||
    fail "these tests install and remove packages; run them with scripts/check-package"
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
  [[ -n ${SANDBOX-} ]] || return 0
  [[ -n ${BATS_TEST_COMPLETED-} ]] || show_cluster
  sfpga-sandbox down "$SANDBOX"
  rm -rf "$SANDBOX"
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

@test "a job runs on through an upgrade and the restart of every daemon, and is cleaned up after" {
  local job
  SANDBOX=$(mktemp --directory /tmp/sfpga-test.XXXXXX)
  sfpga-sandbox up "$SANDBOX" --nodes 1 --boards 1
  use_sandbox "$SANDBOX"
  install "$CHECKOUT"/testsuite/cluster/jobs/{hold,probe} "$WORK"
  cp --archive --link "$SANDBOX/dev" "$SANDBOX/all-dev"
  cd "$WORK"
  job=$(start_holder --gres=fpga:tenant:2 --fpga-bitstream=design1)

  apt_get install "$(cd "$BATS_TEST_TMPDIR" && higher_package)"
  assert_equal "$(installed slurm-fpga)" "$VERSION+1"
  # First as the package leaves them: only the agent is new.
  sandbox restart node1/sfpgad
  probe_again "$job"
  assert_equal "$(seen "$job" opened)" b0r0,b0r1
  run -0 batch --gres=fpga:tenant:2 --fpga-bitstream=design2 --wrap ./probe
  assert_line opened=b0r2,b0r3

  restart_all
  probe_again "$job"
  assert_equal "$(seen "$job" opened)" b0r0,b0r1
  assert_equal "$(seen "$job" denied)" b0,b0mgmt,b0r2,b0r3
  assert_equal "$(events node1 b0r0 | tail -n 1)" 'load design1'
  finish "$job"
  wait_for prints '*load design1*scrub*' events node1 b0r0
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
  assert_equal "$(find /etc /usr /var/lib -path "$CHECKOUT" -prune -o -name '*s*fpga*' -print)" ''
}
