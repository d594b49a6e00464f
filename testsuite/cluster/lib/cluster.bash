# SPDX-License-Identifier: GPL-2.0-or-later
# Helpers for tests against a sandbox. scripts/check puts sfpga-sandbox on PATH.
# Each file has a sandbox of its own, and each test leaves its queue empty.

bats_require_minimum_version 1.5.0
bats_load_library bats-support
bats_load_library bats-assert
# shellcheck source=testsuite/cluster/lib/waiting.bash
. "${BASH_SOURCE[0]%/*}/waiting.bash"

# start_sandbox OPTION...: for setup_file. Not in bats's own folder, which only root can enter.
start_sandbox() {
  [[ ${1-} == --stock ]] || set -- --set JobSubmitPlugins=audit,fpga "$@"
  SANDBOX=$(mktemp --directory /tmp/sfpga-test.XXXXXX)
  export SANDBOX
  sfpga-sandbox up "$SANDBOX" --defaults "$@" || return
  use_sandbox "$SANDBOX"
  cp "${BASH_SOURCE[0]%/*}"/../jobs/* "$WORK"
  cp "$SFPGA_TEST_PLUGINS/../frames" "$WORK"
  chmod 755 "$WORK"/*
  # A step sees only its own nodes in dev. These links let it try the others, which must be denied.
  [[ $* == *--no-slurmd* ]] || cp --archive --link "$SANDBOX/dev" "$SANDBOX/all-dev"
  cp -a "$SANDBOX/etc" "$BATS_FILE_TMPDIR/etc"
}

use_sandbox() {
  export WORK=$1/work
  # shellcheck source=/dev/null
  . "$1/env"
}

setup() { cd "$WORK" || return; }

teardown() { end_test; }

end_test() {
  local hung
  hung=$(find "$SANDBOX/hardware" -name fault -exec grep hang {} + || true)
  [[ -n ${BATS_TEST_COMPLETED-} ]] || show_cluster
  audit || true # The test may have left slurmctld down, or without the plugin.
  find "$SANDBOX/hardware" -name fault -delete
  end_hang
  restore_settings
  cancel_all
  # A load outlives its job, and would hang again at the next test's fault.
  mend_units
  [[ -z $hung ]] || await_all_clean
  resume_nodes
  audit || fail 'slurmctld did not audit itself' || return
  assert_equal "$(take_audit_findings)" ''
}

# Has slurmctld compare its books with its jobs.
audit() {
  local name=audit:$SRANDOM
  [[ $(timeout "$PATIENCE" sbatch --test-only --job-name "$name" --wrap true 2>&1) == *'the audit has begun'* ]] &&
    wait_for grep -qs "finished $name$" "$SANDBOX"/log/{slurmctld,backup}.log
}

# Until slurmctld knows of no unit that is out of service or being cleaned.
mend_units() { wait_for all_units_are_mended; }

# Takes out of a node's Extra what is only on its way to the history.
without_history() { sed -E 's/,"past_orders":\[(\{[^}]*\},?)*\]|,"noted":[0-9]+//g'; }

all_units_are_mended() {
  local node unit
  if grep -qrs '"ailment":"[^d]' "$SANDBOX"/state/node*/faults; then sfpga health; fi
  # Readings stay for good, and jobs that were given up for ten minutes. A write has "freed" until
  # slurmctld has taken it.
  scontrol show nodes | without_history | sed -E 's/,"shells":\{[^}]*\}//' |
    grep -qP '"freed":|"fpga":\{"version":1(?!(,"given_up":\[[^]]*\])?(,"readings"|\}))' || return 0
  sfpga list --json | jq --raw-output '.units[] | select(.state == "offline" and .since) | "\(.node) \(.unit)"' |
    while read -r node unit; do sfpga resume "$node" "$unit"; done
  return 1
}

# write_extra NODE TEXT: as the manual tells a site's script to, so that the node cannot undo it.
write_extra() { flock "$SANDBOX/run/$1/extra.lock" scontrol update "nodename=$1" "extra=$2"; }

# unit_field NODE UNIT KEY: of what `sfpga list` tells any user.
unit_field() {
  other_user sfpga list --json | jq --raw-output ".units[] | select(.node == \"$1\" and .unit == \"$2\") | .$3"
}

# await_unit NODE UNIT STATE
await_unit() { wait_for prints "$3" unit_field "$1" "$2" state; }

restarts_of() { scontrol show job "$1" | grep -oP 'Restarts=\K[0-9]+'; }

# Prints those that no test has taken yet.
take_audit_findings() {
  local taken=$BATS_FILE_TMPDIR/findings all
  all=$(grep -hs 'fpga: audit' "$SANDBOX"/log/{slurmctld,backup}.log || true)
  touch "$taken"
  grep -vxFf "$taken" <<<"$all" || true
  echo "$all" >"$taken"
}

# After a kill of slurmctld, 24.11 can take back the licences of a job that it holds to be running.
assert_only_licences_were_miscounted() {
  local excused='^$'
  [[ $(sinfo --version) != *' 24.11.'* ]] || excused='the count of the licence .* too low'
  audit
  assert_equal "$(take_audit_findings | grep -v "$excused")" ''
}

teardown_file() {
  sfpga-sandbox down "$SANDBOX"
  [[ -n ${SFPGA_TEST_KEEP-} ]] || rm -rf "$SANDBOX"
}

show_cluster() {
  squeue --states all --format '%i %T %N %b %r' | tail -n 20
  sinfo --Node --format '%N %T %E'
  tail -n 15 "$SANDBOX"/log/{slurmctld.log,slurmd-node1.log,sfpgad-node1.out}
}

as() {
  timeout --foreground "$PATIENCE" \
    setpriv --reuid "$1" --regid "$(id --group "$1")" --clear-groups "${@:2}"
}
# Not nobody: Slurm 26.05 keeps that name for itself.
user() { as daemon "$@"; }
other_user() { as bin "$@"; }

job_field() { squeue --noheader --states all --jobs "$1" --format "$2"; }
state_of() { job_field "$1" %T; }
await_state() { wait_for prints "$2" state_of "$1"; }

# Slurm gives a reason only after its scheduler has looked at the job and passed it over.
await_pending() { wait_for prints "PENDING ${2:-Resources}" job_field "$1" '%T %r'; }

submit() { user sbatch --parsable "$@"; }
allocate() { user salloc --no-shell "$@" 2>&1 | grep -oP 'Granted job allocation \K[0-9]+'; }

# submit_holder OPTION...: a job that runs ./probe on each of its nodes and then stays.
submit_holder() { submit "$@" hold; }
await_holder() { wait_for test -e "$WORK/holding.$1"; }

start_holder() {
  local job
  job=$(submit_holder "$@") && await_holder "$job" && echo "$job"
}

# start_obedient OPTION...: a running job whose batch script runs what in_job gives it.
start_obedient() {
  local job
  job=$(submit "$@" obey) && in_job "$job" true && echo "$job"
}

give_order() { echo "$2" >"$WORK/draft.$1" && chown daemon "$WORK/draft.$1" && mv "$WORK"/{draft,order}."$1"; }

await_order() {
  wait_for test ! -e "$WORK/order.$1" && cat "$WORK/output.$1" && return "$(<"$WORK/code.$1")"
}

# in_job JOB COMMAND: gives its output and its exit code.
in_job() { give_order "$@" && await_order "$1"; }

# adopted JOB NODE USER COMMAND: as after pam_slurm_adopt, which moves the session into the cgroups of
# the job's extern step. It has none of Slurm's variables.
adopted() (
  local pid=$BASHPID extern path
  extern=$(jq --slurp "first(.[].data.units[].owner | select(.job.id == $1)).process.pid" "$SANDBOX/state/$2"/ledger/*)
  for path in $(adoptive_cgroups "$extern"); do echo "$pid" >"$path/cgroup.procs"; done
  "$3" env --ignore-environment "PATH=$PATH" "SLURM_CONF=$SLURM_CONF" bash -c "$4"
)

adoptive_cgroups() {
  if [[ -e /sys/fs/cgroup/cgroup.controllers ]]; then
    sed -n 's,^0::,/sys/fs/cgroup,p' "/proc/$1/cgroup"
  else
    sed -nE 's,^[0-9]+:(devices|freezer):,/sys/fs/cgroup/\1,p' "/proc/$1/cgroup"
  fi
}

# as_login USER COMMAND...: on the sandbox's nodes, in no job.
as_login() (
  echo "$BASHPID" >"$(findmnt -nfo TARGET -t cgroup2)$(sed -n 's/^0:://p' "/proc/$(<"$SANDBOX/run/holder.pid")/cgroup")/cgroup.procs"
  "$@"
)

# Until sfpgad has nothing left to clean, so that the hardware's log is quiet.
await_all_clean() { wait_for prints '' grep -rlE '"state":"(dirty|used)"' "$SANDBOX"/state/node*/ledger; }

# blank_boards NODE COUNT: a job without a design has all its boards. So no design is kept there, and
# the next job's units do not depend on earlier tests.
blank_boards() { srun --quiet --nodelist "$1" "--gres=fpga:board:$2" true && await_all_clean; }

# seen JOB KEY [NODE]: a line of what a holder's probe printed there, or on each node.
seen() {
  # shellcheck disable=SC2086 # the default is a glob
  sed -n "s/^$2=//p" "$WORK/seen.$1."${3:-*}
}

units_of() { for job; do seen "$job" UNITS; done | xargs; }

# batch OPTION... --wrap COMMAND: waits for the job, and prints its output.
batch() {
  local job
  job=$(submit "$@") && await_state "$job" COMPLETED && cat "slurm-$job.out"
}

# Has a holder probe again, and waits for the result.
probe_again() {
  rm "$WORK/holding.$1"
  await_holder "$1"
}

finish() {
  touch "$WORK/end.$1"
  await_state "$1" COMPLETED
}

cancel_all() {
  squeue --noheader --states PENDING --format %F | sort -u | xargs --no-run-if-empty scancel --quiet
  squeue --noheader --format %A | xargs --no-run-if-empty scancel --quiet
  wait_for prints '' squeue --noheader
}

sandbox() { sfpga-sandbox "$1" "$SANDBOX" "${@:2}"; }

# Slurm's daemons execute themselves again, and each slurmd does so after scontrol has returned.
reconfigure() {
  local node
  local -A starts=()
  for node in $(sinfo --noheader --Node --format %N --responding); do
    starts[$node]=$(slurmd_starts "$node")
  done
  scontrol reconfigure
  for node in "${!starts[@]}"; do wait_for slurmd_has_restarted "$node" "${starts[$node]}"; done
}

slurmd_starts() { grep -c 'slurmd started on' "$SANDBOX/log/slurmd-$1.log"; }
slurmd_has_restarted() {
  (($(slurmd_starts "$1") > $2)) && prints '*SlurmdStartTime=2*' scontrol show node "$1"
}

# edit FILE SED-SCRIPT: changes a file in the sandbox's etc, until the test ends.
edit() {
  local file=$SANDBOX/etc/$1
  sed --regexp-extended "$2" "$file" >"$file.new"
  ! cmp --silent "$file" "$file.new" || fail "'$2' changes nothing in $1" || return
  mv "$file.new" "$file"
}

# append FILE LINE...: likewise. Slurm's daemons take the last value of a setting.
append() { printf '%s\n' "${@:2}" >>"$SANDBOX/etc/$1"; }

# set_site|set_model|set_pool 'KEY: VALUE'...: in fpga.yaml at its top, in each emulated model, or in the pool.
set_site() { set_keys '' '^version:' "$@"; }
set_model() { set_keys '    ' '^    backend: emulator' "$@"; }
set_pool() { set_keys '    ' '^    model: net' "$@"; }

set_keys() {
  local line
  for line in "${@:3}"; do edit fpga.yaml "/^$1${line%%:*}:/d; s|$2.*|&\n$1$line|" || return; done
}

# use_site 'KEY: VALUE'...: the same, and in force at once.
use_site() { set_site "$@" && restart_all; }

# For the tests of faults that only a probe finds, which would otherwise wait half a minute for each.
probe_often() {
  edit fpga.yaml 's/^    backend: (emulator|command)/&\n    probe_interval: 2/'
  ! grep -q ^pools: "$SANDBOX/etc/fpga.yaml" || set_pool 'grace: 4'
}

# The keys that make a model in write_site an emulated one.
emulated() { echo "backend: emulator, emulator: {hardware_dir: $SANDBOX/hardware, device_dir: $SANDBOX/dev}"; }

# write_site: replaces fpga.yaml from its models on by its input, and tells slurm.conf.
write_site() {
  sed -i '/^models:/,$d' "$SANDBOX/etc/fpga.yaml"
  cat >>"$SANDBOX/etc/fpga.yaml"
  update_node_lines
}

update_node_lines() {
  local node settings
  while read -r node settings; do
    for node in $(scontrol show hostnames "${node#*=}"); do
      sed -i "/^NodeName=$node /s/Gres=.*/$settings/" "$SANDBOX/etc/slurm.conf"
    done
  done < <(sfpga config | grep ^NodeName)
}

nodes() { ls "$SANDBOX/spool"; }

restart_all() {
  local node
  sandbox restart controller
  for node in $(nodes); do
    [[ $node == cpu* && ! -e $SANDBOX/run/sfpgad-$node.pid ]] || sandbox restart "$node/sfpgad"
    sandbox restart "$node"
  done
}

use_job_containers() {
  if [[ $(sinfo --version | cut -d ' ' -f 2) < '25.11.' ]]; then
    append slurm.conf JobContainerType=job_container/tmpfs
  else
    append slurm.conf NamespaceType=namespace/tmpfs
  fi
  mkdir -p "$SANDBOX/scratch"
  append job_container.conf AutoBasePath=true "BasePath=$SANDBOX/containers/%n Dirs=$SANDBOX/scratch"
  "$SFPGA_TEST_PLUGINS/../fresh_ids"
  restart_all
}

# For setup_file: applies its changes, and makes them what each test starts from.
keep_settings() {
  rm -r "${BATS_FILE_TMPDIR:?}/etc"
  cp -a "$SANDBOX/etc" "$BATS_FILE_TMPDIR"
  restart_all
  resume_nodes
}

restore_settings() {
  diff --recursive --brief "$BATS_FILE_TMPDIR/etc" "$SANDBOX/etc" >/dev/null && return 0
  rm -r "${SANDBOX:?}"/etc/*
  cp -a "$BATS_FILE_TMPDIR/etc" "$SANDBOX"
  restart_all
}

# assert_idle [SINFO-OPTION...]: a node stays "planned" for a job that has waited until backfill next runs.
assert_idle() { assert_equal "$(sinfo --noheader --format %T "$@" | sed 's/^planned$/idle/' | sort -u)" idle; }

# A node that has registered with other GRES than slurmctld expected is drained.
resume_nodes() { wait_for none_is_out_of_service; }

none_is_out_of_service() {
  local out
  out=$(sinfo --noheader --Node --states drain,down,no_respond --format %N | sort -u | paste -sd ,)
  [[ -z $out ]] && return 0
  scontrol update "nodename=$out" state=resume
  return 1
}

# Slurm itself forgets what it has not saved when it is killed.
await_saved_state() {
  touch "$WORK/saved-since"
  scancel "$(submit --hold --wrap true)"
  wait_for test "$SANDBOX/state/slurmctld/job_state" -nt "$WORK/saved-since"
}

kill_controller() {
  await_saved_state
  sandbox restart controller --kill
}

# kill_daemon NAME: and leaves it down.
kill_daemon() {
  local pid
  pid=$(<"$SANDBOX/run/$1.pid")
  kill -KILL "$pid"
  wait_for prints '' ps --no-headers --format pid --pid "$pid"
}

# Slurm lets a requeued job wait for two minutes. It fails one that starts in the same second.
restart_at_once() {
  await_state "$1" PENDING
  scontrol update "job=$1" starttime=now+2
}

# Whether so many tasks are blocked on node1, so that no launch is under way any more.
tasks_wait() {
  local inodes
  inodes=$(stat --format ':%i ' "$SANDBOX"/spool/node1/fpga/[0-9]*)
  (($(grep -F -- '->' /proc/locks | grep -cF "$inodes") == $1))
}

# hardware PATH: in the files of node1's first board.
hardware() { echo "$SANDBOX/hardware/node1/0000:3b:00.0/$1"; }

memory_is_wiped() { [[ -z $(tr -d '\0' <"$(hardware board/memory)") ]]; }

# Whether no process has that id any more, or only one that waits to be reaped.
is_gone() { ! grep -qs '^State:.[^Z]' "/proc/$1/status"; }

# events NODE UNIT: what the emulated hardware logged for it, an event on each line.
events() { sed -n "s/^[^ ]* $1 $2 //p" "$SANDBOX/events.log"; }

# on_terminal COMMAND: what it shows there, with the escape character as ^[ and a return as ^M.
on_terminal() { TERM=xterm script --quiet --return --command "$1" /dev/null </dev/null | cat -v; }

# assert_distinct WORD...
assert_distinct() { assert_equal "$(printf '%s\n' "$@" | sort | uniq --repeated)" ''; }

# refused TEXT OPTION...: sbatch refuses the job, and says TEXT.
refused() {
  run submit "${@:2}" --wrap true
  assert_failure
  assert_output --partial "$1"
}

# hang_folder FOLDER killable|unkillable: for the sandbox's jobs, until end_hang.
hang_folder() {
  mkdir -p "$1"
  rm -f hung
  nsenter --target "$(<"$SANDBOX/run/holder.pid")" --mount /usr/bin/python3 -IS \
    "$BATS_TEST_DIRNAME/lib/hung_mount.py" "$WORK/$1" "$WORK/hung" "$2" &>/dev/null 3>&- &
  echo $! >"$BATS_FILE_TMPDIR/hang"
  wait_for test -e hung
}
end_hang() {
  [[ ! -e $BATS_FILE_TMPDIR/hang ]] || { kill "$(<"$BATS_FILE_TMPDIR/hang")" && rm "$BATS_FILE_TMPDIR/hang"; }
}

# Writes bad.rbf, which passes every check and which the emulated boards refuse.
write_bad_design() { user sh -c 'echo "A corrupt bitstream" >bad.rbf'; }

# await_start_at_end_of JOB OTHER: as backfill expects it.
await_start_at_end_of() {
  wait_for prints "$(job_field "$2" %e)" squeue --noheader --start --jobs "$1" --format %S
}

drop_select_plugin() { edit slurm.conf 's/^PluginDir=[^:]*:/PluginDir=/' && reconfigure; }

# The folder of all our plugins but the select plugin.
our_plugins() { sfpga config | sed -n 's|^required \(.*\)/spank_fpga.so|\1|p'; }
