#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The manual, the installed manual pages and the completion, against the programs themselves.

# bats file_tags=area:shipped

load lib/hardware

PREFIX=$(dirname "$(command -v sfpga)")/..
CHECKOUT=$BATS_TEST_DIRNAME/../..

page() { groff -man -Tascii -P-cbou -rLL=2000n "$PREFIX"/share/man/man?/"$1"; }

# assert_mentions TEXT WORD...
assert_mentions() {
  local word missing=()
  (($# > 3)) || fail "too few words to look for: ${*:2}" || return
  for word in "${@:2}"; do grep -qE -- "(^|[^a-z_-])$word([^a-z_-]|\$)" <<<"$1" || missing+=("$word"); done
  assert_equal "${missing[*]}" ''
}

# offered WORD...: what Tab gives for the last of them.
offered() {
  # shellcheck source=etc/completion/sfpga
  . "$PREFIX/share/bash-completion/completions/sfpga"
  COMP_WORDS=(sfpga "$@") COMP_CWORD=$#
  _sfpga sfpga "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}" || return
  echo "${COMPREPLY[*]}"
}

@test "each page is installed, has this installation's paths, and gives no warning" {
  for name in man1/sfpga{,-sandbox}.1 man5/{fpga.yaml,slurm-fpga-formats}.5 man7/slurm-fpga{,-programs}.7 man8/sfpgad.8; do
    run -0 groff -man -ww -z "$PREFIX/share/man/$name"
    assert_output ''
    run -1 grep -E '@[a-zA-Z_]+@' "$PREFIX/share/man/$name"
  done
  assert [ -e "$(page slurm-fpga.7 | sed -n 's/^ *required //p')" ]
}

@test "the pages have every subcommand and option" {
  read -ra commands <<<"$(offered '')"
  assert_mentions "$(page sfpga.1)" "${commands[@]}"
  for command in "${commands[@]}" 'links set' 'catalog add'; do
    read -ra words <<<"$command"
    read -ra options <<<"$(offered "${words[@]}" --)"
    assert_mentions "$(page sfpga.1)" "$command" "${options[@]}"
  done
  mapfile -t options < <("$PREFIX/sbin/sfpgad" --help | grep -oE -- '--[a-z-]+')
  assert_mentions "$(page sfpgad.8)" "${options[@]}"
  mapfile -t options < <(sfpga-sandbox --help 2>&1 | grep -oE -- '--[a-z-]+')
  assert_mentions "$(page sfpga-sandbox.1)" "${options[@]}"
}

# keys_read_by GREP-OPTION: those of the YAML maps in the sources that do, or do not, read a bundle's images.
keys_read_by() {
  grep -r --include '*.cc' --null "$1" -F '"images"' "$CHECKOUT/src" |
    xargs --null grep -hzoP '(\.map\(|Strings keys)\s*\{[^}]*\}' | grep -aoP '"\K[a-z_]+(?=")' | sort -u
}

@test "the manual has every key of fpga.yaml and of a bundle, and fpga.yaml(5) is made from it" {
  mapfile -t keys < <(keys_read_by --files-without-match)
  # shellcheck disable=SC2016 # the backquotes are Markdown's
  assert_mentions "$(grep -oE '`[A-Za-z_.]+`' "$CHECKOUT/doc/fpga-yaml.md")" "${keys[@]}"
  assert_mentions "$(page fpga.yaml.5)" "${keys[@]}"
  mapfile -t keys < <(keys_read_by --files-with-matches)
  assert_mentions "$(page slurm-fpga-formats.5)" "${keys[@]}"
}

# anchors PAGE: as a forge makes them of its headings.
# shellcheck disable=SC2016 # the backquotes are Markdown's
anchors() { sed -E '/^```/,/^```/d; /^#+ /!d; s/^#+ //; s/[^[:alnum:]_ -]//g; s/ /-/g; s/.*/\L&/' "$1"; }

@test "each link of the manual leads to a page and a heading that exist" {
  local page link target broken=() count=0
  for page in "$CHECKOUT"/*.md "$CHECKOUT"/doc/*.md; do
    while read -r link; do
      target=${page%/*}/${link%%#*} count=$((count + 1))
      [[ $link != '#'* ]] || target=$page
      [[ -f $target && ($link != *'#'* || $'\n'$(anchors "$target")$'\n' == *$'\n'"${link#*#}"$'\n'*) ]] ||
        broken+=("${page##*/}:$link")
    done < <(grep -oP '\]\(\K[^):]+(?=\))' "$page")
  done
  assert_equal "${broken[*]}" ''
  assert [ "$count" -gt 50 ]
}

@test "each page that the code, the examples or the manual pages name exists" {
  local name missing=()
  while read -r name; do
    [[ -f $CHECKOUT/doc/$name || -f $CHECKOUT/$name ]] || missing+=("$name")
  done < <(cd "$CHECKOUT" && grep -rhIoE '[A-Za-z][A-Za-z\\-]*\.md\b' debian etc man scripts src testsuite tools ./*.spec | sed 's/\\//g' | sort -u)
  assert_equal "${missing[*]}" ''
}

@test "Tab completes subcommands, options and their values" {
  assert_equal "$(offered re)" 'report reset resume'
  assert_equal "$(offered catalog re)" 'remove revoke'
  assert_equal "$(offered list --s)" '--state --summary'
  assert_equal "$(offered health --n)" '--node'
  assert_equal "$(offered list --state u)" 'used unhealthy'
  assert_equal "$(offered list --state = free,b)" 'free,blocked'
  assert_equal "$(offered report --by =)" 'user account design node unit model'
  assert_equal "$(SLURM_FPGA_UNITS=b0r0,b1 offered load fft b)" 'b0r0 b1'
  assert_equal "$(offered links '')" 'show set'
}

@test "Tab completes the catalogue's names" {
  echo design >fft.rbf
  write_config 'backend: emulator, emulator: {hardware_dir: /none, device_dir: /none}' 3b:00.0
  echo "catalog: {fft: $PWD/fft.rbf}" >>fpga.yaml
  assert_equal "$(offered load f) $(offered load fft,f)" 'fft fft,fft'
}

@test "the programs tell their Slurm, and exit with 2 on wrong usage" {
  for program in sfpga "$PREFIX/sbin/sfpgad"; do
    run -0 "$program" --version
    assert_output --regexp '^slurm-fpga [0-9.]+ for Slurm 2[0-9]\.(05|11)\.[0-9]+$'
    run -2 "$program" --no-such-option
  done
}
