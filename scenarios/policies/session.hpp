#pragma once

#include "scenarios/files/json.hpp"
#include "scenarios/policies/kind.hpp"

namespace rehearse {

/// Empty unless the line is one JSON value of moderate depth.
std::optional<Node> parse_reply(const std::string& line);

/// The settings that every kind is told at its start.
const std::vector<FieldInfo>& common_settings();

/// The dialogue with an external policy, in JSON lines. The first question is `start`.
class PolicySession {
 public:
  /// Gets a query's name and arguments.
  using Queries = std::function<Json(const std::string&, const Node&)>;

  /// The kind must outlive this. `settings` are those of the kind.
  PolicySession(const PolicyKind& kind, const ExternalPolicy& policy, const Cluster& cluster,
                Json settings = Json::object());

  [[nodiscard]] bool answers(const std::string& question) const;

  /// What the policy said of itself.
  template <class Options>
  Options options(const Section<Options>& keys) {
    return reading("start", Seconds(), [&] { return keys.read(greeting_); });
  }

  /// Serves the policy's queries until it answers. The answer is a block, whose first key is `main`.
  Node ask(const std::string& question, Seconds now, Json view, const std::string& main,
           const Queries& queries);

  /// Runs `read`, and refuses the policy if that finds a mistake in its answer.
  template <class Read>
  auto reading(const std::string& question, Seconds now, const Read& read) {
    try {
      return read();
    } catch (const InputError& error) {
      refuse_answer(question, now, error);
    }
  }

  [[noreturn]] void refuse(Seconds now, const std::string& reason);

 private:
  Node exchange(const std::string& question, Seconds now, Json message);
  [[noreturn]] void refuse_answer(const std::string& question, Seconds now, const InputError& error);

  PolicyChoice choice_;
  std::optional<Program> program_;
  std::string id_;  // Only for the policy host, whose connection all sessions of a simulation share.
  Node greeting_;
  std::vector<std::string> answers_;
};

}  // namespace rehearse
