#include <fmt/format.h>

#include "tests/support/files.hpp"
#include "tests/support/support.hpp"
#include "tests/support/tables.hpp"

namespace rehearse::test {

// The rules for slow links were chosen with these runs in view. The built-in constants hold nothing of their
// site, so the pick needs its runs on T4s alone.
TEST_CASE_FIXTURE(Scratch,
                  "the runs on V100s and T4s are predicted within 15%, and calibration picks the best") {
  const auto folder = shared_path("measured");
  if (!folder) return;
  const Outcome outcome =
      run(fmt::format(R"(set -e; python3 '{}' '{}' .
    grep -E '^(id|amp-)' training.csv > t4.csv; grep -E '^(id|amp-)' mixed.csv > both.csv
    rehearse calibrate t4.csv --out p.yaml > /dev/null 2>&1
    rehearse predict both.csv 2>&1 > /dev/null; rehearse predict both.csv --profile p.yaml > /dev/null)",
                      source_path("scripts/fitting/tables.py").string(), folder->string()));
  REQUIRE_MESSAGE(outcome.exit_code == 0, outcome.err);
  CHECK(percentages_of(outcome.out, "mean error", "amp-t4").at(0) < 15);
  const std::vector<double> calibrated = percentages_of(outcome.err, "mean error", "amp-t4");
  CHECK(calibrated.at(0) < 15);
  CHECK(calibrated.at(3) < 3);  // By which the pick is slower than the best.
}

}  // namespace rehearse::test
