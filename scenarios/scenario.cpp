#include "scenarios/scenario.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "scenarios/document.hpp"
#include "scenarios/files/text_file.hpp"
#include "scenarios/importers/length_file.hpp"
#include "scenarios/keys/keys.hpp"
#include "scenarios/profile_file.hpp"
#include "scenarios/references.hpp"

namespace rehearse {
namespace {

void load_lengths(const Node& training, Recipe& recipe, Notes& notes) {
  if (!recipe.lengths) return;
  Lengths& lengths = *recipe.lengths;
  notes.emplace_back("The step is one random draw of lengths; other seeds show how steps vary.");
  if (!lengths.file) return;
  const Node& file = *training.find("lengths")->find("file");
  lengths.file = std::filesystem::absolute(path_named_by(file)).lexically_normal().string();
  lengths.observed = read_lengths(path_named_by(file), lengths.column, file.place);
  const auto cut =
      std::ranges::count_if(lengths.observed, [&](int length) { return length > recipe.seq_len; });
  if (cut > 0)
    notes.push_back(
        fmt::format("{} of the file's {} lengths are cut to seq_len.", cut, lengths.observed.size()));
}

void note_hardware_limits(const Recipe& recipe, const Gpu& gpu, Notes& notes) {
  if (recipe.precision == Precision::bf16 && !gpu.bf16) {
    notes.push_back(fmt::format("{} has no bf16; it is simulated as fp16.", gpu.name));
  }
  const bool before_ampere = gpu.architecture == "volta" || gpu.architecture == "turing";
  const bool before_hopper = before_ampere || gpu.architecture == "ampere" || gpu.architecture == "ada";
  if ((recipe.attention != AttentionKernel::unfused && before_ampere) ||
      (recipe.attention == AttentionKernel::flash3 && before_hopper)) {
    notes.push_back(fmt::format("{} may not run {} attention; a fused kernel of like speed is assumed.",
                                gpu.name, name_of(recipe.attention)));
  }
}

void note_assumptions(const TrainingJob& job, const StepPlan& plan, Notes& notes) {
  const Recipe& recipe = job.recipe;
  if (job.model.note) notes.push_back(*job.model.note);
  for (const int index : pools_of(job.cluster, plan.layout.gpus)) {
    const Pool& pool = job.cluster.pools[index];
    note_hardware_limits(recipe, pool.gpu, notes);
    if (recipe.offload.any() && !(recipe.offload.to == Storage::host ? pool.host.memory : pool.host.nvme)) {
      notes.push_back(fmt::format(
          "Pool '{}' does not say how much its hosts can store; what is offloaded is assumed to fit.",
          pool.name));
    }
  }
  if (job.model.learned_positions > 0 && recipe.seq_len > job.model.learned_positions) {
    notes.push_back(
        fmt::format("seq_len is beyond the model's {} learned positions, which would have to be extended.",
                    job.model.learned_positions));
  }
  if (recipe.tp > job.model.key_heads())
    notes.emplace_back("There are fewer key-value heads than tensor-parallel ranks, so they are copied.");
  if (recipe.schedule == "1f1b" && recipe.virtual_stages > 1 && plan.batch.micro_batches() % recipe.pp != 0) {
    notes.push_back(fmt::format(
        "The {} micro-batches are not a multiple of pp; some frameworks refuse that under interleaving.",
        plan.batch.micro_batches()));
  }
  if (recipe.jitter == 0 && !recipe.lengths && job.seed != TrainingJob().seed) {
    notes.emplace_back("seed has no effect, because nothing in this scenario is random.");
  }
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
    const bool known = catalogue.profile().contains(entry) || catalogue.has(Shelf::gpus, name) ||
                       catalogue.has(Shelf::frameworks, name);
    if (!known && !used.contains(entry))
      notes.push_back(fmt::format("The profile's entry {} matches nothing here.", entry));
  }
  if (!has_effect && std::ranges::any_of(profile, [](const auto& entry) { return !entry.second.empty(); })) {
    notes.emplace_back("The profile changes no constant of this scenario's GPUs, links or framework.");
  }
}

}  // namespace

Scenario::Scenario(Node document, const Catalogue& catalogue)
    : document_(std::move(document)),
      catalogue_(&catalogue),
      job_(locating_errors([this] { return read_job(); })),
      plan_(locating_errors([this] { return StepPlan(job_); })) {
  job_.recipe.dp = plan_.layout.data_ranks() / job_.recipe.cp;
  note_assumptions(job_, plan_, notes_);
  if (!profile_.empty()) note_unused_profile(profile_, catalogue, job_.constants, notes_);
  note_moot_keys(*document_.find("training"), job_, notes_);
}

TrainingJob Scenario::read_job() {
  const Expansion expansion = expand(document_, *catalogue_);
  TrainingJob job = scenario_keys().read(expansion.document);
  check(job.cluster, notes_);
  load_lengths(*expansion.document.find("training"), job.recipe, notes_);

  profile_ = expansion.profile;
  job.constants =
      resolve_constants(overlaid(catalogue_->profile(), profile_), job.cluster, expansion.frameworks);
  return job;
}

Scenario Scenario::with(const std::vector<std::string>& settings) const {
  Node changed = document_;
  for (const std::string& setting : settings) apply_setting(changed, setting);
  return Scenario(std::move(changed), *catalogue_);
}

// A framework from the user's catalogue is gone with it, so its constants come along as a profile.
Node Scenario::resolved() const {
  Node document = scenario_keys().write(job_);
  Profile profile = profile_;
  if (document_.find("catalogue") != nullptr && !catalogue_->has(Shelf::frameworks, job_.recipe.framework)) {
    Constants constants = job_.constants;
    for_each_constant(constants, [&](const Lineage& lineage, const ConstantInfo& info, double value) {
      if (&lineage == &constants.framework.lineage) profile[lineage.back()][std::string(info.name)] = value;
    });
  }
  if (!profile.empty()) add_profile(document, write_profile(profile));
  return document;
}

}  // namespace rehearse
