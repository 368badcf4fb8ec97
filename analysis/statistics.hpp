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

/// At most so many of the items, from all parts of their order.
template <class Item>
std::vector<Item> evenly_thinned(const std::vector<Item>& items, std::size_t most) {
  if (items.size() <= most) return items;
  std::vector<Item> kept;
  kept.reserve(most);
  for (std::size_t index = 0; index < most; ++index)
    kept.push_back(items[(2 * index + 1) * items.size() / (2 * most)]);
  return kept;
}

struct Interval {
  double mean = 0;
  double low = 0;
  double high = 0;
};

/// Student's interval for the mean of two or more values.
Interval mean_interval(const std::vector<double>& values, double confidence);

}  // namespace rehearse
