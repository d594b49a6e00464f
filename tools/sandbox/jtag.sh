# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Emulated boards on USB-JTAG cables. JTAG_BOARDS has each one's part. DIR/hardware/NODE/sys shows
# each cable as sysfs would, and the real openFPGALoader talks to jtag_board.py in its place.

JTAG_BOARD=(/usr/bin/python3 -B -E -s -S "$LIBRARY_DIR/jtag_board.py")

check_jtag_options() {
  local part
  # shellcheck disable=SC2153 # parse_up_options sets it
  ((${#JTAG_BOARDS[@]} <= 16)) || die "--jtag-board can be given 16 times"
  [[ -z $STOCK$NO_SLURMD$KEEP_DESIGN && $CLEAN != reset_only ]] ||
    die "--jtag-board goes with none of --stock, --no-slurmd, --keep-design and --clean reset_only"
  [[ -x ${JTAG_BOARD[0]} ]] || die "--jtag-board needs ${JTAG_BOARD[0]}"
  [[ -x /usr/bin/openFPGALoader || -x /usr/local/bin/openFPGALoader ]] ||
    die "--jtag-board needs openFPGALoader; Debian's package is openfpgaloader"
  for part in "${JTAG_BOARDS[@]}"; do
    [[ $part =~ ^[a-z0-9][a-z0-9-]*$ ]] || die "--jtag-board takes a part such as xc7z020, not '$part'"
    BOARDS+=(:0)
  done
}

# cable_dir NODE BOARD
cable_dir() { echo "$DIR/hardware/$1/sys/devices/usb1/1-$(($2 + 1))"; }

# As functions() does. Like an FT2232, a cable has a serial port for each of its two channels. It
# takes turns with the spare numbers, as each time that it is plugged in.
jtag_functions() {
  local node board cable channel port
  for node in $(node_names); do
    for board in "${!JTAG_BOARDS[@]}"; do
      cable=$(cable_dir "$node" "$board")
      printf '%s\n' "$node $cable" "$node $DIR/hardware/$node/b$board"
      for channel in 0 1; do
        port=ttyUSB$((2 * board + channel))
        echo "$node $cable/${cable##*/}:1.$channel/$port/tty/$port"
      done
    done
  done
}

# plug_in NODE BOARD NUMBER: gives the cable that number on its bus.
plug_in() {
  local cable
  cable=$(cable_dir "$1" "$2")
  echo "$3" >"$cable/devnum"
  printf 'DEVNAME=bus/usb/001/%03d\n' "$3" >"$cable/uevent"
  ln -s "../../../devices/usb1/${cable##*/}" "$DIR/hardware/$1/sys/bus/usb/devices"
}

create_cables() {
  local node board cable pair
  for node in $(node_names); do
    mkdir -p "$DIR/hardware/$node/sys/bus/usb/devices"
    for board in "${!JTAG_BOARDS[@]}"; do
      cable=$(cable_dir "$node" "$board")
      for pair in idVendor=0403 idProduct=6010 'product=Emulated JTAG cable' "serial=EMULATED$board" busnum=1 \
        "xvc=127.1.${node#node}.$((board + 1)):$(accounting_port)"; do
        echo "${pair#*=}" >"$cable/${pair%%=*}"
      done
      plug_in "$node" "$board" $((board + 2))
    done
  done
}

write_jtag_site() {
  local part board design
  "${JTAG_BOARD[@]}" designs "$DIR/catalog" "${JTAG_BOARDS[@]}" || die "--jtag-board names no part that is emulated"
  printf '%s\n' "sysfs_dir: $DIR/hardware/{node}/sys" "dev_dir: $DIR/dev/{node}" models:
  for part in $(printf '%s\n' "${JTAG_BOARDS[@]}" | sort -u); do
    printf '%s\n' "  $part:" '    backend: jtag' "    part: $part"
    [[ -z $CLEAN ]] || echo "    clean: $CLEAN"
  done
  begin_nodes
  for board in "${!JTAG_BOARDS[@]}"; do
    echo "      - {model: ${JTAG_BOARDS[board]}, address: \"usb:EMULATED$board\"}"
  done
  echo catalog:
  for design in design{1..16}; do echo "  $design: $DIR/catalog/$design"; done
}

start_jtag_boards() {
  ((${#JTAG_BOARDS[@]})) || return 0
  spawn jtag "${JTAG_BOARD[@]}" serve "$DIR" "$NODES" "${JTAG_BOARDS[@]}"
  await jtag grep -q ready "$DIR/log/jtag.out"
}

# set_jtag_fault NODE UNIT KIND
set_jtag_fault() {
  local dir=$DIR/hardware/$1/$2 cable link
  [[ $2 =~ ^b[0-9]+$ && -d $dir ]] || die "$1 has no unit '$2'; units are named like b0"
  [[ $3 == @(load-error|hang|wipe-error|wipe-hang|vanish|none) ]] ||
    die "a board on a cable has no fault '$3'; use load-error, hang, wipe-error, wipe-hang, vanish or none"
  cable=$(cable_dir "$1" "${2#b}")
  link=$DIR/hardware/$1/sys/bus/usb/devices/${cable##*/}
  if [[ $3 == none ]]; then rm -f "$dir/fault"; else echo "$3" >"$dir/fault.new" && mv "$dir/fault"{.new,}; fi
  if [[ $3 == vanish ]]; then
    rm -f "$link" "$DIR/dev/$1/$(sed 's/DEVNAME=//' "$cable/uevent")" "$DIR/dev/$1"/ttyUSB{$((2 * ${2#b})),$((2 * ${2#b} + 1))}
  elif [[ ! -e $link ]]; then
    mv "$cable/dev" "$dir/last" && mv "$dir/dev" "$cable" && mv "$dir"/{last,dev}
    plug_in "$1" "${2#b}" $((($(<"$cable/devnum") + 14) % 112 + 2))
  fi
}
