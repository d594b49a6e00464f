// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/request.h"

#include "fixtures.h"

namespace sfpga::test {
namespace {

Result<Requests> ask(const std::vector<GresItem> &items, std::uint32_t nodes = 1) {
  return read_requests(site(), items, nodes);
}

Design catalogue(const std::string &name) { return {name, "", ""}; }
Design own_file() { return {"", "/home/a/my.rbf", std::string(64, 'a')}; }

}  // namespace

TEST(an_untyped_request_gets_the_default_type) {
  const Request request = value_of(ask({{"gpu", "a100", 1}, {"fpga", "", 3}})).at(0);
  expect_eq(request.type, "tenant");
  expect_eq(request.count, 3);
}

TEST(each_refusal_says_what_to_type) {
  expect_error(ask({{"fpga", "tenant", 9}}), "use at most --gres=fpga:tenant:8");
  expect_error(ask({{"fpga", "tenant", 4}}, 3), "use at most -N2");
  expect_error(ask({{"fpga", "u280", 1}}), "one of board, tenant, large, small, u55c");
  expect_error(ask({{"fpga", "tenant", 9, true}}),
               "use at most --tres-per-task=gres/fpga:tenant=8");
  expect_error(ask({{"fpga", "tenant", 2}, {"fpga", "", 1}}), "use --gres=fpga:tenant:3");
  expect_error(ask({{"fpga", "board", 1}, {"fpga", "", 1, true}}),
               "use either --gres=fpga:board:1 or --tres-per-task=gres/fpga:tenant=1");
  expect_error(ask({{"fpga", "board", 1}, {"fpga", "small", 1}, {"fpga", "large", 1}}),
               "give --gres=fpga:large:1 to a further component");
  expect_error(ask({{"fpga_mgmt", "", 1}}), "use --gres=fpga:board:1");
}

TEST(designs_are_one_for_all_or_one_for_each) {
  const Design fft = catalogue("fft");
  value_of(check_designs(site(), {{"tenant", 3}}, {fft}, false));
  value_of(check_designs(site(), {{"tenant", 2}}, {fft, fft}, false));
  expect_error(check_designs(site(), {{"tenant", 3}}, {fft, fft}, false),
               "lists 2 designs for 3 units");
  expect_error(check_designs(site(), {{"tenant", 1}}, {catalogue("fir")}, false),
               "no design 'fir'");
}

TEST(two_types_take_a_design_each_and_only_that_for_regions_must_be_approved) {
  const Requests both{{"board", 1}, {"tenant", 2}};
  const Design fft = catalogue("fft");
  value_of(check_designs(site(), both, {own_file(), fft}, false));
  value_of(check_designs(site(), both, {own_file(), fft, fft}, false));
  expect_error(check_designs(site(), both, {fft, own_file()}, false), "only catalogue designs");
  expect_error(check_designs(site(), both, {own_file()}, false), "only catalogue designs");
  expect_error(check_designs(site(), both, {fft, fft, fft, fft}, false), "one for each type");
  expect_error(check_designs(site(), {{"tenant", 2, true}}, {fft, fft}, false),
               "one design for all");
}

TEST(own_files_go_into_regions_only_if_the_site_says_so) {
  const Config config = site();
  value_of(check_designs(config, {{"board", 1}}, {own_file()}, false));
  value_of(check_designs(config, {{"u55c", 1}}, {own_file()}, false));
  for (const char *type : {"tenant", "small"}) {
    expect_error(check_designs(config, {{type, 1}}, {own_file()}, false), "only catalogue designs");
  }
  value_of(check_designs(config, {{"tenant", 1}}, {own_file()}, true));
}

TEST(a_job_has_exactly_one_channel_licence) {
  expect_eq(value_of(with_channel_license("", true)), "fpga_channel:1");
  expect_eq(value_of(with_channel_license("fpga_channel:0,vivado:2;fpga_channel=9", true)),
            "vivado:2,fpga_channel:1");
  expect_eq(value_of(with_channel_license("fpga_channel,fpga_channels:2", false)),
            "fpga_channels:2");
  expect_error(with_channel_license("vivado|quartus", true), "cannot choose between licences");
  expect_eq(value_of(with_channel_license("vivado|quartus", false)), "vivado|quartus");
}

TEST(designs_from_a_client_are_checked_field_by_field) {
  const std::string good = value_of(encode_designs({catalogue("fft"), own_file()}));
  expect(value_of(decode_designs(good)) == Designs{catalogue("fft"), own_file()});
  expect_error(decode_designs(replaced(good, "fft", "../fft")), "damaged");
  expect_error(decode_designs(replaced(good, "/home/a", "a")), "damaged");
  expect_error(decode_designs(replaced(good, "my.rbf", "my\\u0000.rbf")), "damaged");
  expect_error(decode_designs(replaced(good, "\"aaa", "\"zaa")), "damaged");
  expect_error(decode_designs("{"), "damaged");
  expect_error(decode_designs(std::string(100000, '[')), "more than 98304 bytes");
}

TEST(a_scripts_directives_are_read_as_sbatch_reads_them) {
  expect_eq(directives_of(
                "#!/bin/sh\r\n\n#SBATCH -J 'a b'\t-D c\\ d # e\n  # f\n #SBATCH g\n#SBATCH h\r\n"
                "true\n#SBATCH i",
                "#SBATCH"),
            {"-J", "a b", "-D", "c d", "h"});
  expect(cron_script_declines_gres("#SCRON --gres=fpga:1\n#SCRON --gres NONE"));
  expect(!cron_script_declines_gres("#SCRON --gres=none --gres=gpu:1 --gres"));
}

TEST(a_label_is_safe_in_a_path_and_in_a_list) {
  expect_eq(Design{"", "/tmp/a,b \"$(x)\n.rbf", ""}.label(), "a_b____x__.rbf");
  expect_eq(Design{"", "/tmp/..", ""}.label(), "_.");
}

}  // namespace sfpga::test
