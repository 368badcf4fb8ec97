#include "scenarios/importers/logs/step_log.hpp"

#include "scenarios/files/text_file.hpp"

namespace rehearse {

// RL frameworks come first, since their logs also hold those of their trainers.
std::optional<StepLog> read_step_log(const std::string& text) {
  const std::string plain = as_typed(text);
  for (const auto read : {read_verl_steps, read_slime_steps, read_nemo_rl_steps, read_megatron_steps,
                          read_torchtitan_steps, read_transformers_steps}) {
    if (StepLog log = read(plain); !log.steps.empty()) return log;
  }
  return std::nullopt;
}

}  // namespace rehearse
