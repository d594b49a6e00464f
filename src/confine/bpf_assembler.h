// SPDX-License-Identifier: GPL-2.0-or-later
// Writes a cgroup BPF program that consults one map, so that the build needs no BPF compiler.
#pragma once

#include <linux/bpf.h>

#include <cstdint>
#include <map>
#include <vector>

namespace sfpga {

namespace bpf_register {
inline constexpr std::uint8_t result = BPF_REG_0;
inline constexpr std::uint8_t context = BPF_REG_6;  // Calls keep this register.
inline constexpr std::uint8_t stack = BPF_REG_10;
}  // namespace bpf_register

// `Label` is an enumeration with `allow` and `deny`.
template <typename Label>
class BpfAssembler {
 public:
  // The map's key is at the offset `key` on the stack, which is cleared down to `bottom`.
  BpfAssembler(int map, int key, int bottom) : map_(map), key_(key) {
    copy(bpf_register::context, BPF_REG_1);
    for (int offset = bottom; offset < 0; offset += 8) store_value(BPF_DW, offset, 0);
  }

  void set(std::uint8_t to, int value) { add(BPF_ALU64 | BPF_MOV, to, 0, 0, value); }
  void copy(std::uint8_t to, std::uint8_t from) {
    add(BPF_ALU64 | BPF_MOV | BPF_X, to, from, 0, 0);
  }
  void compute(int operation, std::uint8_t to, int value) {
    add(BPF_ALU64 | operation, to, 0, 0, value);
  }
  void load(int size, std::uint8_t to, std::uint8_t base, int offset) {
    add(BPF_LDX | BPF_MEM | size, to, base, offset, 0);
  }
  void store(int size, int offset, std::uint8_t from) {
    add(BPF_STX | BPF_MEM | size, bpf_register::stack, from, offset, 0);
  }
  void store_value(int size, int offset, int value) {
    add(BPF_ST | BPF_MEM | size, bpf_register::stack, 0, offset, value);
  }
  void point_at(std::uint8_t to, int offset) {
    copy(to, bpf_register::stack);
    compute(BPF_ADD, to, offset);
  }
  void call(bpf_func_id helper) { add(BPF_JMP | BPF_CALL, 0, 0, 0, helper); }

  void jump(Label label) { jump_if(BPF_JA, 0, 0, label); }
  void jump_if(int comparison, std::uint8_t left, int right, Label label) {
    jumps_.emplace_back(code_.size(), label);
    add(BPF_JMP | comparison, left, 0, 0, right);
  }
  void mark(Label label) { labels_[label] = code_.size(); }

  // Leaves null in `result`, or a pointer to the value.
  void look_up_key() {
    add(BPF_LD | BPF_IMM | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_FD, 0, map_);
    add(0, 0, 0, 0, 0);
    point_at(BPF_REG_2, key_);
    call(BPF_FUNC_map_lookup_elem);
  }

  // Appends the two verdicts, and resolves the jumps. Code that runs to its end denies.
  std::vector<bpf_insn> finish() {
    for (const Label verdict : {Label::deny, Label::allow}) {
      mark(verdict);
      set(bpf_register::result, verdict == Label::allow ? 1 : 0);
      add(BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
    }
    for (const auto &[at, label] : jumps_)
      code_[at].off = static_cast<std::int16_t>(labels_.at(label) - at - 1);
    return code_;
  }

 private:
  void add(int operation, std::uint8_t to, std::uint8_t from, int offset, int value) {
    bpf_insn &instruction = code_.emplace_back();
    instruction.code = static_cast<std::uint8_t>(operation);
    instruction.dst_reg = to & 0xfU;
    instruction.src_reg = from & 0xfU;
    instruction.off = static_cast<std::int16_t>(offset);
    instruction.imm = value;
  }

  int map_;
  int key_;
  std::vector<bpf_insn> code_;
  std::map<Label, std::size_t> labels_;
  std::vector<std::pair<std::size_t, Label>> jumps_;
};

}  // namespace sfpga
