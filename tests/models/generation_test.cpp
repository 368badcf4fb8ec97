#include <algorithm>
#include <deque>
#include <map>

#include "models/inference/replica.hpp"
#include "scenarios/rl/workload.hpp"
#include "scenarios/training/workload.hpp"
#include "tests/support/generators.hpp"
#include "tests/support/rl.hpp"
#include "tests/support/support.hpp"

namespace rehearse::test {
namespace {

/// The costs of the first replica of a scenario.
struct Priced {
  explicit Priced(const Settings& settings)
      : scenario(small_rl(settings)),
        serving(scenario.as<RlWorkload>().plan.generators.front().serving),
        site(site_of(Topology(scenario.cluster()), serving,
                     scenario.as<RlWorkload>().plan.generators.front().gpus)),
        costs(scenario.as<RlWorkload>().plan.served, serving, scenario.cluster(), site,
              *scenario.workload().constants()) {}

  Seconds decode(int sequences, double context) {
    return costs.pace_of({sequences, sequences * context}).time_of(1);
  }

  Scenario scenario;
  Serving serving;
  ServingSite site;
  IterationCosts costs;
};

struct Arrival {
  Seconds time;
  Request request;
};

struct Served {
  std::vector<double> ends;
  double prefilled = 0;
  double preempted = 0;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(ends, prefilled, preempted);
  }
};

/// vLLM as its source has it: one iteration at a time, with the cache counted afresh whenever it is needed.
/// It never evicts a prefix, so it caches them only where there is room for all.
class TokenByToken {
 public:
  TokenByToken(Priced& priced, Tokens capacity)
      : priced_(priced), serving_(priced.serving), capacity_(capacity) {}

  Served serve(const std::vector<Arrival>& arrivals) {
    served_.ends.resize(arrivals.size());
    Seconds front_end_free;
    for (auto [time, request] : arrivals) {
      front_end_free = std::max(front_end_free, time) + priced_.costs.front_end_work(request);
      request.ready = front_end_free + priced_.costs.front_end_latency();
      waiting_.push_back(request);
    }
    while (!batch_.empty() || !waiting_.empty()) {
      if (batch_.empty()) now_ = std::max(now_, waiting_.front().ready);
      iterate();
    }
    return served_;
  }

 private:
  struct Sequence {
    Request request;
    int position = 0;
    bool decodes = false;

    /// With the token that the next iteration, or the end of its prefill, adds.
    [[nodiscard]] int tokens() const { return position + (position == request.context ? 1 : 0); }
  };

  [[nodiscard]] int decoding() const {
    return static_cast<int>(std::ranges::count(batch_, true, &Sequence::decodes));
  }

  [[nodiscard]] bool overflows() const {
    Tokens used = 0;
    for (const Sequence& sequence : batch_) used += sequence.tokens();
    return used > capacity_;
  }

  void preempt_newest() {
    served_.preempted += batch_.back().position;
    waiting_.push_front(batch_.back().request);
    batch_.pop_back();
  }

  /// The next chunk of the newest sequence, if there is room for it.
  bool prefill(Iteration& iteration, int& budget) {
    auto& [request, position, decodes] = batch_.back();
    const int tokens = std::min(request.context - position, budget);
    position += tokens;
    if (overflows()) {
      position -= tokens;
      return false;
    }
    budget -= std::max(1, tokens);
    if (serving_.prefix_caching)
      cached_[request.prefix.key] = std::max(cached_[request.prefix.key], position);
    if (tokens == 0) {
      ++iteration.sequences;
      iteration.context += request.context;
      return true;
    }
    served_.prefilled += tokens;
    iteration.prefill_tokens += tokens;
    iteration.longest_chunk = std::max(iteration.longest_chunk, tokens);
    ++iteration.prompts;
    for (int token = position - tokens + 1; token <= position; ++token) iteration.prefill_pairs += token;
    return true;
  }

  Iteration schedule() {
    const Seconds horizon = serving_.overlap_scheduling && decoding() > 0 ? last_start_ : now_;
    bool admits = !overflows();
    while (overflows()) preempt_newest();
    Iteration iteration;
    int budget = *serving_.max_batched_tokens - decoding();
    if (!batch_.empty() && !batch_.back().decodes && !prefill(iteration, budget)) {
      admits = false;
      preempt_newest();
    }
    while (admits && budget > 0 && !waiting_.empty() && waiting_.front().ready <= horizon &&
           std::ssize(batch_) < serving_.max_sequences) {
      batch_.push_back({waiting_.front(), cached_[waiting_.front().prefix.key]});
      admits = prefill(iteration, budget);
      admits ? waiting_.pop_front() : batch_.pop_back();
    }
    for (const auto& [request, position, decodes] : batch_) {
      iteration.sequences += decodes ? 1 : 0;
      iteration.context += decodes ? request.context : 0;
    }
    return iteration;
  }

  void iterate() {
    const Iteration iteration = schedule();
    last_start_ = now_;
    now_ += priced_.costs.pace_of(iteration).time_of(1);
    for (auto& [request, position, decodes] : batch_) {
      decodes = position == request.context;
      if (decodes) position = ++request.context;
      if (decodes && --request.remaining == 0) served_.ends[request.id] = now_.value();
    }
    std::erase_if(batch_, [](const Sequence& sequence) { return sequence.request.remaining == 0; });
  }

  Priced& priced_;
  const Serving& serving_;
  Tokens capacity_;
  Seconds now_;
  Seconds last_start_;
  std::deque<Request> waiting_;
  std::vector<Sequence> batch_;
  std::map<CacheKey, int> cached_;
  Served served_;
};

Served serve_in_closed_form(Priced& priced, Tokens capacity, const std::vector<Arrival>& arrivals) {
  return isolated([&] {
    Engine engine;
    Served served{std::vector<double>(arrivals.size())};
    GenerationCounts counts;
    Replica replica(engine, priced.serving, priced.costs, capacity, counts,
                    {[&](const Request& request) { served.ends[request.id] = engine.now().value(); }, [] {}});
    for (const Arrival& arrival : arrivals)
      engine.after(arrival.time, [&] { replica.submit(arrival.request); });
    engine.run();
    return Served{served.ends, counts.prefilled, counts.preempted};
  });
}

std::vector<Arrival> any_arrivals() {
  std::vector<Arrival> arrivals;
  Seconds time;
  for (CacheKey group = 1; group <= 8; ++group) {
    time += any_of({0.0, 0.0, 0.137, 2.9}) * Seconds(1);
    const int prompt = any_of({20, 150, 700});
    for (int member = 0; member < 4; ++member) {
      const auto id = static_cast<int>(arrivals.size());
      arrivals.push_back(
          {time, {id, {group, prompt}, prompt, *rc::gen::resize(100, rc::gen::inRange(1, 600))}});
    }
  }
  return arrivals;
}

}  // namespace

TEST_CASE("a decode batch gives up the sequences that a scan of it would") {
  using Running = DecodeBatch::Running;
  CHECK(rc::check([] {
    DecodeBatch batch;
    std::vector<Running> plain;
    for (int id = 0; id < 200; ++id) {
      const int choice = any_of({0, 0, 0, 1, 2});
      if (choice == 0 || plain.empty()) {
        batch.add(plain.emplace_back(Running{any_of({1, 2, 3, 5, 8}), {.id = id}}));
        continue;
      }
      const auto taken =
          choice == 1 ? plain.end() - 1 : std::ranges::min_element(plain, {}, &Running::ends_at);
      RC_ASSERT((choice == 1 ? batch.take_newest() : batch.take_first_to_end()).request.id ==
                taken->request.id);
      plain.erase(taken);
    }
    const auto id_of = [](const Running& running) { return running.request.id; };
    RC_ASSERT(batch.size() == std::ssize(plain));
    RC_ASSERT(
        std::ranges::equal(batch.take_if([](const Request&) { return true; }), plain, {}, id_of, id_of));
  }));
}

TEST_CASE("decoding in closed form equals decoding token by token") {
  double preempted = 0;
  CHECK(rc::check([&] {
    const Tokens capacity = any_of({1300, 4000, 100000, 100000});
    Priced priced({any_setting("rollout.enforce_eager", {"true", "false"}),
                   any_setting("rollout.overlap_scheduling", {"true", "false"}),
                   capacity < 100000 ? "rollout.prefix_caching=false"
                                     : any_setting("rollout.prefix_caching", {"true", "false"}),
                   any_setting("rollout.max_sequences", {"3", "64"}),
                   any_setting("rollout.max_batched_tokens", {"128", "8192"}),
                   any_setting("model", {"qwen2.5-7b", "qwen3-30b-a3b"})});
    const std::vector<Arrival> arrivals = any_arrivals();
    const Served fast = serve_in_closed_form(priced, capacity, arrivals);
    const Served slow = TokenByToken(priced, capacity).serve(arrivals);
    for (std::size_t id = 0; id < arrivals.size(); ++id)
      RC_ASSERT(std::abs(fast.ends[id] / slow.ends[id] - 1) < 1e-9);
    RC_ASSERT(fast.prefilled == slow.prefilled);
    RC_ASSERT(fast.preempted == slow.preempted);
    preempted += fast.preempted;
  }));
  CHECK(preempted > 0);
}

TEST_CASE("launches set the pace until the context has grown past them") {
  const Pace pace{.matrices = Seconds(3),
                  .attention = Seconds(1),
                  .growth = Seconds(2),
                  .floor = Seconds(7),
                  .host = Seconds(0.5)};
  CHECK(pace.time_of(4).value() == near(7 + 7 + 8 + 10 + 4 * 0.5));
  CHECK(pace.parts_of(4)[EngineWork::host].value() == near(3 + 1 + 4 * 0.5));
  CHECK(pace.iterations_covering(Seconds(15), 4) == 2);
  CHECK(pace.iterations_covering(Seconds(15.1), 4) == 3);
  CHECK(pace.iterations_covering(Seconds(99), 4) == 4);
}

TEST_CASE("a token's KV cache has its published size, and is split only as far as there are heads") {
  const auto bytes = [](const char* model, const Serving& serving) {
    return ServedModel{small({fmt::format("model={}", model)}).as<TrainingWorkload>().job.model}
        .kv_per_token(serving)
        .value();
  };
  CHECK(bytes("llama-3.1-8b", {}) == 131072);
  CHECK(bytes("llama-3.1-8b", {.kv_precision = Precision::fp8}) == 65536);
  CHECK(bytes("qwen3-30b-a3b", {.tp = 4}) == 48 * 2 * 128 * 2);
  CHECK(bytes("qwen3-30b-a3b", {.tp = 8}) == 48 * 2 * 128 * 2);
  CHECK(bytes("deepseek-v3", {.tp = 8}) == 61 * 576 * 2);
}

TEST_CASE("the KV cache is what weights, workspace and idle roles leave") {
  const auto capacity = [](const Settings& settings) {
    return static_cast<double>(small_rl(settings).as<RlWorkload>().plan.generators.front().kv_capacity);
  };
  const double memory = small_rl().cluster().pools.front().gpu.memory.value();
  CHECK(capacity({"rollout.gpu_mem_util=0.5"}) ==
        near((0.5 * memory - 7.6156e9 - 2 * kGiB.value()) / 28672, 1e-3));
  // On 16 GPUs, the shards of the trainer are too small to take 5% of the cache.
  CHECK(capacity({"gpus=8", "idle_offload={parameters: false, optimizer: false}"}) < 0.95 * capacity({}));
  CHECK(capacity({"rollout.precision=fp8"}) > capacity({}) + 1e5);
}

TEST_CASE("an iteration reads the weights once, whatever the batch, and each sequence's context") {
  Priced dense({"rollout.tp=1"});
  const Seconds reading = Bytes(14.1e9) / (3350 * kGBps);
  CHECK(dense.decode(1, 100) > reading);
  CHECK(dense.decode(1, 100) < 2 * reading);
  CHECK(dense.decode(16, 100) < 1.2 * dense.decode(1, 100));
  const Seconds cache = Bytes(64 * 10000 * 57344.0) / (3350 * kGBps);
  CHECK((dense.decode(64, 10100) - dense.decode(64, 100)) / cache == near(1, 0.25));

  Priced sparse({"model=qwen3-30b-a3b"});
  CHECK(sparse.decode(32, 100) > 1.7 * sparse.decode(1, 100));
  CHECK(Priced({"rollout.enforce_eager=true"}).decode(1, 100) > 2 * Priced({}).decode(1, 100));
}

TEST_CASE(
    "what no sequence holds stays cached until its room is needed, the oldest and the last tokens first") {
  KvCache cache(1000);
  const Prefix older{.key = 7, .tokens = 100, .own = 1};
  const Prefix newer{.key = 7, .tokens = 100, .own = 2};
  cache.hold(older, 0, 400);
  cache.hold(newer, 0, 400);
  CHECK(cache.free() == 300);
  cache.release(older, 400);
  cache.release(newer, 400);
  CHECK(cache.free() == 1000);
  cache.hold({}, 0, 500);
  CHECK(cache.cached(older, 400) == 200);
  CHECK(cache.cached(newer, 400) == 400);
  cache.hold(newer, 0, 450);
  CHECK(cache.free() == 50);
  CHECK(cache.cached(older, 400) == 150);
  CHECK_THROWS_AS(cache.grow(51), SimulationError);
}

TEST_CASE("weights of fewer bits are read sooner, and sync sooner") {
  const auto decode = [](const char* precision) {
    return Priced({"rollout.tp=1", fmt::format("rollout.precision={}", precision)}).decode(1, 100);
  };
  CHECK(decode("fp8") < 0.8 * decode("bf16"));
  CHECK(decode("int8") < 0.8 * decode("bf16"));
  CHECK(decode("int4") < 0.9 * decode("int8"));
  const auto sync = [](const Settings& more) {
    return run_rl(
        split(with({"cluster.pools.main.nic.rate=1 Gb/s", "steps=1"}, more)))["phases_s.weight_sync"];
  };
  CHECK(sync({"rollout.precision=fp8"}) / sync({}) == near(0.57, 0.1));  // Embeddings keep 16 bits.
}

TEST_CASE("redundant experts and two micro-batches each shorten a step of wide expert parallelism") {
  const auto step = [](const Settings& more) {
    return Priced(with({"model=deepseek-v3", "cluster.pools.main.nodes=8", "train={zero: 3, ep: 64}",
                        "rollout={ep: 64, precision: fp8}"},
                       more))
        .decode(64 * 128, 4000);
  };
  CHECK(step({"rollout.two_batch_overlap=true"}) < 0.85 * step({}));
  CHECK(step({"rollout.redundant_experts=64"}) < 0.95 * step({}));
  CHECK(step({"rollout.routing_skew=0"}) < step({"rollout.redundant_experts=64"}));
}

TEST_CASE("a replica of thousands of attention groups may have the largest budget of tokens") {
  const Settings wide{
      "model={layers: 2, hidden: 256, ffn_hidden: 256, heads: 4, vocab: 1000, experts: 2048, top_k: 2}",
      "cluster.pools.main.nodes=256",
      "steps=1",
      "response_tokens={mean: 10, cap: 20}",
      "train.zero=0",
      "rollout={tp: 1, ep: 2048, max_batched_tokens: 1048576}"};
  CHECK(run_rl(wide)["rollouts_trained"] == 32 * 8);
}

}  // namespace rehearse::test
