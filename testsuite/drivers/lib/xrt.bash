# SPDX-License-Identifier: GPL-2.0-or-later
# The modelled Alveo cards, under XRT's own drivers and library.
# shellcheck disable=SC2034 # the tests read them

FIRST=0000:01:00.1 SECOND=0000:02:00.1
U200_STAMP=1561465320
BANK_BYTES=$((1 << 20))

# The guest's root is in memory, so the newer libraries can simply be copied over it.
load_xrt() {
  cp --archive --remove-destination "$SFPGA_TEST_GUEST"/build/xrt/usr/lib/x86_64-linux-gnu/*.so* /usr/lib/x86_64-linux-gnu
  mkdir -p /lib/firmware/xilinx
  STAMP=$U200_STAMP xclbin_image shell >"/lib/firmware/xilinx/10ee-5000-000e-$(printf %016x $U200_STAMP).xsabin"
  load_modules crc32c_generic express xclmgmt xocl
  wait_for is_ready $FIRST
  wait_for is_ready $SECOND
}

is_ready() { [[ $(cat "/sys/bus/pci/devices/$1"/{ready,dev_offline} | xargs) == '0x1 0' ]]; }
render_node() { echo "/dev/dri/$(basename "/sys/bus/pci/devices/$1"/drm/renderD*)"; }
management() { echo "/sys/bus/pci/devices/${1%1}0"; }

# ip_entry TYPE ADDRESS NAME, clock_entry TYPE NAME
ip_entry() { little 4 "$1" && zeros 4 && little 8 "$2" && padded 64 "$3"; }
clock_entry() { little 2 300 && little 1 "$1" && zeros 5 && padded 128 "$2"; }

# write_u200_xclbin NAME: with all that the library and the drivers insist on, a kernel included.
write_u200_xclbin() {
  echo '<project name="p"><platform><device name="fpga0"><core><kernel name="k" language="c">
    <port name="S_AXI_CONTROL" mode="slave" range="0x1000" dataWidth="32" portType="addressable" base="0x0"/>
    <instance name="k_1"><addrRemap base="0x1800000" range="0x1000" port="S_AXI_CONTROL"/></instance>
    </kernel></core></device></platform></project>' >"$1.xml"
  memory_topology 1:1:1024:0x4000000000:bank0 1:1:1024:0x5000000000:bank1 >"$1.banks"
  { little 8 2 && ip_entry 1 0x1800000 k:k_1 && ip_entry 3 0x1100000 ddrmem_0; } >"$1.layout"
  { little 2 2 && clock_entry 1 DATA_CLK && clock_entry 2 KERNEL_CLK; } >"$1.clocks"
  bit_image "$1" 00000100 xcu200-fsgd2104-2-e 04b37093 >"$1.inner"
  MODE=1 STAMP=$U200_STAMP xclbin_image "$1" "0:$1.inner" "2:$1.xml" "6:$1.banks" "8:$1.layout" "11:$1.clocks" >"$1.xclbin"
  rm "$1".{inner,xml,banks,layout,clocks}
}

write_designs() {
  local name
  for name in blank scrub fft; do write_u200_xclbin $name; done
}

design_in() { cat "$BENCHES/$1/design"; }
fill_memory() { yes secret | head --bytes $((2 * BANK_BYTES)) | dd of="$BENCHES/$1/memory" conv=notrunc status=none; }
memory_is_clear() { cmp --bytes $((2 * BANK_BYTES)) "$BENCHES/$1/memory" /dev/zero; }
