#include <boost/range/adaptor/reversed.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/sweep/axes.hpp"
#include "scenarios/files/yaml.hpp"
#include "sim/distributions.hpp"
#include "sim/values/keys.hpp"
#include "sim/values/quantity_text.hpp"

namespace rehearse {
namespace {

/// Floyd's sample without replacement, in ascending order.
std::vector<std::int64_t> draw(std::int64_t count, std::int64_t from, int seed) {
  RandomStream random(seed, "sample of a grid");
  std::set<std::int64_t> drawn;
  for (std::int64_t last = from - count; last < from; ++last) {
    if (!drawn.insert(static_cast<std::int64_t>(uniform_index(random, last + 1))).second) drawn.insert(last);
  }
  return {drawn.begin(), drawn.end()};
}

/// A user's policy goes by its name and its parameters.
std::string label_of_value(const std::string& text) {
  if (!text.starts_with('{') || text.find("name") == std::string::npos) return text;
  const Node value = parse_yaml(text, "--vary");
  if (!names_external_policy(value) || value.find("name") == nullptr) return text;
  std::string label = value.find("name")->text;
  if (const Node* parameters = value.find("parameters")) {
    for (const Node& each : parameters->children) {
      const Node* shown = each.is_block() ? each.find("name") : &each;
      label += fmt::format(" {}={}", each.name, shown != nullptr && shown->is_scalar() ? shown->text : "...");
    }
  }
  return label;
}

}  // namespace

Grid::Grid(std::vector<Axis> axes, std::optional<std::int64_t> sample, int sample_seed)
    : axes_(std::move(axes)), sample_seed_(sample_seed) {
  constexpr double kMostPoints = 1e7;
  constexpr double kMostCombinations = 9e15;
  double combinations = 1;
  std::set<std::string> seen;
  for (const Axis& axis : axes_) {
    combinations *= static_cast<double>(axis.front().values.size());
    for (const auto& [key, texts] : axis) {
      if (!seen.insert(key).second)
        throw InputError({.file = "--vary", .key = key}, "is varied twice; give all its values at once");
      numeric_.push_back(
          std::ranges::all_of(texts, [](const std::string& text) { return parse_number(text).has_value(); }));
    }
  }
  const double points = sample ? std::min(combinations, static_cast<double>(*sample)) : combinations;
  if (points > kMostPoints || combinations > kMostCombinations) {
    throw InputError(
        {.file = "--vary"},
        fmt::format("the grid has {} points, and a study may have {}; give fewer values, or --sample",
                    readable(combinations), readable(kMostPoints)));
  }
  size_ = static_cast<std::int64_t>(points);
  if (points < combinations) sample_ = draw(size_, static_cast<std::int64_t>(combinations), sample_seed);
}

std::vector<std::string> Grid::keys() const {
  std::vector<std::string> all;
  for (const Axis& axis : axes_) std::ranges::transform(axis, std::back_inserter(all), &VariedKey::key);
  return all;
}

std::vector<std::string> Grid::values(std::int64_t point) const {
  std::int64_t rest = sample_.empty() ? point : sample_[point];
  std::vector<std::string> all;
  for (const Axis& axis : boost::adaptors::reverse(axes_)) {
    const std::int64_t count = std::ssize(axis.front().values);
    for (const VariedKey& varied : boost::adaptors::reverse(axis)) all.push_back(varied.values[rest % count]);
    rest /= count;
  }
  std::ranges::reverse(all);
  return all;
}

std::vector<std::string> Grid::settings(std::int64_t point) const {
  std::vector<std::string> all;
  const std::vector<std::string> texts = values(point);
  for (const std::string& key : keys()) {
    // A block comes before the keys in it, which it would otherwise replace.
    const auto inside = [&](const std::string& setting) { return setting.starts_with(key + "."); };
    all.insert(std::ranges::find_if(all, inside), key + "=" + texts[all.size()]);
  }
  return all;
}

std::vector<std::string> Grid::labels(std::int64_t point) const {
  std::vector<std::string> all = keys();
  const std::vector<std::string> texts = values(point);
  for (std::size_t key = 0; key < all.size(); ++key) all[key] += "=" + label_of_value(texts[key]);
  return all;
}

std::vector<Cell> Grid::cells(std::int64_t point) const {
  std::vector<Cell> all;
  for (const std::string& text : values(point))
    all.push_back(numeric_[all.size()] ? Cell(parse_number(text).value()) : Cell(label_of_value(text)));
  return all;
}

std::string Grid::identity() const {
  std::string text = sample_.empty() ? "grid" : fmt::format("{} drawn with {}", size_, sample_seed_);
  for (const Axis& axis : axes_) {
    text += "\n";
    for (const auto& [key, texts] : axis) text += fmt::format("{}\n{}\n", key, fmt::join(texts, "\n"));
  }
  return text;
}

}  // namespace rehearse
