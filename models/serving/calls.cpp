#include "models/serving/calls.hpp"

#include <cmath>

namespace rehearse {
namespace {

constexpr double kMostTokens = 1 << 24;
constexpr double kMostTurns = 4096;

int whole(double tokens, double least = 1) {
  return static_cast<int>(std::clamp(std::round(tokens), least, kMostTokens));
}

double sigma_of(const TokenCount& tokens, bool is_output) {
  constexpr double kOutputSigma = 0.7;
  const bool spread = is_output && !tokens.range && tokens.mean && tokens.cap > *tokens.mean;
  return tokens.sigma.value_or(spread ? kOutputSigma : 0);
}

FurtherTurns further_turns(const RequestClass& own) {
  return own.conversation.value_or(own.agent.value_or(FurtherTurns{{1}}));
}

}  // namespace

TokenDraw::TokenDraw(TokenCount tokens, bool is_output)
    : tokens_(std::move(tokens)),
      sigma_(sigma_of(tokens_, is_output)),
      distribution_(tokens_.mean.value_or(1), sigma_,
                    tokens_.cap ? *tokens_.cap : std::numeric_limits<double>::infinity()) {}

int TokenDraw::draw(RandomStream& random) const {
  if (tokens_.recorded) {
    const int length = (*tokens_.recorded)[uniform_index(random, tokens_.recorded->size())];
    return whole(std::min(length, tokens_.cap.value_or(length)));
  }
  if (tokens_.range) return whole(*tokens_.mean * (1 + *tokens_.range * (2 * standard_uniform(random) - 1)));
  return whole(sigma_ > 0 ? distribution_.draw(random) : *tokens_.mean);
}

Calls::Calls(const ServingRecipe& recipe, int index, int seed)
    : recipe_(recipe),
      own_(recipe.requests[index]),
      services_(recipe.services()),
      random_(seed, "requests", {index}),
      salt_(hash_with(0, index)),
      turns_(distribution_of(further_turns(own_).turns)),
      pause_(distribution_of(further_turns(own_).pause)) {
  const auto add = [this](const CallRecipe& call, const std::optional<Spread<Seconds>>& pause) {
    steps_.push_back({service_named(call.service),
                      TokenDraw(call.prompt_tokens.value_or(TokenCount()), false),
                      TokenDraw(call.output_tokens.value_or(TokenCount()), true),
                      distribution_of(pause.value_or(Spread<Seconds>()))});
  };
  add(own_, std::nullopt);
  for (const AgentStage& stage : own_.stages) add(stage, stage.tool_time);
  if (const std::optional<Spread<double>> tokens = further_turns(own_).tokens)
    added_tokens_ = distribution_of(*tokens);
  for (const LengthRoute& each : recipe.routes)
    routed_services_.push_back(service_named(each.service).value());
  for (std::size_t model = 0; own_.trace && model < own_.trace->recorded->models.size(); ++model)
    traced_services_.push_back(service_named(own_.trace->recorded->models[model]));
}

std::optional<int> Calls::service_named(const std::optional<std::string>& name) const {
  const auto found = std::ranges::find(services_, name);
  return found == services_.end() ? std::nullopt : std::optional(static_cast<int>(found - services_.begin()));
}

int Calls::route(const Call& call, RandomStream& random) const {
  for (std::size_t index = 0; index < recipe_.routes.size(); ++index) {
    const auto& [service, prompt, output, share] = recipe_.routes[index];
    if (call.prompt <= prompt.value_or(call.prompt) && call.output <= output.value_or(call.output) &&
        standard_uniform(random) < share)
      return routed_services_[index];
  }
  return 0;
}

int Calls::turns_of(int session) const {
  if (!own_.conversation && !own_.agent) return 1;
  RandomStream random = random_.of(session).of(-1);
  return whole(std::min(kMostTurns, turns_.draw(random)));
}

void Calls::settle(int session, Call& call) const {
  const int turns = turns_of(session);
  call.is_continued = call.is_continued || call.number + 1 < turns;
  call.is_last = call.number + 1 == turns + std::ssize(own_.stages);
  call.ends_request = call.is_last || own_.conversation;
}

Call Calls::traced(int session) const {
  const RequestTrace& trace = *own_.trace->recorded;
  const RequestTrace::Entry& entry = trace.entries[session];
  Call call{
      .service = traced_services_[entry.model].value_or(-1), .prompt = entry.prompt, .output = entry.output};
  if (entry.blocks > 0) {
    call.prefix = {
        .tokens = static_cast<int>(std::min<Tokens>(entry.prompt, Tokens{entry.blocks} * trace.block_tokens)),
        .block_tokens = trace.block_tokens,
        .blocks = &trace.blocks[entry.first_block]};
  } else if (entry.conversation != 0) {
    call.prefix.own = hash_with(salt_, entry.conversation);
    call.is_continued = true;
  }
  return call;
}

Call Calls::first(int session) const {
  RandomStream random = random_.of(session).of(0);
  const Step& step = steps_.front();
  Call call = own_.trace ? traced(session) : Call{.service = -1};
  if (!own_.trace) {
    call.prompt = step.prompt.draw(random);
    call.output = step.output.draw(random);
    call.slack = step.output.slack_after(call.output);
  }
  if (call.prefix.own == 0) call.prefix.own = hash_with(salt_, session);
  if (const std::optional<SharedPrefix>& shared = own_.shared_prefix) {
    const CacheKey owner =
        call.is_continued ? call.prefix.own : random();  // A conversation keeps its prefix.
    call.prefix.key = hash_with(~salt_, owner % shared->count);
    call.prefix.tokens = std::min(shared->tokens, call.prompt);
  }
  call.service = step.service.value_or(call.service >= 0 ? call.service : route(call, random));
  settle(session, call);
  return call;
}

// A person's later message is as long as the first, without what is shared, unless it is given.
Call Calls::after(int session, const Call& previous) const {
  Call call{.number = previous.number + 1, .service = previous.service};
  RandomStream random = random_.of(session).of(call.number);
  const int stage = call.number + 1 - turns_of(session);
  const Step& step = steps_[std::max(0, stage)];
  if (stage > 0) {
    call.service = step.service.value_or(previous.service);
    call.prefix.own = hash_with(previous.prefix.own, call.number);
    call.prompt = step.prompt.draw(random);
    call.pause = Seconds(step.pause.draw(random));
  } else {
    const int message = own_.agent ? 0 : std::max(1, step.prompt.draw(random) - previous.prefix.tokens);
    call.prefix = previous.prefix;
    call.prompt = whole(1.0 * previous.prompt + previous.output +
                        (added_tokens_ ? whole(added_tokens_->draw(random), 0) : message));
    call.pause = Seconds(pause_.draw(random));
  }
  call.output = step.output.draw(random);
  call.slack = step.output.slack_after(call.output);
  settle(session, call);
  return call;
}

}  // namespace rehearse
