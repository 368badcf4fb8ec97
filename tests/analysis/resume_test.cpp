// What a sweep does when its workers die, and what it may reuse.

#include <fmt/format.h>

#include <csignal>

#include "scenarios/files/text_file.hpp"
#include "sim/process/isolation.hpp"
#include "tests/support/files.hpp"
#include "tests/support/scenarios.hpp"
#include "tests/support/support.hpp"
#include "tests/support/tables.hpp"

namespace rehearse::test {
namespace {

constexpr const char* kManyPoints =
    "rehearse sweep s.yaml --set training.jitter=0.01 --vary seed=1..150 --jobs 2";

/// Starts that sweep, and waits until it has some points.
std::string started_sweep() {
  return fmt::format(
      R"sh({} --out r.h5 & until [ "$(cat r.h5.journal 2>/dev/null | wc -l)" -gt 40 ]; do sleep 0.01; done; )sh",
      kManyPoints);
}

/// A scheduler that imports a module, reads a file and writes another.
struct WithProgram : Scratch {
  WithProgram() {
    write("j.yaml",
          "cluster: {pools: [{nodes: 1, node: dgx-h100}]}\njobs: {generate: {count: 10, sizes: {1: 1}}}\n");
    write("policy.py",
          "import helper, os\nfrom lib import settings\nopen('limit.txt').read()\nopen(os.path.join('data', "
          "'n.txt')).read()\nopen('calls.txt', 'a').write('x')\n" +
              read_text(source_path("scenarios/examples/first_fit.py"), kMegabyte));
    for (const char* file : {"helper.py", "lib/settings.py", "data/n.txt"}) write(file, "");
    write("limit.txt", "1");
  }

  const std::string sweep =
      "rehearse sweep j.yaml --vary 'jobs.scheduler.command=python3 policy.py' --vary seed=1,2 --out r.h5";
};

}  // namespace

TEST_CASE_FIXTURE(Scratch, "workers that are killed are replaced, and their points are run again") {
  write("s.yaml", kSmallScenario);
  REQUIRE(run(fmt::format("{} --out whole.h5", kManyPoints)).exit_code == 0);
  for (const char* victims :
       {"$(cut -d' ' -f1 /proc/$!/task/$!/children)", "$(cat /proc/$!/task/$!/children)"}) {
    const Outcome outcome = run(
        fmt::format("rm -f r.h5; {} kill -9 {} && wait $! && cmp r.h5 whole.h5", started_sweep(), victims));
    CHECK_MESSAGE(outcome.exit_code == 0, outcome.out, outcome.err);
  }
}

TEST_CASE_FIXTURE(Scratch, "a simulation that is killed is tried again, but not for ever") {
  WorkerPool pool(1, [this](const std::string& deaths) {
    write("tries", read("tries") + "x");
    if (read("tries").size() <= deaths.size()) (void)std::raise(SIGKILL);
    return read("tries");
  });
  CHECK(pool.call("xx") == "xxx");
  write("tries", "");
  CHECK_THROWS_AS(pool.call("xxx"), ProcessDied);
  CHECK(pool.call("") == "xxxx");
}

TEST_CASE_FIXTURE(Scratch, "a sweep with failed points says so first, and exits 1") {
  const Outcome outcome = run("rehearse sweep grpo-colocated --vary rl.steps=2000,1 --timeout 2s --out r.h5");
  CHECK(outcome.exit_code == 1);
  CHECK(outcome.out.find("1 of the 2 points failed") < outcome.out.find("The fastest of the other 1 points"));
  CHECK(outcome.out == Containing{"The fastest of the other 1 points"});
  CHECK(run("rehearse merge r.h5 --out all.h5").exit_code == 1);
}

TEST_CASE_FIXTURE(Scratch, "a damaged line of a journal is simulated again") {
  write("s.yaml", kSmallScenario);
  REQUIRE(run(fmt::format("{} --out whole.h5", kManyPoints)).exit_code == 0);
  (void)run(started_sweep() + "kill -9 $!; wait");
  std::string journal = read("r.h5.journal");
  journal[journal.find('.', journal.find("[\"point\"")) + 1] ^= 1;
  write("r.h5.journal", journal);
  CHECK(run(fmt::format("{} --out r.h5 && cmp r.h5 whole.h5", kManyPoints)).exit_code == 0);
}

TEST_CASE_FIXTURE(WithProgram,
                  "points are simulated again once a program, its module or its data has changed") {
  CHECK(run(sweep).exit_code == 2);  // It may not start the program.
  REQUIRE(run(sweep + " --allow-exec").exit_code == 0);
  for (const char* file : {"policy.py", "helper.py", "limit.txt", "lib/settings.py", "data/n.txt"}) {
    write("calls.txt", "");
    CHECK(run(sweep + " --allow-exec").err == "reused 2 points\n");
    CHECK(read("calls.txt").empty());
    write(file, read(file) + "\n# Edited.\n");
    const Outcome again = run(sweep + " --allow-exec");
    CHECK(again.exit_code == 0);
    CHECK_MESSAGE(again.err == Containing{"every point is simulated again"}, std::string(file));
    CHECK(!read("calls.txt").empty());
  }
}

TEST_CASE_FIXTURE(Scratch, "a file that only a varied value leads to is part of the study") {
  write("s.yaml", kSmallScenario);
  write("sub/c.yaml", "{pools: [{nodes: 2, node: dgx-h100}], bandwidth_matrix: {file: m.csv, unit: Gb/s}}");
  const std::string sweep =
      "rehearse sweep s.yaml --vary 'cluster={pools: [{nodes: 2, node: dgx-h100}]},sub/c.yaml' --out r.h5";
  write("sub/m.csv", "from,to,rate\n0,1,100\n1,0,100\n");
  REQUIRE(run(sweep).exit_code == 0);
  CHECK(column_of(run("rehearse export r.h5").out, "status") == Column{"ok", "ok"});
  CHECK(run(sweep).err == "reused 2 points\n");
  write("sub/m.csv", "from,to,rate\n0,1,10\n1,0,10\n");
  CHECK(run(sweep).err == Containing{"holds another study"});
}

}  // namespace rehearse::test
