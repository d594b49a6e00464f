# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The emulated boards. Each function of a board is a macvtap interface in the sandbox's own network,
# because that gives a real character device, with numbers of its own, that opens from outside.
# DIR/hardware stands in for sysfs: sfpgad reads the numbers there and makes the device nodes.

# Or the kernel's own frames would reach the jobs.
QUIET_NETWORK='[ ! -e /proc/sys/net/ipv6 ] || echo 1 >/proc/sys/net/ipv6/conf/all/disable_ipv6'

board_address() { printf '0000:%02x:00.0\n' $((0x3b + $1)); }

# BOARDS has each board as NAME:REGIONS, where REGIONS is a count or a list of type names.
region_count() {
  local regions=${BOARDS[$1]#*:} commas
  commas=${regions//[^,]/}
  [[ $regions == [0-9]* ]] && echo "$regions" || echo $((${#commas} + 1))
}

# Every function as NODE FOLDER INTERFACE, a line each. A unit's own function is its port 0, and
# INTERFACE is the other end of a port's cable.
functions() {
  local node board dir region port unit
  for node in $(node_names); do
    for board in "${!BOARDS[@]}"; do
      dir=$DIR/hardware/$node/$(board_address "$board")
      echo "$node $dir/mgmt"
      for region in '' $(seq 0 $(($(region_count "$board") - 1))); do
        unit=$dir/board
        [[ -z $region ]] || unit=$dir/region$region
        echo "$node $unit b$board${region:+r$region}p0"
        for ((port = 1; port < PORTS; port++)); do
          echo "$node $unit/p$port b$board${region:+r$region}p$port"
        done
      done
    done
  done
}

# Each node has the two namespaces of the bridge fabric, and its trunk leads to one switch.
create_networks() {
  local node kind
  mkdir "$DIR/net"
  for node in $(node_names); do
    for kind in ports trunk; do
      touch "$DIR/net/$node.$kind"
      in_container unshare "--net=$DIR/net/$node.$kind" sh -c "$QUIET_NETWORK"
    done
    in_container ip link add "$node" mtu 1600 master switch up type veth \
      peer name trunk mtu 1600 netns "$DIR/net/$node.trunk"
    in_container nsenter "--net=$DIR/net/$node.trunk" ip -batch - <<END
address add 198.18.0.${node#node}/24 dev trunk
link set trunk up
END
  done
}

create_hardware() {
  local lines node dir interface numbers i first_index dirs=() number_files=()
  mapfile -t lines < <(if ((${#JTAG_BOARDS[@]})); then jtag_functions; else functions; fi)
  ((${#lines[@]} <= 20000)) || die "that is ${#lines[@]} emulated devices, and 20000 is the most"
  # The kernel names each device after its interface index, in one list for all networks.
  first_index=$((($(holder_pid) % 100000 + 1) * 20000))
  in_container sh -c "$QUIET_NETWORK; ip link add switch up type bridge mcast_snooping 0" ||
    die "cannot create the emulated switch; the kernel needs bridge"
  create_networks
  {
    echo "link add name wire type veth"
    for i in "${!lines[@]}"; do
      read -r node dir interface <<<"${lines[i]}"
      if [[ -n $interface ]]; then
        echo "link add name c$i up type veth peer name $interface netns $DIR/net/$node.ports"
        echo "link add link c$i name f$i index $((first_index + i)) up promisc on type macvtap mode passthru"
      else
        echo "link add link wire name f$i index $((first_index + i)) type macvtap mode private"
      fi
      dirs+=("$dir")
      number_files+=("/sys/class/macvtap/tap$((first_index + i))/dev")
    done
  } >"$DIR/run/links"
  in_container ip -batch "$DIR/run/links" ||
    die "cannot create the emulated boards; the kernel needs veth and macvtap"
  mapfile -t numbers < <(in_board_network cat "${number_files[@]}")

  mkdir -p "${dirs[@]}"
  for i in "${!dirs[@]}"; do
    echo "${numbers[i]}" >"${dirs[i]}/dev"
    [[ ${dirs[i]##*/} != @(board|region*) ]] || (umask 0 && truncate --size 1M "${dirs[i]}/memory")
    [[ ${dirs[i]##*/} != board || -z $SHELLS ]] || echo "${SHELLS%%,*}" >"${dirs[i]}/shell"
  done
  ((${#JTAG_BOARDS[@]} == 0)) || create_cables
  touch "$DIR/events.log"
  ln -s ../events.log "$DIR/hardware/events.log"
}

# set_fault NODE UNIT KIND
set_fault() {
  local dir=
  if [[ $2 =~ ^b([0-9])(r([0-9]+))?$ ]]; then
    dir=$DIR/hardware/$1/$(board_address "${BASH_REMATCH[1]}")
    if [[ -n ${BASH_REMATCH[2]} ]]; then dir+=/region${BASH_REMATCH[3]}; else dir+=/board; fi
  fi
  [[ -d $dir ]] || die "$1 has no unit '$2'; units are named like b0 and b0r1"
  case $3 in
    none) rm -f "$dir/fault" ;;
    load-error | hang | wipe-error | wipe-hang | probe-hang | vanish | overheat)
      [[ $3 != overheat || $dir == */board ]] || die "only a board has a temperature; name ${2%r*}"
      [[ $3 != probe-hang || $dir == */board ]] || die "only a board is probed; name ${2%r*}"
      echo "$3" >"$dir/fault.new" && mv "$dir/fault"{.new,}
      ;;
    *) die "there is no fault '$3'; use load-error, hang, wipe-error, wipe-hang, probe-hang, vanish, overheat or none" ;;
  esac
}
