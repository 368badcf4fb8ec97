#include "models/inference/handoffs.hpp"

#include <algorithm>

namespace rehearse {

int Handoffs::open_prefillers() const {
  return static_cast<int>(std::ranges::count(prefillers_, true, &Prefiller::open));
}

// A prompt that it has just been given will be in its cache.
int Handoffs::tokens_to_prefill(const Prefiller& prefiller, const Request& request) {
  const bool has_prompt = prefiller.end.serving->prefix_caching &&
                          request.prefix.key == prefiller.last_prompt && request.prefix.blocks == nullptr;
  return request.context -
         std::max(prefiller.replica->cached(request), has_prompt ? request.prefix.tokens : 0);
}

// As in Splitwise, it goes where the fewest tokens would then be pending. Among equals, the cache decides.
bool Handoffs::begin(Request request, int decoder) {
  Prefiller* best = nullptr;
  int tokens = 0;
  for (Prefiller& each : prefillers_) {
    const int own = tokens_to_prefill(each, request);
    if (!each.open || request.context > each.longest ||
        (best != nullptr && std::tuple(each.pending + own, own, each.load) >=
                                std::tuple(best->pending + tokens, tokens, best->load)))
      continue;
    best = &each;
    tokens = own;
  }
  if (best == nullptr) return false;
  const std::optional<int> most = best->end.serving->overflow_tokens;
  if (most && best->pending > 0 && best->pending + tokens > *most) return false;
  best->pending += tokens;
  ++best->load;
  best->last_prompt = request.prefix.key;
  request.handoff = {.decoder = decoder, .tokens = tokens};
  best->replica->submit(request);
  return true;
}

Request Handoffs::prefilled(int prefiller, Request request) {
  prefillers_[prefiller].pending -= request.handoff.tokens;
  request.handoff.holder = prefiller;
  request.handoff.epoch = prefillers_[prefiller].replica->epoch();
  return request;
}

bool Handoffs::is_held(const Request& request) const {
  const Handoff& handoff = request.handoff;
  return handoff.holder >= 0 && prefillers_[handoff.holder].replica->epoch() == handoff.epoch;
}

Action Handoffs::fetch(const Request& request, const CacheEnd& decoder, int tokens) {
  const CacheEnd& holder = prefillers_[request.handoff.holder].end;
  return in_order(
      {tokens > 0 ? lanes_.between(holder, decoder, request.id, tokens, false) : delay(engine_, Seconds()),
       instant([this, request] { let_go(request); })});
}

void Handoffs::let_go(const Request& request) {
  if (!is_held(request)) return;
  Prefiller& holder = prefillers_[request.handoff.holder];
  --holder.load;
  holder.replica->let_go(request);
}

}  // namespace rehearse
