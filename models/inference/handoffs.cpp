#include "models/inference/handoffs.hpp"

#include <algorithm>

namespace rehearse {

// As in Splitwise, a prompt goes to the replica with the fewest pending tokens.
void Handoffs::begin(const Endpoint& decoder, const Request& request) {
  const auto least = std::ranges::min_element(prefillers_, {}, &Prefiller::pending);
  const bool shares = decoder.serving->prefix_caching && least->endpoint.serving->prefix_caching;
  const int id = shares ? shared_.try_emplace(request.prefix.key, request.id).first->second : request.id;
  const auto [entry, is_new] = prefills_.try_emplace(
      id, Prefill{static_cast<std::size_t>(least - prefillers_.begin()), request.prefix});
  entry->second.deliveries.try_emplace(decoder.replica, Delivery{decoder})
      .first->second.requests.push_back(request);
  if (!is_new) return;
  least->pending += request.context;
  submit_(least->endpoint.replica, {id, request.prefix, request.context});
}

const Transfers::Lane& Handoffs::lane(const Endpoint& from, const Endpoint& to) {
  const auto [entry, is_new] = lanes_.try_emplace({from.replica, to.replica});
  if (!is_new) return entry->second;
  const Group senders = GpuRange{from.gpus.first, from.serving->tp}.numbers();
  const Group receivers = GpuRange{to.gpus.first, to.serving->tp}.numbers();
  return entry->second = transfers_.open(route_groups(transfers_.topology(), Pattern::send,
                                                      pair_up(senders, receivers, receivers.size())));
}

void Handoffs::prefilled(const Request& request) {
  Prefill prefill = std::move(prefills_.extract(request.id).mapped());
  shared_.erase(prefill.prompt.key);
  Prefiller& prefiller = prefillers_[prefill.prefiller];
  prefiller.pending -= request.context;
  for (auto& [replica, delivery] : prefill.deliveries) {
    const Bytes size = model_.kv_per_token(*delivery.decoder.serving) * request.context;
    const Action send = transfers_.over(lane(prefiller.endpoint, delivery.decoder), Collective::send, size);
    send([this, epoch = epoch_, arrived = std::move(delivery)] {
      if (epoch != epoch_) return;
      for (Request each : arrived.requests) {
        each.received = true;
        each.computed = each.context;
        submit_(arrived.decoder.replica, each);
      }
    });
  }
}

void Handoffs::abort() {
  ++epoch_;
  prefills_.clear();
  shared_.clear();
  for (Prefiller& prefiller : prefillers_) prefiller.pending = 0;
}

}  // namespace rehearse
