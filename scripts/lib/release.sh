# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The last release, from git, for the tests that upgrade from it.

LAST_RELEASE=b0f68afcddcaee6d1ef610baf4326d3e4e10f580

has_last_release() { git -C "$CHECKOUT" cat-file -e "$LAST_RELEASE" 2>/dev/null; }

# copy_last_release DIR: into a new DIR.
copy_last_release() {
  rm -rf "$1"
  mkdir -p "$1"
  git -C "$CHECKOUT" archive "$LAST_RELEASE" | tar --extract --no-same-owner --directory "$1"
}

# compile_last_release DIR
compile_last_release() {
  (cd "$1/source" && autoreconf --install &&
    ./configure --prefix="$1/install" --with-slurm="$SLURM_PREFIX" --with-slurm-source="$SLURM_SOURCE" \
      --with-slurm-build="$SLURM_BUILD" --disable-dependency-tracking 'CXX=ccache g++' CXXFLAGS=-O0 \
      ${SANITIZER_LDFLAGS:+"LDFLAGS=$SANITIZER_LDFLAGS"} &&
    make -j "$(nproc)" && make install)
}

# Sets SFPGA_LAST_RELEASE to the prefix of its build, unless this tree has no history.
provide_last_release() {
  local dir
  has_last_release || return 0
  dir=$CACHE/release-$(echo "$LAST_RELEASE $SLURM_PREFIX $SLURM_SOURCE $SLURM_BUILD" | sha256sum | cut -c 1-12)
  if [[ ! -e $dir/complete ]]; then
    say "building the last release into $dir"
    copy_last_release "$dir/source"
    logged last-release compile_last_release "$dir"
    rm -rf "$dir/source"
    touch "$dir/complete"
  fi
  export SFPGA_LAST_RELEASE=$dir/install
}
