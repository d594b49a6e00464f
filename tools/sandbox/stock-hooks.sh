# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The Prolog and the Epilog of a stock sandbox. They do to the emulated boards what sfpgad would.

HARDWARE=$DIR/hardware/$SLURMD_NODENAME
JOB_UNITS=$DIR/spool/$SLURMD_NODENAME/units.$SLURM_JOB_ID

log_event() { echo "${EPOCHREALTIME/,/.} $SLURMD_NODENAME $*" >>"$DIR/events.log"; }

# The numbers and ranges of the job's units here. Slurm tells a Prolog only those of GPUs.
allocated_ranges() {
  local nodes rest
  scontrol --details show job "$SLURM_JOB_ID" | while read -r nodes rest; do
    [[ $nodes == Nodes=* && $rest == *IDX:* ]] || continue
    [[ $nodes == "Nodes=$SLURMD_NODENAME" ]] ||
      scontrol show hostnames "${nodes#*=}" | grep -qx "$SLURMD_NODENAME" || continue
    grep -oP 'fpga[^(]*\(IDX:\K[-,0-9]+' <<<"$rest"
  done
}

# The design is the job's --comment.
prolog() {
  local units ranges range index name folder design=${SLURM_JOB_COMMENT:-design1}
  mapfile -t units <"$DIR/etc/units"
  ranges=$(allocated_ranges)
  for range in ${ranges//,/ }; do
    for ((index = ${range%-*}; index <= ${range#*-}; index++)); do
      read -r _ name folder <<<"${units[index]}"
      echo "$name $folder" >>"$JOB_UNITS"
      echo "${design//[^[:print:]]/?}" >"$HARDWARE/$folder/design"
      sleep "${LOAD_MS}e-3"
      log_event "$name load ${design//[^[:print:]]/?}"
    done
  done
}

epilog() {
  local name folder parts part
  [[ -e $JOB_UNITS ]] || return 0
  while read -r name folder; do
    parts=("$HARDWARE/$folder")
    [[ $name == *r* ]] || parts+=("$HARDWARE/${folder%/*}"/region*)
    rm -f "${parts[@]/%//design}"
    log_event "$name blank"
    log_event "$name reset"
    for part in "${parts[@]}"; do
      [[ ! -d $part ]] || truncate --size 1M /dev/stdout >"$part/memory"
    done
    log_event "$name scrub"
  done <"$JOB_UNITS"
  rm "$JOB_UNITS"
}
