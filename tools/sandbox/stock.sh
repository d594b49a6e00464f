# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The sandbox as a site without slurm-fpga would run it: plain File= GRES, and a Prolog and an Epilog
# that drive the emulated boards. Slurm does not know there that a board overlaps its regions.

# Each unit of a node as TYPE NAME FOLDER. Slurm numbers them in this order.
stock_units() {
  local board region name types
  for board in "${!BOARDS[@]}"; do
    name=${BOARDS[board]%:*}
    echo "${name:-board} b$board $(board_address "$board")/board"
    types=()
    [[ ${BOARDS[board]#*:} == [0-9]* ]] || IFS=, read -ra types <<<"${BOARDS[board]#*:}"
    for ((region = 0; region < $(region_count "$board"); region++)); do
      echo "${types[region]:-tenant} b${board}r$region $(board_address "$board")/region$region"
    done
  done | sort --stable --key 1,1
}

# Like the output of `sfpga config`.
stock_settings() {
  local counts
  counts=$(stock_units | cut -d ' ' -f 1 | uniq --count)
  cat <<END
GresTypes=fpga
PluginDir=$SLURM_PLUGIN_DIR
SelectType=select/cons_tres
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
Prolog=$DIR/etc/prolog
Epilog=$DIR/etc/epilog
AccountingStorageTRES=gres/fpga$(awk '{ printf ",gres/fpga:%s", $2 }' <<<"$counts")
NodeName=node[1-$NODES] Gres=$(awk '{ print "fpga:" $2 ":" $1 }' <<<"$counts" | paste -sd ,)
END
}

# gres_lines NODES FOLDER
gres_lines() {
  local type units
  units=$(stock_units)
  for type in $(cut -d ' ' -f 1 <<<"$units" | uniq); do
    echo "NodeName=$1 Name=fpga Type=$type" \
      "File=$(awk -v type="$type" -v dev="$2" '$1 == type { print dev "/" $2 }' <<<"$units" | paste -sd ,)"
  done
}

create_stock_devices() {
  local name folder major minor
  mkdir -p "$DIR/dev/$1"
  while read -r _ name folder; do
    IFS=: read -r major minor <"$DIR/hardware/$1/$folder/dev"
    mknod --mode 666 "$DIR/dev/$1/$name" c "$major" "$minor"
  done <"$DIR/etc/units"
}

write_stock_files() {
  local node hook
  stock_units >"$DIR/etc/units"
  if [[ -n $NO_SLURMD ]]; then
    gres_lines "node[1-$NODES]" "$DIR/dev"
  else
    for node in $(node_names); do
      create_stock_devices "$node"
      gres_lines "$node" "$DIR/dev/$node"
    done
  fi >"$DIR/etc/gres.conf"
  for hook in prolog epilog; do
    cat >"$DIR/etc/$hook" <<END
#!/bin/bash
set -eu
DIR=$DIR LOAD_MS=$LOAD_MS PATH='$SLURM_PREFIX/bin:/usr/bin:/bin'
. '$LIBRARY_DIR/stock-hooks.sh'
$hook
END
    chmod 755 "$DIR/etc/$hook"
  done
}
