#include "models/training/divisibility.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "sim/values/errors.hpp"

namespace rehearse {

std::string nearest_that_work(int value, int most, const std::function<bool(int)>& works) {
  int below = std::min(value - 1, most);
  while (below > 0 && !works(below)) --below;
  int above = value + 1;
  while (above <= most && !works(above)) ++above;

  std::vector<int> nearest;
  if (below > 0) nearest.push_back(below);
  if (above <= most) nearest.push_back(above);
  return fmt::format("{}", fmt::join(nearest, " or "));
}

void require_divisor(const std::string& key, int value, int total, const std::string& what) {
  if (total % value == 0) return;
  const std::string nearest =
      nearest_that_work(value, total, [total](int other) { return total % other == 0; });
  refuse("training." + key, fmt::format("{} does not divide {}; use {}", value, what, nearest));
}

}  // namespace rehearse
