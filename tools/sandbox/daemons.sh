# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Starts and restarts a sandbox's daemons. All run in the foreground, so their process ids stay the
# same through `scontrol reconfigure`. Those are kept in DIR/run/NAME.pid, apart from the pid files
# of the daemons themselves, which they remove before they have ended.

# A process id counts only while it is in the sandbox's cgroup; anyone's process may have it later.
is_running() {
  [[ -s $DIR/run/$1.pid ]] && list_processes && [[ " ${PIDS[*]} " == *" $(<"$DIR/run/$1.pid") "* ]]
}

# is_ready NAME COMMAND...: stops the script if the daemon has ended.
is_ready() {
  local name=$1 pid state
  shift
  "$@" &>/dev/null && return 0
  read -r pid <"$DIR/run/$name.pid"
  read -r _ _ state _ 2>/dev/null <"/proc/$pid/stat" || state=Z
  if [[ $state == Z ]]; then
    tail -n 10 "$DIR/log/$name.out" >&2
    die "$name did not start; see $DIR/log/$name.out"
  fi
  return 1
}

await() { wait_until "$1" is_ready "$@"; }
# listens PORT [ADDRESS]
listens() { [[ -n $(ss -Htln "src ${2:-127.0.0.1}:$1") ]]; }
has_stopped() { ! is_running "$1"; }

stop() {
  ! is_running "$1" || kill "-$2" "$(<"$DIR/run/$1.pid")"
  STUCK_SINCE=$SECONDS TOLD_AT=$SECONDS
  case $1 in
  slurmctld | backup) wait_until "$1 to stop" controller_has_stopped "$1" ;;
  slurmd-*) wait_until "$1 to stop" slurmd_has_stopped "$1" "$2" ;;
  *) wait_until "$1 to stop" has_stopped "$1" ;;
  esac
}

# slurmd loses a signal that comes just before it executes itself to reconfigure. In 24.11 it can
# also spin for good on a connection that comes as it shuts down, so after a minute it is killed.
slurmd_has_stopped() {
  local signal=$2
  has_stopped "$1" && return 0
  ((SECONDS >= TOLD_AT + 10)) || return 1
  TOLD_AT=$SECONDS
  if ((SECONDS >= STUCK_SINCE + 60)); then
    echo "sfpga-sandbox: $1 has not stopped within a minute, so it is killed" >&2
    signal=KILL
  fi
  kill "-$signal" "$(<"$DIR/run/$1.pid")"
  return 1
}

# On a busy machine slurmctld 24.11 can miss slurmscriptd's last answer, and then waits for good. Its
# thread sstate has saved the state and ended by then, so it is killed, as systemd would do. It
# can also wait for good in conmgr_quiesce, while sstate is still there and has nothing left to save.
controller_has_stopped() {
  local pid
  has_stopped "$1" && return 0
  pid=$(<"$DIR/run/$1.pid")
  ! grep -qsx sstate "/proc/$pid"/task/*/comm || STUCK_SINCE=$SECONDS
  ((SECONDS < STUCK_SINCE + 20 && SECONDS < TOLD_AT + 60)) || kill -KILL "$pid"
  return 1
}

spawn_slurm() {
  local name=$1 conf=$DIR/etc/daemons.conf
  shift
  [[ -e $conf ]] || conf=$DIR/etc/slurm.conf
  spawn "$name" env SLURM_CONF="$conf" MYSQL_UNIX_PORT="$DIR/db/socket" "$@"
}

# The words that run a command as SlurmUser, as a site's service files do.
as_slurm_user() { echo "setpriv --reuid $(id --user "$SLURM_USER") --regid $(id --group "$SLURM_USER") --init-groups"; }

# give_to_slurm_user FILE...: makes those that are missing.
give_to_slurm_user() { touch "$@" && chown "$SLURM_USER:" "$@"; }

variables_for() { [[ ! -e $DIR/etc/$1.env ]] || cat "$DIR/etc/$1.env"; }

start_munge() {
  rm -f "$DIR/run/munge.socket"
  spawn munged munged --foreground --force --socket "$DIR/run/munge.socket" \
    --key-file "$DIR/etc/munge.key" --pid-file "$DIR/run/munged.lock" \
    --seed-file "$DIR/state/munged.seed" --origin 127.0.0.1
  await munged test -S "$DIR/run/munge.socket"
}

start_accounting() {
  local options=(--no-defaults --user="$SLURM_USER" --datadir="$DIR/db/data" --tmpdir="$DIR/db"
    --innodb-flush-log-at-trx-commit=0 --innodb-log-file-size=16M)
  install --directory --mode 700 --owner "$SLURM_USER" "$DIR/db"
  mariadb-install-db "${options[@]}" --skip-test-db --force &>"$DIR/log/mariadb-install.out" ||
    die "cannot create the database; see $DIR/log/mariadb-install.out"
  # slurmdbd would create it after a failed connect, from which libmariadb 11.8.9 does not recover.
  install --directory --owner "$SLURM_USER" "$DIR/db/data/slurm_acct_db"
  spawn mariadbd mariadbd "${options[@]}" --skip-networking --socket="$DIR/db/socket" \
    --pid-file="$DIR/db/pid"
  await mariadbd grep -q 'ready for connections' "$DIR/log/mariadbd.out"
  start_slurmdbd
}

start_slurmdbd() {
  give_to_slurm_user "$DIR"/{etc/slurmdbd.conf,log/slurmdbd.log}
  # shellcheck disable=SC2046 # several words
  spawn_slurm slurmdbd $(as_slurm_user) slurmdbd -D
  await slurmdbd listens "$(accounting_port)"
}

controller_answers() {
  listens "$(controller_port)" && grep -q 'primary.* is UP' <<<"$(scontrol ping)"
}

# From 26.05, a slurmctld that was killed before it first saved the accounts' usage starts only with -i.
controller_command() {
  [[ -z $ACCOUNTING || -e $DIR/state/slurmctld/assoc_usage ]] && echo slurmctld -D || echo slurmctld -D -i
}

# spawn_controller NAME HOST: with a backup, each controller seems to be on a host of its own. It has
# that name and address, and does not see the other's pid file, whose owner it would kill.
spawn_controller() {
  local variables
  mapfile -t variables < <(variables_for "$1")
  printf '%s\n' '127.0.0.1 primary' '127.0.0.2 backup' "$(</etc/hosts)" >"$DIR/run/$1.hosts"
  give_to_slurm_user "$DIR/log/$1.log"
  spawn_slurm "$1" unshare --uts --mount sh -c "echo $2 >/proc/sys/kernel/hostname &&
    mount --bind $DIR/run/$1.hosts /etc/hosts && mount -t tmpfs none $DIR/run/slurmctld &&
    exec $(as_slurm_user) env \"\$@\" $(controller_command) -L $DIR/log/$1.log" - "${variables[@]}"
}

# backup_is 'as primary'|REQUEST_CONTROL|'background mode': the last of these in its log.
backup_is() {
  is_running backup &&
    [[ $(grep -Eo 'as primary|REQUEST_CONTROL|background mode' "$DIR/log/backup.log" | tail -n 1) == "$1" ]]
}

backup_has_yielded() { ! backup_is 'as primary'; }

# A backup saves its state only as the returning primary reads it, which can then find no jobs at
# all. So the primary is paused until the backup is done.
take_control_back() {
  spawn_controller slurmctld primary
  await slurmctld backup_has_yielded
  kill -STOP "$(<"$DIR/run/slurmctld.pid")"
  await backup backup_is 'background mode'
  kill -CONT "$(<"$DIR/run/slurmctld.pid")"
}

start_controller() {
  local variables
  install --directory --owner "$SLURM_USER" "$DIR"/{run,state}/slurmctld
  if backup_is 'as primary'; then
    take_control_back
  elif [[ -n $BACKUP ]]; then
    spawn_controller slurmctld primary
  else
    mapfile -t variables < <(variables_for slurmctld)
    give_to_slurm_user "$DIR/log/slurmctld.log"
    # shellcheck disable=SC2046 # several words
    spawn_slurm slurmctld $(as_slurm_user) env "${variables[@]}" $(controller_command)
  fi
  await slurmctld controller_answers
}

start_backup() {
  spawn_controller backup backup
  await backup listens "$(controller_port)" 127.0.0.2
}

# Whether the node's boards are left to gres.conf, also by an edit of fpga.yaml.
is_plain() {
  [[ -z $STOCK ]] || return 0
  grep -q ^plain_nodes: "$DIR/etc/fpga.yaml" &&
    ! grep -qx "$1" <<<"$(scontrol show hostnames "$(sfpga config | grep -Po '^NodeName=\K\S+' | paste -sd ,)")"
}

start_agent() {
  local variables=() in_its_boot=()
  if [[ $1 == cpu* ]] || is_plain "$1"; then reaches_pool "$1" || return 0; fi
  mapfile -t variables < <(variables_for sfpgad)
  rm -f "$DIR/run/$1/socket"
  # shellcheck disable=SC2016 # that shell expands them
  [[ ! -e $DIR/run/$1.boot ]] || in_its_boot=(unshare --mount sh -c
    'mount --bind "$0" /proc/sys/kernel/random/boot_id && exec "$@"' "$DIR/run/$1.boot")
  spawn_slurm "sfpgad-$1" "${in_its_boot[@]}" env "${variables[@]}" sfpgad --node "$1"
  await "sfpgad-$1" test -S "$DIR/run/$1/socket"
}

node_is_registered() {
  local status
  listens "$(node_port "$1")" && status=$(scontrol --oneliner show node "$1") &&
    [[ ! $status =~ SlurmdStartTime=None|State=[^\ ]*(UNKNOWN|NOT_RESPONDING) ]]
}

# spawn_slurmd NODE [OPTION...]
spawn_slurmd() {
  [[ -n $CONFIGLESS ]] || { spawn_slurm "slurmd-$1" slurmd -D -N "$@" && return; }
  # It sees fpga.yaml alone in Slurm's folder. It has a /run of its own, since it fetches through
  # Munge's default socket, and makes a link in /run/slurm.
  mkdir -p "$SLURM_CONF_DIR"
  spawn "slurmd-$1" env -u SLURM_CONF unshare --mount --propagation slave sh -c "
    mount -t tmpfs -o mode=755 none '$SLURM_CONF_DIR' && ln -s $DIR/etc/fpga.yaml '$SLURM_CONF_DIR' &&
    mount -t tmpfs -o mode=755 none /run && mkdir /run/munge /run/slurm &&
    ln -s $DIR/run/munge.socket /run/munge/munge.socket.2 &&
    exec slurmd -D --conf-server 127.0.0.1:$(controller_port) -N $*"
}

await_slurmd() { await "slurmd-$1" node_is_registered "$1"; }

start_cluster() {
  local node
  start_munge
  [[ -z $ACCOUNTING ]] || start_accounting
  start_controller
  [[ -z $BACKUP ]] || start_backup
  [[ -z $NO_SLURMD ]] || return 0
  for node in $(node_names) $(cpu_node_names); do start_agent "$node"; done
  for node in $(node_names) $(cpu_node_names); do
    mkdir "$DIR/spool/$node"
    spawn_slurmd "$node"
  done
  for node in $(node_names) $(cpu_node_names); do await_slurmd "$node"; done
}

# Slurm starts no step on a node before that node has registered again.
restart_controller() {
  local node
  stop slurmctld "$1"
  start_controller
  [[ -z $NO_SLURMD ]] || return 0
  for node in $(node_names) $(cpu_node_names); do
    ! is_running "slurmd-$node" || await_slurmd "$node"
  done
}

restart_agent() {
  stop "sfpgad-$1" "$2"
  start_agent "$1"
}

restart_node() {
  stop "slurmd-$1" "$2"
  is_running "sfpgad-$1" || start_agent "$1"
  spawn_slurmd "$1"
  await_slurmd "$1"
}

# Succeeds once none of the node's steps has a process left. Slurm names their cgroups after it.
kill_steps() {
  local pid left=0
  list_processes
  for pid in "${PIDS[@]}"; do
    grep -qsE "/(slurm_$1|$1_slurmstepd\.scope)/" "/proc/$pid/cgroup" || continue
    kill -KILL "$pid" 2>/dev/null || true
    left=1
  done
  return "$left"
}

# As far as a node that shares its kernel can: no process, nothing in its /run and no device node is
# left, and sfpgad sees a new boot id. The cards keep their power, and so their contents.
reboot_node() {
  stop "slurmd-$1" KILL
  stop "sfpgad-$1" KILL
  wait_until "the steps of $1 to end" kill_steps "$1"
  rm -rf "${DIR:?}"/{run,dev,ports}/"$1"
  cat /proc/sys/kernel/random/uuid >"$DIR/run/$1.boot"
  start_agent "$1"
  spawn_slurmd "$1" -b
  await_slurmd "$1"
}
