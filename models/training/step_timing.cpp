#include "models/training/step_timing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace rehearse {

StepTiming::StepTiming(const StepPlan& plan, const Channels& channels, const StepGraph& graph,
                       const Recording& recording)
    : plan_(plan),
      channels_(channels),
      graph_(graph),
      recording_(recording),
      origin_(std::ranges::min(recording, {}, &TaskRecord::start).start),
      first_tasks_(channels.replicas().size() * plan.layout.stages) {
  for (auto task = static_cast<TaskId>(recording.size()); task-- > 0;) {
    const StreamId stream = graph.tasks.tasks()[task].stream;
    if (stream < first_tasks_.size()) first_tasks_[stream] = task;
  }
  for (StreamId worker = 0; worker < first_tasks_.size(); ++worker) {
    const StepGraph::Lane& lane = graph.lanes[worker];
    if (plan.layout.has(lane.stage, channels.replicas()[lane.replica].original) &&
        duration_of(worker) > duration_of(slowest_))
      slowest_ = worker;
  }
}

// The first stage never waits for another, so whatever it waits for is part of its step.
Seconds StepTiming::start_of(StreamId worker) const {
  const bool from_origin = plan_.schedule.synchronised() || graph_.lanes[worker].stage == 0;
  return from_origin ? origin_ : recording_[first_tasks_[worker]].start;
}

Seconds StepTiming::duration_of(StreamId worker) const {
  return recording_[graph_.tasks.last_on(worker)].end - start_of(worker);
}

// Kernels of another stage are the bubble. Those of the same stage belong to a replica that is late for a
// collective, and count as that collective.
void StepTiming::blame_wait(TaskId task, Seconds since, Breakdown& total) const {
  const auto lane_of = [this](TaskId id) -> const StepGraph::Lane& {
    return graph_.lanes[graph_.tasks.tasks()[id].stream];
  };
  const int stage = lane_of(task).stage;
  Activity joined_by = Activity::pipeline_bubble;
  for (TaskId cause = recording_[task].cause; cause != kNoTask && recording_[cause].end > since;
       cause = recording_[cause].cause) {
    const StepGraph::Lane& lane = lane_of(cause);
    joined_by = lane.traffic.value_or(joined_by);
    const bool bubble = !lane.traffic && (lane.stage != stage || joined_by == Activity::pp);
    total[bubble ? Activity::pipeline_bubble : joined_by] +=
        recording_[cause].end - std::max(recording_[cause].start, since);
  }
}

std::map<std::pair<int, int>, Breakdown> StepTiming::breakdown_by_place() const {
  const Layout& layout = plan_.layout;
  std::vector<Breakdown> by_worker = graph_.busy;
  std::vector<Seconds> busy_until(by_worker.size());
  for (StreamId worker = 0; worker < by_worker.size(); ++worker) {
    busy_until[worker] = start_of(worker);
    by_worker[worker][layout.stages > 1 ? Activity::pipeline_bubble : Activity::dp] +=
        step() - duration_of(worker);
  }
  std::vector<TaskId> order(recording_.size());
  std::iota(order.begin(), order.end(), 0);
  if (!graph_.tasks.runs().empty())
    std::ranges::stable_sort(
        order, {}, [this](TaskId task) { return std::pair(recording_[task].start, recording_[task].end); });
  for (const TaskId task : order) {
    const StreamId worker = graph_.tasks.tasks()[task].stream;
    if (worker < by_worker.size())
      blame_wait(task, std::exchange(busy_until[worker], recording_[task].end), by_worker[worker]);
  }
  std::map<std::pair<int, int>, Breakdown> by_place;
  for (StreamId stream = 0; stream < by_worker.size(); ++stream) {
    const int stage = graph_.lanes[stream].stage;
    const auto [replica, count] = channels_.replicas()[graph_.lanes[stream].replica];
    if (!layout.has(stage, replica)) continue;
    const Worker& worker = layout.worker(stage, replica);
    by_place[{worker.pool, stage}] += by_worker[stream] * (count * worker.tp * layout.cp);
  }
  return by_place;
}

std::map<int, Breakdown> StepTiming::breakdown_by_pool() const {
  std::map<int, Breakdown> by_pool;
  for (const auto& [place, sum] : breakdown_by_place()) by_pool[place.first] += sum;
  return by_pool;
}

Breakdown StepTiming::breakdown() const {
  Breakdown total;
  for (const auto& [pool, sum] : breakdown_by_pool()) total += sum;
  return total * (1 / static_cast<double>(plan_.layout.gpus.size()));
}

std::vector<CriticalTask> StepTiming::critical_path() const {
  std::vector<CriticalTask> path;
  const auto follow = [&](TaskId last, double sign) {
    for (TaskId task = last; task != kNoTask; task = recording_[task].cause) {
      path.push_back({task, sign * (recording_[task].end - recording_[task].start)});
    }
  };
  follow(graph_.tasks.last_on(slowest_), 1);
  if (start_of(slowest_) > origin_) follow(recording_[first_tasks_[slowest_]].cause, -1);
  return path;
}

std::vector<Track> StepTiming::timeline() const {
  std::vector<Track> tracks;
  for (const StepGraph::Lane& lane : graph_.lanes) {
    const auto [replica, count] = channels_.replicas()[lane.replica];
    const std::string others = count > 1 ? fmt::format(" and {} like it", count - 1) : "";
    tracks.push_back({fmt::format("replica {}{}", replica, others),
                      fmt::format("stage {} {}", lane.stage, lane.name),
                      {}});
  }
  for (TaskId task = 0; task < recording_.size(); ++task) {
    const TaskRecord& record = recording_[task];
    const TaskGraph::Task& spec = graph_.tasks.tasks()[task];
    if (record.end > record.start)
      tracks[spec.stream].intervals.push_back({spec.label.text(), record.start, record.end});
  }
  for (Track& track : tracks) std::ranges::sort(track.intervals, {}, &Track::Interval::start);
  std::erase_if(tracks, [](const Track& track) { return track.intervals.empty(); });
  return tracks;
}

}  // namespace rehearse
