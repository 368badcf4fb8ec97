#include "models/inference/fleet.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

namespace rehearse {

Fleet::Kind::Kind(const Fleet& fleet, const ReplicaPlan& plan, const ServingSite& where)
    : site(where),
      costs(fleet.plan_.model, plan.serving, fleet.transfers_.topology().cluster(), site,
            fleet.transfers_.constants()),
      speed(costs, plan.serving, plan.kv_capacity, fleet.plan_.model.typical_context) {}

Fleet::Fleet(const FleetPlan& plan, Transfers& transfers, Timeline& timeline, Hooks hooks)
    : plan_(plan),
      transfers_(transfers),
      timeline_(timeline),
      hooks_(std::move(hooks)),
      handoffs_(plan.model, transfers,
                [this](int replica, const Request& request) { submit(replica, request); }) {
  const Speeds speeds(transfers.topology().cluster());
  for (const bool prefills : {false, true}) {
    for (const ReplicaPlan& each : plan.replicas) {
      if ((each.serving.role == ServingRole::prefill) == prefills) add_replicas(each, speeds);
    }
  }
  view_.replicas = static_cast<int>(view_.each.size());
}

void Fleet::add_replicas(const ReplicaPlan& plan, const Speeds& speeds) {
  const Topology& topology = transfers_.topology();
  const Cluster& cluster = topology.cluster();
  const bool all_alike = cluster.slow.empty() && !cluster.bandwidth_matrix;
  ServingSite site = site_of(topology, plan.serving, plan.gpus);
  std::map<ServingSite, Kind*> kinds;
  for (GpuRange gpus{plan.gpus.first, plan.serving.replica_gpus()}; gpus.first < plan.gpus.end();
       gpus.first = gpus.end()) {
    if (!all_alike) site = site_of(topology, plan.serving, gpus);
    for (int gpu = gpus.first; !all_alike && gpu < gpus.end(); ++gpu)
      site.speed = std::min(site.speed, speeds.of_gpu(gpu));
    Kind*& kind = kinds[site];
    if (kind == nullptr) kind = &kinds_.emplace_back(*this, plan, site);
    add_replica(plan, gpus, *kind);
  }
}

void Fleet::add_replica(const ReplicaPlan& plan, GpuRange gpus, Kind& kind) {
  const Serving& serving = plan.serving;
  const std::vector<Pool>& pools = transfers_.topology().cluster().pools;
  const Pool& pool = pools[kind.site.pool];
  const auto index = static_cast<int>(replicas_.size());
  const bool prefills = serving.role == ServingRole::prefill;
  const auto finished = [this, index, prefills](const Request& request) {
    prefills ? handoffs_.prefilled(request) : hooks_.finished(request, index);
  };
  replicas_
      .emplace_back(transfers_.engine(), serving, kind.costs, plan.kv_capacity, counts_,
                    Replica::Hooks{finished, [this, index] { report(index); }})
      .halt([] {});
  members_.push_back(
      {.gpus = gpus,
       .serving = &serving,
       .track =
           timeline_.add_track(fmt::format("{} on {}", plan.key.substr(plan.key.find('.') + 1), pool.name),
                               fmt::format("replica {}", index)),
       .most_load = plan_.sessions_pause ? std::numeric_limits<int>::max() : serving.largest_batch()});
  if (prefills) return handoffs_.add_prefiller({index, &serving, gpus});
  const bool priced =
      std::ranges::all_of(pools, [](const Pool& each) { return each.usd_per_gpu_hour.has_value(); });
  view_.each.push_back({&kind.speed, gpus.count * (priced ? *pool.usd_per_gpu_hour : 1)});
  by_load_.emplace(0, index);
}

void Fleet::report(int replica) {
  Member& member = members_[replica];
  const Replica& engine = replicas_[replica];
  ReplicaState state = ReplicaState::idle;
  if (!halted_ && member.freed && load_ > 0) state = ReplicaState::freed;
  if (!halted_ && member.load > 0 && plan_.sessions_pause) state = ReplicaState::waiting;
  if (engine.busy()) state = ReplicaState::busy;
  if (state != member.state) hooks_.changed(member.gpus, std::exchange(member.state, state), state);
  if (engine.busy() && engine.decoding() > 0)
    return timeline_.set_level(member.track, "decode", engine.decoding());
  timeline_.set(member.track, engine.busy() ? "prefill" : "");
}

void Fleet::add_load(int replica, int change) {
  Member& member = members_[replica];
  if (auto entry = by_load_.extract({member.load, replica})) {
    entry.value().first += change;
    by_load_.insert(std::move(entry));
  }
  if (change < 0)
    view_.each[replica].backlog = view_.each[replica].backlog * (1 + 1.0 * change / member.load);
  member.load += change;
  load_ += change;
}

void Fleet::release(long sessions) {
  view_.released_before += view_.position;
  view_.position = 0;
  view_.released = sessions;
  if (by_load_.size() == view_.each.size()) return;
  for (int replica = 0; replica < view_.replicas; ++replica) {
    if (members_[replica].freed && !members_[replica].lent) reopen(replica);
  }
}

void Fleet::reopen(int replica) {
  members_[replica].freed = members_[replica].lent = false;
  view_.each[replica].open = true;
  by_load_.emplace(members_[replica].load, replica);
  report(replica);
}

bool Fleet::has_room() const {
  const auto [load, replica] = *by_load_.begin();
  return !plan_.dispatch.traits.waits_for_room || load < members_[replica].most_load;
}

int Fleet::assign(std::optional<int> sibling, int prompt_tokens, double expected_tokens, double longest) {
  view_.rollout = Backlog::of_rollout(prompt_tokens, expected_tokens);
  view_.longest = longest;
  view_.least_loaded = by_load_.begin()->second;
  view_.sibling = sibling;
  const int replica = plan_.dispatch.decide(view_);
  ++view_.position;
  view_.each[replica].backlog = view_.each[replica].backlog + view_.rollout;
  add_load(replica, 1);
  if (members_[replica].state == ReplicaState::idle) report(replica);
  return replica;
}

void Fleet::unassign(int replica) {
  add_load(replica, -1);
  if (members_[replica].state == ReplicaState::waiting) report(replica);
  for (int other = 0; load_ == 0 && by_load_.size() < view_.each.size() && other < view_.replicas; ++other)
    report(other);
}

void Fleet::submit(int replica, Request request) {
  if (members_[replica].freed) {
    const int source = std::exchange(replica, by_load_.begin()->second);
    add_load(replica, 1);
    unassign(source);
    request.ticket = 0;
    request.received = false;
    ++migrations_;
  }
  const Member& member = members_[replica];
  if (member.serving->role == ServingRole::decode && request.computed == 0)
    return handoffs_.begin({replica, member.serving, member.gpus}, request);
  replicas_[replica].submit(request);
}

void Fleet::consolidate(int sessions) {
  while (load_ > 0 && load_ <= sessions * (std::ssize(by_load_) - 1)) free(least_loaded(), [] {});
}

void Fleet::close(int replica) {
  by_load_.erase({members_[replica].load, replica});
  members_[replica].freed = true;
  view_.each[replica].open = false;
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

// The last open replica keeps its requests, since they have nowhere to go.
void Fleet::evacuate(int replica) {
  Member& member = members_[replica];
  const bool decodes = replica < view_.replicas;
  member.stranded = decodes && !member.freed && by_load_.size() == 1;
  if (decodes && !member.stranded && !member.lent) {
    close(replica);
    member.lent = member.evacuated = true;
  }
  for (const Request& request : replicas_[replica].withdraw())
    decodes ? submit(replica, hooks_.afresh(request)) : replicas_[replica].submit(request);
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
      for (int other = 0; other < view_.replicas; ++other) {
        if (members_[other].stranded) evacuate(other);
      }
      members_[replica].stranded = false;
      if (!members_[replica].down_until && std::exchange(members_[replica].evacuated, false)) reopen(replica);
      replicas_[replica].resume();
    });
  });
}

void Fleet::free(int replica, Engine::Callback done) {
  close(replica);
  replicas_[replica].halt([this, replica, done = std::move(done)] {
    for (const Request& request : replicas_[replica].withdraw()) submit(replica, request);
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
    for (const Request& request : replicas_[busiest].withdraw()) {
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

Action Fleet::halt() {
  std::vector<Action> halts{instant([this] { halted_ = true; })};
  for (Replica& replica : replicas_)
    halts.emplace_back([&replica](Engine::Callback done) { replica.halt(std::move(done)); });
  return together(std::move(halts));
}

void Fleet::resume() {
  halted_ = false;
  for (Replica& replica : replicas_) replica.resume();
}

void Fleet::abort() {
  handoffs_.abort();
  for (int replica = 0; replica < std::ssize(members_); ++replica) {
    replicas_[replica].withdraw();
    add_load(replica, -members_[replica].load);
  }
}

void Fleet::drop_caches() {
  for (Replica& replica : replicas_) {
    for (const Request& request : replica.withdraw()) replica.submit(request);
  }
}

double Fleet::peak_kv_share() const {
  double peak = 0;
  for (const Replica& replica : replicas_) {
    const KvCache& cache = replica.cache();
    peak = std::max(peak, static_cast<double>(cache.peak()) / static_cast<double>(cache.capacity()));
  }
  return peak;
}

}  // namespace rehearse
