#include "models/rl/prompts.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "models/rl/surrogate.hpp"

namespace rehearse {
namespace {

// Logged runs and Qwen3's reasoning imply sigmas of 0.6 to 0.8, with 50 to 80% of the variance between
// prompts.
constexpr double kDefaultSigma = 0.7;
constexpr double kDefaultCorrelation = 0.6;

// Fitted to the first visits of 1,209 prompts in a GRPO run of Qwen2.5-Math-1.5B.
constexpr double kDefaultLogitMean = -1.43;
constexpr double kDefaultLogitSigma = 2.75;

/// Between a prompt's length and its difficulty; Qwen3's rank correlations are 0.6 to 0.84.
constexpr double kHardPromptsAreLong = 0.8;

constexpr double kMostTurns = 4096;
constexpr int kMostMembers = 1 << 28;  // Random streams beyond those of a group are for later visits.

double sigma_of(const RlRecipe& recipe, const ResponseTokens& tokens) {
  if (tokens.sigma || !tokens.mean) return tokens.sigma.value_or(0);
  const double cap = tokens.cap.value_or(1);
  if (tokens.capped_share > 0)
    return CappedLogNormal::sigma_for(*tokens.mean, cap, cap, *tokens.capped_share);
  if (!tokens.longest) return kDefaultSigma;
  // On average, the largest of n values has 0.56 / n of the distribution above it.
  const double share = 0.56 / std::max(2.0, 1.0 * recipe.prompts_per_step * recipe.rollouts_per_prompt);
  if (*tokens.longest < cap) return CappedLogNormal::sigma_for(*tokens.mean, cap, *tokens.longest, share);
  return std::max(kDefaultSigma, CappedLogNormal::sigma_for(*tokens.mean, cap, cap, 4 * share));
}

/// A standard normal score that has this correlation with `common`.
double following(double common, double correlation, RandomStream& random) {
  return correlation * common + std::sqrt(1 - correlation * correlation) * standard_normal(random);
}

template <class Item>
const Item& at_quantile(const std::vector<Item>& items, double score) {
  const auto index = static_cast<std::size_t>(normal_cdf(score) * static_cast<double>(items.size()));
  return items[std::min(index, items.size() - 1)];
}

int whole_tokens(double tokens, int least = 1) {
  return static_cast<int>(std::clamp<double>(std::round(tokens), least, 1 << 24));
}

template <class Value>
CappedLogNormal of_agent(const Task& task, std::optional<Spread<Value>> Agent::*member) {
  return distribution_of((task.agent ? *task.agent.*member : std::nullopt).value_or(Spread<Value>()));
}

}  // namespace

Prompts::Draws::Draws(const RlRecipe& recipe, Task its_task)
    : task(std::move(its_task)),
      first_mean(task.mean_response()),
      sigma(sigma_of(recipe, task.response_tokens)),
      prompt_tokens(task.prompt_tokens.mean, task.prompt_tokens.sigma, task.longest_prompt()),
      response_tokens(first_mean, sigma, task.response_tokens.cap.value()),
      turns(of_agent(task, &Agent::turns)),
      tool_seconds(of_agent(task, &Agent::tool_time)),
      tool_tokens(of_agent(task, &Agent::tool_tokens)) {}

Prompts::Prompts(const RlRecipe& recipe, int seed)
    : recipe_(recipe), prompts_(seed, "prompt"), responses_(seed, "response") {
  for (Task& task : tasks_of(recipe)) draws_.emplace_back(recipe, std::move(task));
}

void Prompts::set_step(int step) {
  for (Draws& draws : draws_) {
    const ResponseTokens& tokens = draws.task.response_tokens;
    if (!tokens.final_mean || recipe_.steps == 1) continue;
    const double mean =
        std::lerp(draws.first_mean, *tokens.final_mean, 1.0 * step / (recipe_.simulated_steps() - 1));
    draws.scale = mean / draws.first_mean;
    draws.response_tokens = CappedLogNormal(mean, draws.sigma, tokens.cap.value());
  }
}

double Prompts::mean_tokens(const Prompt& prompt) const {
  const Draws& draws = draws_of(prompt.source);
  return draws.first_mean * draws.scale * draws.task.length_factor;
}

std::optional<double> Prompts::pass_rate_at(int source, double difficulty) const {
  const bool own = !recipe_.sources.empty() && recipe_.sources[source].pass_rate;
  const std::optional<PassRates>& given = own ? recipe_.sources[source].pass_rate : recipe_.pass_rate;
  const Recorded* recorded = draws_of(source).task.recorded.get();
  if (!given && recorded != nullptr && recorded->front().front().correct) return std::nullopt;
  static const PassRates defaults;
  const PassRates& rates = given ? *given : defaults;
  if (rates.rate) return rates.rate;
  if (!rates.observed.empty()) return at_quantile(rates.observed, difficulty);
  const double logit = rates.logit_mean.value_or(kDefaultLogitMean) -
                       rates.logit_sigma.value_or(kDefaultLogitSigma) * difficulty;
  return sigmoid(logit);
}

int Prompts::sources() const {
  if (!recipe_.sources.empty()) return static_cast<int>(recipe_.sources.size());
  return recipe_.budget.policy.name == "dump" ? recipe_.budget.dump.levels : 1;
}

// A level is a label that people gave, so it follows the length of a solution, and only loosely the pass
// rate.
int Prompts::source_of(double length_score, RandomStream& random) const {
  const std::vector<DataSource>& all = recipe_.sources;
  if (all.empty()) return std::min(sources() - 1, static_cast<int>(normal_cdf(length_score) * sources()));
  double left = normal_cdf(standard_normal(random)) *
                std::accumulate(all.begin(), all.end(), 0.0,
                                [](double sum, const DataSource& each) { return sum + each.share; });
  return static_cast<int>(std::find_if(all.begin(), all.end() - 1,
                                       [&left](const DataSource& each) { return (left -= each.share) < 0; }) -
                          all.begin());
}

Prompt Prompts::prompt(int id, int visit, bool validation) const {
  const int set = validation ? 1 : 0;
  RandomStream random = prompts_.of(set).of(id);
  const double score = standard_normal(random);
  const double difficulty = following(score, kHardPromptsAreLong, random);
  const int source = source_of(score, random);
  const Draws& draws = draws_of(source);
  const int tokens = std::min(draws.task.longest_prompt(), whole_tokens(draws.prompt_tokens.draw(random)));
  const RandomStream responses = responses_.of(set).of(id);
  return {id,
          source,
          tokens,
          score,
          pass_rate_at(source, difficulty),
          visit == 0 ? responses : responses.of(kMostMembers + visit)};
}

double Prompts::pass_rate_of(const Prompt& prompt) const {
  if (prompt.pass_rate) return *prompt.pass_rate;
  const std::vector<RecordedResponse>& responses =
      at_quantile(*task_of(prompt).recorded, prompt.length_score);
  return static_cast<double>(std::ranges::count(responses, true, &RecordedResponse::correct)) /
         static_cast<double>(responses.size());
}

// A file's prompts are in order of their mean length.
const RecordedResponse& Prompts::Draws::pick(const Prompt& prompt, double score, RandomStream& random) const {
  const Recorded& recorded = *task.recorded;
  if (recorded.size() == 1) return at_quantile(recorded.front(), score);
  const std::vector<RecordedResponse>& responses = at_quantile(recorded, prompt.length_score);
  return responses[uniform_index(random, responses.size())];
}

// A fixed 1.25 turns gives every fourth episode a second one.
void Prompts::Draws::split_into_turns(RandomStream& random, Response& response) const {
  const int tokens = response.turns.front().tokens;
  response.turns.clear();
  double drawn = std::min(kMostTurns, turns.draw(random));
  if (task.agent->turns->sigma == 0 && drawn != std::floor(drawn))
    drawn = std::floor(drawn + normal_cdf(standard_normal(random)));
  const int count = std::min(tokens, whole_tokens(drawn));
  for (int turn = 0; turn < count; ++turn) {
    response.turns.push_back({tokens / count + (turn < tokens % count ? 1 : 0),
                              whole_tokens(tool_tokens.draw(random), 0), Seconds(tool_seconds.draw(random))});
  }
}

// An episode ends at the cap, and where a tool's output would reach it.
void Prompts::Draws::apply_limits(Response& response) const {
  const int cap = task.response_tokens.limit();
  const Seconds timeout = task.agent ? task.agent->timeout.value_or(kNever) : kNever;
  for (std::size_t index = 0;; ++index) {
    Turn& turn = response.turns[index];
    turn.tokens = std::min(turn.tokens, cap - response.generated - response.tool_tokens);
    response.generated += turn.tokens;
    const int left = cap - response.generated - response.tool_tokens;
    if (index + 1 == response.turns.size() || left == 0) return response.turns.resize(index + 1);
    const bool late = turn.tool_time > timeout;
    if (late) turn = {turn.tokens, 0, timeout};
    response.timeouts += late ? 1 : 0;
    turn.tool_tokens = std::min(turn.tool_tokens, left);
    response.tool_tokens += turn.tool_tokens;
    if (!late || !task.agent->timeout_ends_episode) continue;
    response.turns.resize(index + 1);
    return response.turns.push_back({});
  }
}

double Prompts::earlier_mean(const Prompt& prompt) const {
  constexpr int kSeen = 4;
  double tokens = 0;
  for (int member = -kSeen; member < 0; ++member) tokens += respond(prompt, member).generated;
  return tokens / kSeen;
}

Response Prompts::respond(const Prompt& prompt, int member) const {
  RandomStream random = prompt.responses.of(member);
  const Draws& draws = draws_of(prompt.source);
  const Task& task = draws.task;
  const double correlation = task.response_tokens.correlation.value_or(kDefaultCorrelation);
  const double score = following(prompt.length_score, std::sqrt(correlation), random);
  Response response;
  response.correct = normal_cdf(standard_normal(random)) < prompt.pass_rate.value_or(0);
  if (task.recorded) {
    const RecordedResponse& recorded = draws.pick(prompt, score, random);
    if (!prompt.pass_rate) response.correct = recorded.correct.value_or(false);
    response.turns.assign(recorded.turns.begin(), recorded.turns.end());
    for (Turn& turn : response.turns)
      turn.tokens = whole_tokens(turn.tokens * draws.scale * task.length_factor);
  } else {
    response.turns.push_back(
        {.tokens = whole_tokens(std::min<double>(draws.response_tokens.at(score) * task.length_factor,
                                                 *task.response_tokens.cap))});
  }
  if (task.agent && task.agent->turns) draws.split_into_turns(random, response);
  for (const Turn& turn : response.turns) response.uncut += std::min(turn.tokens, (1 << 30) - response.uncut);
  draws.apply_limits(response);
  response.correct_if_uncut = response.correct;
  if (response.truncated()) response.correct = false;
  return response;
}

}  // namespace rehearse
