# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Writes a sandbox's configuration.

node_names() { seq --format 'node%g' "$NODES"; }
cpu_node_names() { seq --format 'cpu%g' "$CPU_NODES"; }
controller_port() { echo "$FIRST_PORT"; }
accounting_port() { echo $((FIRST_PORT + 1)); }
node_port() {
  [[ $1 == node* ]] && echo $((FIRST_PORT + 1 + ${1#node})) || echo $((FIRST_PORT + 65 + ${1#cpu}))
}

# A block of 70 below the kernel's own range. A sandbox does not listen while it starts or restarts,
# so it also claims its block, with a link that dangles once the sandbox is gone.
choose_ports() {
  local claims=/run/sfpga-sandbox-ports block tries lock
  mkdir -p "$claims"
  exec {lock}<"$claims"
  flock "$lock"
  block=$RANDOM
  for ((tries = 0; tries < 300; tries++, block++)); do
    FIRST_PORT=$((11000 + block % 300 * 70))
    [[ ! -e $claims/$FIRST_PORT &&
      -z $(ss -Htln "sport >= :$FIRST_PORT and sport < :$((FIRST_PORT + 70))") ]] || continue
    ln -sfT "${CGROUPS[0]}" "$claims/$FIRST_PORT"
    exec {lock}<&-
    return 0
  done
  die "there is no free block of ports from 11000 to 32000"
}

# What makes a sandbox quick and open to try things in. With --defaults it is left out.
unless_defaults() { [[ -n $DEFAULTS ]] || printf '%s\n' "$@"; }

# Boards of one kind share a model, which is named after the first of them.
model_name() {
  local first=0
  until [[ ${BOARDS[first]} == "${BOARDS[$1]}" ]]; do ((++first)); done
  ((first == 0)) && echo emulated || echo "emulated$first"
}

write_model() {
  local name=${BOARDS[$1]%:*} regions=${BOARDS[$1]#*:}
  [[ $regions == [0-9]* ]] || regions="[$regions]"
  cat <<END
  $(model_name "$1"):
    backend: emulator
    regions: $regions
    ports: $PORTS
    region_ports: $PORTS
    emulator:
      hardware_dir: $DIR/hardware
      device_dir: $DIR/dev
      port_dir: $DIR/ports
      load_ms: $LOAD_MS
END
  unless_defaults "    load_timeout: $((300 + LOAD_MS / 1000))" '    keep_design_for: any_user' \
    "    probe_interval: $((2 + NODES * ${#BOARDS[@]} / 8))"
  if [[ -n $KEEP_DESIGN ]]; then echo "    keep_design: $KEEP_DESIGN"; else unless_defaults '    keep_design: 300'; fi
  [[ -z $name ]] || echo "    gres_type: $name"
  [[ -z $SHELLS ]] || echo "    shells: [$SHELLS]"
  [[ -z $CLEAN ]] || echo "    clean: $CLEAN"
}

write_fpga_yaml() {
  local board default_type=board
  for board in "${!BOARDS[@]}"; do (($(region_count "$board") == 0)) || default_type=tenant; done
  mkdir "$DIR/catalog"
  echo 'version: 1'
  unless_defaults "default_type: $default_type" 'user_designs_on_regions: true'
  if [[ -n $METRICS_INTERVAL ]]; then echo "metrics_interval: $METRICS_INTERVAL"; else unless_defaults 'metrics_interval: 2'; fi
  cat <<END
run_dir: $DIR/run
state_dir: $DIR/state
snapshot_dir: $DIR/snapshots/%u
END
  if ((${#JTAG_BOARDS[@]})); then write_jtag_site; else write_emulated_site; fi
}

write_emulated_site() {
  local board design
  local -A written=()
  cat <<END
fabric:
  bridge:
    namespace: $DIR/net/{node}.ports
    trunk: {namespace: "$DIR/net/{node}.trunk", interface: trunk}
models:
END
  for board in "${!BOARDS[@]}"; do
    [[ -n ${written[${BOARDS[board]}]-} ]] || write_model "$board"
    written[${BOARDS[board]}]=yes
  done
  begin_nodes
  for board in "${!BOARDS[@]}"; do
    echo "      - {model: $(model_name "$board"), address: \"$(board_address "$board")\"}"
  done
  echo "catalog:"
  for design in design{1..16}; do
    echo "An emulated bitstream: $design" >"$DIR/catalog/$design.rbf"
    echo "  $design: {path: $DIR/catalog/$design.rbf, reusable: true}"
  done
}

# The pool stands between the models and the nodes.
begin_nodes() {
  ((${#POOL_BOARDS[@]} == 0)) || { write_pool_model && write_pool; }
  printf '%s\n' nodes: "  - names: node[1-$NODES]" '    boards:'
}

controller_settings() {
  if [[ -n $BACKUP ]]; then
    printf '%s\n' 'SlurmctldHost=primary(127.0.0.1)' 'SlurmctldHost=backup(127.0.0.2)' SlurmctldTimeout=10
  else
    echo 'SlurmctldHost=localhost(127.0.0.1)'
  fi
}

plugin_settings() {
  unless_defaults SwitchParameters=fpga_placement=hybrid,fpga_first_channel=100
  sfpga config | sed -e '/^# cgroup.conf/,$d' -e '/^#/d' -e '/^$/d' \
    -e "s/^Licenses=fpga_channel:[0-9]*/Licenses=fpga_channel:$CHANNELS/"
}

# node_settings GRES
node_settings() {
  local node gres=$1 size='CPUs=16 RealMemory=64000'
  if [[ -z $NO_SLURMD ]]; then
    for node in $(node_names) $(cpu_node_names); do
      [[ $node == node* ]] || gres=''
      echo "NodeName=$node NodeHostname=localhost NodeAddr=127.0.0.1 Port=$(node_port "$node") $size $gres"
    done
    return
  fi
  # Slurm gives jobs to a node that it has asked to boot, and sends it nothing until it registers.
  printf '%s\n' ResumeProgram=/bin/true SuspendProgram=/bin/true ResumeTimeout=60000 ResumeRate=0 \
    SuspendTime=86400 "NodeName=node[1-$NODES] State=CLOUD $size $gres"
  ((CPU_NODES == 0)) || echo "NodeName=cpu[1-$CPU_NODES] State=CLOUD $size"
}

default_slurm_conf() {
  local for_fpgas
  for_fpgas=$(if [[ -n $STOCK ]]; then stock_settings; else plugin_settings; fi)
  cat <<END
ClusterName=sandbox
$(controller_settings)
SlurmctldPort=$(controller_port)
SlurmUser=$SLURM_USER
AuthInfo=socket=$DIR/run/munge.socket
StateSaveLocation=$DIR/state/slurmctld
SlurmdSpoolDir=$DIR/spool/%n
SlurmctldPidFile=$DIR/run/slurmctld/lock
SlurmdPidFile=$DIR/run/slurmd-%n.lock
SlurmctldLogFile=$DIR/log/slurmctld.log
SlurmdLogFile=$DIR/log/slurmd-%n.log
SlurmdParameters=config_overrides
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,bf_interval=1,batch_sched_delay=0,bf_licenses,bf_window_linear=30
MpiDefault=none
MailProg=/bin/true
ReturnToService=2
KillWait=5
END
  [[ -z $CONFIGLESS ]] || echo SlurmctldParameters=enable_configless
  grep -v -e ^NodeName -e ^AccountingStorage <<<"$for_fpgas"
  if [[ -n $ACCOUNTING ]]; then
    cat <<END
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePort=$(accounting_port)
AccountingStoragePass=$DIR/run/munge.socket
END
    grep ^AccountingStorage <<<"$for_fpgas"
  fi
  node_settings "$(sed -n 's/^NodeName=[^ ]* //p' <<<"$for_fpgas")"
  echo "PartitionName=fpga Nodes=ALL Default=YES MaxTime=INFINITE State=UP"
}

# The name of what a line sets. Lines for different nodes or partitions set different things.
setting_key() {
  local line=${1,,}
  case $line in
    nodename=* | partitionname=*) echo "${line%% *}" ;;
    *) echo "${line%%=*}" ;;
  esac
}

# Each --set line replaces ours for the same setting. One without a value only removes it.
write_slurm_conf() {
  local line defaults
  local -A replaced=()
  for line in "${EXTRA_SETTINGS[@]}"; do replaced[$(setting_key "$line")]=yes; done
  defaults=$(default_slurm_conf)
  while read -r line; do
    [[ -z $line || -n ${replaced[$(setting_key "$line")]-} ]] || echo "$line"
  done <<<"$defaults"
  printf '%s\n' "${EXTRA_SETTINGS[@]}" | sed '/^[^=]*=$/d'
}

# With these parameters a Slurm program binds to the address of its host name. The daemons' host
# name is localhost. srun has the machine's, so it can use them only if that means 127.0.0.1 too.
write_bind_settings() {
  local line=CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
  if [[ $(getent ahostsv4 "$HOSTNAME") == '127.0.0.1 '* ]]; then
    echo "$line" >>"$DIR/etc/slurm.conf"
  else
    printf '%s\n' "Include $DIR/etc/slurm.conf" "$line" >"$DIR/etc/daemons.conf"
  fi
}

write_cgroup_conf() {
  echo "ConstrainDevices=yes"
  if is_cgroup_v2; then
    printf '%s\n' CgroupPlugin=cgroup/v2 IgnoreSystemd=yes
  else
    printf '%s\n' CgroupPlugin=cgroup/v1 "CgroupMountpoint=$DIR/cgroup"
  fi
}

write_slurmdbd_conf() {
  cat <<END
AuthInfo=socket=$DIR/run/munge.socket
CommunicationParameters=NoInAddrAny
DbdHost=localhost
DbdPort=$(accounting_port)
SlurmUser=$SLURM_USER
PluginDir=$SLURM_PLUGIN_DIR
PidFile=$DIR/db/slurmdbd.lock
LogFile=$DIR/log/slurmdbd.log
StorageType=accounting_storage/mysql
StorageHost=localhost
StorageUser=$SLURM_USER
END
}

write_settings() {
  local etc=$DIR/etc
  if [[ -n $STOCK ]]; then
    write_stock_files
  else
    write_fpga_yaml >"$etc/fpga.yaml"
    echo "required $PLUGIN_DIR/spank_fpga.so" >"$etc/plugstack.conf"
  fi
  write_slurm_conf >"$etc/slurm.conf"
  write_bind_settings
  write_cgroup_conf >"$etc/cgroup.conf"
  [[ -z $ACCOUNTING ]] || (umask 077 && write_slurmdbd_conf >"$etc/slurmdbd.conf")
  (umask 077 && head --bytes 128 /dev/urandom >"$etc/munge.key")
  printf 'export %s\n' "SLURM_CONF=$etc/slurm.conf" \
    "PATH='$BIN_DIR:$SLURM_PREFIX/bin':\"\$PATH\"" >"$DIR/env"
}
