# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Chooses the Slurm to build against, and sets SLURM_PREFIX, SLURM_SOURCE and SLURM_BUILD.
# shellcheck disable=SC2034 # setup.sh reads them

SUPPORTED_SERIES=24.11
DEBIAN_SUITE=trixie

# An installed Slurm may have come with a security update.
slurm_archives() {
  debian_mirror | sed "s/$/ $DEBIAN_SUITE/" | grep . || return
  # shellcheck disable=SC2016 # apt expands the fields
  apt-get indextargets --format '$(REPO_URI) $(CODENAME)' "Codename: $DEBIAN_SUITE-security" | sort -u
}

# fetch_slurm_source DIR SPEC: unpacks a source package as DIR/source.
fetch_slurm_source() {
  local dir=$1 spec=$2 apt=$1/apt archives
  archives=$(slurm_archives) || exit
  rm -rf "$dir"
  own_apt "$apt" deb-src "$archives" &&
    (cd "$apt" && apt-get "${OWN_APT[@]}" source "$spec" && mv slurm-wlm-*/ "$dir/source") && rm -rf "$apt"
}

# configure_slurm DIR: makes the config.h and slurm_version.h that plugins include.
configure_slurm() {
  (cd "$1/source" && ./configure --prefix="$1/install" --enable-multiple-slurmd --disable-debug \
    --disable-slurmrestd --disable-sview --disable-x11 --disable-dependency-tracking "CFLAGS=${SLURM_OPTIMIZATION:--O1}" \
    ${SANITIZER_LDFLAGS:+"LDFLAGS=$SANITIZER_LDFLAGS"})
}

# Only the programs and headers: Debian's patches break the build of the manual.
compile_slurm() {
  make -C "$1/source/src" -j "$(nproc)" && make -C "$1/source/src" -j "$(nproc)" install &&
    make -C "$1/source" install-pkgincludeHEADERS
}

# A folder's `complete` holds the key of what made it, and one with another key is made anew. The
# version that Debian now offers is not in it, since only the network knows that.
source_key() { declare -f fetch_slurm_source configure_slurm | sha256sum | cut -d ' ' -f 1; }

build_key() {
  {
    source_key
    declare -f compile_slurm ${SFPGA_SANITIZE:+calls_for_asan calls_for_tsan compile_options provide_sanitizers provide_thread_sanitizer}
    echo "${SLURM_OPTIMIZATION-}" "$SANITIZER_LDFLAGS" "$(gcc -dumpfullversion)"
  } | sha256sum | cut -d ' ' -f 1
}

# is_complete DIR KEY
is_complete() { grep -qsxF "$2" "$1/complete"; }

use_named_slurm() {
  [[ -n ${SFPGA_SLURM_PREFIX-} && -n ${SFPGA_SLURM_SOURCE-} ]] ||
    die "set both SFPGA_SLURM_PREFIX and SFPGA_SLURM_SOURCE, or neither"
  SLURM_PREFIX=$SFPGA_SLURM_PREFIX
  SLURM_SOURCE=$SFPGA_SLURM_SOURCE
  SLURM_BUILD=${SFPGA_SLURM_BUILD:-$SFPGA_SLURM_SOURCE}
}

# use_packaged_slurm VERSION: fails if the source of Debian's packages of that version is not to be had.
use_packaged_slurm() {
  local dir=$CACHE/slurm-installed-$1 package
  if ! is_complete "$dir" "$(source_key)"; then
    say "fetching the source of Debian's Slurm $1 into $dir"
    (fetch_slurm_source "$dir" "slurm-wlm=$1") &>"$LOGS/slurm-source.log" || return
    logged slurm-configure configure_slurm "$dir"
    source_key >"$dir/complete"
  fi
  # Naming the version keeps apt from upgrading the machine's Slurm to match a newer package.
  for package in libslurm-dev slurm-wlm-basic-plugins; do
    package_is_installed "$package" || install_packages "$package=$1"
  done
  SLURM_PREFIX=/usr SLURM_SOURCE=$dir/source SLURM_BUILD=$dir/source
}

use_installed_slurm() {
  local package version
  for package in slurmctld slurmd slurmdbd slurm-client; do
    package_is_installed "$package" || return 1
  done
  version=$(dpkg-query --show --showformat '${source:Version}' slurmctld)
  [[ $version == "$SUPPORTED_SERIES".* ]] || return 1
  use_packaged_slurm "$version" && return 0
  say "that source is not available, so the installed Slurm is not used"
  return 1
}

use_cached_slurm() {
  local dir=$CACHE/slurm-$DEBIAN_SUITE${SLURM_OPTIMIZATION-}${SFPGA_SANITIZE:+-sanitized}
  [[ ${SFPGA_SANITIZE-} != thread ]] || dir+=-thread
  if ! is_complete "$dir" "$(build_key)"; then
    say "building Debian 13's Slurm into $dir (once; about 5 minutes on 2 cores)"
    logged slurm-source fetch_slurm_source "$dir" slurm-wlm
    logged slurm-configure configure_slurm "$dir"
    logged slurm-compile compile_slurm "$dir"
    build_key >"$dir/complete"
  fi
  SLURM_PREFIX=$dir/install SLURM_SOURCE=$dir/source SLURM_BUILD=$dir/source
}

provide_slurm() {
  if [[ -n ${SFPGA_SLURM_PREFIX-}${SFPGA_SLURM_SOURCE-} ]]; then
    [[ -z ${SFPGA_SANITIZE-} ]] || die "SFPGA_SANITIZE builds a Slurm of its own; name none"
    use_named_slurm
  elif [[ -n ${SFPGA_SANITIZE-} ]]; then
    if [[ $SFPGA_SANITIZE == thread ]]; then
      provide_thread_sanitizer
      limit_stack_for_tsan
    else
      provide_sanitizers
    fi
    use_cached_slurm
  else
    use_installed_slurm || use_cached_slurm
  fi
}
