#include <fmt/format.h>

#include <cmath>
#include <deque>
#include <unordered_map>
#include <utility>

#include "models/rl/environment.hpp"

namespace rehearse {
namespace {

class SlicedSimulator : public Environment {
 public:
  SlicedSimulator(const RlContext& context, const Agent& agent, Ready ready)
      : context_(context),
        settings_(agent.gpu_environment.value()),
        gpus_(context.plan.environment.value()),
        ready_(std::move(ready)),
        slices_(settings_.slices),
        track_(context.ledger.timeline.add_track("environment", "simulator")) {}

  void begin(int episode) override {
    const auto slice = static_cast<int>(std::fmod(times.episodes++, settings_.slices));
    slice_of_[episode] = slice;
    ++slices_[slice].episodes;
    ready_(episode);
  }

  void call(int episode, Seconds /*tool_time*/) override {
    const int slice = slice_of_.at(episode);
    slices_[slice].waiting.push_back({episode, context_.engine.now()});
    step_if_complete(slice);
  }

  void end(int episode) override {
    const int slice = slice_of_.extract(episode).mapped();
    --slices_[slice].episodes;
    step_if_complete(slice);
  }

  void abort() override {
    ++epoch_;
    if (!queue_.empty()) set_busy(false);
    queue_.clear();
    slice_of_.clear();
    slices_.assign(slices_.size(), {});
  }

 private:
  struct Call {
    int episode = 0;
    Seconds since;
  };
  struct Slice {
    int episodes = 0;
    std::vector<Call> waiting;
  };

  void set_busy(bool busy) {
    context_.ledger.change(gpus_, Use::rollout, busy ? 1 : -1);
    if (!busy) context_.ledger.timeline.set(track_, "");
  }

  void step_if_complete(int index) {
    Slice& slice = slices_[index];
    if (slice.waiting.empty() || std::ssize(slice.waiting) < slice.episodes) return;
    queue_.emplace_back(index, std::exchange(slice.waiting, {}));
    if (queue_.size() == 1) start_step();
  }

  void start_step() {
    const auto& [slice, calls] = queue_.front();
    const auto count = static_cast<double>(calls.size());
    const Seconds time =
        settings_.fixed_time.value_or(Seconds()) + settings_.episode_time * std::ceil(count / gpus_.count);
    for (const Call& call : calls) times.queued += context_.engine.now() - call.since;
    times.calls += count;
    times.working += count * time;
    set_busy(true);
    if (context_.ledger.timeline.on()) context_.ledger.timeline.set(track_, fmt::format("slice {}", slice));
    context_.engine.after(time, [this, epoch = epoch_] {
      if (epoch == epoch_) end_step();
    });
  }

  void end_step() {
    const std::vector<Call> calls = std::move(queue_.front().second);
    queue_.pop_front();
    set_busy(false);
    if (!queue_.empty()) start_step();
    for (const Call& call : calls) ready_(call.episode);
  }

  const RlContext& context_;
  GpuEnvironment settings_;
  GpuRange gpus_;
  Ready ready_;
  std::vector<Slice> slices_;
  int track_;
  std::unordered_map<int, int> slice_of_;
  std::deque<std::pair<int, std::vector<Call>>> queue_;  // The first is being stepped.
  int epoch_ = 0;
};

}  // namespace

std::unique_ptr<Environment> make_gpu_environment(const RlContext& context, const Agent& agent,
                                                  Environment::Ready ready) {
  return std::make_unique<SlicedSimulator>(context, agent, std::move(ready));
}

}  // namespace rehearse
