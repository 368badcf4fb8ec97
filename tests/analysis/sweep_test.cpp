#include <set>

#include "analysis/sweep/axes.hpp"
#include "cli/progress.hpp"
#include "tests/support/files.hpp"
#include "tests/support/scenarios.hpp"
#include "tests/support/support.hpp"
#include "tests/support/tables.hpp"

namespace rehearse::test {
namespace {

Column values_of(const std::string& list) { return parse_axis("seed=" + list).front().values; }

struct WithSweep : Scratch {
  WithSweep() { write("s.yaml", kSmallScenario); }

  /// 24 points, of which some are invalid and some do not fit.
  const std::string sweep =
      "rehearse sweep s.yaml --vary training.tp=1,2,3,4 --vary training.micro_batch=1,4 "
      "--vary 'cluster.pools.0.nic.rate=100..400:x2 Gb/s'";

  /// 300 points, in the background, until its journal has 40 lines.
  const std::string slow = "rehearse sweep s.yaml --set training.jitter=0.01 --vary seed=1..300";
  const std::string started =
      slow +
      " --out r.h5 & until [ \"$(cat r.h5.journal 2>/dev/null | wc -l)\" -gt 40 ]; do sleep 0.01; done; ";
};

}  // namespace

TEST_CASE("lists and ranges give their values, and brackets keep theirs whole") {
  CHECK(values_of("1, 2,4") == Column{"1", "2", "4"});
  CHECK(values_of("1..3,8") == Column{"1", "2", "3", "8"});
  CHECK(values_of("0..0.3:0.1") == Column{"0", "0.1", "0.2", "0.3"});
  CHECK(values_of("100..500:x2 Gb/s") == Column{"100 Gb/s", "200 Gb/s", "400 Gb/s"});
  CHECK(values_of("{a: 1, b: [2, 3]},'x,y',../z") == Column{"{a: 1, b: [2, 3]}", "'x,y'", "../z"});
  for (const char* bad : {"3..1", "1..9:0", "0..9:x2", "1..1e9", "1,,2"})
    CHECK(refusal([&] { values_of(bad); }) == Containing{"--vary"});
  CHECK(refusal([] { parse_axis("training.tpp=1"); }) == Containing{"did you mean 'tp'"});
  CHECK(refusal([] { parse_axis("training.tp=1,2;training.pp=1"); }) == Containing{"as many values each"});
  CHECK(refusal([] { Grid({parse_axis("seed=1"), parse_axis("seed=2")}); }) == Containing{"varied twice"});
}

TEST_CASE("the last axis moves fastest, joined keys move together, and a sample repeats no point") {
  const std::vector<Axis> axes{parse_axis("training.tp=1,2;training.pp=8,4"), parse_axis("seed=1..50")};
  CHECK(Grid(axes).settings(51) == Column{"training.tp=2", "training.pp=4", "seed=2"});
  const Grid sample(axes, 60);
  std::set<Column> distinct;
  for (int point = 0; point < sample.size(); ++point) distinct.insert(sample.settings(point));
  CHECK(distinct.size() == 60);
  CHECK(sample.identity() != Grid(axes, 60, 2).identity());
}

TEST_CASE("time left goes by the points that were simulated") {
  CHECK(progress_line({.reused = 500, .done = 600, .all = 1200}, Seconds(2), "points") ==
        "[###############               ] 600 of 1,200 points, 12 s left");
}

TEST_CASE_FIXTURE(WithSweep, "every point gets a status, and the numbers that run gives") {
  REQUIRE(run(sweep + " --out r.h5").exit_code == 0);
  const std::string csv = run("rehearse export r.h5").out;
  CHECK(csv.starts_with("training.tp,training.micro_batch,cluster.pools.0.nic.rate,status,"));
  const Column statuses = column_of(csv, "status");
  CHECK(std::set(statuses.begin(), statuses.end()) == std::set<std::string>{"ok", "does_not_fit", "invalid"});
  CHECK(column_of(csv, "reason").at(12) == Containing{"3 does not divide"});
  CHECK(column_of(csv, "step_s").at(12).empty());
  CHECK(std::stod(column_of(csv, "step_s").at(7)) ==
        run_small({"tp=2", "cluster.pools.0.nic.rate=200 Gb/s"})["step_s"]);
  CHECK(
      run(R"sh(/usr/bin/python3 -c "import h5py; f = h5py.File('r.h5'); print(f['results/training.tp'][23], f['results/step_s'].attrs['unit'])")sh")
          .out == "4.0 s\n");
  CHECK(run("ls").out == "r.h5\ns.yaml\n");
}

TEST_CASE_FIXTURE(WithSweep, "workers, shards and a file of axes do not change a byte") {
  write("axes.yaml",
        "vary:\n  training.tp: 1..4\n  training.micro_batch: [1, 4]\n  cluster.pools.0.nic.rate: [100 Gb/s, "
        "200 Gb/s, 400 Gb/s]\n");
  const Outcome outcome = run(fmt::format(R"(set -e; {0} --out one.h5 --jobs 1; {0} --out five.h5 --jobs 5
    rehearse sweep s.yaml --axes axes.yaml --out file.h5
    for i in 0 1 2 3 4; do {0} --shard $i/5 --out part$i.h5; done; rehearse merge part4.h5 part[0-3].h5 --out all.h5
    cmp one.h5 five.h5; cmp one.h5 file.h5; cmp one.h5 all.h5)",
                                          sweep));
  CHECK_MESSAGE(outcome.exit_code == 0, outcome.out, outcome.err);
}

TEST_CASE_FIXTURE(WithSweep, "merge refuses missing, repeated and mismatched shards") {
  REQUIRE(run(fmt::format("{0} --shard 0/2 --out a.h5 && {0} --shard 1/3 --out b.h5 && {0} --shard 1/2 --set "
                          "training.zero=2 --out c.h5",
                          sweep))
              .exit_code == 0);
  for (const auto& [files, message] : {std::pair("a.h5", "1 of the 2 shards are missing: 1"),
                                       {"a.h5 a.h5", "shard 0 is repeated"},
                                       {"a.h5 b.h5", "one of 3 shards"},
                                       {"a.h5 c.h5", "another study"}}) {
    const Outcome outcome = run(fmt::format("rehearse merge {} --out all.h5", files));
    CHECK(outcome.exit_code == 2);
    CHECK(outcome.err == Containing{message});
  }
  CHECK(run("ls").out == "a.h5\nb.h5\nc.h5\ns.yaml\n");
}

TEST_CASE_FIXTURE(WithSweep,
                  "after a kill, a torn journal or a full disk, the same command repeats no finished point") {
  REQUIRE(run(slow + " --out whole.h5").exit_code == 0);
  for (const std::string& accident :
       {started + "kill -9 $!; wait", started + "kill -9 $!; wait; truncate -s -7 r.h5.journal",
        "trap '' XFSZ; ulimit -f 60; " + slow + " --out r.h5"}) {
    (void)run("rm -f r.h5; " + accident);
    const std::string finished =
        run(R"(grep '^[0-9a-f]* ."point".*]]$' r.h5.journal | wc -l | tr -d '\n')").out;
    const Outcome resumed = run(slow + " --out r.h5 && cmp r.h5 whole.h5");
    CHECK_MESSAGE(resumed.exit_code == 0, resumed.err);
    CHECK(resumed.err == Containing{"reused " + finished + " points"});
  }
  CHECK(run(slow + " --out r.h5").err == Containing{"reused 300 points"});
}

TEST_CASE_FIXTURE(WithSweep, "a disk that fills while the file is written loses nothing") {
  const Outcome full = run("trap '' XFSZ; ulimit -f 48; " + sweep + " --out r.h5");
  CHECK(full.exit_code == 2);
  CHECK(full.err == Containing{"cannot write 'r.h5'"});
  CHECK(run(sweep + " --out r.h5").err == "reused 24 points\n");
  CHECK(run("ls").out == "r.h5\ns.yaml\n");
}

TEST_CASE_FIXTURE(WithSweep, "a second writer, and another study, are refused") {
  CHECK(run(started + "kill -STOP $!; " + slow + " --out r.h5; kill -9 $!; wait").err ==
        Containing{"another sweep is writing"});
  CHECK(run(sweep + " --out r.h5").err == Containing{"unfinished work of another study"});
  REQUIRE(run(sweep + " --out r.h5 --overwrite").exit_code == 0);
  const std::string before = read("r.h5");
  for (const std::string& other :
       {sweep + " --set training.zero=2", sweep + " --shard 0/2", std::string("rehearse run s.yaml")}) {
    const Outcome outcome = run(other + " --out r.h5");
    CHECK(outcome.exit_code == 2);
    CHECK(outcome.err == Containing{"--overwrite"});
  }
  CHECK(read("r.h5") == before);
}

TEST_CASE_FIXTURE(WithSweep, "a file that the scenario names is part of the study") {
  write("p.yaml", "gpus: {h100-sxm-80gb: {sustained: 0.8}}");
  REQUIRE(run(sweep + " --profile p.yaml --out r.h5").exit_code == 0);
  write("p.yaml", "gpus: {h100-sxm-80gb: {sustained: 0.7}}");
  CHECK(run(sweep + " --profile p.yaml --out r.h5").err == Containing{"holds another study"});
}

TEST_CASE_FIXTURE(WithSweep, "a point that times out is an error, and is tried again") {
  const std::string long_and_short = "rehearse sweep grpo-colocated --vary rl.steps=400,1 --out r.h5";
  REQUIRE(run(long_and_short + " --timeout 1us").exit_code == 1);
  CHECK(column_of(run("rehearse export r.h5").out, "reason").front() == "the simulation timed out");
  REQUIRE(run(long_and_short).exit_code == 0);
  CHECK(column_of(run("rehearse export r.h5").out, "status") == Column{"ok", "ok"});
}

TEST_CASE_FIXTURE(WithSweep, "a truncated, foreign or newer file gets a clear error") {
  REQUIRE(run(sweep + R"( --out r.h5 && head -c 9000 r.h5 > cut.h5 && cp r.h5 new.h5 && /usr/bin/python3 -c "
import h5py
h5py.File('other.h5', 'w').close()
with h5py.File('new.h5', 'r+') as file: file.attrs['format_version'] = 2")")
              .exit_code == 0);
  for (const auto& [file, message] : {std::pair("cut.h5", "truncated or damaged"),
                                      {"s.yaml", "not a result file"},
                                      {"other.h5", "another program's"},
                                      {"new.h5", "upgrade Rehearse"},
                                      {"none.h5", "check the path"}}) {
    const Outcome outcome = run(fmt::format("rehearse export {}", file));
    CHECK(outcome.exit_code == 2);
    CHECK(outcome.err == Containing{message});
  }
}

TEST_CASE_FIXTURE(WithSweep, "names stay text in a spreadsheet") {
  REQUIRE(run("rehearse sweep s.yaml --vary 'cluster.pools.0.name==cmd(),b' --out r.h5").exit_code == 0);
  CHECK(run("rehearse export r.h5").out == Containing{"\n'=cmd(),"});
}

TEST_CASE("every key that --set reaches can be varied") {
  for (const std::string key :
       {"cluster.pools.gpu.nodes", "jobs.list.a.training.tp", "jobs.classes.a.rl.rollout.tp",
        "jobs.list.a.model.layers", "jobs.speeds.new", "jobs.generate.sizes.8", "rl.rollout.fast.tp"})
    CHECK(refusal([&] { parse_axis(key + "=1,2"); }) == "(accepted)");
  CHECK(refusal([] { parse_axis("jobs.list.a.training.tpp=1"); }) == Containing{"did you mean 'tp'"});
  CHECK(refusal([] { parse_axis("cluster.pools.gpu.nodez=1"); }) == Containing{"unknown key 'nodez'"});
}

TEST_CASE_FIXTURE(WithSweep, "--overwrite writes into a pipe, and does not remove it") {
  const Outcome outcome = run(R"(mkfifo pipe; timeout 20 cat pipe > r.h5 &
    rehearse sweep s.yaml --vary training.tp=1,2 --out pipe --overwrite; wait; test -p pipe)");
  CHECK_MESSAGE(outcome.exit_code == 0, outcome.err);
  CHECK(column_of(run("rehearse export r.h5").out, "training.tp") == Column{"1", "2"});
}

TEST_CASE_FIXTURE(WithSweep, "shards on Slurm may start programs only if the sweep may") {
  write("bin/sbatch", "#!/bin/sh\necho 7\n");
  write("bin/scontrol", "#!/bin/sh\n");
  const std::string submit = "chmod +x bin/*; PATH=\"$PWD/bin:$PATH\" " + sweep + " --slurm --out r.h5";
  REQUIRE(run(submit).exit_code == 0);
  CHECK_FALSE(read("r.h5.shards/shard.sh") == Containing{"--allow-exec"});
  REQUIRE(run(submit + " --allow-exec").exit_code == 0);
  CHECK(read("r.h5.shards/shard.sh") == Containing{"--allow-exec"});
}

}  // namespace rehearse::test
