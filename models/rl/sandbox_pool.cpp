#include "models/rl/sandbox_pool.hpp"

#include <algorithm>
#include <utility>

namespace rehearse {

void SandboxPool::acquire(Tenant tenant, Granted granted) {
  queue_.emplace_back(tenant, std::move(granted));
  grant();
}

void SandboxPool::release(Tenant tenant) {
  --held_[tenant];
  ++free_;
  if (reuse_) ++warm_;
  grant();
}

void SandboxPool::evict(Tenant tenant) {
  std::erase_if(queue_, [tenant](const auto& entry) { return entry.first == tenant; });
  while (held_[tenant] > 0) release(tenant);
}

void SandboxPool::grant() {
  if (free_ == 0 || queue_.empty()) return;
  const auto [tenant, granted] = std::move(queue_.front());
  queue_.pop_front();
  --free_;
  ++held_[tenant];
  granted(std::exchange(warm_, std::max(0, warm_ - 1)) > 0);
}

}  // namespace rehearse
