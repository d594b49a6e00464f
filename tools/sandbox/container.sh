# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The cgroup and namespaces that hold a sandbox. Every process of it lives in its cgroup, which is
# how `down` finds them all and no others. Slurm sees that cgroup as the root, so the nodes and jobs
# of two sandboxes, or of a real Slurm on this machine, never share a cgroup path.

CGROUP_ROOT=/sys/fs/cgroup

is_cgroup_v2() { [[ -e $CGROUP_ROOT/cgroup.controllers ]]; }

# Sets CGROUPS to the sandbox's cgroups. The first one holds all its processes.
name_cgroups() {
  local digest name
  digest=$(sha256sum <<<"$DIR")
  name=sfpga-sandbox-${digest::12}
  CGROUPS=("$CGROUP_ROOT"/{freezer,devices}/"$name")
  # The filter on a pool's addresses goes on the top of cgroup2, which must not be the machine's.
  UNIFIED=$(findmnt --noheadings --first-only --types cgroup2 --output TARGET || true)
  [[ -z $UNIFIED ]] || CGROUPS+=("$UNIFIED/$name")
  ! is_cgroup_v2 || CGROUPS=("$CGROUP_ROOT/$name")
}

container_exists() { [[ -d ${CGROUPS[0]} ]]; }

# join_cgroups [CHILD]: moves the calling shell there.
join_cgroups() {
  local dir pid=$BASHPID
  for dir in "${CGROUPS[@]}"; do echo "$pid" >"$dir/${1-}/cgroup.procs"; done
}

# detach NAME COMMAND...: becomes COMMAND, with its output in the log and nothing of the caller's
# left open, or a pipe to this script would not end while the sandbox is up.
detach() {
  local name=$1 fd
  shift
  exec </dev/null &>>"$DIR/log/$name.out"
  for fd in /proc/self/fd/*; do
    fd=${fd##*/}
    ((fd < 3)) || exec {fd}>&-
  done
  cd /
  exec env --ignore-environment --default-signal PATH="$PATH" setsid "$@"
}

holder_pid() { cat "$DIR/run/holder.pid"; }

holder_is_ready() {
  local name
  name=$(cat "/proc/$(holder_pid)/comm" 2>/dev/null) ||
    die "cannot create namespaces: $(cat "$DIR/log/holder.out")"
  [[ $name == sleep ]]
}

# One idle process keeps the namespaces alive: a network for the emulated boards, and for the
# daemons mounts of their own and a host name, localhost, whose address they bind to.
create_container() {
  local dir setup='echo localhost >/proc/sys/kernel/hostname'
  for dir in "${CGROUPS[@]}"; do
    mkdir "$dir" "$dir/daemons" || die "cannot create the cgroup $dir"
  done
  [[ -z $UNIFIED ]] || setup+=" && umount --lazy $UNIFIED && mount -t cgroup2 none $UNIFIED"
  if ! is_cgroup_v2; then
    mkdir "$DIR/cgroup"
    for dir in "${CGROUPS[@]}"; do ln -s "$dir" "$DIR/cgroup/$(basename "${dir%/*}")"; done
  fi
  (
    join_cgroups
    detach holder unshare --net --uts --cgroup --mount --propagation slave \
      sh -c "$setup && exec sleep infinity"
  ) &
  echo $! >"$DIR/run/holder.pid"
  disown
  wait_until "the namespaces" holder_is_ready
  # With cgroup v2, a cgroup that hands controllers down may hold no process itself.
  for dir in "${CGROUPS[@]}"; do holder_pid >"$dir/daemons/cgroup.procs"; done
}

# spawn NAME COMMAND...: starts a daemon inside the sandbox.
spawn() {
  local name=$1 home=daemons
  shift
  # With cgroup v2, a starting slurmd moves every process of its cgroup, and fails if one has ended.
  if is_cgroup_v2; then
    home=$name.$SRANDOM
    mkdir "${CGROUPS[0]}/$home"
  fi
  (
    join_cgroups "$home"
    detach "$name" nsenter --target "$(holder_pid)" --uts --cgroup --mount "$@"
  ) &
  echo $! >"$DIR/run/$name.pid"
  disown
}

# in_container COMMAND...: in the boards' network, and with the daemons' mounts.
in_container() { nsenter --target "$(holder_pid)" --net --mount "$@"; }

# in_board_network COMMAND...: runs it with that network's own /sys.
in_board_network() {
  nsenter --target "$(holder_pid)" --net unshare --mount \
    sh -c 'mount -t sysfs none /sys && exec "$@"' - "$@"
}

# Sets PIDS to the sandbox's processes. It starts no program, since it is polled.
list_processes() {
  local file
  PIDS=()
  for file in "${CGROUPS[0]}"/**/cgroup.procs; do
    mapfile -t -O "${#PIDS[@]}" PIDS <"$file" || true
  done 2>/dev/null
}

# Succeeds once nothing is left.
sweep_container() {
  local dir state
  list_processes
  ((${#PIDS[@]} == 0)) || kill -KILL "${PIDS[@]}" 2>/dev/null
  for dir in "${CGROUPS[@]}"; do
    [[ -d $dir ]] || continue
    # A suspended job is frozen, and does not die until it is thawed.
    while read -r state; do
      echo THAWED >"$state"
    done < <(find "$dir" -name freezer.state) 2>/dev/null
    find "$dir" -depth -type d -exec rmdir {} + 2>/dev/null || return 1
  done
}

destroy_container() {
  local pids deadline
  list_processes
  pids=${PIDS[*]}
  wait_until "the sandbox's processes to end" sweep_container
  # ps lists them until init has reaped them. Some containers' init never does.
  deadline=$((SECONDS + 5))
  while [[ -n $pids && $(ps --format stat= --pid "$pids") == *Z* ]] && ((SECONDS < deadline)); do
    sleep 0.25
  done
}
