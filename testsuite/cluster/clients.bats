#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# However and wherever a job is submitted, it gets the design that it names, or is refused.
# shellcheck disable=SC2016,SC2088 # the jobs expand their own variables, and we expand the tilde

# bats file_tags=area:submitting

load lib/cluster

setup_file() {
  start_sandbox --nodes 2 --boards 2 --regions 0 --pool-board 1 --set ScronParameters=enable
  mkdir "$WORK"/{sub,'other,%a',home}
  for folder in . sub 'other,%a' home; do
    for name in k k1 k2; do echo "$folder/$name" >"$WORK/$folder/$name.rbf"; done
  done
  chmod 777 "$WORK"/{sub,'other,%a'}
}

teardown() {
  scrontab -r
  end_test
}

LOADED='IFS=,; cat $SLURM_FPGA_BITSTREAM'
BOARD=--gres=fpga:board:1

# loaded OPTION...: what a batch job with these finds in its units.
loaded() { submit --wait --output "$WORK/loaded" "$@" --wrap "$LOADED" >/dev/null && xargs <loaded; }

# write_script LINE...: one that prints the design in its unit, and then its own k.rbf.
write_script() { printf '%s\n' '#!/bin/sh' "$@" 'cat $SLURM_FPGA_BITSTREAM k.rbf' >script; }

@test "a relative path starts where the job does, however that is given" {
  assert_equal "$(loaded $BOARD --fpga-bitstream=k.rbf -D sub)" sub/k
  assert_equal "$(loaded --gres=fpga:board:2 --chdir "$WORK/other,%a" --fpga-bitstream=./k1.rbf,../k2.rbf)" 'other,%a/k1 ./k2'
  write_script "#SBATCH $BOARD --fpga-bitstream=k.rbf --output=$WORK/both" '#SBATCH -D sub'
  submit --wait script
  assert_equal "$(xargs <both)" 'sub/k sub/k'
  # Not every Slurm reads this variable.
  SBATCH_CHDIR=home submit --wait script
  assert_equal "$(uniq both | wc -l)" 1
  assert_equal "$(user srun --quiet -D sub $BOARD --fpga-bitstream=k.rbf sh -c "$LOADED")" sub/k
  assert_equal "$(SLURM_WORKING_DIR=sub user srun --quiet $BOARD --fpga-bitstream=k.rbf sh -c "$LOADED")" sub/k
  assert_equal "$(user salloc --quiet -D sub $BOARD --fpga-bitstream=k.rbf srun sh -c "$LOADED")" sub/k
}

@test "so does that of each task of an array, of each component, of a slot, and of a file that is yet to be made" {
  submit --wait --array=1-2 -D sub --output task%a $BOARD --fpga-bitstream=k%a.rbf --wrap "$LOADED"
  assert_equal "$(cat sub/task[12] | xargs)" 'sub/k1 sub/k2'

  run -0 user srun --quiet -D sub $BOARD --fpga-bitstream=k.rbf sh -c "$LOADED" : -D home $BOARD --fpga-bitstream=k.rbf sh -c "$LOADED"
  assert_equal "$(sort <<<"$output" | xargs)" 'home/k sub/k'
  run -0 user salloc --quiet -D sub $BOARD --fpga-bitstream=k.rbf : $BOARD --fpga-bitstream=k.rbf \
    srun --het-group=1 sh -c "$LOADED k.rbf"
  assert_equal "$(uniq <<<"$output" | wc -l) ${#lines[@]}" '1 2'
  submit --wait -D sub --output het $BOARD --fpga-bitstream=k1.rbf : $BOARD --fpga-bitstream=k2.rbf \
    --wrap "srun --het-group=0,1 sh -c '$LOADED'"
  assert_equal "$(sort sub/het | xargs)" 'sub/k1 sub/k2'

  job=$(submit --wait -D sub $BOARD --fpga-remote=lab --fpga-remote-bitstream=k.rbf --wrap true)
  assert_regex "$(scontrol show job "$job")" "\"remote\":.*$(sha256sum <sub/k.rbf | cut -c 1-64)"

  job=$(submit --hold -D sub $BOARD --fpga-bitstream=later.rbf --fpga-bind=start --wrap "$LOADED")
  echo right >sub/later.rbf && echo wrong >later.rbf
  scontrol release "$job"
  await_state "$job" COMPLETED
  assert_equal "$(<"sub/slurm-$job.out")" right
}

@test "a file that is only where the job is submitted is not taken for the job's" {
  echo here >only.rbf
  refused "'only.rbf' is not in '$WORK/sub', where the job starts; for the one in this folder, write '$WORK/only.rbf'" \
    -D sub $BOARD --fpga-bitstream=only.rbf
  run -0 submit --hold -D sub $BOARD --fpga-bitstream=only.rbf --fpga-bind=start --wrap true
  assert_output --partial "warning: --fpga-bitstream: 'only.rbf' is not in '$WORK/sub'"
}

@test "a tilde means the user's home, in an option, a script and a job" {
  export HOME=$WORK/home
  assert_equal "$(loaded --gres=fpga:board:2 -D sub --fpga-bitstream=~/k1.rbf,~/k2.rbf)" 'home/k1 home/k2'
  assert_equal "$(loaded $BOARD --fpga-bitstream=~/k.rbf --fpga-bind=start)" home/k
  write_script "#SBATCH $BOARD --fpga-bitstream=~/k.rbf --output=both"
  submit --wait script
  assert_equal "$(xargs <both)" 'home/k ./k'
  run -0 user srun --quiet -D sub --gres=fpga:board:2 sh -c 'sfpga load --json --all-nodes k.rbf,~/k.rbf | jq -r ".units[].bitstreams[]" | xargs cat'
  assert_output $'sub/k\nhome/k'

  up=$(realpath --relative-to ~bin "$WORK")
  assert_equal "$(loaded $BOARD "--fpga-bitstream=~bin/$up/k1.rbf")" ./k1
  refused "there is no user 'no-such-user'" $BOARD --fpga-bitstream=~no-such-user/k.rbf
  mkdir -m 700 roots
  own=~daemon
  for HOME in "$WORK/roots" ''; do refused "$own/k.rbf': No such file" $BOARD --fpga-bitstream=~/k.rbf; done
}

@test "with our line several times in plugstack.conf a job gets all that it asks for, and check names each" {
  plugin=$(cut -d ' ' -f 2 "$SANDBOX/etc/plugstack.conf")
  cp "$plugin" copy.so
  append plugstack.conf "required $plugin" 'include more*.conf'
  append more.conf '# a copy' "optional $WORK/copy.so"
  restart_all
  assert_equal "$(loaded $BOARD --fpga-bitstream=k.rbf)" ./k
  run -0 user salloc --quiet $BOARD --fpga-bitstream=k.rbf srun sh -c "$LOADED"
  assert_output ./k
  run -0 user srun --quiet -n2 $BOARD --fpga-bitstream=k1.rbf sh -c "$LOADED" : $BOARD --fpga-bitstream=k2.rbf sh -c "$LOADED"
  assert_equal "$(sort <<<"$output" | xargs)" './k1 ./k1 ./k2'
  run -0 user srun --quiet -N2 $BOARD --fpga-links=pair --fpga-remote=lab printenv SLURM_FPGA_LINKS SLURM_FPGA_REMOTE_SLOTS
  assert_output --regexp 'node1:b.:ch0-node2:b.:ch0.*net0'

  run -1 sfpga check
  assert_line --partial "plugstack.conf:2 loads spank_fpga.so again, after $SANDBOX/etc/plugstack.conf:1; remove"
  assert_line --partial 'more.conf:2 loads spank_fpga.so again'
  assert_line '2 problems found'
}

@test "with our line optional, no job runs without its design either" {
  edit plugstack.conf s/required/optional/
  refused "'gone.rbf' is neither" $BOARD --fpga-bitstream=gone.rbf
  run ! user srun $BOARD --fpga-bitstream=gone.rbf --fpga-bind=start echo the task ran
  assert_output --partial 'No such file'
  refute_output --partial 'the task ran'
}

# install_crontab LINE...: root's, since Slurm logs in as its owner to get the environment.
install_crontab() { printf '%s\n' "$@" | scrontab -; }

@test "scrontab works, and refuses each of our options by name" {
  install_crontab '@yearly true' "#SCRON $BOARD" '@yearly true'
  assert_equal "$(squeue --noheader --sort i --format '%b %W' | xargs)" 'N/A (null) gres/fpga:board:1 fpga_channel:1'
  for option in --fpga-bitstream=design1 --fpga-bind=start --fpga-links=pair --fpgalink=pair --fpga-reload \
    --fpga-reuse --fpga-remote=lab --fpga-remote-bitstream=design1; do
    run -1 install_crontab "#SCRON $BOARD $option" '@yearly true'
    assert_output --partial "scrontab cannot pass ${option%=*} on to its job; let the entry's command be 'sbatch $option ...'"
  done
  # Its nodes could not report to slurmctld, and would wait for each other in vain.
  run -1 install_crontab "#SCRON $BOARD --nodes=2" '@yearly true'
  assert_output --partial 'on lines 1-2'
  assert_equal "$(squeue --noheader | wc -l)" 2
}

@test "an entry of scrontab can decline its partition's FPGAs" {
  use_site 'partitions: {fpga: {default_gres: "fpga:board:1"}}'
  install_crontab '@yearly true' '#SCRON --gres=none' '@yearly true'
  assert_equal "$(squeue --noheader --sort i --format %b | xargs)" 'gres/fpga:board:1 N/A'
}

@test "a client without our plugin gets its units, and is refused for an option that it cannot read" {
  cp "$SFPGA_TEST_PLUGINS/../api_client" .
  write_script '#SBATCH --comment="not --fpga-reload" # nor --fpga-reuse' 'echo $SLURM_FPGA_UNITS >units; exit' '#SBATCH --fpga-reuse'
  await_state "$(user ./api_client gres/fpga:board:1 <script)" COMPLETED
  assert_regex "$(<units)" '^b[01]$'
  for option in --fpga-bitstream=design1 --fpga-remote=lab --fpgalink=pair; do
    write_script '' "#SBATCH --time=1 $option"
    run -1 user ./api_client gres/fpga:board:1 <script
    assert_output --partial "the script has '$option', which only sbatch reads"
  done
  edit plugstack.conf 's/^/#/'
  run ! submit $BOARD script
  assert_output --partial "unrecognized option '--fpgalink=pair'"
}
