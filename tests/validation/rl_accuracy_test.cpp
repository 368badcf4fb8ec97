#include <fmt/format.h>

#include <map>

#include "tests/support/files.hpp"
#include "tests/support/support.hpp"
#include "tests/support/tables.hpp"

namespace rehearse::test {
namespace {

std::map<std::string, double> by_id(const std::string& csv, const char* column) {
  const Column ids = column_of(csv, "id");
  const Column cells = column_of(csv, column);
  std::map<std::string, double> values;
  for (std::size_t row = 0; row < ids.size(); ++row) values[ids[row]] = std::stod(cells[row]);
  return values;
}

}  // namespace

// These runs are in the fit. The errors on runs that are left out take minutes, and are in docs/accuracy.md.
TEST_CASE_FIXTURE(Scratch,
                  "the measured RL runs are predicted as well as before, with their plateau and their gain") {
  const auto table = shared_path("measured/rl.csv");
  if (!table) return;
  const Outcome outcome = run(fmt::format("rehearse predict '{}'", table->string()));
  const auto step = by_id(outcome.out, "predicted_step_s");
  for (const auto& [source, limit] : {std::pair("S1", 16.5), {"S3", 7.0}, {"S5", 15.5}, {"S10", 11.0}}) {
    const double error = percentages_of(outcome.err, "mean error", source).front();
    CHECK_MESSAGE(error <= limit, std::string(source));
  }
  const auto speed_up = [&](const std::string& from, const std::string& to) {
    return step.at("verl-async-7b-" + from) / step.at("verl-async-7b-" + to);
  };
  CHECK(speed_up("colo64", "colo128") < speed_up("colo32", "colo64"));
  CHECK(speed_up("colo64", "colo128") < 1.45);
  CHECK(speed_up("64r64t-stale0", "64r64t-stale0.1") > 1.2);
  CHECK(speed_up("64r64t-stale0.1", "64r64t-stale0.3") > 0.97);  // Within the chance in these means.
  CHECK(speed_up("64r64t-stale0.3", "64r64t") == near(1, 0.06));
  CHECK(speed_up("colo128", "64r64t") > 1.65);
}

TEST_CASE_FIXTURE(Scratch, "a log's first steps predict its late ones from their lengths") {
  const auto shared = shared_path("");
  if (!shared) return;
  const Outcome outcome = run(fmt::format(R"(cd '{}'; out='{}'
    rehearse calibrate public/verl/verl_qwen2-7b_gpg_fsdp_8gpu.log --out "$out" > /dev/null &&
    head -3 measured/rl.csv > "$out.csv" && rehearse predict "$out.csv" --profile "$out")",
                                          shared->string(), path("p.yaml").string()));
  REQUIRE_MESSAGE(outcome.exit_code == 0, outcome.err);
  CHECK(by_id(outcome.out, "predicted_step_s").at("verl-gpg-7b-fsdp-late") / 365.926 == near(1, 0.09));
}

TEST_CASE_FIXTURE(Scratch, "the built-in constants match the times of decoding, which are in no fit") {
  const auto table = shared_path("measured/inference.csv");
  if (!table) return;
  CHECK(percentages_of(run(fmt::format("rehearse calibrate '{}' --out p.yaml", table->string())).out,
                       "points", "decode")
            .at(0) <= 22.5);
}

}  // namespace rehearse::test
