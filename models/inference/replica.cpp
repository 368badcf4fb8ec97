#include "models/inference/replica.hpp"

#include <algorithm>
#include <utility>

namespace rehearse {

Replica::Replica(Engine& engine, const Serving& serving, IterationCosts& costs, Tokens kv_capacity,
                 GenerationCounts& counts, Hooks hooks)
    : engine_(engine),
      serving_(serving),
      costs_(costs),
      counts_(counts),
      hooks_(std::move(hooks)),
      cache_(kv_capacity) {}

void Replica::submit(Request request) {
  if (!serving_.prefix_caching) {
    request.prefix.tokens = 0;
    request.parks = false;
  }
  waiting_.push_back(request);
  if (!stretch_) return wake();
  if (waiting_.size() == 1 && can_admit()) cut_short();
}

void Replica::halt(Engine::Callback halted) {
  ++halts_;
  on_halt_.push_back(std::move(halted));
  stretch_ ? cut_short() : wake();
}

void Replica::resume() {
  --halts_;
  if (!stretch_) wake();
}

void Replica::set_slowdown(double factor) {
  if (std::exchange(slowdown_, factor) != factor && stretch_) cut_short();
}

// By an event, so that requests which arrive together start together.
void Replica::wake() {
  if (!std::exchange(plan_is_due_, true)) engine_.after(Seconds(), [this] { plan(); });
}

Request Replica::progress_of(const Running& running) const {
  Request request = running.request;
  const auto left = static_cast<int>(running.ends_at - iteration_);
  request.context += std::exchange(request.remaining, left) - left;
  request.computed = request.context;
  return request;
}

std::vector<Request> Replica::withdraw() {
  std::vector<Request> requests;
  for (const Running& running : running_.take_all()) requests.push_back(progress_of(running));
  for (const Prefilling& prefilling : std::exchange(prefilling_, {})) requests.push_back(prefilling.request);
  for (const Request& request : std::exchange(waiting_, {})) requests.push_back(request);
  for (Request& request : requests) {
    request.ticket = 0;
    request.received = false;
  }
  context_ = 0;
  cache_.clear();
  return requests;
}

void Replica::plan() {
  plan_is_due_ = false;
  if (halts_ > 0) {
    hooks_.batch_changed();
    for (const Engine::Callback& halted : std::exchange(on_halt_, {})) halted();
    return;
  }
  make_room();
  Iteration iteration{.sequences = decoding(), .context = static_cast<double>(context_)};
  fill_with_prefill(iteration);
  if (iteration.prefill_tokens > 0) {
    while (cache_.free() < decoding() && cache_.evict()) continue;
    stretch_ = {engine_.now(), costs_.pace_of(iteration) * slowdown_, 1, true};
  } else if (!running_.empty()) {
    const Tokens iterations = std::min(running_.first_end() - iteration_, cache_.free() / decoding());
    stretch_ = {engine_.now(), costs_.pace_of(iteration) * slowdown_, static_cast<int>(iterations), false};
  }
  if (stretch_) schedule_end();
  hooks_.batch_changed();
}

// As in vLLM, the newest sequence gives way, and waits at the head of the queue.
void Replica::make_room() {
  while (cache_.free() < decoding()) {
    if (cache_.evict()) continue;
    if (!prefilling_.empty()) {
      preempt(prefilling_.back().request, prefilling_.back().position);
      prefilling_.pop_back();
      continue;
    }
    const Request request = progress_of(running_.take_newest());
    context_ -= request.context;
    preempt(request, request.context);
  }
}

void Replica::preempt(Request request, int lost) {
  cache_.release(request.prefix, request.context);
  counts_.preempted += lost - cache_.cached(request.prefix, 0);
  waiting_.push_front(request);
}

bool Replica::can_admit() const {
  const int batch = decoding() + static_cast<int>(prefilling_.size());
  if (waiting_.empty() || batch >= serving_.largest_batch()) return false;
  // Only room for the next token of each is kept free: vLLM has no watermark.
  return batch == 0 || cache_.has_room(waiting_.front().prefix, waiting_.front().context, batch + 1);
}

// Decoding comes first in the budget of tokens. Even a sequence that is all cached needs its last token's
// logits.
void Replica::fill_with_prefill(Iteration& iteration) {
  constexpr Tokens kMostInAnIteration = 1 << 30;
  const Tokens allowed =
      static_cast<Tokens>(serving_.max_batched_tokens.value()) * serving_.attention_groups();
  const int budget = static_cast<int>(std::min(allowed, kMostInAnIteration)) - iteration.sequences;
  for (std::size_t next = 0; iteration.prefill_tokens < budget; ++next) {
    if (next == prefilling_.size()) {
      if (!can_admit()) return;
      Request& request = waiting_.front();
      const int cached = std::exchange(request.received, false)
                             ? request.context
                             : cache_.cached(request.prefix, request.ticket);
      cache_.hold(request.prefix, request.context, std::exchange(request.ticket, 0));
      prefilling_.push_back({request, cached});
      waiting_.pop_front();
    }
    auto& [request, position] = prefilling_[next];
    const int tokens = std::min(request.context - position, budget - iteration.prefill_tokens);
    const double pairs = tokens * (position + (tokens + 1) / 2.0);
    iteration.prefill_tokens += std::max(1, tokens);
    iteration.prefill_pairs += pairs;
    ++iteration.prompts;
    counts_.prefilled += tokens;
    counts_.pairs += pairs;
    counts_.reprefilled += std::clamp(request.computed - position, 0, tokens);
    position += tokens;
    request.computed = std::max(request.computed, position);
  }
}

void Replica::schedule_end() {
  const Seconds end = stretch_->start + stretch_->pace.time_of(stretch_->iterations);
  engine_.cancel(end_);
  end_ = engine_.after(std::max(Seconds(), end - engine_.now()), [this] { end_stretch(); });
}

void Replica::cut_short() {
  const int iterations =
      stretch_->pace.iterations_covering(engine_.now() - stretch_->start, stretch_->iterations);
  if (std::exchange(stretch_->iterations, iterations) != iterations) schedule_end();
}

void Replica::account(const Stretch& stretch) {
  const double sequences = decoding();
  const double iterations = stretch.iterations;
  counts_.iterations += iterations;
  counts_.decoded += iterations * sequences;
  counts_.pairs += iterations * (static_cast<double>(context_) + sequences * (iterations + 1) / 2);
  if (!stretch.prefills) {
    counts_.times += stretch.pace.parts_of(stretch.iterations);
    return;
  }
  EngineTimes times;
  if (!running_.empty()) times = costs_.pace_of({decoding(), static_cast<double>(context_)}).parts_of(1);
  times[EngineWork::prefill] = stretch.pace.time_of(1) - times.total();
  counts_.times += times;
}

void Replica::end_stretch() {
  const Stretch stretch = *std::exchange(stretch_, std::nullopt);
  account(stretch);
  const Tokens generated = static_cast<Tokens>(stretch.iterations) * decoding();
  iteration_ += stretch.iterations;
  context_ += generated;
  cache_.grow(generated);

  plan_is_due_ = true;  // Below, so that whatever the hooks ask for needs no event.
  for (; !prefilling_.empty() && prefilling_.front().position == prefilling_.front().request.context;
       prefilling_.pop_front()) {
    const Request& request = prefilling_.front().request;
    context_ += request.context;
    running_.add({iteration_ + request.remaining, request});
  }
  while (!running_.empty() && running_.first_end() == iteration_) {
    Request request = progress_of(running_.take_first_to_end());
    context_ -= request.context;
    if (request.parks) request.ticket = cache_.park(request.prefix, request.context);
    if (!request.parks) cache_.release(request.prefix, request.context);
    hooks_.finished(request);
  }
  plan();
}

}  // namespace rehearse
