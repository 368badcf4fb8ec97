#include "models/training/step_update.hpp"

#include <algorithm>
#include <cmath>

namespace rehearse {
namespace {

// A CPU's Adam reads and writes three 32-bit states, reads a gradient and writes a weight, at about 70% of
// the memory's peak.
constexpr Bytes kCpuUpdateTraffic{30 / 0.7};
constexpr int kNewtonSchulzSteps = 5;

/// Muon orthogonalises each matrix by repeating A = X Xt, B = A A and B X.
Seconds orthogonalisation_time(const Kernels& kernels, const std::vector<Matrix>& matrices, int lora_rank) {
  Seconds time;
  const auto add = [&](double rows, double columns, double copies) {
    const auto [small, large] = std::minmax(rows, columns);
    const auto product = [copies, &kernels](double m, double n, double k) {
      return kernels.gemm({m, n, k, Precision::bf16, copies});
    };
    time += kNewtonSchulzSteps *
            (product(small, small, large) + product(small, small, small) + product(small, large, small));
  };
  for (const Matrix& matrix : matrices) {
    if (lora_rank == 0) add(matrix.inputs, matrix.outputs, matrix.copies);
    if (lora_rank > 0) add(lora_rank, matrix.inputs + matrix.outputs, matrix.copies);
  }
  return time;
}

class Update {
 public:
  Update(const TrainingJob& job, const StepPlan& plan, const Channels& channels, StepAssembler& assembler)
      : job_(job),
        recipe_(job.recipe),
        plan_(plan),
        channels_(channels),
        state_(job, plan, channels),
        assembler_(assembler) {}

  void add() {
    const int stages = plan_.layout.stages;
    for (int stage = 0; stage < stages && !recipe_.dp_overlap; ++stage) reduce(stage);
    for (const Twins& twins : twins_of(job_, plan_)) reduce_twins(twins);
    if (plan_.schedule.synchronised()) assembler_.barrier({"gradient norm"}, barrier_latency());
    for (int stage = 0; stage < stages; ++stage) optimise(stage);
    if (recipe_.input_tokens_per_s) {
      const Seconds loading(plan_.batch.tokens / *recipe_.input_tokens_per_s);
      assembler_.await(plan_.schedule.stage_of(0, 0),
                       assembler_.apart({"load next batch"}, Activity::input, loading, {}));
    }
    if (plan_.schedule.synchronised()) assembler_.barrier({"end of step"}, Seconds());
    for (int stage = 0; stage < stages; ++stage) assembler_.here(stage);
  }

 private:
  void block_on(int stage, const std::vector<StateFlow>& flows) {
    for (const StateFlow& flow : flows)
      assembler_.await(stage, move_state(assembler_, flow, 1, {assembler_.here(stage)}));
  }

  void reduce(int stage) {
    for (const int part : plan_.schedule.parts_of(stage)) {
      if (!placement_of(recipe_.zero).gradients_sharded)
        block_on(stage, state_.shard_reductions(stage, part));
      block_on(stage, state_.copy_reductions(stage, part));
    }
  }

  void reduce_twins(const Twins& twins) {
    const double count = state_.owned(twins.shared, &Parameters::trained);
    const Exchange exchange{Scope::twins, Collective::all_reduce, reduced_size(recipe_) * count};
    const Front done = assembler_.communicate(
        *channels_.find({Scope::twins, twins.first, twins.second}), {name_of(exchange.collective)},
        {assembler_.here(twins.first), assembler_.here(twins.second)},
        [&](const Channel& channel) { return framework_traffic(job_, exchange, channel.span); });
    assembler_.await(twins.first, done);
    assembler_.await(twins.second, done);
  }

  /// An all-reduce of one number, by a tree.
  [[nodiscard]] Seconds barrier_latency() const {
    const LinkConstants& link = job_.constants.pools[pool_of(0, 0)].scale_up;
    const double levels = std::log2(static_cast<double>(plan_.layout.gpus.size()));
    return levels > 0 ? (link.small_base_us + 2 * levels * link.small_hop_us) * kMicrosecond : Seconds();
  }

  [[nodiscard]] int pool_of(int stage, int replica) const {
    return pace_pool(job_, plan_.layout, stage, channels_.replicas()[replica].original);
  }

  void optimise(int stage) {
    const Offload& offload = recipe_.offload;
    const double owned = state_.owned(plan_.holding_of(stage), &Parameters::trained);
    const double on_cpu = owned * offload.optimizer * (1 - offload.gpu_update);
    if (recipe_.optimizer == Optimizer::muon)
      gather(stage);  // Whole gradients, of the same size as the weights.

    const std::vector<Front> copies =
        offload.optimizer > 0 ? copy_offloaded_state(stage) : std::vector<Front>();
    assembler_.work(stage, {"optimizer"}, [&](int replica) {
      const int index = pool_of(stage, replica);
      const Pool& pool = job_.cluster.pools[index];
      const Kernels kernels(pool.gpu, job_.constants.pools[index].gpu, Kernels::Load::sustained);
      Breakdown time(Activity::optimizer,
                     kernels.stream(Bytes(job_.constants.framework.optimizer_traffic) * (owned - on_cpu)));
      if (recipe_.optimizer == Optimizer::muon) time[Activity::optimizer] += muon_time(stage, kernels);
      const int sharing = std::min(pool.gpus_per_node, static_cast<int>(plan_.layout.gpus.size()));
      const Seconds cpu = kCpuUpdateTraffic * on_cpu * sharing / pool.host.memory_bandwidth;
      time[Activity::offload] = std::max(Seconds(), cpu - time.total());
      return time;
    });
    for (const Front& copy : copies) assembler_.await(stage, copy);

    if (!recipe_.prefetches() && !placement_of(recipe_.zero).gathered_on_use) gather(stage);
    assembler_.work(stage, {"between steps"}, [&](int replica) {
      const double host_time = job_.constants.pools[pool_of(stage, replica)].gpu.host_time;
      return Breakdown(Activity::host, job_.constants.framework.step_ms * host_time * kMillisecond);
    });
  }

  void gather(int stage) {
    for (const int part : plan_.schedule.parts_of(stage))
      block_on(stage, state_.gathers(stage, {PassKind::forward, part}));
  }

  [[nodiscard]] Seconds muon_time(int stage, const Kernels& kernels) const {
    const Layout& layout = plan_.layout;
    const auto layer_time = [&](LayerKind kind, int layers) {
      if (layers == 0) return Seconds();
      const LayerWeights weights = layer_weights(job_.model, kind, {layout.tp, layout.ep, layout.etp});
      const auto time_of = [&](const std::vector<Matrix>& matrices) {
        return orthogonalisation_time(kernels, matrices, recipe_.lora_rank);
      };
      return layers * ((time_of(weights.attention) + time_of(weights.mlp)) / layout.shard +
                       time_of(weights.experts) / layout.expert_shard);
    };
    Seconds time;
    for (const int part : plan_.schedule.parts_of(stage)) {
      time += layer_time(LayerKind::dense, layout.parts[part].dense_layers) +
              layer_time(LayerKind::experts, layout.parts[part].expert_layers);
    }
    return time;
  }

  /// Gradients go out to the CPU and new weights come back, in chunks beside the update. State that the GPU
  /// updates, or that lives on NVMe, makes a round trip too.
  std::vector<Front> copy_offloaded_state(int stage) {
    const Offload& offload = recipe_.offload;
    const Holding holding = plan_.holding_of(stage);
    const Parameters owned{0, state_.owned(holding, &Parameters::trained),
                           state_.owned(holding, &Parameters::orthogonalised)};
    const double on_cpu = owned.trained * offload.optimizer * (1 - offload.gpu_update);
    const Bytes round_trip = optimizer_state(recipe_, owned) * offload.optimizer *
                             (offload.to == Storage::nvme ? 1 : offload.gpu_update);
    const Front ready = assembler_.here(stage);
    const auto copy = [&](Scope direction, std::string_view verb, Bytes size) {
      const StateFlow flow =
          state_.storage_copy(stage, direction, verb, std::vector(channels_.replicas().size(), size), 1);
      return move_state(assembler_, flow, 1, {ready});
    };
    return {copy(Scope::to_storage, "offload gradients", round_trip + recipe_.gradient_size() * on_cpu),
            copy(Scope::from_storage, "fetch weights",
                 round_trip + recipe_.element_size() * on_cpu * (1 - offload.parameters))};
  }

  const TrainingJob& job_;
  const Recipe& recipe_;
  const StepPlan& plan_;
  const Channels& channels_;
  StateTraffic state_;
  StepAssembler& assembler_;
};

}  // namespace

void add_update(const TrainingJob& job, const StepPlan& plan, const Channels& channels,
                StepAssembler& assembler) {
  Update(job, plan, channels, assembler).add();
}

}  // namespace rehearse
