#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include "scenarios/files/yaml.hpp"
#include "scenarios/importers/benchmarks.hpp"
#include "scenarios/profile_file.hpp"
#include "tests/support/files.hpp"
#include "tests/support/support.hpp"

namespace rehearse::test {
namespace {

std::string nccl_log(const std::string& name) {
  return read_text(source_path("tests/data/nccl/" + name), kMegabyte);
}

std::string edited(const std::string& name, const std::string& from, const std::string& to) {
  return boost::replace_all_copy(nccl_log(name), from, to);
}

std::string read_as(const std::string& log, const std::string& file = "log",
                    const std::optional<Nic>& nic = {}) {
  return read_nccl_tests_log(log, file, nic, standard_catalogue()).notes.at(0);
}

}  // namespace

TEST_CASE_FIXTURE(Scratch, "a log gives its system, and a profile with the efficiency that it shows") {
  struct Case {
    const char* log;
    const char* system;
    const char* link;
    double efficiency;
  };
  for (const Case& each :
       {Case{"no-debug-lines", "all_reduce on 4 x 8 h100-sxm-80gb, with 8 x 400 Gb/s", "infiniband", 0.93},
        {"timestamps", "all_reduce on 4 x 8 h100-sxm-80gb, with 8 x 400 Gb/s", "infiniband", 0.93},
        {"alltoall_perf", "all_to_all on 2 x 8 a100-sxm-40gb, with 8 x 200 Gb/s", "infiniband", 0.94},
        {"split", "in 8 communicators of 4, with 8 x 400 Gb/s", "infiniband", 0.93},
        {"h100-nvl", "1 x 8 h100-nvl, over PCIe", "pcie-hopper", 0.32},
        {"nvl72", "8 x 4 gb200, in one NVLink domain", "nvlink-blackwell", 0.8}}) {
    INFO(std::string(each.log));
    write("run.log", nccl_log(each.log + std::string(".log")));
    const Outcome outcome = run("rehearse calibrate run.log --out p.yaml --overwrite");
    REQUIRE_MESSAGE(outcome.exit_code == 0, outcome.err);
    CHECK(outcome.err == Containing{each.system});
    // A constant that the log gives no reason to move keeps its built-in value.
    const Profile profile = overlaid(standard_catalogue().profile(), read_profile(read_yaml(path("p.yaml"))));
    const std::string link = each.link;
    const std::string kind = link == "infiniband" ? "rdma" : link.substr(0, link.find('-'));
    const Lineage lineage{"links.generic", "links." + kind, "links." + link};
    const double among_eight = std::pow(look_up(profile, lineage, "crowding"), 2);
    CHECK(look_up(profile, lineage, "efficiency") * among_eight == near(each.efficiency, 0.05));
  }
}

TEST_CASE("an unnamed table is told by its validation or by the file's name, or else asked about") {
  const Nic nic{NicKind::infiniband, 8, 25 * kGBps};
  CHECK(read_as(edited("alltoall_perf.log", "N/A", "0"), "log", nic) == Containing{"all_gather"});
  const std::string unchecked = edited("alltoall_perf.log", "      0 ", "    N/A ");
  CHECK(read_as(unchecked, "runs/all-to-all.txt") == Containing{"all_to_all"});
  CHECK(read_as("+ mpirun build/all_gather_perf -c 0\n" + unchecked, "log", nic) == Containing{"all_gather"});
  CHECK(refusal([&] { read_as(unchecked); }) ==
        Containing{"log:22: nothing tells whether this table is of all_gather_perf or alltoall_perf"});
  CHECK(read_as("# Collective test starting: alltoall_perf\n" + unchecked) == Containing{"all_to_all"});
  CHECK(read_nccl_tests_log(nccl_log("h100-nvl.log") + nccl_log("alltoall_perf.log"), "log", {},
                            standard_catalogue())
            .notes.at(1) == Containing{"all_to_all on 2 x 8"});
}

TEST_CASE_FIXTURE(Scratch, "a slow ring across nodes asks for the NICs, and never blames NVLink") {
  write("slow.log", edited("alltoall_perf.log", "N/A", "0"));
  CHECK(run("rehearse calibrate slow.log --out p.yaml").err == Containing{"would use only 20% of the usual"});
  REQUIRE(run("rehearse calibrate slow.log --out p.yaml --nic '{kind: roce, count: 8, rate: 200 Gb/s}'")
              .exit_code == 0);
  const Profile profile = read_profile(read_yaml(path("p.yaml")));
  CHECK(profile.at("links.roce").at("efficiency") == near(0.2, 0.1));
  CHECK(
      !(profile.contains("links.nvlink-ampere") && profile.at("links.nvlink-ampere").contains("efficiency")));
}

TEST_CASE("NCCL's debug lines give the network that was used, its NICs and the NVLink domains") {
  const auto with = [](const std::string& lines, const char* log = "alltoall_perf.log") {
    return read_as(lines + "\n" + nccl_log(log));
  };
  CHECK(with("NET/OFI Selected Provider is efa\nNET/IB : Using [0]a:1/IB [1]b:1/IB [2]c:1/IB "
             "[3]d:1/IB\nUsing network IB") == Containing{"4 x 400 Gb/s infiniband"});
  CHECK(with("NET/OFI Selected Provider is cxi\nUsing network AWS Libfabric") == Containing{"Gb/s rdma"});
  CHECK(with("NET/OFI Selected Provider is tcp\nUsing network AWS Libfabric") == Containing{"Gb/s ethernet"});
  CHECK(with("MNNVL 1 cliqueId 7 cliqueSize 16", "nvl72.log") == Containing{"NVLink domains of 4 nodes"});
  CHECK(refusal([&] { with("NET/IB : Using [0]a:1/IB\nNET/IB : Using [0]a:1/RoCE"); }) ==
        Containing{"some RoCE"});
  CHECK(refusal([&] { with("NCCL_P2P_DISABLE set by environment to 1"); }) == Containing{"host memory"});
}

TEST_CASE("what a launcher puts before each line is skipped") {
  for (const char* prefix : {"\n2026-08-01 10:00:00 ", "\n[1,0]<stdout>:", "\n[pod/launcher] 0: "})
    CHECK(read_as(edited("split.log", "\n", prefix)) == read_as(nccl_log("split.log")));
}

TEST_CASE("a log's own bandwidth bounds its links") {
  CHECK(read_as(edited("split.log", "H100 80GB HBM3", "A100-SXM4-80GB")) == Containing{"with 8 x 400 Gb/s"});
  CHECK(read_as(edited("split.log", "H100 80GB HBM3", "GB200")) == Containing{"with 8 x 400 Gb/s"});
  CHECK(refusal([] {
          read_as(nccl_log("split.log"), "log", Nic{NicKind::roce, 8, 12.5 * kGBps});
        }) == Containing{"3.70 times as fast as the NICs of --nic"});
  CHECK(refusal([] { read_as(edited("nvl72.log", "GB200", "H100 NVL")); }) == Containing{"can carry"});
}

TEST_CASE("ranks that do not suit the table are refused") {
  CHECK(refusal([] { read_as(edited("no-debug-lines.log", "on      node3", "")); }) ==
        Containing{"give the whole log"});
  CHECK(refusal([] { read_as(edited("no-debug-lines.log", "node3", "node2")); }) ==
        Containing{"a name of its own"});
}

TEST_CASE_FIXTURE(Scratch, "a fit that stays far off, or leaves a physical range, writes no profile") {
  write("run.log", nccl_log("split.log"));
  write("fast.csv", "gpu,dtype,m,n,k,time_us\nh100-sxm-80gb,bf16,8192,8192,8192,10\n");
  write("ms.csv", "model,gpu,gpus,seq_len,global_batch,step_s\ngpt2,l4,8,512,64,913\n");
  for (const char* arguments :
       {"run.log --nic '{kind: roce, count: 8, rate: 6400 Gb/s}'", "fast.csv", "ms.csv"}) {
    const Outcome outcome = run(fmt::format("rehearse calibrate {} --out p.yaml", arguments));
    CHECK(outcome.exit_code == 2);
    CHECK(outcome.err == Containing{"so there is no profile"});
    CHECK_FALSE(std::filesystem::exists(path("p.yaml")));
  }
}

}  // namespace rehearse::test
