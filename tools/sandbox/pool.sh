# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The pool `lab` of emulated network-attached boards. POOL_BOARDS has each one's number of slots.

NET_BOARD=(/usr/bin/python3 -I -S "$LIBRARY_DIR/net_board.py")

# Each has an address of its own, since the sandbox's block of ports is full.
pool_board_address() { echo "127.0.1.$(($1 + 1))"; }

# slot_place BOARD: as ADDRESS:PORT, with {slot} in one of them, so that the kernel can keep the
# slots' jobs apart. The sandbox's block of ports starts at a multiple of ten.
slot_place() {
  if ((POOL_BOARDS[$1] <= 10)); then
    echo "$(pool_board_address "$1"):$((FIRST_PORT / 10 + 1)){slot}"
  else
    echo "127.0.$(($1 + 2)).1{slot}:$(accounting_port)"
  fi
}

reaches_pool() { [[ ,$POOL_NODES, == *,"$1",* ]]; }

check_pool_options() {
  local node
  if ((${#POOL_BOARDS[@]} == 0)); then
    [[ -z $POOL_NODES ]] || die "--pool-nodes needs --pool-board"
    return 0
  fi
  ((${#POOL_BOARDS[@]} <= 8)) || die "--pool-board can be given 8 times"
  [[ -z $STOCK$NO_SLURMD ]] || die "--pool-board goes with neither --stock nor --no-slurmd"
  [[ -x ${NET_BOARD[0]} ]] || die "--pool-board needs ${NET_BOARD[0]}"
  [[ -n $POOL_NODES ]] || POOL_NODES=$(node_names | paste -sd ,)
  for node in ${POOL_NODES//,/ }; do
    grep -qxF -- "$node" <<<"$(node_names && cpu_node_names)" ||
      die "--pool-nodes takes the sandbox's nodes with commas between, and there is no '$node'"
  done
}

write_pool_model() {
  cat <<END
  net:
    backend: command
    command:
      program: [$(IFS=, && echo "${NET_BOARD[*]}"), drive]
      operations: [blank, reset, scrub]
END
  unless_defaults '    probe_interval: 2'
}

write_pool() {
  local board place
  cat <<END
pools:
  lab:
    model: net
    nodes: [$POOL_NODES]
    properties: {port: "$((FIRST_PORT / 10 + 1)){slot}"}
END
  unless_defaults '    grace: 5'
  echo '    boards:'
  for board in "${!POOL_BOARDS[@]}"; do
    place=$(slot_place "$board")
    [[ $place == *'}' ]] && place=${place%:*} || place="\"${place%:*}\", port: ${place#*:}"
    echo "      - {name: net$board, slots: ${POOL_BOARDS[board]}, properties: {address: $place}}"
  done
}

start_pool_boards() {
  local board place
  for board in "${!POOL_BOARDS[@]}"; do
    mkdir -p "$DIR/hardware/lab/net$board"
    place=$(slot_place "$board")
    spawn "net$board" "${NET_BOARD[@]}" serve "net$board" "$place" "${POOL_BOARDS[board]}" "$DIR"
    place=${place/'{slot}'/$((POOL_BOARDS[board] - 1))}
    await "net$board" listens "${place#*:}" "${place%:*}"
  done
}

# set_pool_fault BOARD KIND
set_pool_fault() {
  local dir=$DIR/hardware/lab/$1
  [[ $1 == net[0-9] && -d $dir ]] || die "the pool lab has no board '$1'; boards are named like net0"
  case $2 in
    none) rm -f "$dir/fault" ;;
    load-error | hang | wipe-error | wipe-hang | vanish) echo "$2" >"$dir/fault.new" && mv "$dir/fault"{.new,} ;;
    *) die "a pool's board has no fault '$2'; use load-error, hang, wipe-error, wipe-hang, vanish or none" ;;
  esac
}
