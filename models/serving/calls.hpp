#pragma once

#include "models/serving/recipe.hpp"

namespace rehearse {

/// What a session asks of a model at once. A session is one request, a conversation, or an agent's task.
struct Call {
  int number = 0;
  int service = 0;
  Prefix prefix;
  int prompt = 0;
  int output = 0;
  int slack = 0;              ///< What its limit allows beyond that.
  Seconds pause;              ///< Before it.
  bool is_continued = false;  ///< A later call may begin with its prompt and its output.
  bool ends_request = true;   ///< An agent's calls are judged together, and a person's one by one.
  bool is_last = true;
};

class TokenDraw {
 public:
  /// Unless it is told otherwise, an output with a cap is as spread as responses are in RL.
  TokenDraw(TokenCount tokens, bool is_output);

  [[nodiscard]] int draw(RandomStream& random) const;
  [[nodiscard]] int slack_after(int tokens) const { return std::max(0, tokens_.cap.value_or(0) - tokens); }
  [[nodiscard]] double sigma() const { return sigma_; }

 private:
  TokenCount tokens_;
  double sigma_;
  CappedLogNormal distribution_;
};

/// The calls of one class. Each depends on the seed and its numbers alone, so two deployments meet the same.
class Calls {
 public:
  /// The recipe must outlive this.
  Calls(const ServingRecipe& recipe, int index, int seed);

  [[nodiscard]] Call first(int session) const;
  [[nodiscard]] Call after(int session, const Call& previous) const;

 private:
  struct Step {
    std::optional<int> service;
    TokenDraw prompt;
    TokenDraw output;
    CappedLogNormal pause;
  };

  [[nodiscard]] std::optional<int> service_named(const std::optional<std::string>& name) const;
  [[nodiscard]] Call traced(int session) const;
  [[nodiscard]] int route(const Call& call, RandomStream& random) const;
  [[nodiscard]] int turns_of(int session) const;
  void settle(int session, Call& call) const;

  const ServingRecipe& recipe_;
  const RequestClass& own_;
  std::vector<std::string> services_;
  RandomStream random_;
  CacheKey salt_;
  std::vector<Step> steps_;  // The class's own, and then its stages.
  std::vector<std::optional<int>> traced_services_;
  std::vector<int> routed_services_;
  CappedLogNormal turns_, pause_;
  std::optional<CappedLogNormal> added_tokens_;
};

}  // namespace rehearse
