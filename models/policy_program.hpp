#pragma once

#include <nlohmann/json.hpp>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sim/process/program.hpp"
#include "sim/values/codecs.hpp"

namespace rehearse {

/// Empty unless the line is one JSON object of moderate depth.
std::optional<Node> parse_reply(const std::string& line);

/// A policy of any kind in a user's program. It is asked questions as JSON lines, and first which it answers.
class PolicyProgram {
 public:
  using Json = nlohmann::ordered_json;

  /// The first question is `start`, with the `kind` of policy and its `settings`. Errors are at `key`.
  PolicyProgram(const Command& command, const std::string& key, const char* kind, const Json& settings,
                const std::vector<std::string>& questions);

  /// What the program said to `start`, besides `answers`.
  [[nodiscard]] const Node& greeting() const { return greeting_; }
  [[nodiscard]] bool answers(const std::string& question) const;

  /// Reads the answer with a codec, and so refuses unknown keys and values out of range.
  template <class Codec>
  auto ask(const std::string& question, const Json& view, const Codec& codec) {
    return read(question, exchange(question, view), codec);
  }

  template <class Codec>
  auto read(const std::string& question, const Node& answer, const Codec& codec) {
    try {
      return codec.read(answer);
    } catch (const InputError& error) {
      refuse(question, error);
    }
  }

 private:
  Node exchange(const std::string& question, const Json& view);
  [[noreturn]] void refuse(const std::string& question, const InputError& error);

  Program program_;
  Node greeting_;
  std::vector<std::string> answers_;
};

}  // namespace rehearse
