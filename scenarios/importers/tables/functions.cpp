#include <boost/algorithm/string/predicate.hpp>
#include <boost/math/distributions/normal.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "models/architecture/weights.hpp"
#include "scenarios/hugging_face/cache.hpp"
#include "scenarios/importers/hardware.hpp"
#include "scenarios/importers/model_guess.hpp"
#include "scenarios/importers/tables/layer_splits.hpp"
#include "scenarios/importers/tables/values.hpp"
#include "scenarios/keys/keys.hpp"
#include "scenarios/references.hpp"
#include "sim/values/quantity_text.hpp"

// What the tables derive with code: the model behind a path, the hardware, and the layers of a pipeline.
namespace rehearse {
namespace {

struct Call {
  const Expression& call;
  TableValues& values;
  Draft& draft = values.draft;

  Node operator[](std::size_t at) const { return values.of(call.operands.at(at)); }

  [[nodiscard]] std::optional<int> count(std::size_t at, int least = 1) const {
    constexpr int kMostLayers = 4096;
    const Node value = (*this)[at];
    return is_none(value) ? std::nullopt : std::optional(codec::Count{least, kMostLayers}.read(value));
  }

  /// A count of hardware, by its keyword. One that is unknown or a placeholder is left to `--set`, at this
  /// key of the pool.
  [[nodiscard]] std::optional<int> size(const std::string& keyword, const std::string& of_pool = "nodes",
                                        int least = 1) const try {
    values.key = "cluster.pools.main." + of_pool;
    const auto argument = std::ranges::find(call.operands, keyword, &Expression::keyword);
    const Node value = argument != call.operands.end() ? values.of(*argument) : Node();
    if (value.is_scalar() && !parse_number(value.text))
      value.refuse(
          fmt::format("is no number; write the count in the file, or add --set {}=VALUE", values.key));
    return is_none(value) ? std::nullopt : std::optional(codec::Count{least, 1 << 24}.read(value));
  } catch (const std::exception&) {
    if (!has_own_cluster(draft) && draft.given("cluster.pools.0." + of_pool) == nullptr) throw;
    return std::nullopt;
  }

  [[nodiscard]] JobSize job_size() const {
    return {size("gpus"), size("nodes"), size("per_node", "gpus_per_node"), size("replicas").value_or(1)};
  }
};

Node list_of(const std::vector<int>& counts, Place place) {
  Node list = codec::ListOf{codec::Count{}}.write(counts);
  list.place = std::move(place);
  return list;
}

[[noreturn]] void refuse_missing(const Call& c, const std::string& what) {
  const auto hides_flags = [](const std::string& note) {
    return matches_any(note, "*flags?in?it?are?missed. *not?beside?the?script*");
  };
  const char* remedy = std::ranges::any_of(c.draft.source.unused, hides_flags)
                           ? "a part of the script is unknown, so give its arguments after --, its variables "
                             "with --env or its files with --with"
                           : "add it there";
  throw InputError({.key = c.values.key}, fmt::format("the file does not give {}; {}, or add --set {}=VALUE",
                                                      what, remedy, c.values.key));
}

Node needed(const Call& c) {
  Node value = c[0];
  if (is_none(value)) refuse_missing(c, c[1].text);
  return value;
}

/// A value that the scenario can do without is listed if it is unknown.
Node known(const Call& c) try { return c[0]; } catch (const Unsettled& unsettled) {
  SourceSettings& source = c.draft.source;
  source.leave_out(unsettled.name, fmt::format("it depends on {}, which the file does not settle",
                                               source.leaves.at(unsettled.name).doubt));
  return {};
}

/// The folder with a `config.json` that a path names, the catalogue's model of that name, or else one in the
/// hub's cache.
Node model_at(const Call& c) {
  const Node path = c[0];
  std::error_code ignored;
  for (const std::filesystem::path& folder :
       {c.draft.files.locate(path.text).value_or(path.text), std::filesystem::path(path.text)}) {
    if (!folder.empty() && std::filesystem::is_regular_file(folder / "config.json", ignored))
      return Node::scalar(std::filesystem::absolute(folder).lexically_normal().string(), path.place);
  }
  if (const std::optional<std::string> name = match_model(path.text, standard_catalogue()))
    return Node::scalar(*name, path.place);
  return is_hub_name(path.text) && cached_snapshot(path.text) ? path : Node();
}

Node model_named(const Call& c) {
  const Node path = c[0];
  const std::string key = c.values.key;
  if (is_none(path)) refuse_missing(c, "the model");
  Node model = model_at(c);
  const std::string shown = model_name_in(path.text);
  if (is_none(model)) {
    path.refuse(
        fmt::format("got {}, which is no folder with a config.json and no model of the catalogue. Fetch its "
                    "config with `hf download "
                    "OWNER/NAME config.json`, and add --set {}=PATH with that file, or with a name from "
                    "`rehearse list models`",
                    shown.empty() ? "a path" : Node::scalar(shown).quoted(), key));
  }
  if (model.text.find('/') == std::string::npos && !boost::iequals(shown, model.text))
    c.draft.assume(fmt::format("{} is taken to have the shape of {}. Change that with --set {}=NAME.", shown,
                               model.text, key),
                   key);
  return model;
}

Node vocabulary_at(const Call& c) {
  const std::optional<int> vocab = match_tokenizer(c[0].text);
  return vocab ? number_node(*vocab, c[0].place) : Node();
}

/// A 0 or a 1 for each of so many layers, if their number is given.
Node pattern_of_layers(const Call& c) {
  if (is_none(c[0])) return {};
  const std::string pattern = expand_pattern(c[0], "01");
  if (const std::optional<int> layers = c.count(1); layers && *layers != std::ssize(pattern))
    c[0].refuse(fmt::format("covers {} layers; it must cover the model's {}", pattern.size(), *layers));
  return Node::scalar(pattern, c[0].place);
}

Node layout_of(const Call& c) {
  std::vector<std::string> parts;
  for (const Node& layers : c[0].children) parts.push_back(layers.text == "0" ? "" : "t*" + layers.text);
  return Node::scalar(fmt::format("'E{}L'", fmt::join(parts, "|")));
}

/// The sigma of a log-normal distribution, from its mean and the largest of so many draws.
Node spread_of(const Call& c) {
  const double z = boost::math::quantile(boost::math::normal(), 1 - 1 / (2 + number_of(c[2])));
  const double room = z * z - 2 * std::log(number_of(c[0]) / number_of(c[1]));
  return number_node(std::round(100 * (z - std::sqrt(std::max(0.0, room)))) / 100);
}

Node place_rl(const Call& c) {
  const Node gpu = c.call.operands.back().keyword == "gpu" ? c[c.call.operands.size() - 1] : Node();
  return number_node(place_roles(
      c.draft,
      {c.size("train"), c.size("rollout", "nodes", 0).value_or(0), c.size("others", "nodes", 0).value_or(0),
       c.size("per_node", "gpus_per_node"), is_none(gpu) ? std::nullopt : std::optional(gpu.text)}));
}

/// The FLOPs that verl counts for a token of a sequence of some length.
Node flops_per_token(const Call& c) {
  const Transformer model =
      model_keys().read(is_none(c[0]) ? c.draft.expanded("model")
                                      : expand_model(Node::scalar(c[0].text), standard_catalogue()));
  const double key_dim =
      model.recurrent || !model.has_mixer ? 0 : mixer_of(model, model, 1).cores.back().heads.key_dim;
  return number_node(
      6 * (active_parameter_count(model) + number_of(c[1]) * model.layers * model.heads * key_dim));
}

/// Of the GPUs that are named, the one with about this peak and memory. The first is the most usual.
Node gpu_with_peak(const Call& c) {
  // As logarithms of ratios: how much nearer a rarer GPU has to be, and the most that the peak may be off.
  constexpr double kRarity = 0.015;
  constexpr double kTolerance = 0.35;
  const double peak = number_of(c[0]);
  const double memory = is_none(c[1]) ? 0 : number_of(c[1]);
  Node nearest;
  double least = HUGE_VAL;
  double rarity = 0;
  for (const std::string& name : blank_separated(c[2].text)) {
    const Gpu gpu = gpu_keys().read(expand_gpu(Node::scalar(name), standard_catalogue()));
    const double off_peak = std::abs(std::log(gpu.fp16.value() / peak));
    const double distance =
        off_peak + (memory > 0 ? std::abs(std::log(gpu.memory / kGiB / memory)) : 0) + (rarity += kRarity);
    if (distance < std::exchange(least, std::min(least, distance)))
      nearest = off_peak <= kTolerance ? Node::scalar(name) : Node();
  }
  return nearest;
}

}  // namespace

Node call_function(const Expression& call, TableValues& values) {
  using C = const Call&;
  static const std::map<std::string, Node (*)(C)> kFunctions{
      {"need", needed},
      {"known", known},
      {"model", model_named},
      {"known_model", model_at},
      {"model_name", [](C c) { return Node::scalar(model_name_in(c[0].text), c[0].place); }},
      {"vocabulary", vocabulary_at},
      {"place_job", [](C c) { return number_node(place_job(c.draft, c.job_size())); }},
      {"place_replicas", [](C c) { return number_node(allot_gpus(c.draft, c.job_size()).gpus); }},
      {"place_roles", place_rl},
      {"flops_per_token", flops_per_token},
      {"gpu_with_peak", gpu_with_peak},
      {"layer_pattern", pattern_of_layers},
      {"layout_of", layout_of},
      {"spread", spread_of},
      {"parts_of_layout", [](C c) { return list_of(parts_of_layout(c[0]), c[0].place); }},
      {"even_parts",
       [](C c) {
         return list_of(even_parts(c.count(0).value_or(1), c.count(1).value_or(1), c.count(2, 0).value_or(0),
                                   c.count(3, 0).value_or(0)),
                        c[1].place);
       }},
      {"parts_with_ends",
       [](C c) {
         return list_of(
             parts_with_ends(c.count(0).value_or(1), c.count(1).value_or(1), c.count(2, 0), c.count(3, 0)),
             c[is_none(c[2]) ? 3 : 2].place);
       }},
      {"parts_from", [](C c) { return list_of(parts_from(c[0], c.count(1).value_or(1)), c[0].place); }},
  };
  if (!kFunctions.contains(call.text))
    throw std::logic_error("a table calls the unknown function " + call.text);
  return kFunctions.at(call.text)({call, values});
}

}  // namespace rehearse
