#include "models/training/layer_split.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "models/architecture/flops.hpp"
#include "models/training/schedules/schedule.hpp"

namespace rehearse {
namespace {

/// The ends also have the head and the embedding, so they are the first to get a layer fewer.
std::vector<int> spread_evenly(int layers, int parts) {
  const int most = (layers + parts - 1) / parts;
  std::vector<int> counts(parts, most);
  for (int spared = 0; spared < most * parts - layers; ++spared) {
    --counts[spared % 2 == 0 ? parts - 1 - spared / 2 : spared / 2];
  }
  return counts;
}

std::vector<int> automatic_counts(int layers, const Recipe& recipe, int parts) {
  const int extra = recipe.embedding_counts_as_layer && parts > 1 ? 1 : 0;
  const int slots = layers + 2 * extra;
  // Real pipelines leave at most the two end parts without a layer.
  if (parts > layers + 2) {
    const bool interleaved = recipe.virtual_stages > 1 && recipe.pp <= layers;
    refuse(interleaved ? "training.virtual_stages" : "training.pp",
           fmt::format("{} stages with {} parts each need more than the model's {} layers; use at most {}",
                       recipe.pp, parts / recipe.pp, layers,
                       (layers + 2) / (interleaved ? recipe.pp : parts / recipe.pp)));
  }
  std::vector<int> counts = spread_evenly(slots, parts);
  counts.front() -= extra;
  counts.back() -= extra;
  return counts;
}

/// Fills the parts in turn, each up to `limit`, and leaves a layer for each that follows. Empty if some
/// remain.
std::vector<int> filled_to(Flops limit, const std::vector<Flops>& costs, int parts) {
  std::vector<int> counts(parts);
  auto next = costs.begin();
  for (int part = 0; part < parts; ++part) {
    for (Flops held; costs.end() - next >= parts - part && held + *next <= limit; held += *next++)
      ++counts[part];
  }
  return next == costs.end() ? counts : std::vector<int>();
}

/// Where layers differ, a split by their work replaces the even one if it clearly lightens the heaviest part.
std::vector<int> balanced_by_cost(std::vector<int> even, const Transformer& model, const LayerList& layers,
                                  const Recipe& recipe) {
  constexpr double kLeastGain = 1.05;
  const auto parts = static_cast<int>(even.size());
  if (layers.kinds.size() == 1 || parts == 1 || parts >= model.layers) return even;
  std::vector<Flops> by_kind;
  by_kind.reserve(layers.kinds.size());
  for (const auto& [layer, count] : layers.kinds)
    by_kind.push_back(ForwardFlops(model, layer).of(1, recipe.seq_len));
  std::vector<Flops> costs;
  costs.reserve(layers.kind_of.size());
  for (const int kind : layers.kind_of) costs.push_back(by_kind[kind]);
  const int extra = recipe.embedding_counts_as_layer ? 1 : 0;
  const Flops mean = std::reduce(costs.begin(), costs.end()) / model.layers;
  costs.insert(costs.begin(), extra, mean);
  costs.insert(costs.end(), extra, mean);

  Flops enough;
  auto next = costs.begin();
  for (int part = 0; part < parts; ++part) {
    const auto end = next + even[part] + (part == 0 || part == parts - 1 ? extra : 0);
    enough = std::max(enough, std::reduce(std::exchange(next, end), end));
  }
  enough = enough / kLeastGain;
  if (filled_to(enough, costs, parts).empty()) return even;
  for (Flops too_little; enough - too_little > mean / 1000;) {
    const Flops middle = (too_little + enough) / 2;
    (filled_to(middle, costs, parts).empty() ? too_little : enough) = middle;
  }
  std::vector<int> counts = filled_to(enough, costs, parts);
  counts.front() -= extra;
  counts.back() -= extra;
  return counts;
}

/// Spreads each stage's layers over its parts.
std::vector<int> counts_by_stage(const std::vector<int>& stage_layers, const ScheduleTraits& kind,
                                 int parts) {
  const int stages = static_cast<int>(stage_layers.size());
  std::vector<int> counts(parts);
  for (int part = 0; part < parts; ++part) {
    const int stage = kind.home_of(part, parts, stages);
    counts[part] = spread_evenly(stage_layers[stage], parts / stages)[part / stages];
  }
  return counts;
}

std::vector<int> given_counts(int layers, const Recipe& recipe, const ScheduleTraits& kind, int parts) {
  const std::vector<int>& given = recipe.stage_layers;
  if (std::ssize(given) != parts && std::ssize(given) != recipe.pp) {
    const std::string or_parts = parts > recipe.pp ? fmt::format(", or {}, one for each part", parts) : "";
    refuse("training.stage_layers",
           fmt::format("has {} entries; give {}, one for each stage{}", given.size(), recipe.pp, or_parts));
  }
  if (const int total = std::reduce(given.begin(), given.end()); total != layers) {
    if (!recipe.stages.empty())
      refuse("training.stages",
             fmt::format("their layers add up to {}; make that the model's {}", total, layers));
    refuse("training.stage_layers",
           fmt::format("adds up to {}; it must add up to the model's {} layers", total, layers));
  }
  return std::ssize(given) == parts ? given : counts_by_stage(given, kind, parts);
}

}  // namespace

std::vector<Part> split_layers(const Transformer& model, const Recipe& recipe) {
  const ScheduleTraits kind = schedule_traits(schedule_of(recipe));
  const int count = recipe.pp * parts_on_a_stage(schedule_of(recipe), recipe.pp, recipe.virtual_stages);
  const LayerList layers(model);
  std::vector<int> counts =
      recipe.stage_layers.empty()
          ? balanced_by_cost(automatic_counts(model.layers, recipe, count), model, layers, recipe)
          : given_counts(model.layers, recipe, kind, count);
  std::vector<Part> parts;
  parts.reserve(counts.size());
  counts.back() += recipe.mtp;
  int first = 0;
  for (const int own : counts) parts.push_back(part_of(layers, std::exchange(first, first + own), own));
  parts.front().first = true;
  parts.back().last = true;
  return parts;
}

}  // namespace rehearse
