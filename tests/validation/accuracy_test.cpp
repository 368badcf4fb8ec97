#include <fmt/format.h>

#include "tests/support/files.hpp"
#include "tests/support/support.hpp"
#include "tests/support/tables.hpp"

namespace rehearse::test {
namespace {

enum Figure : std::uint8_t {
  mean_error,
  bias,
  in_range,
  pick_slower_by,
  memory_error,
  fit_right,
  ratios_in_range
};

}  // namespace

// The whole fit, on a dozen runs of each site. docs/accuracy.md has the figures for all runs.
TEST_CASE_FIXTURE(Scratch,
                  "at sites that are left out, the fit is no worse than its start, and its range holds") {
  const auto folder = shared_path("measured");
  if (!folder) return;
  const Outcome outcome = run(fmt::format(
      R"(set -e; python3 '{0}' '{1}' .
    awk -F, 'NR == FNR {{ ++all[$2]; next }} FNR == 1 || (++seen[$2] * 12) % all[$2] < 12' training.csv training.csv > few.csv
    rehearse calibrate '{1}/gemm.csv' '{1}/attention.csv' collectives.csv --from-priors --out start.yaml > /dev/null
    rehearse calibrate few.csv --from-priors --profile start.yaml --hold-out site --out p.yaml)",
      source_path("scripts/fitting/tables.py").string(), folder->string()));
  REQUIRE_MESSAGE(outcome.exit_code == 0, outcome.err);
  const std::vector<double> unfitted = percentages_of(outcome.out, "before", "mean of sources");
  const std::vector<double> left_out = percentages_of(outcome.out, "left out", "mean of sources");
  CHECK(left_out.at(mean_error) <= 13);
  CHECK(left_out.at(mean_error) <= unfitted.at(mean_error));
  for (const Figure coverage : {in_range, ratios_in_range})
    CHECK((left_out.at(coverage) >= 70 && left_out.at(coverage) <= 90));
}

// These runs are in the fit, so this catches only a model that has moved away from its constants.
TEST_CASE_FIXTURE(Scratch, "the built-in constants suit the measured runs") {
  const auto table = shared_path("measured/training.csv");
  if (!table) return;
  const Outcome outcome = run(fmt::format("rehearse predict '{}'", table->string()));
  REQUIRE(outcome.exit_code == 0);
  for (const std::string& status : column_of(outcome.out, "status"))
    REQUIRE((status == "ok" || status == "does_not_fit"));
  const std::vector<double> mean = percentages_of(outcome.err, "mean error", "mean of sources");
  CHECK(mean.at(mean_error) <= 11);
  CHECK(mean.at(fit_right) >= 95);
  CHECK(mean.at(pick_slower_by) <= 7.5);
  CHECK(percentages_of(outcome.err, "mean error", "simumax").at(memory_error) <= 3);
}

TEST_CASE_FIXTURE(Scratch, "twelve runs of an unknown framework predict its other runs") {
  const auto table = shared_path("measured/training.csv");
  if (!table) return;
  const Outcome outcome = run(
      fmt::format(R"(sed 's/,composer-fsdp,/,unknown,/' '{}' | awk -F, 'NR == 1 || $2 == "mosaic"' > all.csv
    awk 'NR % 8 == 1' all.csv > twelve.csv; awk 'NR == 1 || NR % 8 != 1' all.csv > others.csv
    rehearse calibrate twelve.csv --out p.yaml > /dev/null && rehearse predict others.csv --profile p.yaml)",
                  table->string()));
  REQUIRE(outcome.exit_code == 0);
  CHECK(percentages_of(outcome.err, "mean error", "mosaic").at(mean_error) <= 5);
}

TEST_CASE_FIXTURE(Scratch, "the built-in constants match the kernel and collective benchmarks") {
  const auto folder = shared_path("measured");
  if (!folder) return;
  const auto errors_of = [&](const char* kind, const char* rows) {
    const Outcome outcome =
        run(fmt::format("awk 'NR == 1 || /{}/' '{}/{}.csv' > t.csv; rehearse calibrate t.csv --out p.yaml",
                        rows, folder->string(), kind));
    return percentages_of(outcome.out, "points", kind);
  };
  // The built-in constants of the H100 also serve its FP16 and FP8 tables, and the H800. Fitted alone, this
  // table has gemm_flops at 0.92 and the FP16 one at 0.78, so only a fit of its own can be held to 10.5%.
  const std::vector<double> gemm = errors_of("gemm", "^H100-SXM,bf16");
  CHECK(gemm.at(0) <= 13.5);
  CHECK(gemm.at(1) <= 10.5);
  CHECK(errors_of("attention", "^H100-SXM,prefill").at(0) <= 17);
  CHECK(errors_of("collectives", "^H100-SXM,one-node").at(0) <= 13);
}

TEST_CASE_FIXTURE(Scratch, "each public nccl-tests log is recognised and fitted") {
  const auto folder = shared_path("public");
  if (!folder) return;
  for (const auto& [file, what] :
       {std::pair("/a100_1node_all_gather_no_redop_column.txt", "all_gather on 1 x 8 a100-sxm-40gb"),
        {"/a100_2nodes_efa_all_reduce_error_column.txt",
         "all_reduce on 2 x 8 a100-sxm-40gb, with 4 x 100 Gb/s efa"},
        {"/a100_2nodes_efa_scatter_srun_labelled.txt", "scatter on 2 x 8 a100-sxm-40gb"},
        {"/a100_2nodes_roce_all_reduce.txt", "all_reduce on 2 x 8 a100-sxm-40gb"},
        {"/t4_2nodes_efa_all_reduce_mpi_tagged.txt", "all_reduce on 2 x 1 t4"},
        {"-more/nccl_N10_G8.log", "all_to_all on 10 x 8 h100-sxm-80gb, with 8 x 400 Gb/s"},
        {"-more/nccl_N1_G8_cnode3-002.log", "send on 1 x 8 h100-sxm-80gb"},
        {"-more/nccl_N2_G4_cnode3-005_cnode3-006.log",
         "all_to_all on 2 x 4 h100-sxm-80gb, with 4 x 400 Gb/s"},
        {"-more/nccl_alltoall.log", "all_to_all on 1 x 8 a100-sxm-40gb"},
        {"-more/nccl_reduce.log", " reduce on 1 x 8 a100-sxm-40gb"}}) {
    const Outcome outcome =
        run(fmt::format("cp '{}/nccl-tests{}' run.log; rehearse calibrate run.log --out p.yaml --overwrite",
                        folder->string(), file));
    REQUIRE_MESSAGE(outcome.exit_code == 0, outcome.err);
    CHECK(outcome.err == Containing{what});
    const std::vector<double> errors = percentages_of(outcome.out, "points", "collectives");
    CHECK(errors.at(1) < errors.at(0));
    CHECK(errors.at(1) < 20);
  }
}

}  // namespace rehearse::test
