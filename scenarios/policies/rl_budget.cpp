#include "models/rl/budget/policy.hpp"
#include "scenarios/policies/question.hpp"

namespace rehearse {
namespace {

using namespace codec;

/// A round, with what one of its questions adds.
struct RoundQuestion : RoundView {
  const BudgetPolicy& policy;
  std::span<const PromptView> prompts;
};

struct TakenGroups {
  std::span<const GroupView> groups;
};

// clang-format off
const ViewFields<PromptView>& prompt_fields() {
  static const ViewFields<PromptView> fields{
    {"id", &PromptView::id, ""},
    {"source", &PromptView::source, ""},
    {"rollouts", &PromptView::rollouts, "All that were scored so far,"},
    {"passes", &PromptView::passes, "and the right ones."},
    {"recent_rollouts", &PromptView::recent_rollouts, "The last 16 at most."},
    {"recent_passes", &PromptView::recent_passes, ""},
    {"predicted", &PromptView::predicted, "By `budget.predictor`, or null."},
  };
  return fields;
}

ViewFields<RoundQuestion> round_fields(const ViewFields<RoundQuestion>& more) {
  ViewFields<RoundQuestion> fields{
    {"step", &RoundView::step, ""},
    {"epoch", &RoundView::epoch, ""},
    {"round", &RoundView::round, "Of those for the same batch, from 0."},
    {"wanted", &RoundView::wanted, "Groups that the batch still lacks."},
    {"sources", &RoundView::sources, "Their number."},
    {"held", &RoundView::held, "The age in steps of each group that is held, the oldest first."},
    {"gpu_hours", &RoundView::gpu_hours, "Spent so far."},
  };
  fields.insert(fields.end(), more.begin(), more.end());
  return fields;
}

const ViewFields<GroupView>& group_fields() {
  static const ViewFields<GroupView> fields{
    {"prompt", &GroupView::prompt, prompt_fields(), "With this group's outcomes in it."},
    {"committed", &GroupView::committed, "It was held, and has got more rollouts."},
    {"correct", [](const GroupView& group) { return json_column(group.rollouts, &ScoredRollout::correct); }, "By rollout."},
    {"tokens", [](const GroupView& group) { return json_column(group.rollouts, &ScoredRollout::tokens); }, "By rollout."},
  };
  return fields;
}

Json look_up_prompts(const RoundQuestion& round, const OneKey<std::vector<int>>& ids) {
  return json_column(ids.value, [&round](int id) {
    if (id >= round.policy.recipe.dataset_prompts) refuse("ids", "there is no such prompt; they count from 0, up to rl.dataset_prompts");
    return json_of_view(prompt_fields(), round.policy.look_up(id));
  });
}

struct BudgetQuestions {
  PolicyQuestion<RoundQuestion, OneKey<std::vector<int>>> allocate{
    "allocate", "After `draw`. Default: `rollouts_per_prompt` for each.", &RoundView::now,
    round_fields({{"prompts", &RoundQuestion::prompts, prompt_fields(), "That were drawn."}}),
    one_key<std::vector<int>>("rollouts", ListOf{Count{0, kLargestGroup}}, "For each prompt; at most `rollouts_per_prompt` on average.", false)};

  PolicyQuestion<RoundQuestion, Draw> draw{
    "draw", "At the start of a round. Unless the policy `filters`, rounds feed a queue, and one starts whenever that runs short. Default: `prompts_per_step`.", &RoundView::now,
    round_fields({}),
    Section<Draw>({
      key("prompts", &Draw::prompts, Count{0}, "The next so many of the data set."),
      key("by_source", &Draw::by_source, ListOf{Count{0}}, "The same for each source."),
      key("ids", &Draw::ids, ListOf{Count{0}}, "Particular prompts, of `dataset_prompts`."),
      key("commit", &Draw::commit, ListOf{Section<Commit>({
        required_key("held", &Commit::held, Count{0}, ""),
        required_key("rollouts", &Commit::rollouts, Count{1, kLargestGroup}, ""),
      })}, "More rollouts for groups that are held."),
      key("expire", &Draw::expire, Count{0}, "The oldest so many held groups are dropped."),
    }),
    {{"look_up", one_key<std::vector<int>>("ids", ListOf{Count{0}}, ""), look_up_prompts, "What is known of these prompts, as in `allocate`."}}};

  PolicyQuestion<GroupView, Verdict> judge{
    "judge", "When a group has its rewards. Default: `train`.", &GroupView::now, group_fields(),
    Section<Verdict>({
      key("fate", &Verdict::fate, Choice<Fate>{}, "Only a policy that `filters` may drop a group, or under `sync` hold it."),
      key("retire", &Verdict::retire, Flag{}, "The prompt is never drawn again."),
    })};

  PolicyQuestion<TakenGroups, OneKey<std::vector<RolloutIndex>>> prune{
    "prune", "Before the trainer takes groups. Default: none.", [](const TakenGroups& view) { return view.groups.front().now; },
    {{"groups", &TakenGroups::groups, group_fields(), "Each as in `judge`."}},
    one_key<std::vector<RolloutIndex>>("prune", ListOf{Section<RolloutIndex>({
      required_key("group", &RolloutIndex::group, Count{0}, ""),
      required_key("rollout", &RolloutIndex::rollout, Count{0}, ""),
    })}, "The rollouts that are not trained on. Both count from 0.", false)};

  Section<OneKey<bool>> options = one_key<bool>("filters", Flag{}, "It drops or holds groups, so rounds go on until the batch is full.", false);

  ViewFields<RlRecipe> settings{
    {"prompts_per_step", &RlRecipe::prompts_per_step, ""},
    {"rollouts_per_prompt", &RlRecipe::rollouts_per_prompt, ""},
    {"steps", &RlRecipe::steps, ""},
    {"mode", [](const RlRecipe& recipe) { return name_of(recipe.mode); }, ""},
    {"dataset_prompts", &RlRecipe::dataset_prompts, "Or null."},
  };
};
// clang-format on

const BudgetQuestions& budget_questions() {
  static const BudgetQuestions questions;
  return questions;
}

class ExternalBudget : public BudgetPolicy {
 public:
  ExternalBudget(const PolicyKind& kind, const ExternalPolicy& policy, const Cluster& cluster,
                 const RlRecipe& rl)
      : BudgetPolicy(rl),
        session_(kind, policy, cluster, json_of_view(questions_.settings, rl)),
        filters_(session_.options(questions_.options).value) {}

  [[nodiscard]] bool filters() const override { return filters_; }

  Draw draw(const RoundView& round) override {
    return questions_.draw.ask_if_wanted(session_, {round, *this}).value_or(BudgetPolicy::draw(round));
  }

  std::vector<int> allocate(const RoundView& round, std::span<const PromptView> prompts) override {
    const auto answer = questions_.allocate.ask_if_wanted(session_, {round, *this, prompts});
    return answer ? answer->value : BudgetPolicy::allocate(round, prompts);
  }

  Verdict judge(const GroupView& group) override {
    return questions_.judge.ask_if_wanted(session_, group).value_or(Verdict());
  }

  std::vector<RolloutIndex> prune(std::span<const GroupView> groups) override {
    const auto answer = questions_.prune.ask_if_wanted(session_, {groups});
    return answer ? answer->value : std::vector<RolloutIndex>();
  }

 private:
  const BudgetQuestions& questions_ = budget_questions();
  PolicySession session_;
  bool filters_;
};

// A pipeline has a seed of its own.
std::any start_budget(const PolicyKind& kind, const ExternalPolicy& policy, const Cluster& cluster) {
  const auto make = [&kind, policy, &cluster](const RlRecipe& recipe, int seed) {
    Cluster seeded = cluster;
    seeded.seed = seed;
    return std::make_unique<ExternalBudget>(kind, policy, seeded, recipe);
  };
  return BudgetPolicyKind{policy.choice.label(), "", make};
}

}  // namespace

const PolicyKind& budget_kind() {
  const BudgetQuestions& all = budget_questions();
  static const PolicyKind kind{"budget",
                               "rl.budget.policy",
                               "BudgetPolicyKind",
                               registered_policies<BudgetPolicyKind>(),
                               {all.allocate.info(), all.draw.info(), all.judge.info(), all.prune.info()},
                               all.options.keys(),
                               infos_of(all.settings),
                               start_budget};
  return kind;
}

}  // namespace rehearse
