#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "models/inference/decode_batch.hpp"
#include "models/inference/iteration_costs.hpp"
#include "models/inference/kv_cache.hpp"
#include "sim/engine.hpp"

namespace rehearse {

struct GenerationCounts {
  double decoded = 0;
  double prefilled = 0;
  double reprefilled = 0;  ///< Of the prefilled, tokens that had been computed before.
  double preempted = 0;    ///< Tokens that preemption threw out of the cache.
  double iterations = 0;
  double pairs = 0;  ///< Of attention.
  EngineTimes times;
};

/// One inference engine, with continuous batching, chunked prefill and preemption by recomputation. It raises
/// an event when its batch changes, never for a token. Whatever is asked of it happens between iterations.
class Replica {
 public:
  struct Hooks {
    std::function<void(const Request&)> finished;
    std::function<void()> batch_changed;
  };

  /// The references must outlive this. Several replicas may share `costs` and `counts`.
  Replica(Engine& engine, const Serving& serving, IterationCosts& costs, Tokens kv_capacity,
          GenerationCounts& counts, Hooks hooks);
  Replica(const Replica&) = delete;
  Replica& operator=(const Replica&) = delete;
  ~Replica() = default;

  /// The whole sequence must fit in the cache.
  void submit(Request request);

  /// Stops after the current iteration, until there has been a `resume` for each halt.
  void halt(Engine::Callback halted);
  void resume();

  /// From the next iteration on, everything takes so many times as long.
  void set_slowdown(double factor);

  /// While halted: empties the cache, and returns the unfinished requests, oldest first.
  std::vector<Request> withdraw();

  [[nodiscard]] bool busy() const { return stretch_.has_value(); }
  [[nodiscard]] int decoding() const { return running_.size(); }
  [[nodiscard]] const KvCache& cache() const { return cache_; }

 private:
  using Running = DecodeBatch::Running;
  struct Prefilling {
    Request request;
    int position = 0;
  };
  /// Iterations that run without an event between them.
  struct Stretch {
    Seconds start;
    Pace pace;
    int iterations = 0;
    bool prefills = false;
  };

  void wake();
  void plan();
  void make_room();
  void preempt(Request request, int lost);
  [[nodiscard]] bool can_admit() const;
  void fill_with_prefill(Iteration& iteration);
  void schedule_end();
  void cut_short();
  void end_stretch();
  void account(const Stretch& stretch);
  [[nodiscard]] Request progress_of(const Running& running) const;

  Engine& engine_;
  const Serving& serving_;
  IterationCosts& costs_;
  GenerationCounts& counts_;
  Hooks hooks_;
  KvCache cache_;

  std::deque<Request> waiting_;
  std::deque<Prefilling> prefilling_;  // Only the last can be unfinished when a stretch ends.
  DecodeBatch running_;
  Tokens context_ = 0;  // Of the running sequences.
  std::int64_t iteration_ = 0;

  std::optional<Stretch> stretch_;
  bool plan_is_due_ = false;
  Timer end_;  // Of the stretch.
  int halts_ = 0;
  double slowdown_ = 1;
  std::vector<Engine::Callback> on_halt_;
};

}  // namespace rehearse
