# SPDX-License-Identifier: GPL-2.0-or-later
# The modelled DFL cards, under the kernel's own drivers.
# shellcheck disable=SC2034 # the tests read them

SINGLE=0000:00:04.0 DUAL=0000:00:05.0 BARE=0000:00:06.0 LENT=0000:00:07.0

load_dfl_modules() { load_modules dfl-{fme-mgr,fme-br,fme-region,fme,afu,emif,pci}; }

write_designs() {
  local name
  for name in blank scrub fft fir corrupt; do gbs_image $name >$name.gbs; done
}

# port_node ADDRESS [ID]
port_node() {
  local id
  id=$(grep -lx "${2:-0}" "/sys/bus/pci/devices/$1"/fpga_region/*/dfl-port.*/id)
  echo "/dev/$(basename "${id%/*}")"
}

# loaded PORT DESIGN: the event of a load whose bytes all arrived.
loaded() { echo "port $1 load $2 $(tail --bytes 64 "$2.gbs" | sha256sum | cut -c -8)"; }

# card_work CARD: its log without the reset bit.
card_work() { grep -v ' reset$' "$BENCHES/$1/events" | paste --serial --delimiters ';'; }

# port_runs CARD PORT: whether the card last saw its reset bit fall.
port_runs() { [[ $(grep "^port $2 .* reset$" "$BENCHES/$1/events" | tail -n 1) == *'out of reset' ]]; }

id_of() { uuid_of "$1" | tr -d -; }
