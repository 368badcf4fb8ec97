#include "models/serving/autoscaler.hpp"

#include <fmt/format.h>

#include <cmath>

#include "platforms/prices.hpp"

namespace rehearse {

Autoscaler::Autoscaler(const ServingJob& job, const ServicePlan& plan,
                       const std::vector<SteadyLoad>& capacities, Fleet& fleet, Transfers& transfers,
                       std::function<void(GpuRange, bool taken)> changed)
    : plan_(plan),
      settings_(job.recipe.autoscaling.value()),
      policy_(settings_.policy, job.cluster),
      fleet_(fleet),
      transfers_(transfers),
      changed_(std::move(changed)),
      view_{.settings = settings_,
            .output_tokens = plan.mean.output,
            .attainment = job.recipe.targets.attainment,
            .lead = settings_.start_time},
      wanted_(plan.replicas.size()) {
  const auto price = [&job](const ReplicaPlan& each) {
    return price_of(job.cluster.pool_with(each.gpus.first));
  };
  const bool priced =
      std::ranges::all_of(plan.replicas, [&](const ReplicaPlan& each) { return price(each).has_value(); });
  for (std::size_t group = 0; group < plan.replicas.size(); ++group) {
    const ReplicaPlan& own = plan.replicas[group];
    view_.groups.push_back({.role = own.serving.role,
                            .most = own.replicas(),
                            .price = own.serving.replica_gpus() * (priced ? price(own)->total() : 1),
                            .capacity = capacities[group]});
  }
  for (int replica = 0; replica < fleet.replicas_with_prefillers(); ++replica)
    slots_.push_back({.group = static_cast<int>(&fleet.kind_of(replica).plan - plan.replicas.data()),
                      .since = transfers.engine().now()});
}

std::pair<Seconds, Seconds> Autoscaler::times_of(int replica) const {
  const Slot& slot = slots_[replica];
  const Seconds elapsed = transfers_.engine().now() - slot.since;
  return {slot.held + (slot.state == State::off ? Seconds() : elapsed),
          slot.starting + (slot.state == State::starting ? elapsed : Seconds())};
}

void Autoscaler::set_state(int replica, State state) {
  Slot& slot = slots_[replica];
  std::tie(slot.held, slot.starting) = times_of(replica);
  slot.since = transfers_.engine().now();
  if ((std::exchange(slot.state, state) == State::off) != (state == State::off))
    changed_(fleet_.gpus_of(replica), state != State::off);
}

// A replica that is down is given up, so that another can take its place.
void Autoscaler::tidy() {
  for (int replica = 0; replica < std::ssize(slots_); ++replica) {
    if (slots_[replica].state == State::running && fleet_.down_until(replica) && !fleet_.is_open(replica)) {
      fleet_.retire(replica);
      set_state(replica, State::draining);
    }
    if (slots_[replica].state != State::draining || fleet_.load_of(replica) > 0) continue;
    fleet_.stop(replica);
    set_state(replica, State::off);
  }
}

void Autoscaler::count_replicas() {
  for (ScalingGroup& group : view_.groups) group.replicas = group.available = 0;
  for (int replica = 0; replica < std::ssize(slots_); ++replica) {
    if (fleet_.down_until(replica)) continue;
    const Slot& slot = slots_[replica];
    ++view_.groups[slot.group].available;
    view_.groups[slot.group].replicas +=
        slot.state == State::running || slot.state == State::starting ? 1 : 0;
  }
}

// It grows at once. It shrinks to the most that was wanted within the cool-down, and not for a small gain.
void Autoscaler::decide(const LoadSample& sample) {
  history_.push_back(sample);
  view_.history = history_;
  view_.now = transfers_.engine().now();
  tidy();
  count_replicas();
  const std::vector<int> sizes = policy_.decide(view_);
  if (sizes.size() != view_.groups.size())
    policy_.choice.refuse(view_.now, fmt::format("it gave {} sizes; give one for each of the {} groups",
                                                 sizes.size(), view_.groups.size()));
  for (int group = 0; group < std::ssize(sizes); ++group) {
    if (const int most = view_.groups[group].most;
        policy_.choice.is_users() && (sizes[group] < 0 || sizes[group] > most))
      policy_.choice.refuse(view_.now, fmt::format("group {} cannot have {} replicas; give from 0 to {}",
                                                   group, sizes[group], most));
    const int replicas = view_.groups[group].replicas;
    std::deque<int>& wanted = wanted_[group];
    wanted.push_back(std::max(sizes[group], plan_.least_replicas[group]));
    const bool cooled = static_cast<double>(wanted.size()) > settings_.cool_down / settings_.period;
    const int most = std::ranges::max(wanted);
    grow(group, wanted.back() - replicas);
    if (cooled && most < replicas * (1 - settings_.dead_band)) shrink(group, replicas - most);
    if (cooled) wanted.pop_front();
  }
}

// Those that still drain have their weights and caches.
void Autoscaler::grow(int group, int replicas) {
  for (const State state : {State::draining, State::off}) {
    for (int replica = 0; replica < std::ssize(slots_) && replicas > 0; ++replica) {
      if (slots_[replica].group != group || slots_[replica].state != state || fleet_.down_until(replica))
        continue;
      --replicas;
      if (state == State::off) {
        start(replica);
        continue;
      }
      set_state(replica, State::running);
      fleet_.launch(replica);
    }
  }
}

// The last go first, which frees whole nodes. None goes while the replica that should replace it still
// starts.
void Autoscaler::shrink(int group, int replicas) {
  if (std::ranges::count(slots_, State::starting, &Slot::state) > 0) return;
  for (int replica = static_cast<int>(slots_.size()); replica-- > 0 && replicas > 0;) {
    if (slots_[replica].group != group || slots_[replica].state != State::running ||
        fleet_.down_until(replica) || fleet_.open_like(replica) == 1)
      continue;
    --replicas;
    fleet_.retire(replica);
    set_state(replica, State::draining);
  }
}

void Autoscaler::start(int replica) {
  ++starts_;
  set_state(replica, State::starting);
  Engine& engine = transfers_.engine();
  in_order({delay(engine, settings_.start_time), load_weights(replica)})(
      [this, &engine, replica, asked = engine.now()] {
        if (stopped_) return;
        view_.lead = engine.now() - asked;
        if (fleet_.down_until(replica)) return set_state(replica, State::off);
        set_state(replica, State::running);
        fleet_.launch(replica);
      });
}

// Running replicas take turns as the source.
Action Autoscaler::load_weights(int replica) {
  std::vector<int> sources;
  for (int other = 0; other < std::ssize(slots_); ++other) {
    if (slots_[other].state == State::running) sources.push_back(other);
  }
  const int source = settings_.weights_from == WeightSource::storage ? -1 : sources[starts_ % sources.size()];
  Action& load = loads_[{source, replica}];
  if (load) return load;
  const Group gpus = fleet_.gpus_of(replica).numbers();
  const Bytes size = plan_.model.weights(fleet_.kind_of(replica).plan.serving);
  if (source >= 0)
    return load = transfers_.collective(Collective::send,
                                        pair_up(fleet_.gpus_of(source).numbers(), gpus, gpus.size()), size);
  return load = transfers_.flows(transfers_.open(route_shared_storage(transfers_.topology(), gpus, false)),
                                 {.network = size, .payload = size});
}

}  // namespace rehearse
