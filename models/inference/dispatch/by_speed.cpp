#include "models/inference/dispatch/dispatch.hpp"

namespace rehearse {

int dispatch_by_speed(const DispatchView& view) {
  std::pair best{view.end_on(view.least_loaded), view.least_loaded};
  for (int replica = 0; replica < view.replicas; ++replica) {
    if (!view.each[replica].open) continue;
    if (const Seconds end = view.end_on(replica); end < best.first) best = {end, replica};
  }
  return best.second;
}

}  // namespace rehearse
