#pragma once

#include <map>
#include <sstream>

#include "scenarios/files/text_file.hpp"
#include "scenarios/importers/import.hpp"
#include "tests/support/files.hpp"
#include "tests/support/scenarios.hpp"
#include "tests/support/support.hpp"

namespace rehearse::test {

/// Contents by path.
using Files = std::map<std::string, std::string>;

inline Import import_file(const std::filesystem::path& path, const Settings& settings = {},
                          const shell::Invocation& invocation = {}) {
  return import_job({{{path.string(), read_log_text(path)}}, settings, invocation});
}

/// A file's scenario, read back from the YAML that `import` prints.
struct Imported {
  explicit Imported(const std::string& text, const Settings& settings = {}, const Files& beside = {},
                    const shell::Invocation& invocation = {}) {
    Scratch scratch;
    for (const auto& [name, content] : beside) scratch.write(name, content);
    const Import imported = import_file(scratch.write("job", text), settings, invocation);
    yaml = to_yaml(imported);
    unused = imported.unused;
    others = imported.others;
    resolved = Scenario(parse_yaml(yaml, "job.yaml")).resolved();
  }

  /// The values of these blank-separated keys of a block, with defaults filled in; `-` for none.
  [[nodiscard]] static std::string values(const Node& block, const std::string& keys) {
    std::string all;
    std::istringstream stream(keys);
    for (std::string key; stream >> key;) {
      const Node* value = block.find(key);
      all += all.empty() ? "" : " ";
      all += value == nullptr ? "-" : value->text;
      if (value == nullptr) continue;
      for (const Node& item : value->children)
        all += (&item == value->children.data() ? "" : ",") + item.text;
    }
    return all;
  }

  [[nodiscard]] std::string model(const std::string& keys) const {
    return values(*resolved.find("model"), keys);
  }
  [[nodiscard]] std::string training(const std::string& keys) const {
    return values(*resolved.find("training"), keys);
  }
  [[nodiscard]] std::string pool(const std::string& keys) const {
    return values(resolved.find("cluster")->find("pools")->children.front(), keys);
  }

  /// As `run` reads it with these settings.
  [[nodiscard]] Scenario scenario(const Settings& settings = {}) const {
    return Scenario(with_settings(parse_yaml(yaml, "job.yaml"), settings));
  }

  std::string yaml;
  Notes unused;
  std::vector<std::string> others;
  Node resolved;
};

inline std::string import_refusal(const std::string& text, const Settings& settings = {},
                                  const Files& beside = {}) {
  return refusal([&] { const Imported imported(text, settings, beside); });
}

inline std::string megatron_command(const std::string& more = "",
                                    const std::string& launcher = "torchrun --nproc_per_node 8 --nnodes=2") {
  return launcher +
         " pretrain_gpt.py --num-layers 24 --hidden-size=2048 --num-attention-heads 16 \\\n"
         "  --seq-length 2048 --micro-batch-size 2 --global-batch-size 64 --vocab-size 50257 --bf16 \\\n  " +
         more + "\n";
}

inline std::string in(const Imported& job, const std::string& block, const std::string& keys) {
  const Node* found = find_path(job.resolved, block);
  return found != nullptr ? Imported::values(*found, keys) : "absent";
}

/// `@` stands for `actor_rollout_ref.`.
inline std::string verl_command(const std::string& more,
                                const std::string& program = "verl.trainer.main_ppo") {
  std::string text =
      "python3 -m " + program +
      " algorithm.adv_estimator=grpo data.train_batch_size=64 data.max_response_length=2048 \\\n"
      " @model.path=Qwen/Qwen2.5-7B-Instruct @actor.ppo_mini_batch_size=16 @rollout.n=8 \\\n"
      " @actor.ppo_micro_batch_size_per_gpu=4 " +
      more + "\n";
  for (std::size_t at = 0; (at = text.find('@')) != std::string::npos;)
    text.replace(at, 1, "actor_rollout_ref.");
  return text;
}

}  // namespace rehearse::test
