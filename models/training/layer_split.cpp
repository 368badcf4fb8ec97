#include "models/training/layer_split.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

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

/// Spreads each stage's layers over its parts.
std::vector<int> counts_by_stage(const std::vector<int>& stage_layers, const ScheduleKind& kind, int parts) {
  const int stages = static_cast<int>(stage_layers.size());
  std::vector<int> counts(parts);
  for (int part = 0; part < parts; ++part) {
    const int stage = kind.home_of(part, parts, stages);
    counts[part] = spread_evenly(stage_layers[stage], parts / stages)[part / stages];
  }
  return counts;
}

std::vector<int> given_counts(int layers, const Recipe& recipe, const ScheduleKind& kind, int parts) {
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
  const ScheduleKind& kind = schedule_of(recipe);
  const int count = recipe.pp * kind.parts_per_stage(recipe.pp, recipe.virtual_stages);
  const std::vector<int> counts = recipe.stage_layers.empty()
                                      ? automatic_counts(model.layers, recipe, count)
                                      : given_counts(model.layers, recipe, kind, count);
  std::vector<Part> parts;
  int dense_left = model.layers - model.expert_layers();
  for (const int layers : counts) {
    const int dense = std::min(layers, dense_left);
    dense_left -= dense;
    parts.push_back({.dense_layers = dense, .expert_layers = layers - dense});
  }
  parts.front().first = true;
  parts.back().last = true;
  (model.experts > 0 ? parts.back().expert_layers : parts.back().dense_layers) += recipe.mtp;
  return parts;
}

}  // namespace rehearse
