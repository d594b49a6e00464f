# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Builds the FPGA drivers for the guest's kernel from Debian's packages, without a patch, and
# unpacks Debian's XRT libraries. Nothing is installed on this machine but tools.

KERNEL_BUILD=$GUEST/build
XRT_LIBRARIES=$CACHE/xrt
# Only unstable has XRT's drivers.
XRT_SUITES=(bookworm trixie sid)

kernel_series() { guest_release | cut -d . -f 1,2; }

# download_into DIR PACKAGE...: from the machine's own sources, and unpacks them.
download_into() {
  refresh_apt_lists
  mkdir -p "$1"
  logged drivers-download env --chdir "$1" apt-get download "${@:2}"
  unpack_downloads "$1"
}

# download_from SUITE DIR PATTERN...: the same for those of that suite whose names match.
download_from() {
  local mirror packages
  mirror=$(debian_mirror) || exit
  logged drivers-update own_apt "$2/apt" deb "$mirror $1"
  mapfile -t packages < <(apt-cache "${OWN_APT[@]}" pkgnames | grep -xE "$(IFS='|' && echo "${*:3}")")
  ((${#packages[@]})) || die "Debian's $1 has no package like: ${*:3}"
  logged drivers-download env --chdir "$2" apt-get "${OWN_APT[@]}" download "${packages[@]}"
  rm -r "${2:?}/apt"
  unpack_downloads "$2"
}

provide_kernel_headers() {
  local headers packages
  [[ ! -e $KERNEL_BUILD/complete ]] || return 0
  refresh_apt_lists
  # Debian drops old kernels, and the cache may have one.
  apt-cache show "linux-headers-$(guest_release)" &>/dev/null || { rm -rf "$GUEST" && provide_guest; }
  headers=linux-headers-$(guest_release)
  say "unpacking Debian's $headers into $KERNEL_BUILD"
  mapfile -t packages < <(apt-cache depends "$headers" | grep -oP 'Depends: \Klinux-(headers|kbuild)-.*')
  # The kernel's objtool needs libelf.
  install_packages libelf-dev xz-utils
  rm -rf "$KERNEL_BUILD"
  download_into "$KERNEL_BUILD" "$headers" "${packages[@]}"
  sed -i "s|/usr/src/|$KERNEL_BUILD/usr/src/|" "$KERNEL_BUILD/usr/src/$headers/Makefile"
  touch "$KERNEL_BUILD/complete"
}

# build_modules DIR: and puts them among the guest's. XRT's makefiles find their own by PWD.
build_modules() {
  logged "modules-${1##*/}" env "PWD=$1" make -C "$KERNEL_BUILD/usr/src/linux-headers-$(guest_release)" -j "$(nproc)" \
    "M=$1" CONFIG_DEBUG_INFO_BTF_MODULES= modules
  install -D --mode 644 --target-directory "$GUEST/lib/modules/$(guest_release)/extra" "$1"/*.ko
  logged guest-depmod depmod --basedir "$GUEST" "$(guest_release)"
}

# Debian's kernels are built without them.
provide_dfl_drivers() {
  local dir=$KERNEL_BUILD/dfl source
  provide_kernel_headers
  [[ ! -e $dir/complete ]] || return 0
  source=linux-source-$(kernel_series)
  say "building the DFL drivers from Debian's $source"
  rm -rf "$dir"
  download_into "$dir" "$source=$(<"$GUEST/version")"
  tar --extract --file "$dir/usr/src/$source.tar.xz" --directory "$dir" --strip-components 3 \
    "$source"/drivers/{fpga,memory/dfl-emif.c}
  rm -r "${dir:?}/usr"
  {
    echo obj-m := fpga-{mgr,bridge,region}.o dfl.o dfl-{pci,afu,emif,fme}.o dfl-fme-{mgr,br,region}.o
    echo dfl-fme-y := dfl-fme-{main,pr,error,perf}.o
    echo dfl-afu-y := dfl-afu-{main,region,dma-region,error}.o
  } >"$dir/Kbuild"
  build_modules "$dir"
  touch "$dir/complete"
}

provide_xrt_libraries() {
  local suite
  for suite in "${XRT_SUITES[@]}"; do
    [[ ! -e $XRT_LIBRARIES/$suite/complete ]] || continue
    say "unpacking the XRT library of Debian's $suite into $XRT_LIBRARIES"
    rm -rf "${XRT_LIBRARIES:?}/$suite"
    download_from "$suite" "$XRT_LIBRARIES/$suite" 'libxrt[0-9]+' 'libxrt-alveo[0-9]+'
    touch "$XRT_LIBRARIES/$suite/complete"
  done
}

# With the library of the same release, and the newer C libraries that it needs.
provide_xrt_drivers() {
  local dir=$KERNEL_BUILD/xrt function
  provide_kernel_headers
  if [[ ! -e $dir/complete ]]; then
    say "building xocl and xclmgmt from Debian's xrt-xocl-dkms"
    rm -rf "$dir"
    download_from sid "$dir" xrt-xocl-dkms 'libxrt[0-9]+' 'libxrt-alveo[0-9]+' \
      libc6 'libstdc\+\+6' libgcc-s1 libuuid1
    for function in "$dir"/usr/src/xrt-*/driver/xocl/{userpf,mgmtpf}; do build_modules "$function"; done
    touch "$dir/complete"
  fi
  mkdir -p "$dir/express"
  cp --update "$CHECKOUT/testsuite/drivers/cards/express.c" "$dir/express"
  echo 'obj-m := express.o' >"$dir/express/Kbuild"
  build_modules "$dir/express"
}
