# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The set-up that the commands in scripts share: packages, Slurm, and a build of this
# checkout. The build is installed into the cache, where the unprivileged users that run jobs can
# read it wherever the checkout is.

CHECKOUT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
CACHE=${SFPGA_CACHE:-/var/cache/slurm-fpga}
LOGS=$CACHE/logs
export CCACHE_DIR=$CACHE/ccache CCACHE_NOHASHDIR=1 CCACHE_COMPILERCHECK=content

# shellcheck source=scripts/lib/packages.sh
. "$CHECKOUT/scripts/lib/packages.sh"
# shellcheck source=scripts/lib/sanitizers.sh
. "$CHECKOUT/scripts/lib/sanitizers.sh"
# shellcheck source=scripts/lib/slurm.sh
. "$CHECKOUT/scripts/lib/slurm.sh"

say() { echo "== $*" >&2; }

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# logged NAME COMMAND...: runs COMMAND quietly, and stops with the end of its output if it fails.
logged() {
  local log=$LOGS/$1.log
  shift
  "$@" &>"$log" && return 0
  tail -n 40 "$log" >&2
  die "'$*' failed; its whole output is in $log"
}

# make regenerates these files too, but cannot add a helper script that they have come to need.
build_system_is_current() {
  [[ -x $CHECKOUT/configure && -e $CHECKOUT/Makefile.in ]] &&
    [[ -z $(find "$CHECKOUT"/{Makefile.am,*/local.mk,src/backend/*/local.mk} -newer "$CHECKOUT/Makefile.in") ]]
}

# Sets BUILD and PREFIX, which are private to this checkout, this Slurm and these compiler flags. The
# build reaches the checkout through a link, so all checkouts give ccache the same file names.
configure_project() {
  local dir flags=${SANITIZER_CXXFLAGS:-${PROJECT_CXXFLAGS:--O1}}
  dir=$CACHE/project-$(echo "$CHECKOUT $SLURM_PREFIX $SLURM_SOURCE $SLURM_BUILD $flags" | sha256sum | cut -c 1-12)
  BUILD=$dir/build PREFIX=$dir/install
  build_system_is_current || logged autoreconf autoreconf --install "$CHECKOUT"
  # The times of files, which make goes by, say nothing of a new clone in the place of an old one.
  [[ $(cat "$dir/checkout" 2>/dev/null) != "$(checkout_identity)" ]] || return 0
  rm -rf "$dir"
  mkdir -p "$BUILD"
  ln --symbolic "$CHECKOUT" "$dir/source"
  logged configure env --chdir "$BUILD" ../source/configure --prefix="$PREFIX" --enable-werror \
    --with-slurm="$SLURM_PREFIX" --with-slurm-source="$SLURM_SOURCE" \
    --with-slurm-build="$SLURM_BUILD" ${SFPGA_UNTESTED_SLURM:+--enable-untested-slurm} 'CXX=ccache g++' \
    "CXXFLAGS=$flags" ${SANITIZER_LDFLAGS:+"LDFLAGS=$SANITIZER_LDFLAGS $SANITIZER_OWN_LDFLAGS"}
  checkout_identity >"$dir/checkout"
}

# autoreconf makes this folder once for each clone.
checkout_identity() { stat --format '%i %w' "$CHECKOUT/build-aux"; }

build_project() {
  [[ -e $PREFIX/bin/sfpga ]] || say "building slurm-fpga into $PREFIX"
  logged make make -C "$BUILD" -j "$(nproc)"
  # --compare leaves unchanged files alone, so sandboxes that are running keep working.
  logged install make -C "$BUILD" install INSTALL='install --compare'
}

# copy_sources DIR: into a new DIR. Of a git checkout also what is not committed, but nothing ignored.
copy_sources() {
  rm -rf "$1"
  mkdir -p "$1"
  if [[ -e $CHECKOUT/.git ]]; then
    git -C "$CHECKOUT" ls-files -z --cached --others --exclude-standard |
      tar --create --directory "$CHECKOUT" --ignore-failed-read --null --files-from - |
      tar --extract --no-same-owner --directory "$1"
  else
    cp --archive --no-preserve ownership "$CHECKOUT/." "$1"
  fi
}

# locked STEP...: runs each STEP as root, one checkout at a time.
locked() {
  local step lock
  ((EUID == 0)) || die "run this as root: it installs packages and creates device nodes"
  command -v apt-get >/dev/null ||
    die "this script needs Debian 12 or 13; elsewhere use ./configure (see doc/install.md)"
  umask 022
  mkdir -p "$LOGS"
  exec {lock}>"$CACHE/lock"
  flock "$lock"
  for step; do "$step"; done
  exec {lock}>&-
}

# set_up STEP...: provides the tools and Slurm, then runs each STEP.
set_up() { locked provide_build_tools provide_servers provide_slurm "$@"; }
