#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "scenarios/importers/torchtitan/torchtitan.hpp"
#include "sim/values/codecs.hpp"

namespace rehearse::torchtitan {
namespace {

struct ScheduleName {
  std::string_view theirs;
  std::string_view ours;
  int parts;  ///< Of a stage, unless the config says otherwise.
  bool exact;
};

constexpr auto kSchedules = std::to_array<ScheduleName>({
    {"1f1b", "1f1b", 1, true},
    {"gpipe", "gpipe", 1, true},
    {"interleaved1f1b", "1f1b", 2, true},
    {"flexibleinterleaved1f1b", "1f1b", 2, true},
    {"loopedbfs", "gpipe", 2, true},
    {"zbvzerobubble", "zbv", 2, true},
    {"interleavedzerobubble", "1f1b", 2, false},
    {"dualpipev", "zbv", 2, false},
});

std::string setting(std::string_view key) { return fmt::format("parallelism.pipeline_parallel_{}", key); }

const ScheduleName& schedule_of(SourceSettings& source) {
  const Node* written = source.find(setting("schedule"));
  if (written == nullptr) return kSchedules.front();
  Node name = *written;
  boost::to_lower(name.text);
  std::erase(name.text, '_');
  codec::Word names;
  for (const ScheduleName& schedule : kSchedules) names.words.emplace_back(schedule.theirs);
  return kSchedules.at(names.index(name));
}

/// Each of `layers.4 layers.8` starts a part.
std::vector<int> split_at(const Node& points, int layers) {
  std::string text = points.text;
  std::ranges::replace(text, ',', ' ');
  std::istringstream words(text);
  std::vector<int> parts;
  int done = 0;
  for (std::string word; words >> word; done += parts.back()) {
    const Node layer = Node::scalar(word.substr(word.find('.') + 1), points.place);
    parts.push_back(codec::Count{done, layers}.read(layer) - done);
  }
  parts.push_back(layers - done);
  return parts;
}

/// The embedding and the head count as layers, and the first parts get what is left over.
std::vector<int> split_evenly(SourceSettings& source, int layers, int pp, int rounds) {
  const int first = source.count(setting("first_stage_less_layers"), 0).value_or(1);
  const int last = source.count(setting("last_stage_less_layers"), 0).value_or(1);
  const int slots = layers + std::min(first, layers) + std::min(last, layers);
  const std::optional<int> each = source.count(setting("layers_per_stage"));
  const int count = each ? (slots + *each - 1) / *each : pp * rounds;
  std::vector<int> parts(count, slots / count);
  for (int part = 0; part < slots % count; ++part) ++parts[part];
  parts.front() -= first;
  parts.back() -= last;
  return parts;
}

}  // namespace

void translate_pipeline(Draft& draft) {
  SourceSettings& source = draft.source;
  const int pp = std::min(draft.count("training.pp"), 4096);
  if (pp == 1) return;
  const ScheduleName& schedule = schedule_of(source);
  draft.put_text("training.schedule", std::string(schedule.ours), setting("schedule"));
  if (!schedule.exact) source.leave_out(setting("schedule"), fmt::format("simulated as {}", schedule.ours));
  if (draft.given("training.virtual_stages") != nullptr || draft.given("training.schedule") != nullptr)
    return;

  const Node* points = source.find(setting("split_points"));
  const bool stated = points != nullptr && !points->text.empty();
  const std::string from = setting(stated ? "split_points" : "layers_per_stage");
  const std::vector<int> parts =
      stated ? split_at(*points, draft.layers()) : split_evenly(source, draft.layers(), pp, schedule.parts);
  if (parts.size() % pp != 0) {
    throw InputError(
        source.place_of(from),
        fmt::format("makes {} parts; that must be a multiple of the {} stages", parts.size(), pp));
  }
  draft.put_count("training.virtual_stages", static_cast<int>(parts.size()) / pp, from);
  draft.put_counts("training.stage_layers", parts, from);
}

}  // namespace rehearse::torchtitan
