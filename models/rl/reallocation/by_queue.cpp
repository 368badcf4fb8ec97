#include "models/rl/reallocation/policy.hpp"

namespace rehearse {

std::function<Reallocate> reallocate_by_queue(const PolicyParameters&) {
  return [](const ReallocationView&) { return Reallocation(); };
}
std::function<Reallocate> reallocate_by_estimate(const PolicyParameters&) {
  return [](const ReallocationView&) { return Reallocation(); };
}

}  // namespace rehearse
