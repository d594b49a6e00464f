// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm_text/gres_text.h"

#include "fixtures.h"

namespace sfpga::test {
namespace {

std::string fpgas(std::string_view list) {
  Strings texts;
  for (const ShownGres &shown : fpgas_in(list))
    texts.push_back(fmt::format("{} {} {}", shown.item.type, shown.item.count, shown.bits));
  return join(texts, "; ");
}

}  // namespace

TEST(slurms_lists_of_gres_are_read) {
  expect_eq(fpgas("gpu:a100:2(IDX:0,3),fpga:tenant:3(IDX:0,2-3),fpga:board:0(IDX:N/A)"),
            "tenant 3 [0, 2, 3]; board 0 []");
  expect_eq(fpgas("fpga:2(S:0,1),fpga_mgmt:0"), "board 2 []");
  expect_eq(fpgas("fpga:(null):1(IDX:1)"), "board 1 [1]");
  expect_eq(fpgas("gres/gpu:1,gres/fpga:u55c"), "u55c 1 []");
  expect_eq(fpgas("gres/fpga:tenant=2"), "tenant 2 []");
  expect_eq(fpgas("(null)") + fpgas("") + fpgas(",)"), "");
  expect_eq(read_gres_list("gpu:a100:2(S:0,1),mic").at(0).text, "gpu:a100:2");
}

TEST(an_index_that_slurm_may_have_cut_is_not_believed) {
  std::string indexes = "10";
  for (int bit = 100; indexes.size() < 63; bit += 2) indexes += fmt::format(",{}", bit);
  const Bits bits = fpgas_in("fpga:tenant:30(IDX:" + indexes.substr(0, 63) + ")").at(0).bits;
  expect_eq(bits.back(), 128);
  expect_eq(fpgas("fpga:tenant:1(IDX:0-99999999999)"), "tenant 1 []");
}

}  // namespace sfpga::test
