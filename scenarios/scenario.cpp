#include "scenarios/scenario.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "platforms/cluster_checks.hpp"
#include "scenarios/document.hpp"
#include "scenarios/importers/bandwidth_matrix.hpp"
#include "scenarios/keys/keys.hpp"
#include "scenarios/profile_file.hpp"
#include "scenarios/references.hpp"
#include "scenarios/whole_run/reader.hpp"

namespace rehearse {
namespace {

void check_blocks(const Node& document) {
  std::vector<std::string> kinds{"training", "rl", "jobs"};
  std::erase_if(kinds, [&](const std::string& kind) { return document.find(kind) == nullptr; });
  if (kinds.empty()) refuse("training", "is missing; add this block, or rl, or jobs");
  if (kinds.size() > 1)
    refuse(kinds[0], fmt::format("a scenario has {} or {}, not both; remove one", kinds[0], kinds[1]));
  if (kinds[0] != "jobs" && document.find("model") == nullptr)
    refuse("model",
           "is missing; add a name from `rehearse list models`, a Hugging Face config.json, or a shape");
}

/// Its jobs' own blocks stay as they were written, and so does what those may refer to.
Node resolved_jobs(const Scenario& scenario) {
  Node document = scenario_keys().write({.cluster = scenario.cluster(),
                                         .seed = scenario.cluster().seed,
                                         .reliability = scenario.reliability(),
                                         .jobs = scenario.jobs().recipe});
  for (const char* key : {"model", "assumptions", "profiles", "catalogue"}) {
    document.erase(key);
    if (const Node* written = scenario.document().find(key)) document.put(key, *written);
  }
  if (Node* list = document.find("jobs")->find("list")) {
    for (Node& job : list->children) {
      if (find_path(job, "training.tokens") != nullptr) job.erase("steps");
    }
  }
  return document;
}

/// A profile may cover other hardware too, so only unknown names, or no effect at all, get a note.
void note_unused_profile(const Profile& profile, const Catalogue& catalogue, Constants constants,
                         Notes& notes) {
  const Profile changed = overlaid(catalogue.profile(), profile);
  std::set<std::string> used;
  bool has_effect = false;
  for_each_constant(constants, [&](const Lineage& lineage, const ConstantInfo& info, double /*value*/) {
    used.insert(lineage.begin(), lineage.end());
    has_effect = has_effect ||
                 look_up(changed, lineage, info.name) != look_up(catalogue.profile(), lineage, info.name);
  });
  for (const auto& [entry, values] : profile) {
    const std::string name = entry.substr(entry.find('.') + 1);
    const bool known = catalogue.profile().contains(entry) || entry.starts_with("engines.") ||
                       catalogue.has(Shelf::gpus, name) || catalogue.has(Shelf::frameworks, name);
    if (!known && !used.contains(entry))
      notes.push_back(fmt::format("The profile's entry {} matches nothing here.", entry));
  }
  if (!has_effect && std::ranges::any_of(profile, [](const auto& entry) { return !entry.second.empty(); })) {
    notes.emplace_back("The profile changes no constant of this scenario's GPUs, links or framework.");
  }
}

/// A fault of a generator strikes within a step, so a sample of the steps would miss it or multiply it.
void keep_generator_faults(RlRecipe& recipe, Notes& notes) {
  if (recipe.colocated() || !recipe.is_sampled()) return;
  recipe.sampled_steps.reset();
  notes.emplace_back("rl.sampled_steps has no effect, because generators may fail in any step.");
}

/// Names are spelled out there, so a guess whose key now reads otherwise keeps only its note.
void add_assumptions(std::vector<Assumption> assumptions, Node& resolved) {
  for (Assumption& assumption : assumptions) {
    if (standing({assumption}, resolved).empty()) assumption = {.note = assumption.note};
  }
  if (!assumptions.empty()) resolved.put("assumptions", codec::ListOf{assumption_keys()}.write(assumptions));
}

}  // namespace

Scenario::Scenario(Node document, const Catalogue& catalogue)
    : document_(std::move(document)),
      catalogue_(&catalogue),
      work_(locating_errors(document_, [this] { return read(); })) {
  if (!profile_.empty() && !is_jobs()) note_unused_profile(profile_, catalogue, constants(), notes_);
  locating_errors(document_, [this] {
    if (reliability_)
      settle_reliability(*reliability_, *document_.find("reliability"),
                         is_jobs() ? cluster().nodes() : node_count(cluster(), gpus()), is_jobs(), notes_);
    check_whole_run(*this, notes_);
  });
}

Unplanned read_unplanned(const Node& document, const Catalogue& catalogue) {
  return locating_errors(document, [&] {
    const Expansion expansion = expand(document, catalogue);
    Unplanned read{.blocks = scenario_keys().read(expansion.document), .profile = expansion.profile};
    Blocks& blocks = read.blocks;
    check_blocks(expansion.document);
    blocks.assumptions = standing(std::move(blocks.assumptions), document);
    for (const Assumption& assumption : blocks.assumptions) read.notes.push_back(assumption.note);
    blocks.cluster.seed = blocks.seed;
    settle(blocks.cluster, read.notes);
    const Profile changed = read.profile.empty() ? Profile() : overlaid(catalogue.profile(), read.profile);
    const Profile& profile = read.profile.empty() ? catalogue.profile() : changed;
    read.constants = resolve_constants(
        profile, blocks.cluster, blocks.jobs ? std::vector<std::string>{"generic"} : expansion.frameworks);
    if (blocks.cluster.bandwidth_matrix)
      load_bandwidth_matrix(*find_path(expansion.document, "cluster.bandwidth_matrix"), read.constants,
                            blocks.cluster, read.notes);
    if (blocks.rl) add_rl_constants(profile, *blocks.rl, expansion.rl_frameworks, read.constants, read.notes);
    return read;
  });
}

Scenario::Work Scenario::read() {
  auto [blocks, constants, profile, notes] = read_unplanned(document_, *catalogue_);
  profile_ = std::move(profile);
  notes_ = std::move(notes);
  assumptions_ = blocks.assumptions;
  reliability_ = blocks.reliability;
  if (blocks.jobs) return plan_jobs(std::move(blocks), document_, *catalogue_, notes_);
  if (blocks.training) {
    return plan_training({blocks.model, blocks.cluster, *blocks.training, std::move(constants), blocks.seed},
                         *document_.find("training"), notes_);
  }
  if (reliability_) keep_generator_faults(*blocks.rl, notes_);
  return plan_rl({blocks.model, blocks.cluster, *blocks.rl, std::move(constants), blocks.seed},
                 *document_.find("rl"), notes_);
}

const Cluster& Scenario::cluster() const {
  if (is_jobs()) return jobs().cluster;
  return is_rl() ? rl().job.cluster : job().cluster;
}

const Constants& Scenario::constants() const { return is_rl() ? rl().job.constants : job().constants; }

Scenario Scenario::with(const std::vector<std::string>& settings) const {
  return Scenario(with_settings(document_, settings), *catalogue_);
}

// A framework from the user's catalogue is gone with it, so its constants come along as a profile.
Node Scenario::resolved() const {
  if (is_jobs()) return resolved_jobs(*this);
  Blocks blocks = is_rl() ? Blocks{rl().job.model, rl().job.cluster, {}, rl().job.recipe, rl().job.seed}
                          : Blocks{job().model, job().cluster, job().recipe, {}, job().seed};
  blocks.reliability = reliability_;
  Node document = scenario_keys().write(blocks);
  if (blocks.training && !blocks.training->stages.empty()) {
    for (const char* key : {"pool", "gpus", "first_gpu", "tp", "pp", "dp", "stage_layers", "allocation"})
      document.find("training")->erase(key);
  }
  if (blocks.rl) document.find("rl")->erase("allocation");
  Profile profile = profile_;
  const std::string& framework = blocks.rl ? blocks.rl->train.framework : blocks.training->framework;
  if (document_.find("catalogue") != nullptr && !catalogue_->has(Shelf::frameworks, framework)) {
    Constants constants = this->constants();
    for_each_constant(constants, [&](const Lineage& lineage, const ConstantInfo& info, double value) {
      if (&lineage == &constants.framework.lineage) profile[lineage.back()][std::string(info.name)] = value;
    });
  }
  if (!profile.empty()) add_profile(document, write_profile(profile));
  add_assumptions(assumptions_, document);
  return document;
}

}  // namespace rehearse
