// How replicas leave a fleet and come back: freed, lent, retired or lost.

#include <algorithm>
#include <utility>

#include "models/inference/fleet.hpp"

namespace rehearse {

void Fleet::close(int replica) {
  members_[replica].freed = true;
  if (prefills(replica)) return handoffs_.set_open(replica - view_.replicas, false);
  by_load_.erase({members_[replica].load, replica});
  view_.each[replica].open = false;
}

void Fleet::reopen(int replica) {
  members_[replica].freed = members_[replica].lent = false;
  if (prefills(replica)) return handoffs_.set_open(replica - view_.replicas, true);
  view_.each[replica].open = true;
  by_load_.emplace(members_[replica].load, replica);
  report(replica);
}

void Fleet::free(int replica, Engine::Callback done) {
  close(replica);
  replicas_[replica].halt([this, replica, done = std::move(done)] {
    for (const Request& request : withdraw(replica)) submit(replica, request);
    replicas_[replica].resume();
    done();
  });
}

void Fleet::lend(int replica, Engine::Callback done) {
  members_[replica].lent = true;
  free(replica, std::move(done));
}

void Fleet::take_back(int replica) {
  const int busiest = by_load_.rbegin()->second;
  reopen(replica);
  replicas_[busiest].halt([this, busiest, replica] {
    for (const Request& request : withdraw(busiest)) {
      const bool moves = members_[busiest].load > members_[replica].load + 1;
      if (moves) {
        add_load(replica, 1);
        add_load(busiest, -1);
        ++migrations_;
      }
      submit(moves ? replica : busiest, request);
    }
    replicas_[busiest].resume();
  });
}

void Fleet::retire(int replica) {
  close(replica);
  members_[replica].lent = true;
  members_[replica].evacuated = false;
}

void Fleet::launch(int replica) {
  reopen(replica);
  rescue_stranded();
}

void Fleet::stop(int replica) {
  tiers_.clear_host(replica);
  if (!replicas_[replica].busy()) withdraw(replica);
}

void Fleet::leave(int replica) {
  retire(replica);
  members_[replica].away = true;
  report(replica);
}

void Fleet::join(int replica) {
  Member& member = members_[replica];
  member.away = false;
  member.evacuated = member.down_until.has_value();
  if (!member.evacuated) launch(replica);
}

void Fleet::lose(GpuRange gpus, Seconds detection, Seconds absence) {
  Engine& engine = transfers_.engine();
  for (int replica = 0; replica < std::ssize(members_); ++replica) {
    if (!members_[replica].gpus.overlaps(gpus)) continue;
    std::optional<Seconds>& until = members_[replica].down_until;
    const bool was_down = until.has_value();
    until = std::max(until.value_or(Seconds()), engine.now() + detection + absence);
    if (was_down) continue;
    replicas_[replica].halt([this, &engine, replica, detection] {
      engine.after(detection, [this, replica] {
        evacuate(replica);
        await_return(replica);
      });
    });
  }
}

// The last open replica of a role keeps its requests, since they have nowhere to go.
void Fleet::evacuate(int replica) {
  Member& member = members_[replica];
  member.stranded = !member.freed && open_like(replica) == 1;
  if (!member.stranded && !member.lent) {
    close(replica);
    member.lent = member.evacuated = true;
  }
  tiers_.clear_host(replica);
  for (const Request& request : withdraw(replica))
    resubmit(replica, prefills(replica) ? request : hooks_.afresh(request));
}

void Fleet::rescue_stranded() {
  for (int replica = 0; replica < std::ssize(members_); ++replica) {
    if (members_[replica].stranded) evacuate(replica);
  }
}

void Fleet::await_return(int replica) {
  const Seconds until = members_[replica].down_until.value();
  transfers_.engine().at(until, [this, replica, until] {
    Member& member = members_[replica];
    if (member.down_until > until) return await_return(replica);
    member.down_until.reset();
    if (std::exchange(member.evacuated, false)) reopen(replica);
    // By an event, so that all replicas which return together share the stranded requests.
    transfers_.engine().after(Seconds(), [this, replica] {
      rescue_stranded();
      members_[replica].stranded = false;
      if (!members_[replica].down_until && std::exchange(members_[replica].evacuated, false)) reopen(replica);
      replicas_[replica].resume();
    });
  });
}

}  // namespace rehearse
