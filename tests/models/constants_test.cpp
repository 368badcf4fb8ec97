#include "models/cost/constants.hpp"

#include "scenarios/profile_file.hpp"
#include "tests/support/files.hpp"
#include "tests/support/scenarios.hpp"
#include "tests/support/support.hpp"

namespace rehearse::test {

TEST_CASE("the built-in constants are few, within their bounds, and of no site") {
  std::size_t count = 0;
  for (const auto& [entry, values] :
       read_profile(read_yaml(source_path("models/catalogue/calibrated.yaml")))) {
    CHECK_FALSE(entry.starts_with("sites."));
    count += values.size();
    for (const auto& [name, value] : values) {
      const ConstantInfo info = constant_info(entry, name);
      CHECK_MESSAGE((value >= info.low && value <= info.high), entry, ".", name);
    }
  }
  CHECK(count > 100);
  CHECK(count < 380);
}

TEST_CASE("GPUs with equal datasheets, and no benchmarks of their own, are equally fast") {
  const auto step_on = [](const std::string& gpu) {
    return run_small({"cluster.pools.main.gpu=" + gpu, "gpus=1", "model=gpt2", "seq_len=1024",
                      "micro_batch=16"})["step_s"];
  };
  CHECK(step_on("h800") == step_on("h100-sxm-80gb"));
  CHECK(step_on("a800") == step_on("a100-sxm-80gb"));
  CHECK(step_on("{base: gh200-96gb, name: gh200-96gb, memory_bandwidth: 3350 GB/s}") ==
        step_on("h100-sxm-80gb"));
}

TEST_CASE("a complete profile replaces the values before it, and keeps their names valid") {
  const std::string priors = source_path("models/catalogue/priors.yaml").string();
  CHECK(run_small({"framework=ours", "profiles=[{frameworks: {ours: {elementwise: 6}}}, " + priors +
                                         "]"})["step_s"] == run_small({"profiles=" + priors})["step_s"]);
}

TEST_CASE("a profile of format 1 keeps its constants, and its errors become factors on the range") {
  const Profile profile =
      read_profile(parse_yaml("{format: 1, frameworks: {ours: {launch_us: 110, error: 0.06}}, gpus: {l4: "
                              "{error: 0.01, sustained: 1.18}}, "
                              "rl: {verl: {error: 0.09}}, engines: {vllm: {error: 0.1}}}",
                              "p.yaml"));
  CHECK(profile.at("frameworks.ours").at("launch_us") == 110);
  CHECK(profile.at("gpus.l4").at("sustained") == 1.18);
  for (const char* site : {"sites.ours", "sites.verl", "sites.vllm serving"})
    CHECK(profile.at(site).at("range_factor") == near(0.5));
  CHECK(to_yaml(write_profile(read_profile(write_profile(profile)))) == to_yaml(write_profile(profile)));

  const auto range_with = [](const std::string& values) {
    const Result result = run_small(
        {"framework=torchtitan", "profiles=[{format: 1, frameworks: {torchtitan: " + values + "}}]"});
    return std::log(result["step_high_s"] / result["step_s"]);
  };
  CHECK(range_with("{error: 0.06}") == near(range_with("{}") / 2));
}

}  // namespace rehearse::test
