#include "platforms/power.hpp"

#include <cstdio>
#include <map>

#include "models/cost/kernels.hpp"
#include "scenarios/files/data_table.hpp"
#include "tests/support/files.hpp"
#include "tests/support/scenarios.hpp"
#include "tests/support/support.hpp"

namespace rehearse::test {
namespace {

double number(const DataTable& table, const DataTable::Row& row, const char* column) {
  return std::stod(table.required(row, column).text);
}

/// As for a stage: the share of a GEMM's time that follows the clock is bound by compute.
Watts gemm_power(const Scenario& scenario, const std::string& shape) {
  Gemm gemm;
  REQUIRE(std::sscanf(shape.c_str(), "m=%lf n=%lf k=%lf", &gemm.m, &gemm.n, &gemm.k) == 3);
  const Gpu& gpu = scenario.cluster().pools.front().gpu;
  Gpu slower = gpu;
  slower.clock = 1 / 1.02;
  const auto time = [&](const Gpu& on) {
    return Kernels(on, scenario.workload().constants()->pools.front().gpu, Kernels::Load::burst).gemm(gemm);
  };
  return kernel_power(gpu, (time(slower) / time(gpu) - 1) / 0.02, 1);
}

}  // namespace

// The errors of attention are printed for docs/whole-runs.md, which says why they are larger.
TEST_CASE("the power of long GEMMs is within 15% of the measured") {
  const auto path = shared_path("measured/power.csv");
  if (!path) return;
  const DataTable table = DataTable::read(*path, {"power_w"});
  for (const auto& [measured, name] :
       {std::pair("H200", "h200-sxm-141gb"), {"B200", "b200"}, {"GB200", "gb200"}}) {
    const Scenario scenario = small({fmt::format("cluster.pools.main.gpu={}", name)});
    std::map<std::string, std::pair<double, int>> errors;
    for (const DataTable::Row& row : table.rows()) {
      if (table.required(row, "gpu").text != measured || number(table, row, "time_us") < 100) continue;
      const std::string workload = table.required(row, "workload").text;
      if (workload == "gemm" && table.required(row, "dtype").text != "bf16") continue;
      const Watts power = workload == "gemm" ? gemm_power(scenario, table.required(row, "shape").text)
                                             : kernel_power(scenario.cluster().pools.front().gpu,
                                                            workload == "attention_prefill" ? 1 : 0, 1);
      errors[workload].first += std::abs(power.value() / number(table, row, "power_w") - 1);
      ++errors[workload].second;
    }
    for (const auto& [workload, sum] : errors)
      MESSAGE(fmt::format("{} {}: {:.1f}% on {} rows", measured, workload, 100 * sum.first / sum.second,
                          sum.second));
    CHECK(errors.at("gemm").first / errors.at("gemm").second < 0.15);
  }
}

}  // namespace rehearse::test
