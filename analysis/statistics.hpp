#pragma once

#include <functional>
#include <type_traits>
#include <vector>

namespace rehearse {

/// The mean of `value_of` each item, of which there is at least one.
template <class Items, class Of>
auto mean_of(const Items& items, const Of& value_of) {
  std::remove_cvref_t<std::invoke_result_t<const Of&, const typename Items::value_type&>> sum{};
  for (const auto& item : items) sum += std::invoke(value_of, item);
  return sum / static_cast<double>(items.size());
}

struct Interval {
  double mean = 0;
  double low = 0;
  double high = 0;
};

/// Student's interval for the mean of two or more values.
Interval mean_interval(const std::vector<double>& values, double confidence);

}  // namespace rehearse
