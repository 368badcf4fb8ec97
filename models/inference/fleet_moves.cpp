// How single requests leave a replica before their end.
#include "models/inference/fleet.hpp"

namespace rehearse {

void Fleet::recall(int replica, std::function<bool(const Request&)> wanted,
                   std::function<void(const Request&)> taken) {
  replicas_[replica].halt([this, replica, wanted = std::move(wanted), taken = std::move(taken)] {
    for (const Request& request : replicas_[replica].take(wanted)) {
      handoffs_.let_go(request);
      taken(request);
    }
    replicas_[replica].resume();
  });
}

void Fleet::move(int replica, std::map<int, int> targets) {
  const auto shared = std::make_shared<const std::map<int, int>>(std::move(targets));
  recall(
      replica, [shared](const Request& request) { return shared->contains(request.id); },
      [this, replica, shared](const Request& request) {
        const int target = shared->at(request.id);
        add_load(target, 1);
        unassign(replica);
        ++migrations_;
        submit(target, request);
      });
}

void Fleet::spread() {
  std::set<std::pair<int, int>> planned = by_load_;
  const long even = (load_ + open_replicas() - 1) / open_replicas();
  for (const auto& [load, replica] : by_load_) {
    if (load <= even) continue;
    std::map<int, int> targets;
    std::vector<Request> requests = replicas_[replica].requests();
    for (long extra = load - even; extra > 0 && !requests.empty(); --extra, requests.pop_back()) {
      auto emptiest = planned.extract(planned.begin());
      targets[requests.back().id] = emptiest.value().second;
      ++emptiest.value().first;
      planned.insert(std::move(emptiest));
    }
    move(replica, std::move(targets));
  }
}

}  // namespace rehearse
