#pragma once

#include <deque>
#include <functional>
#include <map>

#include "models/rl/recipe.hpp"

namespace rehearse {

/// A bounded number of sandboxes, for which the episodes of all pipelines queue in order.
class SandboxPool {
 public:
  using Tenant = const void*;
  using Granted = std::function<void(bool warm)>;

  explicit SandboxPool(const Sandboxes& settings)
      : free_(settings.count), warm_(settings.warm), reuse_(settings.reuse) {}

  void acquire(Tenant tenant, Granted granted);
  void release(Tenant tenant);

  /// Takes the tenant out of the queue, and releases all that it holds.
  void evict(Tenant tenant);

 private:
  void grant();

  int free_;
  int warm_;
  bool reuse_;
  std::map<Tenant, int> held_;
  std::deque<std::pair<Tenant, Granted>> queue_;
};

}  // namespace rehearse
