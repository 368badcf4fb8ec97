#pragma once

#include <any>
#include <memory>

#include "platforms/cluster.hpp"
#include "sim/policy.hpp"
#include "sim/values/node.hpp"

namespace rehearse {

/// How a scenario names a policy.
struct WrittenPolicy {
  Node value;
  std::string label;      ///< For tables, figures and messages.
  bool is_users = false;  ///< It is not built in.
  PolicyParameters parameters;
  /// Of a program or a Python callable: starts it, and returns a `Policy` of its kind.
  std::function<std::any(const Cluster&)> start;
};

/// The value of a key that names a policy.
struct PolicyChoice {
  PolicyChoice() = default;
  // NOLINTBEGIN(google-explicit-constructor): a name stands for the policy that has it.
  PolicyChoice(std::string registered) : name(std::move(registered)) {}
  PolicyChoice(const char* registered) : name(registered) {}
  // NOLINTEND(google-explicit-constructor)

  /// Whether it runs in a process of its own.
  [[nodiscard]] bool is_external() const { return written && written->start; }
  [[nodiscard]] bool is_users() const { return written && written->is_users; }
  [[nodiscard]] const std::string& label() const { return written ? written->label : name; }
  /// For an invalid decision.
  [[noreturn]] void refuse(Seconds now, const std::string& reason) const;

  friend bool operator==(const PolicyChoice& choice, std::string_view other) { return choice.name == other; }

  std::string name;  ///< In its kind's registry; empty if it is external.
  std::shared_ptr<const WrittenPolicy> written;
};

/// What is known of a policy before it starts.
template <class Kind>
auto traits_of(const PolicyChoice& choice, decltype(Kind::traits) if_external = {}) {
  return choice.is_external() ? if_external : policy_named<Kind>(choice.name).traits;
}

/// A policy for the length of one simulation.
template <class Kind>
class ActivePolicy : public Kind {
 public:
  ActivePolicy(PolicyChoice its_choice, const Cluster& cluster)
      : Kind(its_choice.is_external() ? std::any_cast<Kind>(its_choice.written->start(cluster))
                                      : policy_named<Kind>(its_choice.name)),
        choice(std::move(its_choice)) {
    if (!this->make) return;
    PolicyParameters values = choice.written ? choice.written->parameters : PolicyParameters();
    for (const PolicyParameter& each : this->parameters) values.try_emplace(each.name, each.fallback);
    this->decide = this->make(values);
  }

  PolicyChoice choice;
};

}  // namespace rehearse
