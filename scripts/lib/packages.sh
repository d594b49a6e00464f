# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Installs the Debian packages that a checkout needs, and starts no service.

BUILD_PACKAGES=(
  g++ make autoconf automake libtool pkgconf dpkg-dev debian-archive-keyring
  check libacl1-dev libcli11-dev libexpected-dev libfmt-dev libssl-dev libyaml-dev nlohmann-json3-dev
  libfdt-dev libmnl-dev zlib1g-dev
  libmunge-dev libmariadb-dev libjson-c-dev libdbus-1-dev liblua5.4-dev iproute2 procps util-linux
)
TEST_PACKAGES=(bats bats-assert bats-support jq device-tree-compiler libxrt1 openssl xilinx-bootgen python3
  python3-prometheus-client groff-base bsdutils)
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

# Debian's munge package starts a daemon when it is installed, so it is unpacked into the cache
# instead. mariadb-server-core has the server without a service.
provide_servers() {
  PATH=$PATH:/usr/sbin:/sbin:$CACHE/munge/usr/sbin
  command -v mariadbd >/dev/null || install_packages mariadb-server-core mariadb-client-core
  command -v munged >/dev/null && return 0
  say "unpacking Debian's munge into $CACHE/munge"
  refresh_apt_lists
  mkdir -p "$CACHE/munge"
  (cd "$CACHE/munge" && rm -f munge_*.deb && logged munge apt-get download munge &&
    dpkg-deb --extract munge_*.deb .)
}

provide_build_tools() { install_packages "${BUILD_PACKAGES[@]}"; }
provide_test_tools() { install_packages "${TEST_PACKAGES[@]}"; }
provide_lint_tools() { install_packages "${LINT_PACKAGES[@]}"; }
