#include "models/rl/task.hpp"

#include <cmath>

namespace rehearse {

Task::Task(const RlRecipe& recipe)
    : prompt_tokens(recipe.prompt_tokens),
      response_tokens(recipe.response_tokens),
      agent(recipe.agent),
      recorded(recipe.recorded) {}

// A file of episodes belongs to its agent, and a file of lengths to `response_tokens`.
void Task::change(const OwnTask& own) {
  prompt_tokens = own.prompt_tokens.value_or(prompt_tokens);
  response_tokens = own.response_tokens.value_or(response_tokens);
  if (own.recorded || (agent && agent->file ? own.agent.has_value() : own.response_tokens.has_value()))
    recorded = own.recorded;
  if (own.agent) agent = own.agent;
}

int Task::longest_prompt() const {
  const auto [mean, sigma, cap] = prompt_tokens;
  return static_cast<int>(
      std::clamp(std::round(cap && sigma > 0 ? *cap : mean * std::exp(4 * sigma)), 1.0, 0x1p24));
}

double Task::mean_response() const {
  if (!recorded) return response_tokens.mean.value();
  double sum = 0;
  for (const std::vector<RecordedResponse>& responses : *recorded) {
    for (const RecordedResponse& response : responses) {
      double tokens = 0;
      for (const Turn& turn : response.turns) tokens += turn.tokens;
      sum += std::min<double>(tokens, response_tokens.cap.value()) / static_cast<double>(responses.size());
    }
  }
  return sum / static_cast<double>(recorded->size());
}

std::vector<Task> tasks_of(const RlRecipe& recipe) {
  std::vector<Task> tasks(std::max<std::size_t>(1, recipe.sources.size()), Task(recipe));
  double shares = 0;
  for (const DataSource& source : recipe.sources) shares += source.share;
  for (std::size_t at = 0; at < recipe.sources.size(); ++at) {
    tasks[at].change(recipe.sources[at]);
    tasks[at].share = recipe.sources[at].share / shares;
    tasks[at].length_factor = recipe.sources[at].length_factor;
  }
  return tasks;
}

std::vector<Agent> agents_of(const RlRecipe& recipe) {
  std::vector<Agent> agents;
  for (const Task& task : tasks_of(recipe)) {
    if (task.agent && std::ranges::count(agents, task.agent->key, &Agent::key) == 0)
      agents.push_back(*task.agent);
  }
  return agents;
}

int longest_response(const RlRecipe& recipe) {
  int longest = 0;
  for (const Task& task : tasks_of(recipe)) longest = std::max(longest, task.response_tokens.limit());
  return longest;
}

int longest_sequence(const RlRecipe& recipe) {
  int longest = 0;
  for (const Task& task : tasks_of(recipe))
    longest = std::max(longest, task.longest_prompt() + task.response_tokens.limit());
  return recipe.consumed.most + longest;
}

double mean_prompt(const RlRecipe& recipe) {
  double mean = recipe.consumed.mean;
  for (const Task& task : tasks_of(recipe)) mean += task.share * task.prompt_tokens.mean;
  return mean;
}

double mean_response(const RlRecipe& recipe) {
  double mean = 0;
  for (const Task& task : tasks_of(recipe))
    mean += task.share *
            std::min<double>(task.mean_response() * task.length_factor, task.response_tokens.cap.value());
  return mean;
}

}  // namespace rehearse
