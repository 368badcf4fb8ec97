// What commands may write over, and what they may not.

#include "tests/support/files.hpp"

#include <fmt/format.h>

#include "tests/support/scenarios.hpp"
#include "tests/support/support.hpp"

namespace rehearse::test {
namespace {

struct WithInputs : Scratch {
  WithInputs() {
    write("s.yaml", kSmallScenario);
    write("in.csv", "submit,duration,gpus\n0,5,1\n");
    write("j.yaml", "cluster: c.yaml\njobs: {trace: in.csv}\n");
    write("c.yaml", "pools: [{nodes: 1, node: dgx-h100}]\n");
    write("gemm.csv", "gpu,dtype,m,n,k,time_us\nh100-sxm-80gb,bf16,4096,4096,4096,200\n");
    write("plan.yaml", "scenario: s.yaml\nfewest_gpus: {offload: false}\n");
    REQUIRE(run("rehearse run s.yaml --out stored.h5").exit_code == 0);
  }
};

/// Each command, and a file that it writes.
const std::vector<std::pair<std::string, std::string>>& writers() {
  static const std::vector<std::pair<std::string, std::string>> all{
      {"rehearse run s.yaml --out run.h5", "run.h5"},
      {"rehearse run s.yaml --trace t.json", "t.json"},
      {"rehearse run j.yaml --per-job j.csv", "j.csv"},
      {"rehearse sweep s.yaml --vary seed=1,2 --out sweep.h5", "sweep.h5"},
      {"rehearse compare s.yaml --vary training.tp=1,2 --seeds 2 --out compare.h5", "compare.h5"},
      {"rehearse report stored.h5 --out index.html", "index.html"},
      {"rehearse calibrate gemm.csv --out p.yaml", "p.yaml"},
      {"rehearse plan plan.yaml --save opts", "opts/option-1.yaml"}};
  return all;
}

}  // namespace

TEST_CASE_FIXTURE(WithInputs,
                  "a command replaces its own file, but not one that was edited, and keeps the mode") {
  for (const auto& [command, file] : writers()) {
    INFO(command);
    REQUIRE(run(fmt::format("{0} && chmod 600 {1} && {0}", command, file)).exit_code == 0);
    CHECK(run("stat -c %a " + file).out == "600\n");
    std::string edited = read(file);
    edited[edited.size() / 2] ^= 1;
    write(file, edited);
    const Outcome refused = run(command);
    CHECK(refused.exit_code == 2);
    CHECK(refused.err == Containing{"--overwrite"});
    CHECK(read(file) == edited);
    CHECK(run(command + " --overwrite").exit_code == 0);
    CHECK(read(file) != edited);
    CHECK(run("stat -c %a " + file).out == "600\n");
  }
}

TEST_CASE_FIXTURE(WithInputs, "a file of the user's is kept, however much it looks like ours") {
  for (const auto& [command, file] : writers()) {
    const std::string own = "<!DOCTYPE html>\nname,gpus,submit_s,start_s,end_s,wait_s,\n";
    write(file, own);
    CHECK_MESSAGE(run(command).exit_code == 2, command);
    CHECK(read(file) == own);
  }
  write("r.h5.12.tmp", "mine");
  REQUIRE(run("rehearse sweep s.yaml --vary seed=1,2 --out r.h5").exit_code == 0);
  CHECK(read("r.h5.12.tmp") == "mine");
}

TEST_CASE_FIXTURE(WithInputs, "an input is never an output, by any name and with --overwrite") {
  write("p.yaml", "gpus: {h100-sxm-80gb: {sustained: 0.8}}");
  write("site/gpus.yaml", "gpus: {x1: {base: h100-sxm-80gb}}");
  write("other.csv", read("in.csv"));
  write("r.journal", read("in.csv"));
  write("policy.py", "import helper\n");
  write("helper.py", "# Nothing.\n");
  write(
      "model/config.json",
      R"({"model_type": "gpt2", "n_layer": 2, "n_embd": 256, "n_head": 4, "n_positions": 512, "vocab_size": 1000})");
  write("runs.csv", "model,gpu,gpus,seq_len,global_batch,step_s\nmodel,l4,1,512,8,0.2\n");
  write("opts/option-1.yaml", kSmallScenario);
  REQUIRE(run("ln -s in.csv soft.csv && ln in.csv hard.csv").exit_code == 0);
  const std::string state = "find . -type f ! -name .out ! -name .err | sort | xargs cksum";
  const std::string before = run(state).out;
  for (const char* command :
       {"rehearse run j.yaml --per-job in.csv", "rehearse run j.yaml --trace soft.csv",
        "rehearse run j.yaml --out hard.csv", "rehearse run j.yaml --out ./site/../c.yaml",
        "rehearse run s.yaml --profile p.yaml --trace p.yaml",
        "rehearse run s.yaml --set model=model --out model/config.json",
        "rehearse run s.yaml --set 'catalogue=[site]' --out site/gpus.yaml",
        "REHEARSE_CATALOGUE=site rehearse run s.yaml --out site/gpus.yaml",
        "rehearse run j.yaml --allow-exec --set 'jobs.scheduler.command=python3 policy.py' --out helper.py",
        "rehearse sweep j.yaml --vary jobs.trace=in.csv,other.csv --out other.csv",
        "rehearse sweep j.yaml --vary jobs.trace=in.csv,r.journal --out r",
        "rehearse compare j.yaml --vary jobs.trace=in.csv,other.csv --out other.csv",
        "rehearse search s.yaml --profile p.yaml --out p.yaml", "rehearse plan plan.yaml --out s.yaml",
        "rehearse plan plan.yaml --set scenario=opts/option-1.yaml --save opts",
        "rehearse calibrate gemm.csv --profile p.yaml --out p.yaml",
        "rehearse calibrate runs.csv --out model/config.json", "rehearse report stored.h5 --out stored.h5"}) {
    const Outcome outcome = run(fmt::format("{} --overwrite", command));
    CHECK_MESSAGE(outcome.exit_code == 2, std::string(command));
    CHECK_MESSAGE((outcome.err == Containing{"already uses that file"} ||
                   outcome.err == Containing{"replace the input"}),
                  std::string(command), ": ", outcome.err);
  }
  CHECK(run(state).out == before);
}

TEST_CASE_FIXTURE(WithInputs, "a new file has the usual mode, and a link keeps leading to what is written") {
  REQUIRE(run("umask 027; ln -s later.h5 link.h5; rehearse run s.yaml --out link.h5").exit_code == 0);
  CHECK(run("stat -c %a later.h5; readlink link.h5").out == "640\nlater.h5\n");
}

}  // namespace rehearse::test
