# SPDX-License-Identifier: GPL-2.0-or-later
# Builds cards into a made-up sysfs under $HOST, as their drivers lay them out.

# Each new device gets the next line of $HOST/numbers; or, without that file, the number of
# /dev/null, which is harmless where no cgroup denies it.
next_number() {
  [[ -e $HOST/numbers ]] || { echo 1:3 && return; }
  head -n 1 "$HOST/numbers" | grep . && sed -i 1d "$HOST/numbers"
}

# put FOLDER NAME=VALUE...
put() {
  local item file value
  for item in "${@:2}"; do
    file=$1/${item%%=*} value=${item#*=}
    [[ -d ${file%/*} ]] || mkdir -p "${file%/*}"
    printf '%s' "${value:+$value$'\n'}" >"$file"
  done
}

new_host() {
  HOST=$1
  mkdir -p "$HOST"/{dev,firmware,sys/{bus/pci/devices,class,kernel}}
  cp "$HARDWARE_TESTS"/drivers/{driver,*.sh} "$HOST"
  : >"$HOST/events"
}

function_dir() { echo "$HOST/sys/devices/pci0000:00/$1"; }

# pci_function ADDRESS VENDOR DEVICE DRIVER
pci_function() {
  put "$(function_dir "$1")" "vendor=0x$2" "device=0x$3" remove= driver_override=
  put "$HOST/sys/class/pci_bus/${1%:*}" rescan=
  put "$HOST/sys/bus/pci/drivers/$4" bind= unbind=
  ln -s "../../../devices/pci0000:00/$1" "$HOST/sys/bus/pci/devices"
  ln -s "../../../../devices/pci0000:00/$1" "$HOST/sys/bus/pci/drivers/$4"
  ln -s "../../../bus/pci/drivers/$4" "$(function_dir "$1")/driver"
}

# dfl_port ADDRESS NODE-NUMBER ID
dfl_port() {
  put "$(function_dir "$1")/fpga_region/region$2/dfl-port.$2" "id=$3" "dev=$(next_number)" \
    afu_id=0123456789abcdef0123456789abcdef errors/errors=0x0 power_state=0x0
}

# release_port FOLDER: as the driver does before it makes virtual functions.
release_port() { mv "$1" "${1%/*}/.${1##*/}"; }

dfl_engine() { echo "$(function_dir "$1")"/fpga_region/*/dfl-fme.*; }

# dfl_card ADDRESS NUMBER [PORTS]: its engine is dfl-fme.NUMBER, and its ports count on from there.
dfl_card() {
  local id ports=${3:-1}
  pci_function "$1" 8086 0b2b dfl-pci
  put "$(function_dir "$1")/fpga_region/region$2/dfl-fme.$2" "dev=$(next_number)" "ports_num=$ports" \
    "dfl-fme-region.$2/fpga_region/region9$2/compat_id=${INTERFACE//-/}" \
    "dfl-fme-mgr.$2/fpga_manager/fpga$2/status=" errors/{catfatal,fme}_errors=0x0 \
    dfl_dev.1/inf{0,1}_{init_done=1,cal_fail=0,clear=} \
    hwmon/hwmon0/{temp1_input=41500,power1_input=23000000}
  for ((id = 0; id < ports; id++)); do dfl_port "$1" $(($2 + id)) "$id"; done
}

# virtual_function PARENT ADDRESS DRIVER
virtual_function() {
  pci_function "$2" 8086 0b2c "$3"
  ln -s "../$1" "$(function_dir "$2")/physfn"
  ln -s "../$2" "$(function_dir "$1")/virtfn${2##*.}"
  put "$(function_dir "$1")" "sriov_numvfs=$(find "$(function_dir "$1")" -name 'virtfn*' | wc -l)"
}

ALVEO_SHELL=xilinx_u55c_gen3x16_xdma_base_3

# alveo_card SLOT RENDER-MINOR: SLOT is an address without its function.
alveo_card() {
  local id=$((0x${1:5:2} << 8))
  pci_function "$1.0" 10ee 505c xclmgmt
  put "$(function_dir "$1.0")" mgmt_pf= "instance=$id" ready=0x1 "xrt_mgmt/xclmgmt$id/dev=$(next_number)" \
    icap.m.1/idcode=0x14b7d093 firewall.m.1/{,detected_}status=0x0
  pci_function "$1.1" 10ee 505d xocl
  put "$(function_dir "$1.1")" user_pf= ready=0x1 dev_offline=0 userbar=0 kds_numcdmas=0 kds_mode=1 \
    kds_{,s}custat_raw= nodma=0 mig_cache_update= config_mailbox_channel_disable=0x0 \
    "drm/renderD$2/dev=$(next_number)" "interface_uuids=${ALVEO_INTERFACE//-/}" \
    xclbinuuid=00000000-0000-0000-0000-000000000000 \
    "rom.u.1/"{VBNV="$ALVEO_SHELL",timestamp=0,ddr_bank_size=0,ddr_bank_count_max=0} \
    "xmc.u.1/"{serial_num="XFL$2",xmc_fpga_temp=47,xmc_power=16500000} firewall.u.1/{,detected_}status=0x0
}

# coyote_card ADDRESS NUMBER REGIONS
coyote_card() {
  local name=coyote_fpga_$2 region
  pci_function "$1" 10ee 903f coyote_driver
  put "$HOST/sys/class" "${name}_reconfig/${name}_reconfig/dev=$(next_number)"
  # One more, for a shell with more regions.
  for ((region = 0; region <= $3; region++)); do next_number; done >"$HOST/numbers.$name"
  for ((region = 0; region < $3; region++)); do
    put "$HOST/sys/class/$name" "${name}_v$region/dev=$(sed -n "$((region + 1))p" "$HOST/numbers.$name")"
  done
  put "$HOST/sys/kernel/coyote_sysfs_$2" "cyt_attr_cnfg=$(printf '%s\n' '' $' -- \e[31m\e[1mCONFIG\e[0m\e[0m' '' \
    'probe shell ID: 000ff1ce' 'number of channels: 1' "number of vFPGAs: $3" 'enabled memory: 1' \
    'enabled dynamic reconfiguration: 1' 'enabled TCP/IP: 0' "tlb hugepage page size: ${HUGE_PAGE:-2097152}")"
  echo "${HUGE_PAGE:-2097152}" >"$HOST/huge-page"
}

MANAGER=/firmware/zynqmp-firmware/pcap

# soc_board [FAMILY]
soc_board() {
  local tree=$HOST/sys/firmware/devicetree/base manager=$HOST/sys/class/fpga_manager/fpga0
  mkdir -p "$tree$MANAGER" "$HOST/sys/kernel/config/device-tree/overlays"
  printf 'xlnx,zynqmp-smk-k26\0xlnx,zynqmp\0' >"$tree/compatible"
  put "$manager" "name=Xilinx ${1:-ZynqMP} FPGA Manager" state=operating status= flags=1 firmware=
  put "$HOST/sys/class/misc/fpga0" "dev=$(next_number)"
  ln -s "../../../firmware/devicetree/base$MANAGER" "$manager/of_node"
  { next_number && next_number; } >"$HOST/numbers.uio"
}

# leave_bus ADDRESS: as after a load by JTAG in a slot with hot-plug. A rescan brings it back.
leave_bus() { mv "$HOST/sys/bus/pci/devices/$1" "$HOST/gone.$1"; }

# usb_cable PORT SERIAL TTY-NUMBER: an FTDI chip with a console, as on most boards.
usb_cable() {
  local dir=$HOST/sys/devices/usb1/$1
  put "$dir" idVendor=0403 idProduct=6011 "serial=$2" 'product=Quad RS232-HS' "dev=$(next_number)" \
    busnum=1 "devnum=${1#1-}" "uevent=DEVNAME=bus/usb/001/00${1#1-}" "$1:1.1/ttyUSB$3/tty/ttyUSB$3/dev=$(next_number)"
  mkdir -p "$HOST/sys/bus/usb/devices"
  ln -s "../../../devices/usb1/$1" "$HOST/sys/bus/usb/devices"
}

# The simulated hardware's log since the last call, on one line.
hardware_saw() {
  paste --serial --delimiters ';' "$HOST/events"
  : >"$HOST/events"
}

set_fault() { echo "$1" >"$HOST/fault"; }
