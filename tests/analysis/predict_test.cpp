#include "analysis/runs/accuracy.hpp"
#include "tests/support/files.hpp"
#include "tests/support/scenarios.hpp"
#include "tests/support/support.hpp"
#include "tests/support/tables.hpp"

namespace rehearse::test {
namespace {

constexpr const char* kRuns =
    R"(label,model,gpu,gpus,internode,internode_gbps_per_node,framework,seq_len,global_batch,tp,zero,variant
=plain,llama-3.1-8b,h100-sxm-80gb,16,infiniband,3200,,4096,64,,1,
odd,llama-3.1-8b,h100-sxm-80gb,16,infiniband,3200,,4096,64,3,1,
full,llama-3.1-8b,h100-sxm-80gb,16,infiniband,3200,,4096,64,1,0,
new,llama-3.1-8b,h100-sxm-80gb,16,infiniband,3200,our-stack,4096,64,1,1,turbo
tagged,llama-3.1-8b,h100-sxm-80gb,16,infiniband,3200,,4096,64,1,1,compile;lora_rank=8
)";

}  // namespace

TEST_CASE_FIXTURE(Scratch, "each row is simulated as its scenario would be, and a bad row stops no other") {
  write("runs.csv", kRuns);
  const Outcome outcome = run("rehearse predict runs.csv");
  REQUIRE(outcome.exit_code == 0);
  CHECK(column_of(outcome.out, "status") == Column{"ok", "invalid", "does_not_fit", "ok", "ok"});
  CHECK(column_of(outcome.out, "predicted_oom") == Column{"0", "", "1", "0", "0"});
  CHECK(column_of(outcome.out, "label").front() == "'=plain");
  const Column steps = column_of(outcome.out, "predicted_step_s");
  CHECK(std::stod(steps[0]) == near(run_small()["step_s"], 1e-5));
  CHECK(std::stod(steps[2]) == near(run_small({"zero=0"})["step_s"], 1e-5));
  CHECK(steps[3] == steps[0]);
  CHECK(std::stod(steps[4]) == near(run_small({"compile=true", "lora_rank=8"})["step_s"], 1e-5));
  for (const char* part : {"runs.csv:3: training.tp: 3 does not divide", "the framework 'our-stack'",
                           "variant 'turbo' is unknown", "no effect: label"}) {
    CHECK(outcome.err == Containing{part});
  }
  CHECK(run("rehearse predict runs.csv --jobs 1").out == outcome.out);
  CHECK(column_of(run("rehearse predict runs.csv > once.csv; rehearse predict once.csv").out,
                  "predicted_step_s") == steps);
}

TEST_CASE_FIXTURE(Scratch, "measurements are summarised, and never move a prediction") {
  const std::string header = "model,gpu,gpus,seq_len,global_batch,zero,step_s,peak_mem_gib,oom\n";
  write("runs.csv",
        header + "gpt2,l4,8,512,64,1,,,\ngpt2,l4,8,512,64,1,1000,70,1\ngpt2,l4,8,512,64,1,n/a,,\n");
  const Outcome outcome = run("rehearse predict runs.csv");
  for (const char* name : {"predicted_step_s", "predicted_peak_mem_gib", "predicted_oom"}) {
    const Column cells = column_of(outcome.out, name);
    CHECK(cells == Column(3, cells.front()));
  }
  CHECK(outcome.err == Containing{"mean error"});
  CHECK(outcome.err == Containing{"runs.csv:4: step_s: got 'n/a'"});
}

TEST_CASE("errors are averaged within each source, and then over the sources") {
  const auto measured = [](const char* source, double seconds) {
    return Run{.measured = {Seconds(seconds)}, .cells = {{"source", source}}};
  };
  const auto predicted = [](double seconds) {
    return Prediction{.step_s = {seconds, {}},
                      .low = Seconds(0.85 * seconds),
                      .high = Seconds(1.15 * seconds),
                      .errors = {{"step", {.scales = {.repeat = 0.1}}}}};
  };
  const std::vector<Run> runs{measured("a", 10), measured("a", 12.5), measured("b", 1)};
  const AccuracyReport report =
      accuracy_of(addresses_of(runs), {predicted(11), predicted(10), predicted(1.05)});
  CHECK(report.sources[0].error.value_or(0) == near(0.15));
  CHECK(report.sources[0].bias.value_or(0) == near(-0.05));
  CHECK(report.sources[0].coverage == 0.5);
  CHECK(report.sources[0].regret == 0.25);
  CHECK(report.sources[0].ratio_coverage == 0);
  CHECK_FALSE(report.sources[1].regret);
  CHECK(report.mean.error.value_or(0) == near(0.1));
}

}  // namespace rehearse::test
