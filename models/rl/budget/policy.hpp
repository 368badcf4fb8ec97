#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "models/rl/recipe.hpp"
#include "sim/policy.hpp"

// A budget policy gets read-only views of what a real one could know, and returns decisions. Generation goes
// in rounds: the policy draws prompts, allocates their rollouts, judges each group, and prunes before an
// update.
namespace rehearse {

inline constexpr int kLargestGroup = 1 << 16;

struct RoundView {
  int step = 0;
  int epoch = 0;
  int round = 0;   ///< Of those for the same batch, from 0.
  int wanted = 0;  ///< Groups that the batch still lacks.
  int sources = 1;
  std::vector<int> held;  ///< The age in steps of each group that is held, the oldest first.
  Seconds now;
  double gpu_hours = 0;  ///< Spent so far.
};

struct Commit {
  int held = 0;      ///< An index of `RoundView::held`.
  int rollouts = 0;  ///< To add to that group.
};

struct Draw {
  int prompts = 0;             ///< The next so many of the data set,
  std::vector<int> by_source;  ///< and of each source.
  std::vector<Commit> commit;
  int expire = 0;        ///< The oldest so many held groups are dropped.
  std::vector<int> ids;  ///< Particular prompts, which come first.
};

struct PromptView {
  int id = 0;
  int source = 0;
  int rollouts = 0;  ///< All that were scored so far.
  int passes = 0;
  int recent_rollouts = 0;  ///< The last 16 of them at most.
  int recent_passes = 0;
  std::optional<double> predicted;

  /// The predictor's pass rate, or else that of the recent rollouts if there are at least `fewest`.
  [[nodiscard]] std::optional<double> estimate(int fewest) const;
};

struct ScoredRollout {
  int tokens = 0;   ///< Generated.
  int length = 0;   ///< Of the whole sequence.
  int version = 0;  ///< Of the weights that started it.
  bool correct = false;
};

struct GroupView {
  PromptView prompt;  ///< With this group's outcomes in it.
  std::span<const ScoredRollout> rollouts;
  bool committed = false;  ///< It was held, and has got more rollouts.
  Seconds now;

  [[nodiscard]] double pass_rate() const;
  [[nodiscard]] bool mixed() const { return pass_rate() > 0 && pass_rate() < 1; }

  /// GRPO's, without its sign.
  [[nodiscard]] double advantage(bool correct) const;
};

enum class Fate : std::uint8_t { train, drop, hold };

inline const auto& names_of(Fate /*unused*/) {
  static constexpr auto kNames = std::to_array<std::string_view>({"train", "drop", "hold"});
  return kNames;
}

struct Verdict {
  Fate fate = Fate::train;
  bool retire = false;  ///< The prompt is never drawn again.
};

/// A rollout among the groups that the trainer takes.
struct RolloutIndex {
  int group = 0;
  int rollout = 0;
};

/// What is not overridden is as in `uniform`.
class BudgetPolicy {
 public:
  /// The recipe must outlive this.
  explicit BudgetPolicy(const RlRecipe& rl) : recipe(rl) {}
  BudgetPolicy(const BudgetPolicy&) = delete;
  BudgetPolicy& operator=(const BudgetPolicy&) = delete;
  virtual ~BudgetPolicy() = default;

  /// Only then may `judge` drop or hold a group. Rounds then go on until the batch is full.
  [[nodiscard]] virtual bool filters() const { return false; }

  virtual Draw draw(const RoundView& /*round*/) { return {.prompts = recipe.prompts_per_step}; }

  /// Rollouts for each prompt, at most `rollouts_per_prompt` on average. One with none is passed over.
  virtual std::vector<int> allocate(const RoundView& round, std::span<const PromptView> prompts);

  virtual Verdict judge(const GroupView& /*group*/) { return {}; }

  /// The rollouts that are not trained on.
  virtual std::vector<RolloutIndex> prune(std::span<const GroupView> /*groups*/) { return {}; }

  const RlRecipe& recipe;
  /// What is known of a prompt of a finite data set. It is set before the first question.
  std::function<PromptView(int id)> look_up;
};

/// Refuses settings that the policy cannot work with.
using MakeBudgetPolicy = std::unique_ptr<BudgetPolicy>(const RlRecipe&, int seed);

MakeBudgetPolicy make_uniform;
MakeBudgetPolicy make_dapo;
MakeBudgetPolicy make_knapsack;
MakeBudgetPolicy make_coba;
MakeBudgetPolicy make_pilot_commit;
MakeBudgetPolicy make_e3;
MakeBudgetPolicy make_cppo;
MakeBudgetPolicy make_dump;
MakeBudgetPolicy make_scalerl;

struct BudgetTraits {
  bool estimates = false;  ///< It goes by a prompt's earlier outcomes, or by the predictor.
};

using BudgetPolicyKind = Policy<MakeBudgetPolicy, BudgetTraits>;

std::vector<BudgetPolicyKind> built_in_policies(std::type_identity<BudgetPolicyKind> kind);

/// A program or a callable may.
bool uses_estimates(const RlRecipe& recipe);

/// Refuses a policy that filters in a mode where that has no meaning.
void check_mode(const BudgetPolicy& policy);

}  // namespace rehearse
