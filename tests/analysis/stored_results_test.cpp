// Result files that are damaged, and those of earlier releases.

#include <fmt/format.h>

#include <random>

#include "scenarios/files/text_file.hpp"
#include "tests/support/files.hpp"
#include "tests/support/scenarios.hpp"
#include "tests/support/support.hpp"

namespace rehearse::test {
namespace {

/// As disks and copies damage files: a bit, a sector, a stretch of noise, or the end.
std::string damaged(std::string bytes, std::uint32_t seed) {
  constexpr std::size_t kSector = 512;
  std::mt19937 random(seed);
  const std::size_t at = random() % bytes.size();
  if (seed % 5 < 2) bytes[at] = static_cast<char>(bytes[at] ^ (1 << (random() % 8)));
  for (std::size_t offset = at - at % kSector;
       seed % 5 == 2 && offset < bytes.size() && offset / kSector == at / kSector; ++offset)
    bytes[offset] = 0;
  for (std::size_t offset = at; seed % 5 == 3 && offset < std::min(bytes.size(), at + 16); ++offset)
    bytes[offset] = static_cast<char>(random());
  if (seed % 5 == 4) bytes.resize(seed % 2 == 0 ? at : bytes.size() - 1 - at % 60);
  return bytes;
}

bool is_refusal(const Outcome& outcome) {
  return outcome.exit_code == 2 && outcome.out.empty() && outcome.err == Containing{"bad.h5"};
}

}  // namespace

TEST_CASE_FIXTURE(Scratch, "each of 200 damaged result files gives the same numbers, or is refused") {
  write("s.yaml", kSmallScenario);
  const std::string sweep =
      "rehearse sweep s.yaml --vary training.tp=1,2,3 --vary training.micro_batch=1,4 --out ";
  REQUIRE(run(sweep + "0.h5 && rehearse run s.yaml --set training.pp=2 --out 1.h5").exit_code == 0);
  const std::array right{run("rehearse export 0.h5").out, run("rehearse export 1.h5").out};
  int refused = 0;
  for (std::uint32_t seed = 0; seed < 200; ++seed) {
    const std::size_t which = seed / 100;
    write("bad.h5", damaged(read(fmt::format("{}.h5", which)), seed));
    const Outcome outcome = run("timeout 20 rehearse export bad.h5");
    CHECK_MESSAGE((is_refusal(outcome) || (outcome.exit_code == 0 && outcome.out == right[which])), seed,
                  outcome.err);
    refused += outcome.exit_code == 2 ? 1 : 0;
    if (seed >= 10 || outcome.exit_code == 0) continue;
    for (const std::string& command : {sweep + "bad.h5", std::string("rehearse report bad.h5 --out r.html"),
                                       std::string("rehearse merge bad.h5 --out all.h5")})
      CHECK_MESSAGE(is_refusal(run(command)), command);
  }
  CHECK(refused > 180);  // Only a sector that was zeros already is no damage.
}

TEST_CASE_FIXTURE(Scratch,
                  "a damaged file of release 0.1, which has no checksum, neither hangs nor crashes") {
  const auto released = shared_path("released/0.1");
  if (!released) return;
  REQUIRE(run(fmt::format("cp '{}'/sweep.h5 .", released->string())).exit_code == 0);
  int refused = 0;
  for (std::uint32_t seed = 0; seed < 100; ++seed) {
    write("bad.h5", damaged(read("sweep.h5"), seed));
    const Outcome outcome = run("timeout 20 rehearse export bad.h5");
    CHECK_MESSAGE((is_refusal(outcome) || outcome.exit_code == 0), seed, outcome.err);
    refused += outcome.exit_code == 2 ? 1 : 0;
  }
  CHECK(refused > 20);  // A fifth are cut short.

  const Outcome edited = run(R"(cp sweep.h5 bad.h5 && chmod u+w bad.h5 && /usr/bin/python3 -c "
import h5py
with h5py.File('bad.h5', 'r+') as file: file['results/step_s'][:] *= 1.01" && rehearse export bad.h5)");
  CHECK_MESSAGE(is_refusal(edited), edited.err);

  for (const auto& [file, offset, size] :
       {std::tuple("compare", 58368, 4096), {"run-rl", 7680, 512}, {"run-jobs", 82944, 4096}}) {
    REQUIRE(run(fmt::format("cp -f '{}'/{}.h5 whole.h5", released->string(), file)).exit_code == 0);
    write("bad.h5", read("whole.h5").replace(offset, size, size, '\0'));
    CHECK_MESSAGE(is_refusal(run("rehearse export bad.h5")), std::string(file));
  }
}

TEST_CASE_FIXTURE(Scratch, "what release 0.1 stored still opens and exports as it did") {
  const auto released = shared_path("released/0.1");
  if (!released) return;
  int files = 0;
  for (const auto& entry : std::filesystem::directory_iterator(*released)) {
    std::filesystem::path path = entry.path();
    if (path.extension() != ".h5") continue;
    ++files;
    const Outcome page = run(fmt::format("rehearse report '{}' --out r.html", path.string()));
    CHECK_MESSAGE(page.exit_code == 0, path, page.err);
    const std::string exported = run(fmt::format("rehearse export '{}'", path.string())).out;
    CHECK(exported == read_text(path.replace_extension(".csv"), kMegabyte));
  }
  CHECK(files == 7);
  const Outcome merged =
      run(fmt::format("rehearse merge '{0}'/sweep.h5 --out new.h5 > /dev/null && rehearse export new.h5 | "
                      "cmp - '{0}'/sweep.csv",
                      released->string()));
  CHECK_MESSAGE(merged.exit_code == 0, merged.out, merged.err);
}

// tests/install/try_all builds its C++ program.
TEST_CASE_FIXTURE(Scratch, "what was written for release 0.1 still runs") {
  const auto released = shared_path("released/0.1");
  if (!released) return;
  REQUIRE(run(fmt::format("cp -r '{}'/. . && chmod -R u+w .", released->string())).exit_code == 0);
  std::vector<std::string> commands{
      "predict examples/runs.csv", "run examples/llama-3-70b.yaml --profile profile.yaml",
      "run examples/budget-policies.yaml --allow-exec --set rl.steps=3 --set 'rl.budget.policy={command: "
      "python3 examples/dapo.py}'",
      "run examples/shared-cluster.yaml --allow-exec --set jobs.generate.count=200 --set "
      "'jobs.scheduler={command: python3 examples/first_fit.py}'"};
  for (const auto& entry : std::filesystem::recursive_directory_iterator(path("examples"))) {
    if (entry.path().extension() == ".yaml")
      commands.push_back((entry.path().parent_path().filename() == "plans" ? "plan " : "run ") +
                         entry.path().string());
  }
  CHECK(commands.size() == 4 + 22 + 8);
  for (const char* kind : {"training", "rl", "jobs"}) {
    (void)run(fmt::format(
        R"sh(/usr/bin/python3 -c "import h5py; print(h5py.File('run-{0}.h5')['scenario'].asstr()[()])" > {0}.yaml)sh",
        kind));
    commands.push_back(fmt::format("run {}.yaml", kind));
  }
  for (const std::string& command : commands) {
    const Outcome outcome = run("rehearse " + command);
    CHECK_MESSAGE(outcome.exit_code == 0, command, outcome.err);
  }
}

}  // namespace rehearse::test
