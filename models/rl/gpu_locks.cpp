#include "models/rl/gpu_locks.hpp"

#include <algorithm>
#include <utility>

namespace rehearse {

Action GpuLocks::holding(const GpuRanges& gpus, Action action) {
  return [this, gpus, action = std::move(action)](const Engine::Callback& done) {
    const auto claim = claims_.insert(claims_.end(), {gpus, nullptr});
    claim->start = [this, claim, action, done] {
      action([this, claim, done] {
        claims_.erase(claim);
        grant();
        done();
      });
    };
    grant();
  };
}

// What starts may change the list, so the search begins again.
void GpuLocks::grant() {
  for (auto claim = claims_.begin(); claim != claims_.end(); ++claim) {
    const auto blocks = [&claim](const Claim& earlier) { return earlier.gpus.overlaps(claim->gpus); };
    if (!claim->start || std::any_of(claims_.begin(), claim, blocks)) continue;
    std::exchange(claim->start, nullptr)();
    return grant();
  }
}

}  // namespace rehearse
