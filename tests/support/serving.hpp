#pragma once

#include "tests/support/jobs.hpp"

namespace rehearse::test {

inline constexpr const char* kSmallServing = R"(model: llama-3.1-8b
cluster:
  pools:
    - {name: main, nodes: 2, node: dgx-h100, usd_per_gpu_hour: 2}
serving:
  replicas: {gpus: 2, engine: vllm}
  requests: {count: 1000, per_s: 20, prompt_tokens: 1024, output_tokens: 128}
)";

/// Llama-3.1-8B on two H100s, after these settings. Keys of `serving` go without that prefix.
inline Scenario small_serving(const Settings& settings = {}) {
  return scenario_with(kSmallServing, "serving", settings);
}

inline Result served(const Settings& settings = {}) { return simulate(small_serving(settings)); }

inline std::string said_by(const Result& result) {
  return fmt::format("{} {}", fmt::join(result.findings, " "), fmt::join(result.notes, " "));
}

}  // namespace rehearse::test
