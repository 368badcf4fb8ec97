#include "models/rl/fleet.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

namespace rehearse {

// Prompts are prefilled in order, so in blocks they would reach one decoding replica after another.
const DispatchPolicy& dispatch_of(const RlRecipe& recipe) {
  const bool hands_off = std::ranges::count(recipe.rollout, ServingRole::prefill, &Serving::role) > 0;
  const std::string name =
      recipe.dispatch.value_or(recipe.mode == RlMode::sync && !hands_off ? "static" : "least-loaded");
  return *std::ranges::find(dispatch_policies(), name, &DispatchPolicy::name);
}

Fleet::Kind::Kind(const RlContext& context, const ReplicaPlan& plan, const ServingSite& where)
    : site(where),
      costs(context.plan.served, plan.serving, context.job.cluster, site, context.job.constants),
      speed(costs, plan.serving, plan.kv_capacity, context.plan.served.typical_context) {}

Fleet::Fleet(const RlContext& context, Transfers& transfers, Finished finished)
    : context_(context),
      policy_(dispatch_of(context.job.recipe)),
      finished_(std::move(finished)),
      handoffs_(context, transfers,
                [this](int replica, const Request& request) { submit(replica, request); }) {
  const Speeds speeds(context.job.cluster);
  for (const bool prefills : {false, true}) {
    for (const ReplicaPlan& plan : context.plan.generators) {
      if ((plan.serving.role == ServingRole::prefill) == prefills) add_replicas(plan, speeds);
    }
  }
  view_.replicas = static_cast<int>(view_.each.size());
}

void Fleet::add_replicas(const ReplicaPlan& plan, const Speeds& speeds) {
  const bool all_alike = context_.job.cluster.slow.empty() && !context_.job.cluster.bandwidth_matrix;
  ServingSite site = site_of(context_.topology, plan.serving, plan.gpus);
  std::map<ServingSite, Kind*> kinds;
  for (GpuRange gpus{plan.gpus.first, plan.serving.replica_gpus()}; gpus.first < plan.gpus.end();
       gpus.first = gpus.end()) {
    if (!all_alike) site = site_of(context_.topology, plan.serving, gpus);
    for (int gpu = gpus.first; !all_alike && gpu < gpus.end(); ++gpu)
      site.speed = std::min(site.speed, speeds.of_gpu(gpu));
    Kind*& kind = kinds[site];
    if (kind == nullptr) kind = &kinds_.emplace_back(context_, plan, site);
    add_replica(plan, gpus, *kind);
  }
}

void Fleet::add_replica(const ReplicaPlan& plan, GpuRange gpus, Kind& kind) {
  const Serving& serving = plan.serving;
  const std::vector<Pool>& pools = context_.job.cluster.pools;
  const Pool& pool = pools[kind.site.pool];
  const auto index = static_cast<int>(replicas_.size());
  const bool prefills = serving.role == ServingRole::prefill;
  const auto finished = [this, index, prefills](const Request& request) {
    prefills ? handoffs_.prefilled(request) : finished_(request, index);
  };
  replicas_
      .emplace_back(context_.engine, serving, kind.costs, plan.kv_capacity, counts_,
                    Replica::Hooks{finished, [this, index] { report(index); }})
      .halt([] {});
  // An agent's rollouts are in the batch only part of the time, so no number of them is too many.
  members_.push_back(
      {.gpus = gpus,
       .serving = &serving,
       .track = context_.ledger.timeline.add_track(fmt::format("{} on {}", plan.key.substr(3), pool.name),
                                                   fmt::format("replica {}", index)),
       .most_load = context_.job.recipe.agent ? std::numeric_limits<int>::max() : serving.largest_batch()});
  if (prefills) return handoffs_.add_prefiller({index, &serving, gpus});
  const bool priced =
      std::ranges::all_of(pools, [](const Pool& each) { return each.usd_per_gpu_hour.has_value(); });
  view_.each.push_back({&kind.speed, gpus.count * (priced ? *pool.usd_per_gpu_hour : 1)});
  by_load_.emplace(0, index);
}

void Fleet::report(int replica) {
  Member& member = members_[replica];
  const Replica& engine = replicas_[replica];
  std::optional<Use> use;
  if (!halted_ && member.freed && load_ > 0) use = Use::freed;
  if (!halted_ && member.load > 0 && context_.job.recipe.agent) use = Use::tools;
  if (engine.busy()) use = Use::rollout;
  if (use != member.use) {
    if (member.use) context_.ledger.change(member.gpus, *member.use, -1);
    if (use) context_.ledger.change(member.gpus, *use, 1);
    member.use = use;
  }
  Timeline& timeline = context_.ledger.timeline;
  if (engine.busy() && engine.decoding() > 0)
    return timeline.set_level(member.track, "decode", engine.decoding());
  timeline.set(member.track, engine.busy() ? "prefill" : "");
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

void Fleet::release(long rollouts) {
  view_.released_before += view_.position;
  view_.position = 0;
  view_.released = rollouts;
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
  return !policy_.waits_for_room || load < members_[replica].most_load;
}

// A step that waits for all its rollouts waits for one that is several times as long as expected.
int Fleet::assign(std::optional<int> sibling, int prompt_tokens, double expected_tokens) {
  constexpr double kLongestOverExpected = 3;
  const RlRecipe& recipe = context_.job.recipe;
  view_.rollout = Backlog::of_rollout(prompt_tokens, expected_tokens);
  view_.longest =
      std::min<double>(recipe.response_tokens.limit(),
                       expected_tokens * (recipe.mode == RlMode::async ? 1 : kLongestOverExpected));
  view_.least_loaded = by_load_.begin()->second;
  view_.sibling = sibling;
  const int replica = policy_.choose(view_);
  ++view_.position;
  view_.each[replica].backlog = view_.each[replica].backlog + view_.rollout;
  add_load(replica, 1);
  if (!members_[replica].use) report(replica);
  return replica;
}

void Fleet::unassign(int replica) {
  add_load(replica, -1);
  if (members_[replica].use == Use::tools) report(replica);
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

void Fleet::consolidate() {
  const std::optional<int> below = context_.job.recipe.migrate_below;
  while (below && load_ > 0 && load_ <= *below * (std::ssize(by_load_) - 1)) free(least_loaded(), [] {});
}

void Fleet::close(int replica) {
  by_load_.erase({members_[replica].load, replica});
  members_[replica].freed = true;
  view_.each[replica].open = false;
}

// The last open replica keeps its requests, since they have nowhere to go.
void Fleet::lose(int replica, Seconds detection, Seconds absence,
                 const std::function<Request(const Request&)>& afresh) {
  if (std::exchange(members_[replica].down, true)) return;
  const auto redirect = [this, replica, afresh] {
    if (replica < view_.replicas && (members_[replica].freed || by_load_.size() > 1)) {
      close(replica);
      members_[replica].lent = true;
    }
    for (const Request& request : replicas_[replica].withdraw()) {
      replica < view_.replicas ? submit(replica, afresh(request)) : replicas_[replica].submit(request);
    }
  };
  in_order({[this, replica](Engine::Callback done) { replicas_[replica].halt(std::move(done)); },
            delay(context_.engine, detection), instant(redirect),
            delay(context_.engine, absence)})([this, replica] {
    members_[replica].down = false;
    if (members_[replica].lent) reopen(replica);
    replicas_[replica].resume();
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
