#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

namespace rehearse {

/// A number that scenarios can set under `parameters`, and that a sweep can vary.
struct PolicyParameter {
  std::string name;
  double fallback = 0;
  std::string help;
  double least = -1e18;
  double most = 1e18;
};

using PolicyParameters = std::map<std::string, double>;

/// A named way to take one kind of decision. `Traits` are what its caller must know about it.
///
/// A kind is an alias of this, with an overload `built_in_policies(std::type_identity<Kind>)` beside it.
template <class Signature, class Traits>
struct Policy {
  std::string name;
  std::string help;
  /// Each simulation gets a copy, so a closure may keep state. For budgets and backfilling, it makes the
  /// object that decides.
  std::function<Signature> decide;
  Traits traits{};
  std::vector<PolicyParameter> parameters;
  /// For a policy with parameters: makes `decide` from their values.
  std::function<std::function<Signature>(const PolicyParameters&)> make;
};

/// The policies of one kind. Scenario keys list them when they are first read, so none can be added after
/// that.
template <class Kind>
class PolicyRegistry {
 public:
  static PolicyRegistry& instance() {
    static PolicyRegistry registry;
    return registry;
  }

  const std::vector<Kind>& all() {
    listed_ = true;
    return policies_;
  }

  void add(Kind policy) {
    if (listed_)
      throw std::logic_error("register the policy '" + policy.name + "' before the first scenario is read");
    if (std::ranges::count(policies_, policy.name, &Kind::name) > 0)
      throw std::invalid_argument("there is a policy named '" + policy.name +
                                  "' already; choose another name");
    policies_.push_back(std::move(policy));
  }

 private:
  std::vector<Kind> policies_ = built_in_policies(std::type_identity<Kind>());
  std::atomic<bool> listed_ = false;
};

template <class Kind>
const std::vector<Kind>& policies() {
  return PolicyRegistry<Kind>::instance().all();
}

/// For a name that the scenario's reader has accepted.
template <class Kind>
const Kind& policy_named(const std::string& name) {
  return *std::ranges::find(policies<Kind>(), name, &Kind::name);
}

/// Lets scenarios name a policy. Call it before reading a scenario and before making a `Simulator`; later, or
/// with a name that is taken, it throws.
template <class Signature, class Traits>
void register_policy(Policy<Signature, Traits> policy) {
  PolicyRegistry<Policy<Signature, Traits>>::instance().add(std::move(policy));
}

}  // namespace rehearse
