# shellcheck shell=bash disable=SC2154 # driver sets them
# SPDX-License-Identifier: GPL-2.0-or-later
# The part of `driver` that plays Linux's DFL drivers.

# The driver counts how often a port was disabled, and lets it run only at 0. Each line of this file
# is one count, and interpose.cc refuses to read afu_id meanwhile.
disable_port() { echo >>"$1/.disabled"; }
enable_port() { sed -i 1d "$1/.disabled" && [[ ! -s $1/.disabled ]] && rm "$1/.disabled"; }
is_open() { ! flock --nonblock "$host/dev/${1##*/}" true; }

# dfl-load ENGINE PORT PAYLOAD, where the payload has the design's mark and then its id.
dfl_load() {
  local engine card port status
  engine=$(folder_of "$1") card=${engine%/fpga_region/*}
  port=$(grep -lx "$2" "$card"/{,virtfn*/}fpga_region/*/dfl-port.*/id /dev/null) || exit "$EINVAL"
  port=${port%/id} status=$(echo "$engine"/dfl-fme-mgr.*/fpga_manager/*)/status
  # The real driver would go ahead.
  ! flock --nonblock --shared "$host/dev/${port##*/}" true || saw "${card##*/} port $2 was not held"
  [[ $(cat "$port/errors/errors" 2>/dev/null) != 0x[1-9]* ]] || saw "${card##*/} port $2 had errors"
  [[ $fault != busy ]] || exit "$EBUSY"
  disable_port "$port"
  hang_if_told
  [[ $(mark_of "$3") != corrupt ]] || fault=crc
  case $fault in
    crc) echo 'reconfig CRC error' >"$status" && exit "$EIO" ;;
    fatal) echo 0x40 >"$engine/errors/catfatal_errors" && exit "$EIO" ;;
    timeout) exit "$ETIMEDOUT" ;;
    deaf) enable_port "$port" && exit 0 ;;
  esac
  : >"$status"
  [[ ! -e $port/afu_id ]] || tail -c 32 "$3" >"$port/afu_id"
  saw "${card##*/} port $2 load $(mark_of "$3") $(stat --format %s "$3") bytes"
  enable_port "$port" || saw "${card##*/} port $2 stays in reset"
}

dfl_reset() {
  local port card
  port=$(folder_of "$1") card=${port%/fpga_region/*}
  disable_port "$port"
  [[ $fault != reset-error ]] || exit "$ETIMEDOUT"
  ! enable_port "$port" || saw "${card##*/} port $(tr -d '\0' <"$port/id") reset"
}

# dfl-release ENGINE PORT: its folder is hidden until the card is probed again.
dfl_release() {
  local engine port
  engine=$(folder_of "$1")
  port=$(grep -lx "$2" "${engine%/fpga_region/*}"/fpga_region/*/dfl-port.*/id /dev/null) || exit "$ENODEV"
  port=${port%/id}
  ! is_open "$port" || exit "$EBUSY"
  mv "$port" "${port%/*}/.${port##*/}"
}

# The driver leaves a function. Its virtual functions go too, and forget which driver they had.
leave_function() {
  local port link name
  for port in "$1"/{,virtfn*/}fpga_region/*/dfl-port.*; do
    ! is_open "$port" || saw "the kernel crashes when ${port##*/} is closed"
  done
  for link in "$1"/virtfn*; do
    name=$(basename "$(readlink "$link")")
    bind_function "$name" dfl-pci
    mv "$host/sys/bus/pci/devices/$name" "$host/virtual.$name"
    mv "$link" "$1/.${link##*/}"
    echo 0 >"$1/sriov_numvfs"
  done
  [[ ! -e $1/fpga_region ]] || mv "$1"/{,.}fpga_region
}

probe_function() {
  local port
  [[ ! -e $1/.fpga_region ]] || mv "$1"/{.,}fpga_region
  for port in "$1"/fpga_region/*/.dfl-port.*; do mv "$port" "${port%/*}/${port##*/.}"; done
  rm -f "$1"/{,.virtfn*/}fpga_region/*/dfl-port.*/.disabled
}

# bind_function ADDRESS [DRIVER]
bind_function() {
  rm -f "$host"/sys/bus/pci/drivers/*/"$1" "$host/sys/devices/pci0000:00/$1/driver"
  [[ -z ${2-} ]] || ln -s "../../../bus/pci/drivers/$2" "$host/sys/devices/pci0000:00/$1/driver"
}

# There must be a released port for each.
make_virtual_functions() {
  local link name released=("$1"/fpga_region/*/.dfl-port.*)
  ((${#released[@]} > 0)) || exit "$EINVAL"
  for link in "$1"/.virtfn*; do
    name=$(basename "$(readlink "$link")")
    mv "$host/virtual.$name" "$host/sys/bus/pci/devices/$name"
    probe_function "$link"
    mv "$link" "$1/${link##*/.}"
  done
  echo "$2" >"$1/sriov_numvfs"
}
