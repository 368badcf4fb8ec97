#include "models/policy_program.hpp"
#include "models/rl/budget/policy.hpp"
#include "sim/values/keys.hpp"

namespace rehearse {
namespace {

using Json = PolicyProgram::Json;
using namespace codec;

Json json_of(const RoundView& round) {
  return {{"step", round.step},     {"epoch", round.epoch},     {"round", round.round},
          {"wanted", round.wanted}, {"sources", round.sources}, {"held", round.held}};
}

Json json_of(const PromptView& prompt) {
  return {{"id", prompt.id},
          {"source", prompt.source},
          {"rollouts", prompt.rollouts},
          {"passes", prompt.passes},
          {"recent_rollouts", prompt.recent_rollouts},
          {"recent_passes", prompt.recent_passes},
          {"predicted", prompt.predicted ? Json(*prompt.predicted) : Json()}};
}

Json json_of(const GroupView& group) {
  Json json{{"prompt", json_of(group.prompt)}, {"committed", group.committed}};
  for (const ScoredRollout& rollout : group.rollouts) {
    json["correct"].push_back(rollout.correct);
    json["tokens"].push_back(rollout.tokens);
  }
  return json;
}

template <class View>
Json json_of(std::span<const View> views) {
  Json list = Json::array();
  for (const View& view : views) list.push_back(json_of(view));
  return list;
}

/// An answer that has one key.
template <class Value>
struct Answer {
  Value value{};
};

template <class Value, class Codec>
Section<Answer<Value>> answer(const char* name, const Codec& codec) {
  return Section<Answer<Value>>({key(name, &Answer<Value>::value, codec, "")});
}

/// A user's own policy. docs/budgets.md has the protocol.
class ProgramPolicy : public BudgetPolicy {
 public:
  ProgramPolicy(const RlRecipe& rl, int seed)
      : BudgetPolicy(rl),
        program_(rl.budget.policy.command.value(), "rl.budget.policy.command", "budget",
                 {{"prompts_per_step", rl.prompts_per_step},
                  {"rollouts_per_prompt", rl.rollouts_per_prompt},
                  {"steps", rl.steps},
                  {"mode", name_of(rl.mode)},
                  {"seed", seed}},
                 {"draw", "allocate", "judge", "prune"}),
        filters_(program_.read("start", program_.greeting(), answer<bool>("filters", Flag{})).value) {}

  [[nodiscard]] bool filters() const override { return filters_; }

  Draw draw(const RoundView& round) override {
    static const Section<Commit> commit(
        {required_key("held", &Commit::held, Count{0}, ""),
         required_key("rollouts", &Commit::rollouts, Count{1, kLargestGroup}, "")});
    static const Section<Draw> keys({key("prompts", &Draw::prompts, Count{0}, ""),
                                     key("by_source", &Draw::by_source, ListOf{Count{0}}, ""),
                                     key("commit", &Draw::commit, ListOf{commit}, ""),
                                     key("expire", &Draw::expire, Count{0}, "")});
    return program_.answers("draw") ? program_.ask("draw", json_of(round), keys) : BudgetPolicy::draw(round);
  }

  std::vector<int> allocate(const RoundView& round, std::span<const PromptView> prompts) override {
    if (!program_.answers("allocate")) return BudgetPolicy::allocate(round, prompts);
    Json view = json_of(round);
    view["prompts"] = json_of(prompts);
    return program_
        .ask("allocate", view, answer<std::vector<int>>("rollouts", ListOf{Count{0, kLargestGroup}}))
        .value;
  }

  Verdict judge(const GroupView& group) override {
    static const Section<Verdict> keys(
        {key("fate", &Verdict::fate, Choice<Fate>{}, ""), key("retire", &Verdict::retire, Flag{}, "")});
    return program_.answers("judge") ? program_.ask("judge", json_of(group), keys) : Verdict();
  }

  std::vector<RolloutIndex> prune(std::span<const GroupView> groups) override {
    static const Section<RolloutIndex> index({required_key("group", &RolloutIndex::group, Count{0}, ""),
                                              required_key("rollout", &RolloutIndex::rollout, Count{0}, "")});
    if (!program_.answers("prune")) return {};
    return program_
        .ask("prune", {{"groups", json_of(groups)}},
             answer<std::vector<RolloutIndex>>("prune", ListOf{index}))
        .value;
  }

 private:
  PolicyProgram program_;
  bool filters_;
};

}  // namespace

std::unique_ptr<BudgetPolicy> make_program(const RlRecipe& recipe, int seed) {
  return std::make_unique<ProgramPolicy>(recipe, seed);
}

}  // namespace rehearse
