# shellcheck shell=bash disable=SC2154 # driver sets them
# SPDX-License-Identifier: GPL-2.0-or-later
# The part of `driver` that plays XRT's xocl and xclmgmt.

xocl_card() { dirname "$(dirname "$(folder_of "$1")")"; }

# xocl-load NODE XCLBIN forced|lazy
xocl_load() {
  local card uuid
  card=$(xocl_card "$1")
  uuid=$(od -An -tx1 -j 416 -N 16 "$2" | tr -d ' \n' | sed -E 's/(.{8})(.{4})(.{4})(.{4})/\1-\2-\3-\4-/')
  hang_if_told
  [[ $fault != busy ]] || exit "$EBUSY"
  [[ $3 == lazy && $(<"$card/xclbinuuid") == "$uuid" ]] && return
  [[ $fault == deaf ]] || echo "$uuid" >"$card/xclbinuuid"
  saw "${card##*/} load ${uuid%%-*}"
}

xocl_open() {
  echo "$1" >>"$host/opened"
  [[ $(<"$(xocl_card "$1")/dev_offline") == 0 ]] || exit "$ENXIO"
}

# renew FILE: as a new file, since a new attribute has a new inode number too.
renew() { mv --backup=numbered "$1" "$host/old-attribute" && cp "$host/old-attribute" "$1"; }

# xocl_away CARD NODE COMMAND...: the card's node and most of its attributes are gone meanwhile. The
# new node has the mode that our udev rules give it.
xocl_away() {
  local entries=(ready dev_offline xclbinuuid interface_uuids drm rom.u.1 xmc.u.1) numbers
  numbers=$(<"$1/drm/$2/dev")
  echo 1 >"$1/dev_offline"
  mkdir "$host/away.${1##*/}"
  (cd "$1" && mv "${entries[@]}" "$host/away.${1##*/}" 2>/dev/null)
  rm -f "$host/dev/dri/$2"
  "${@:3}"
  mknod -m 600 "$host/dev/dri/$2" c "${numbers%:*}" "${numbers#*:}"
  renew "$host/away.${1##*/}/ready"
  echo 00000000-0000-0000-0000-000000000000 >"$host/away.${1##*/}/xclbinuuid"
  mv "$host/away.${1##*/}"/* "$1" && rmdir "$host/away.${1##*/}"
  echo 0 >"$1/dev_offline"
}

# The user function's copy of the firewall's status stays as it is, and so does the design.
reset_bus() {
  sleep 0.2
  hang_if_told
  [[ $fault != refuse ]] || return 0
  renew "${1%1}0/icap.m.1/idcode"
  echo 0x0 >"${1%1}0/firewall.m.1/status"
  saw "${1##*/} reset"
}

# It returns at once, also if the management function is going to refuse. A shell with a device tree
# goes away a second time, to take that in.
xocl_reset() {
  local card
  card=$(xocl_card "$1")
  ((($(<"$card/config_mailbox_channel_disable") & 0x20) == 0)) || exit "$EOPNOTSUPP"
  echo 1 >"$card/dev_offline"
  (
    sleep 0.1
    xocl_away "$card" "$1" reset_bus "$card"
    [[ ! -e $card/interface_uuids ]] || { sleep 0.2 && xocl_away "$card" "$1" sleep 0.2; }
  ) </dev/null &>/dev/null &
}

# xocl-write NODE ADDRESS SIZE zeros|data
xocl_write() {
  local card
  card=$(xocl_card "$1")
  [[ $(<"$card/nodma") == 0 ]] || exit "$EINVAL"
  [[ $fault != wipe-error ]] || exit "$EIO"
  [[ $4 == data ]] || saw "${card##*/} write $(printf '%#x' "$2") $3 $4"
}

# The user function has only a copy of what the memory controllers report.
xocl_update_memory_status() {
  local status
  for status in "${1%1}0"/mig.m.*/ecc_status; do cp "$status" "$1/mig.u.${status##*/mig.m.}"; done
}
