# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Installs the Debian packages that a checkout needs, and starts no service.

BUILD_PACKAGES=(
  g++ ccache make autoconf automake libtool pkgconf go-md2man dpkg-dev debian-archive-keyring
  check libacl1-dev libcli11-dev libexpected-dev libfmt-dev libssl-dev libyaml-dev nlohmann-json3-dev
  libfdt-dev libmnl-dev libncurses-dev zlib1g-dev
  libmunge-dev libmariadb-dev libjson-c-dev libdbus-1-dev liblua5.4-dev iproute2 procps util-linux
)
TEST_PACKAGES=(bats bats-assert bats-support jq device-tree-compiler libxrt1 openssl xilinx-bootgen python3
  python3-prometheus-client groff-base bsdutils strace openfpgaloader tmux)
LINT_PACKAGES=(clang-format clang-tidy shellcheck flake8 mypy)

apt_lists_are_fresh=

refresh_apt_lists() {
  [[ -n $apt_lists_are_fresh ]] || logged apt-update apt-get update
  apt_lists_are_fresh=yes
}

package_is_installed() {
  [[ $(dpkg-query --show --showformat '${db:Status-Status}\n' "$1" 2>/dev/null) == installed* ]]
}

# install_packages PACKAGE...
install_packages() {
  local package missing=()
  for package; do
    package_is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "installing Debian packages: ${missing[*]}"
  refresh_apt_lists
  DEBIAN_FRONTEND=noninteractive logged apt-install \
    apt-get install --yes --no-install-recommends --no-remove "${missing[@]}"
}

# unpack_package PACKAGE: into the cache, for one that would start a daemon when it is installed.
# The libraries that it needs are installed.
unpack_package() {
  local dir=$CACHE/$1 libraries
  say "unpacking Debian's $1 into $dir"
  refresh_apt_lists
  rm -rf "$dir"
  mkdir -p "$dir"
  logged "$1" env --chdir "$dir" apt-get download "$1"
  mapfile -t libraries < <(dpkg-deb --field "$dir"/*.deb Depends | grep -oP '(^|, )\Klib[^ ,]+')
  install_packages "${libraries[@]}"
  dpkg-deb --extract "$dir"/*.deb "$dir"
}

# unpack_downloads DIR: each package that lies in DIR, into DIR.
unpack_downloads() {
  local package
  for package in "$1"/*.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar --extract --keep-directory-symlink --directory "$1"
    rm "$package"
  done
}

debian_mirror() {
  refresh_apt_lists
  # shellcheck disable=SC2016 # apt expands the field
  apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1 | grep . ||
    die "apt has no Debian mirror to fetch from"
}

# own_apt DIR deb|deb-src ARCHIVES: sets OWN_APT to the options for an apt with a source list and
# state of its own, so that the machine's are left alone. ARCHIVES has a mirror and a suite on each line.
own_apt() {
  local archive
  mkdir -p "$1"/{parts,lists/partial,cache/archives/partial}
  while read -r archive; do
    echo "$2 [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $archive main"
  done <<<"$3" >"$1/sources.list"
  OWN_APT=(-o "Dir::Etc::SourceList=$1/sources.list" -o "Dir::Etc::SourceParts=$1/parts"
    -o "Dir::State::Lists=$1/lists" -o "Dir::Cache=$1/cache" -o Dir::State::Status=/dev/null)
  apt-get "${OWN_APT[@]}" update
}

# mariadb-server-core has the server without a service.
provide_servers() {
  PATH=$PATH:/usr/sbin:/sbin:$CACHE/munge/usr/sbin
  command -v mariadbd >/dev/null || install_packages mariadb-server-core mariadb-client-core
  command -v munged >/dev/null || unpack_package munge
}

provide_udevadm() {
  PATH=$PATH:$CACHE/udev/usr/bin:$CACHE/udev/bin
  command -v udevadm >/dev/null || unpack_package udev
}

# Before Debian 13 it comes only with the server.
provide_promtool() {
  PATH=$PATH:$CACHE/prometheus/usr/bin
  command -v promtool >/dev/null && return
  refresh_apt_lists
  if [[ -n $(apt-cache search --names-only '^promtool$') ]]; then install_packages promtool; else unpack_package prometheus; fi
}

provide_build_tools() { install_packages "${BUILD_PACKAGES[@]}"; }
provide_test_tools() { install_packages "${TEST_PACKAGES[@]}"; }
provide_lint_tools() { install_packages "${LINT_PACKAGES[@]}"; }
