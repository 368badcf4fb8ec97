#include "analysis/search/mixed_search.hpp"

#include <fmt/format.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <numeric>

#include "analysis/search/screen.hpp"
#include "analysis/search/sketches.hpp"
#include "models/training/allocation/allocation.hpp"
#include "models/training/bounds.hpp"
#include "models/training/listed_layout.hpp"
#include "models/training/memory.hpp"
#include "models/training/recipe_checks.hpp"
#include "scenarios/files/yaml.hpp"
#include "scenarios/training/tables.hpp"

namespace rehearse {
namespace {

constexpr std::size_t kBeam = 8;
constexpr int kMostWalks = 5;
constexpr std::size_t kSpareFinalists = 7;
constexpr int kTriesToFit = 3;

/// Who decides the stages.
enum class Decider : std::uint8_t { search, policy, scenario };

Decider decider_of(const Recipe& recipe) {
  if (!recipe.stages.empty()) return Decider::scenario;
  return recipe.allocation ? Decider::policy : Decider::search;
}

/// A sketch that has been laid out and screened.
struct Draft {
  Sketch sketch;
  Candidate base;
  std::optional<Lineup> lineup;
  bool balances = true;
  std::pair<double, double> rank;
  std::optional<InputError> refusal;
};

std::string stages_setting(const Recipe& recipe) {
  Node stages = *training_keys().write(recipe).find("stages");
  for (Node& stage : stages.children) {
    for (Node& entry : stage.find("replicas")->children)
      std::erase_if(entry.children, [](const Node& key) {
        return key.text == "1" && (key.name == "count" || key.name.ends_with("_share"));
      });
  }
  return "training.stages=" + to_yaml_line(stages);
}

class MixedSearch {
 public:
  explicit MixedSearch(const LayoutSpace& space)
      : space_(space),
        decider_(decider_of(space.job.recipe)),
        topology_(space.job.cluster),
        sketches_(space),
        screen_(space) {}

  Proposals run(int families) && {
    add(seeds());
    for (int walk = 0; decider_ == Decider::search && walk < kMostWalks; ++walk) {
      std::vector<Sketch> near;
      for (std::size_t at = 0; at < std::min(kBeam, drafts_.size()); ++at)
        std::ranges::move(sketches_.neighbours(drafts_[at].sketch), std::back_inserter(near));
      add(near);
    }
    drafts_.resize(std::min(drafts_.size(), families + kSpareFinalists));
    choose_schedules();
    proposals_.candidates = screen_.count();
    return std::move(proposals_);
  }

 private:
  // A policy is asked for each pair of degrees, as one slot.
  [[nodiscard]] std::vector<Sketch> seeds() const {
    const Recipe& recipe = space_.job.recipe;
    if (decider_ == Decider::search) return sketches_.seeds();
    if (decider_ == Decider::scenario) return {{false, recipe.cp, recipe.ep, {{0, recipe.tp, 1, recipe.pp}}}};
    std::vector<Sketch> all;
    for (const Candidate& family : families_of(space_)) {
      if (family.tp <= kMostUsefulTensorRanks || !space_.searches("tp"))
        all.push_back({false, family.cp, family.ep, {{0, family.tp, 1, family.pp}}});
    }
    return all;
  }

  [[nodiscard]] Candidate base_of(const Sketch& sketch) const {
    Candidate base = Candidate::of(space_.job);
    base.tp = std::ranges::max(sketch.slots, {}, &Slot::tp).tp;
    base.pp = sketch.stages();
    base.cp = sketch.cp;
    base.ep = sketch.ep;
    if (space_.searches("sequence_parallel")) base.sequence_parallel = base.tp > 1;
    if (space_.searches("schedule")) base.schedule = "1f1b";
    if (space_.searches("virtual_stages")) base.virtual_stages = 1;
    if (space_.searches("zero")) base.zero = space_.job.recipe.offload.parameters > 0 ? 3 : 1;
    return base;
  }

  void screen(Draft& draft) try {
    TrainingJob job = space_.job;
    draft.base = base_of(draft.sketch);
    draft.base.apply_to(job.recipe);
    if (decider_ == Decider::search) adopt_stages(sketches_.stages_of(draft.sketch), job.recipe);
    if (decider_ == Decider::policy) assign(job);
    const Layout layout = lay_out(job);
    check_recipe(job, layout);
    const Lineup& lineup = draft.lineup.emplace(job, topology_, layout);
    const auto has_one_rank = [](const StageLayout& stage) {
      return stage.data_ranks == 1 && stage.expert_data_ranks <= 1;
    };
    if (space_.searches("zero") && draft.base.zero == 1 && std::ranges::all_of(layout.by_stage, has_one_rank))
      draft.base.zero = 0;
    draft.balances = decider_ != Decider::policy || balancing_of(job.recipe) == Balancing::always ||
                     !lineup.is_uniform(job.cluster);
    draft.rank = screen_.of(lineup, draft.base, draft.balances).front().rank();
  } catch (const InputError& error) {
    draft.refusal = error;
  }

  void add(const std::vector<Sketch>& sketches) {
    std::vector<Draft> fresh;
    for (const Sketch& sketch : sketches) {
      if (seen_.insert(sketch).second) fresh.push_back({sketch});
    }
    tbb::parallel_for(std::size_t{0}, fresh.size(), [&](std::size_t index) { screen(fresh[index]); });
    for (Draft& draft : fresh) {
      if (!proposals_.first_refusal) proposals_.first_refusal = draft.refusal;
      if (!draft.refusal) drafts_.push_back(std::move(draft));
    }
    std::ranges::stable_sort(drafts_, {}, &Draft::rank);
  }

  [[nodiscard]] std::vector<Candidate> schedules_of(const Draft& draft) const {
    std::vector<Candidate> all{draft.base};
    const int stages = draft.lineup->outline.stages;
    if (stages == 1) return all;
    for (const char* schedule : {"zb-1p", "zb-2p", "zbv"}) {
      if (space_.searches("schedule")) all.emplace_back(draft.base).schedule = schedule;
    }
    for (const int parts : {2, 4}) {
      if (space_.searches("virtual_stages") && draft.base.schedule == "1f1b" &&
          parts * stages <= space_.job.model.layers)
        all.emplace_back(draft.base).virtual_stages = parts;
    }
    return all;
  }

  /// With the exact check of memory. Empty if it is invalid, or does not fit.
  std::optional<Proposal> plan(const Draft& draft, const Screened& screened) try {
    TrainingJob job = space_.job;
    screened.candidate.apply_to(job.recipe);
    if (decider_ == Decider::policy) allocate(job);
    const StepPlan plan = decider_ == Decider::search
                              ? adopt_balanced(job, *draft.lineup, screen_.costs_of(screened.candidate))
                              : StepPlan(job);
    if (!memory_of(job, plan).fits()) return std::nullopt;
    const Seconds step = uncontended_step(job, plan, Channels(job, plan, Folding::on));
    std::vector<std::string> keys = space_.keys;
    std::erase_if(keys, [this](const std::string& key) {
      return key == "gpus" || (decider_ != Decider::policy && (key == "tp" || key == "pp"));
    });
    Proposal proposal{screened.candidate.settings("training.", keys), screened.candidate.family(),
                      plan.layout.gpus, objective_of(space_.objective, job.cluster, plan.layout.gpus, step)};
    if (decider_ == Decider::policy) return proposal;
    if (decider_ == Decider::search)
      proposal.settings.insert(proposal.settings.begin(), stages_setting(job.recipe));
    proposal.family = describe_stages(job.recipe.stages);
    return proposal;
  } catch (const InputError&) {
    return std::nullopt;
  }

  // The estimate knows nothing of the shares in a scenario's own stages, so all its settings are planned.
  std::optional<Proposal> best_with(const Draft& draft, const Candidate& base) try {
    std::optional<Proposal> best;
    int tries = 0;
    for (const Screened& screened : screen_.of(*draft.lineup, base, draft.balances)) {
      if (decider_ != Decider::scenario && (best || ++tries > kTriesToFit)) break;
      std::optional<Proposal> proposal = plan(draft, screened);
      if (proposal && (!best || proposal->objective < best->objective)) best = std::move(proposal);
    }
    return best;
  } catch (const InputError&) {
    return std::nullopt;
  }

  void choose_schedules() {
    std::vector<std::pair<const Draft*, Candidate>> trials;
    for (const Draft& draft : drafts_) {
      for (const Candidate& base : schedules_of(draft)) trials.emplace_back(&draft, base);
    }
    std::vector<std::optional<Proposal>> planned(trials.size());
    tbb::parallel_for(std::size_t{0}, trials.size(),
                      [&](std::size_t at) { planned[at] = best_with(*trials[at].first, trials[at].second); });
    std::vector<Proposal>& best = proposals_.best;
    for (std::optional<Proposal>& each : planned) {
      if (each) best.push_back(*std::move(each));
    }
    std::ranges::stable_sort(best, {}, &Proposal::objective);
    std::set<std::string> families;
    std::erase_if(best, [&families](const Proposal& each) { return !families.insert(each.family).second; });
  }

  static constexpr int kMostUsefulTensorRanks = 16;

  const LayoutSpace& space_;
  Decider decider_;
  Topology topology_;
  Sketches sketches_;
  Screen screen_;
  std::set<Sketch> seen_;
  std::vector<Draft> drafts_;  // The best first.
  Proposals proposals_;
};

}  // namespace

bool is_mixed(const TrainingJob& job) {
  const Recipe& recipe = job.recipe;
  if (!recipe.stages.empty()) return true;
  if (recipe.allocation) return balancing_of(recipe) != Balancing::none;
  if (!recipe.stage_layers.empty()) return false;
  const Cluster& cluster = job.cluster;
  const GpuRange all = available_gpus(job);
  const auto memory_of_part = [&cluster](GpuRange part) { return cluster.pool_with(part.first).gpu.memory; };
  const std::vector<GpuRange> parts = split_by_pool(cluster, all);
  return fastest_gpus(cluster, all).count < all.count ||
         std::ranges::count(cluster.slow, Component::gpu, &Slowdown::part) > 0 ||
         std::ranges::count(parts, memory_of_part(all), memory_of_part) < std::ssize(parts);
}

Proposals propose_mixed(const LayoutSpace& space, int families) { return MixedSearch(space).run(families); }

}  // namespace rehearse
