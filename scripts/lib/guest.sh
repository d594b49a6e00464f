# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# A QEMU guest on Debian's kernel. It reads this machine's files, writes only to RESULTS, and has no
# network device. It runs guest-init and then guest-tests.

GUEST=$CACHE/guest
GUEST_LOG=$LOGS/guest.log
GUEST_MODULES=(virtio_pci 9pnet_virtio 9p overlay dummy veth macvtap bridge vxlan)
# With norandmaps an emulator can reuse its translations, and programs start twice as fast.
GUEST_PARAMETERS='console=ttyS0 quiet oops=panic panic=-1 cgroup_no_v1=all mitigations=off norandmaps'
GUEST_EMULATOR=(qemu-system-x86_64)
QEMU_PID=

require_guest_support() {
  local system
  # shellcheck source=/dev/null
  system=$(. /etc/os-release && echo "${ID-} ${VERSION_ID-} $(dpkg --print-architecture 2>/dev/null)") || true
  [[ $system == 'debian 1'[23]' amd64' ]] ||
    die "this script needs Debian 12 or 13 on x86-64, not '$system'"
}

# These two are unpacked into the cache. Installed, the kernel would go into /boot, and
# busybox-static would take the place of the busybox in the machine's own initramfs.
provide_guest() {
  local kernel
  install_packages qemu-system-x86 kmod cpio
  [[ ! -e $GUEST/complete || ! -e $GUEST/version ]] || return 0
  refresh_apt_lists
  kernel=$(apt-cache depends linux-image-amd64 | grep -om 1 'linux-image-[0-9].*') ||
    die "apt offers no linux-image-amd64"
  say "unpacking Debian's $kernel and busybox-static into $GUEST"
  rm -rf "$GUEST"
  # Debian 12 has its modules and busybox outside /usr, and Debian 13 inside.
  mkdir -p "$GUEST"/usr/{bin,lib}
  ln -s usr/bin usr/lib "$GUEST"
  logged guest-download env --chdir "$GUEST" apt-get download "$kernel" busybox-static
  dpkg-deb --field "$GUEST"/linux-image-*.deb Version >"$GUEST/version"
  unpack_downloads "$GUEST"
  logged guest-depmod depmod --basedir "$GUEST" "$(guest_release)"
  touch "$GUEST/complete"
}

guest_release() { ls "$GUEST/lib/modules"; }

write_initramfs() {
  local root=$RESULTS/initramfs module
  mkdir -p "$root"/{bin,modules}
  cp "$GUEST/bin/busybox" "$root/bin"
  ln -s busybox "$root/bin/sh"
  install "$CHECKOUT/scripts/lib/guest-init" "$root/init"
  modprobe --config /dev/null --dirname "$GUEST" --set-version "$(guest_release)" --show-depends \
    --all "${GUEST_MODULES[@]}" | sed -n 's/^insmod \(.*[^ ]\) *$/\1/p' |
    while read -r module; do
      [[ ! -e $root/modules/${module##*/} ]] || continue
      cp "$module" "$root/modules"
      echo "${module##*/}"
    done >"$root/module-order"
  # The guest has a /tmp of its own, which must not hide these.
  realpath --canonicalize-missing "$CHECKOUT" "$CACHE" "${FILES[@]}" "${FILES[@]%/*}" \
    "$SFPGA_TEST_SAMPLES" ${SFPGA_SLURM_PREFIX:+"$SFPGA_SLURM_PREFIX"} |
    sed -n '\|^/tmp/|p' | LC_ALL=C sort -u >"$root/kept-in-tmp"
  echo "$CHECKOUT" >"$root/checkout"
  (cd "$root" && find . | cpio --quiet --create --format newc) >"$RESULTS/initramfs.cpio"
  # On the microvm machine, a part of a page at its end would overwrite the ACPI tables.
  truncate --size %4096 "$RESULTS/initramfs.cpio"
}

# start_guest OPTION...: its second serial port, which has the tests' output, is read on GUEST_OUTPUT.
start_guest() {
  # --pdeathsig ends it even if this script is killed. A comma in an option's value is doubled.
  exec {GUEST_OUTPUT}< <(exec setpriv --pdeathsig KILL "${GUEST_EMULATOR[@]}" "$@" \
    -nodefaults -no-user-config -display none -nic none -no-reboot -m 2G \
    -kernel "$GUEST/boot/vmlinuz-$(guest_release)" -initrd "$RESULTS/initramfs.cpio" \
    -append "$GUEST_PARAMETERS" \
    -fsdev local,id=host,path=/,security_model=none,readonly=on,multidevs=remap \
    -fsdev "local,id=results,path=${RESULTS//,/,,},security_model=none" \
    -device virtio-9p-pci,fsdev=host,mount_tag=host,disable-legacy=on \
    -device virtio-9p-pci,fsdev=results,mount_tag=results,disable-legacy=on \
    -chardev "file,id=console,path=${GUEST_LOG//,/,,},append=on" -serial chardev:console \
    -chardev stdio,id=output -device isa-serial,index=1,chardev=output </dev/null 2>>"$GUEST_LOG")
  QEMU_PID=$!
}

# The guest has no disk, so nothing is lost.
stop_guest() {
  [[ -n $QEMU_PID ]] || return 0
  kill -KILL "$QEMU_PID" 2>/dev/null || true
  wait "$QEMU_PID" 2>/dev/null || true
  QEMU_PID=
  exec {GUEST_OUTPUT}<&-
}

# boot_guest NAME SECONDS OPTION...: succeeds if the guest prints its first line within that time.
boot_guest() {
  local line
  start_guest "${@:3}"
  read -r -t "$2" -u "$GUEST_OUTPUT" line && say "$line, under $1" && return 0
  stop_guest
  say "the guest did not come up under $1"
  return 1
}

# run_in_guest BOOT: boots by that function, runs FILES with BATS_OPTIONS, and leaves their results
# in RESULTS.
run_in_guest() {
  local line silence=$((10 * ${SFPGA_TEST_PATIENCE:-120}))
  write_initramfs
  declare -p FILES BATS_OPTIONS PATH "${!SFPGA_@}" >"$RESULTS/orders"
  : >"$GUEST_LOG"
  if "$1"; then
    while IFS= read -r -t "$silence" -u "$GUEST_OUTPUT" line; do printf '%s\n' "$line"; done
    stop_guest
  fi
  if [[ -e $RESULTS/sandboxes.tar ]]; then
    mv "$RESULTS/sandboxes.tar" "${GUEST_LOG%.log}-sandboxes.tar"
    say "the sandboxes' folders are in ${GUEST_LOG%.log}-sandboxes.tar"
  fi
  [[ ! -e $RESULTS/finished ]] || return 0
  tail -n 40 "$GUEST_LOG" >&2
  echo "not ok - the guest broke off, or was silent for too long; its console is in $GUEST_LOG" |
    tee "$RESULTS/guest.tap"
}
