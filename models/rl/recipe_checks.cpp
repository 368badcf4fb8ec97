#include "models/rl/recipe_checks.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "models/rl/budget/policy.hpp"
#include "models/rl/task.hpp"
#include "sim/values/quantity_text.hpp"

namespace rehearse {
namespace {

void check_against_cap(const std::string& key, std::optional<double> value, int cap) {
  if (value.value_or(0) <= cap) return;
  refuse(key, fmt::format("got {}, but no response is longer than the cap of {}; lower this, or raise cap",
                          *value, cap));
}

void check_responses(const Task& task, const std::string& key) {
  const ResponseTokens& tokens = task.response_tokens;
  const bool episodes = task.agent && task.agent->file;
  if ((tokens.mean ? 1 : 0) + (tokens.file ? 1 : 0) + (episodes ? 1 : 0) != 1) {
    refuse(key,
           "give one of mean and cap, such as {mean: 4000, cap: 16384}; file; or a file of episodes in "
           "agent");
  }
  if (tokens.column && !tokens.file)
    refuse(key + ".column", "names a column of a file; add file, or remove this");
  if (!tokens.cap)
    refuse(key + ".cap", "is missing; the longest responses decide the time, so give their limit");
  check_against_cap(key + ".mean", tokens.mean, *tokens.cap);
  check_against_cap(key + ".final_mean", tokens.final_mean, *tokens.cap);
  check_against_cap(key + ".longest", tokens.longest, *tokens.cap);
  if (!tokens.mean && (tokens.sigma || tokens.capped_share || tokens.longest))
    refuse(key, "the file sets the spread; remove sigma, capped_share and longest");
  if (tokens.longest && tokens.longest < tokens.mean)
    refuse(key + ".longest", fmt::format("got {}, which is below the mean; raise it", *tokens.longest));
  if (tokens.capped_share.value_or(0) * *tokens.cap > tokens.mean.value_or(0)) {
    refuse(
        key + ".capped_share",
        fmt::format("got {}, but so many at the cap would raise the mean above {}; lower this, or raise mean",
                    *tokens.capped_share, *tokens.mean));
  }
}

template <class Value>
void check_spread(const std::string& key, const std::optional<Spread<Value>>& spread) {
  if (spread && spread->cap && spread->mean > *spread->cap)
    refuse(key + ".mean", "is above the cap; lower this, or raise cap");
}

void check_agent(const Agent& agent) {
  if (agent.file && (agent.turns || agent.tool_time || agent.tool_tokens))
    refuse(agent.key + ".file",
           "the file gives turns, tool times and tool tokens; remove those keys, or this");
  if (!agent.file && !agent.turns) refuse(agent.key + ".turns", "is missing; give it, or a file of episodes");
  if (agent.gpu_environment && (agent.tool_time || agent.sandboxes || agent.timeout))
    refuse(agent.key + ".gpu_environment",
           "takes the place of tools; remove tool_time, timeout and sandboxes, or this");
  const bool calls = agent.turns && (agent.turns->mean > 1 || agent.turns->sigma > 0);
  if (calls && !agent.tool_time && !agent.gpu_environment)
    refuse(agent.key + ".tool_time", "is missing; give your tools' latency, such as {mean: 2 s, sigma: 1}");
  check_spread(agent.key + ".turns", agent.turns);
  check_spread(agent.key + ".tool_time", agent.tool_time);
  check_spread(agent.key + ".tool_tokens", agent.tool_tokens);
  if (!agent.sandboxes) return;
  check_spread(agent.key + ".sandboxes.cold_start", agent.sandboxes->cold_start);
  check_spread(agent.key + ".sandboxes.warm_start", agent.sandboxes->warm_start);
  if (agent.sandboxes->warm > agent.sandboxes->count)
    refuse(agent.key + ".sandboxes.warm",
           fmt::format("is more than the {} sandboxes; lower it", agent.sandboxes->count));
}

void check_task(const Task& task, const std::string& key) {
  check_responses(task, key + ".response_tokens");
  check_spread(key + ".prompt_tokens", std::optional(task.prompt_tokens));
  if (task.agent) check_agent(*task.agent);
}

void check_staleness(const RlRecipe& recipe) {
  if (recipe.mode == RlMode::one_step_off && recipe.staleness == 0)
    refuse("rl.staleness", "got 0, but under one_step_off every sample lags one step; use 1, or mode: sync");
  if (recipe.mode != RlMode::sync && recipe.oversample > 1) {
    refuse("rl.oversample",
           fmt::format("is for mode: sync; {} already runs ahead, so remove this", name_of(recipe.mode)));
  }
  const std::optional<int> bound = recipe.staleness_bound();
  if (bound && recipe.batches_ahead() > *bound && recipe.on_stale == OnStale::wait) {
    refuse(
        "rl.staleness",
        fmt::format(
            "got {}, but {} leaves {:g} batches over for later steps; use at least {:g}, or on_stale: drop",
            *bound, recipe.mode == RlMode::sync ? "oversample with partial_rollout" : "lookahead",
            recipe.batches_ahead(), std::ceil(recipe.batches_ahead())));
  }
}

void check_batch(const RlRecipe& recipe) {
  if (recipe.mini_batch_prompts() > recipe.prompts_per_step) {
    refuse("rl.mini_batch", fmt::format("got {}, but it counts prompts, and a step has {}; use at most that",
                                        *recipe.mini_batch, recipe.prompts_per_step));
  }
  if (recipe.epochs > 1 && recipe.trains_on() == TrainOn::micro_batch)
    refuse("rl.epochs", "micro-batches are trained once, as they arrive; use 1, or train_on: mini-batch");
}

void check_pass_rates(const std::optional<PassRates>& rates, const std::string& key) {
  if (rates &&
      (rates->rate ? 1 : 0) + (rates->file ? 1 : 0) + (rates->logit_mean || rates->logit_sigma ? 1 : 0) > 1)
    refuse(key, "give only one of rate, file, and the distribution of logits");
}

void check_data(const RlRecipe& recipe) {
  constexpr std::size_t kMostSources = 64;
  check_pass_rates(recipe.pass_rate, "rl.pass_rate");
  if (recipe.sources.size() > kMostSources)
    refuse("rl.sources", fmt::format("the limit is {} sources", kMostSources));
  std::set<std::string> names;
  for (const DataSource& source : recipe.sources) {
    const std::string key = fmt::format("rl.sources.{}", names.size());
    if (!names.insert(source.name).second)
      refuse(key + ".name", "two sources have this name; give each its own");
    check_pass_rates(source.pass_rate, key + ".pass_rate");
  }
  if (recipe.learning.on && !recipe.dataset_prompts)
    refuse("rl.learning", "the surrogate learns on a data set of known size; add dataset_prompts");
}

void check_budget(const RlRecipe& recipe) {
  if (!recipe.budget.policy.is_external())
    check_mode(*ActivePolicy<BudgetPolicyKind>(recipe.budget.policy, {}).decide(recipe, 0));
}

void check_moves(const RlRecipe& recipe) {
  if (recipe.sync != "every-step" && (recipe.mode == RlMode::sync || recipe.batches_ahead() < 1))
    refuse("rl.sync",
           "no sync can be left out unless generation runs a batch ahead; use mode: async with a staleness "
           "of 1 or more, or remove this");
  if (recipe.migration == "consolidate" && !recipe.migrate_below)
    refuse("rl.migrate_below",
           "is missing, and migration: consolidate goes by it; give the rollouts that a replica may average");
  if (!recipe.moves_gpus()) return;
  const char* key = recipe.reallocation != "none" ? "rl.reallocation" : "rl.trainers_generate";
  if (recipe.colocated())
    refuse(key, "colocated GPUs already do both in turn; use placement: disaggregated, or remove this");
  if (!recipe.pipelines.empty())
    refuse(key, "rl.sharing decides which GPUs a pipeline has; remove this, or rl.pipelines");
  if (!recipe.train.stages.empty())
    refuse(key, "rl.train.stages tie the trainer to its GPUs; give its tp and pp instead, or remove this");
  if (recipe.trainers_generate && recipe.mode != RlMode::async)
    refuse("rl.trainers_generate", "needs mode: async; under sync, use placement: colocated");
}

void check_limit(double count, double most, const char* what, const char* key) {
  if (count <= most) return;
  refuse(key, fmt::format("there would be {} {}, and the limit is {}; lower this",
                          readable(std::round(count)), what, readable(most)));
}

void check_size(const RlRecipe& recipe) {
  const double batch = 1.0 * recipe.prompts_per_step * recipe.rollouts_per_prompt;
  const double at_once = batch * (recipe.settles() ? 1 + recipe.batches_ahead() : recipe.steps);
  const Validation validation = recipe.validation.value_or(Validation{.every = 1});
  const double tested = 1.0 * validation.prompts * validation.rollouts_per_prompt;
  const double per_step = recipe.aborts() || recipe.on_stale == OnStale::drop ? at_once : batch;
  const double in_all = at_once + recipe.simulated_steps() * (per_step + tested / validation.every);
  double turns = 0;
  for (const Task& task : tasks_of(recipe))
    turns += task.share * (task.agent && task.agent->turns ? task.agent->turns->mean : 1);
  if (recipe.learning.on) {
    check_limit(*recipe.dataset_prompts, 1e7, "prompts to learn", "rl.dataset_prompts");
    check_limit(1.0 * *recipe.dataset_prompts * recipe.steps, 1e9, "prompts times steps to learn",
                "rl.dataset_prompts");
  }
  check_limit(tested, 4e6, "rollouts in a validation", "rl.validation.prompts");
  check_limit(batch, 4e6, "rollouts in a step", "rl.prompts_per_step");
  const char* ahead = recipe.lookahead ? "rl.lookahead" : "rl.staleness";
  check_limit(at_once, 4e6, "rollouts at once", recipe.mode == RlMode::sync ? "rl.oversample" : ahead);
  check_limit(at_once * turns, 4e7, "turns at once", "rl.prompts_per_step");
  check_limit(in_all * turns, 1e8, "rollouts, or turns of agents, in the run", "rl.steps");
}

}  // namespace

void check(const RlRecipe& recipe) {
  check_task(Task(recipe), "rl");
  const std::vector<Task> tasks = tasks_of(recipe);
  for (std::size_t at = 0; at < recipe.sources.size(); ++at)
    check_task(tasks[at], "rl.sources." + recipe.sources[at].name);
  check_spread("rl.reward.time", recipe.reward.time);
  check_staleness(recipe);
  check_batch(recipe);
  check_data(recipe);
  check_budget(recipe);
  check_moves(recipe);
  check_size(recipe);
}

}  // namespace rehearse
