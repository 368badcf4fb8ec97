#pragma once

#include <functional>
#include <map>
#include <vector>

#include "models/cost/transfers.hpp"
#include "models/inference/replica.hpp"

namespace rehearse {

/// Takes new requests through a prefill replica, and their KV cache to the replica that decodes them. A
/// prompt that several share is prefilled once, and sent once to each replica.
class Handoffs {
 public:
  using Submit = std::function<void(int replica, const Request&)>;

  struct Endpoint {
    int replica = 0;
    const Serving* serving = nullptr;
    GpuRange gpus;
  };

  /// The references must outlive this.
  Handoffs(const ServedModel& model, Transfers& transfers, Submit submit)
      : model_(model), transfers_(transfers), submit_(std::move(submit)) {}

  void add_prefiller(const Endpoint& prefiller) { prefillers_.push_back({prefiller}); }

  void begin(const Endpoint& decoder, const Request& request);

  /// A prefill replica has ended a request that this gave it.
  void prefilled(const Request& request);

  void abort();

 private:
  struct Prefiller {
    Endpoint endpoint;
    Tokens pending = 0;
  };
  struct Delivery {
    Endpoint decoder;
    std::vector<Request> requests;
  };
  struct Prefill {
    std::size_t prefiller = 0;
    Prefix prompt;
    std::map<int, Delivery> deliveries;  // By replica.
  };

  const Transfers::Lane& lane(const Endpoint& from, const Endpoint& to);

  const ServedModel& model_;
  Transfers& transfers_;
  Submit submit_;
  std::vector<Prefiller> prefillers_;
  std::map<int, Prefill> prefills_;     // By the id of the request that began each.
  std::map<std::int64_t, int> shared_;  // Those ids by prompt.
  std::map<std::pair<int, int>, Transfers::Lane> lanes_;
  int epoch_ = 0;  // Flows of earlier epochs belong to aborted requests.
};

}  // namespace rehearse
