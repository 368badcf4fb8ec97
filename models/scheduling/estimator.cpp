#include "models/scheduling/estimator.hpp"

#include <algorithm>
#include <utility>

namespace rehearse {

bool Estimator::holds(int job) {
  if (!uses(EstimateFrom::scout)) return false;
  Group& group = groups_[work_.jobs[job].group];
  if (group.scouts < settings_.scouts) {
    ++group.scouts;
    return false;
  }
  if (group.finished < group.scouts) group.held.push_back(job);
  return group.finished < group.scouts;
}

// The mean of the last two is the predictor of Tsafrir, Etsion and Feitelson (2007).
template <class Amount>
std::optional<Amount> Estimator::guess(int job, EstimateFrom estimate, Amount Job::*need,
                                       Amount Group::*most) const {
  const auto found = groups_.find(work_.jobs[job].group);
  if (found == groups_.end() || found->second.latest[0] < 0) return std::nullopt;
  const Group& group = found->second;
  if (estimate == EstimateFrom::scout && group.finished >= settings_.scouts)
    return group.*most * settings_.margin;
  if (estimate != EstimateFrom::learned) return std::nullopt;
  return (work_.jobs[group.latest[0]].*need + work_.jobs[group.latest[1]].*need) * (settings_.margin / 2);
}

// A job of the trace ran to its end under its own request, so that is no limit.
Needs Estimator::needs_of(int job) const {
  const Job& own = work_.jobs[job];
  Needs needs{settings_.time == EstimateFrom::exact || own.requested == Seconds() ? own.duration
                                                                                  : own.requested};
  if (const auto time = guess(job, settings_.time, &Job::duration, &Group::longest))
    needs = {std::max(*time, kMinute), Bytes(), true};
  if (!settings_.memory || own.memory == Bytes()) return needs;
  needs.memory =
      guess(job, *settings_.memory, &Job::memory, &Group::largest)
          .value_or(settings_.memory == EstimateFrom::exact ? own.memory
                                                            : std::max(own.memory, own.requested_memory));
  needs.memory = std::max(needs.memory, Bytes(1));
  return needs;
}

std::vector<int> Estimator::finished(int job, bool ran) {
  if (!uses(EstimateFrom::scout) && !uses(EstimateFrom::learned)) return {};
  const Job& own = work_.jobs[job];
  Group& group = groups_[own.group];
  if (ran) group.latest = {job, group.latest[0] < 0 ? job : group.latest[0]};
  if (ran && group.finished < settings_.scouts) {
    group.longest = std::max(group.longest, own.duration);
    group.largest = std::max(group.largest, own.memory);
  }
  return ++group.finished >= group.scouts ? std::exchange(group.held, {}) : std::vector<int>();
}

}  // namespace rehearse
