#include "models/rl/ledger.hpp"

#include <utility>

namespace rehearse {

Ledger::Ledger(const Engine& engine, const std::vector<GpuSet>& sets, bool with_timeline)
    : timeline(engine, with_timeline),
      engine_(engine),
      sets_(sets),
      since_(engine_.now()),
      in_use_(sets.size()),
      reassigned_(sets.size()),
      gpu_seconds_(sets.size()) {
  for (const Phase phase : PhaseTimes::kinds())
    tracks_[phase] = timeline.add_track("phases", std::string(name_of(phase)));
}

Use Ledger::idle_use(bool generates, bool trains) const {
  if (entries_[Phase::weight_sync] + entries_[Phase::switching] > 0) return Use::weight_sync;
  if (entries_[Phase::rollout] + entries_[Phase::validation] > 0) {
    if (generates) return Use::tail;
    if (trainer_waits_ || !trains || entries_[Phase::validation] > 0) return Use::samples;
  }
  const bool passes_run = std::ranges::any_of(
      in_use_, [](const auto& gpus) { return gpus[Use::update] + gpus[Use::reward] > 0; });
  return passes_run ? Use::training : Use::host;
}

void Ledger::advance() {
  const Seconds elapsed = engine_.now() - std::exchange(since_, engine_.now());
  if (elapsed == Seconds()) return;
  for (const Phase phase : PhaseTimes::kinds()) phases_[phase] += entries_[phase] > 0 ? elapsed : Seconds();
  if (trainer_waits_) trainer_wait_ += elapsed;
  for (std::size_t set = 0; set < sets_.size(); ++set) {
    for (const Use use : GpuSeconds::kinds()) gpu_seconds_[set][use] += in_use_[set][use] * elapsed;
    const auto& [gpus, pool, roles, generates, trains] = sets_[set];
    const int idle = gpus.count - in_use_[set].total();
    const int in_passes = in_use_[set][Use::update] + in_use_[set][Use::reward];
    const int moved_idle =
        std::clamp(reassigned_[set] - (generates ? in_passes : in_use_[set].total() - in_passes), 0, idle);
    gpu_seconds_[set][idle_use(generates, trains)] += (idle - moved_idle) * elapsed;
    if (moved_idle > 0) gpu_seconds_[set][idle_use(!generates, generates)] += moved_idle * elapsed;
  }
}

void Ledger::change(Phase phase, int entries) {
  advance();
  entries_[phase] += entries;
  timeline.set(tracks_[phase], entries_[phase] > 0 ? name_of(phase) : "");
}

void Ledger::change(GpuRange gpus, Use use, int sign) {
  advance();
  for (std::size_t set = 0; set < sets_.size(); ++set) {
    in_use_[set][use] += sign * gpus.shared_with(sets_[set].gpus);
    if (in_use_[set].total() > sets_[set].gpus.count) throw SimulationError("a GPU has two uses at once");
  }
}

void Ledger::reassign(GpuRange gpus, bool to_generation) {
  advance();
  for (std::size_t set = 0; set < sets_.size(); ++set)
    reassigned_[set] += (sets_[set].generates == to_generation ? -1 : 1) * gpus.shared_with(sets_[set].gpus);
}

Action Ledger::during(Phase phase, Action action) {
  return in_order({instant([this, phase] { change(phase, 1); }), std::move(action),
                   instant([this, phase] { change(phase, -1); })});
}

void Ledger::set_trainer_waits(bool waits) {
  advance();
  trainer_waits_ = waits;
}

PhaseTimes Ledger::take_phases() {
  advance();
  return std::exchange(phases_, {});
}

Seconds Ledger::take_trainer_wait() {
  advance();
  return std::exchange(trainer_wait_, {});
}

const std::vector<GpuSeconds>& Ledger::gpu_seconds() {
  advance();
  return gpu_seconds_;
}

}  // namespace rehearse
