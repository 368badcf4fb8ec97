#include <algorithm>
#include <deque>
#include <numeric>
#include <set>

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

/// An engine as a textbook has it: one iteration at a time, with the cache counted afresh whenever it is
/// needed.
class TokenByToken {
 public:
  TokenByToken(Priced& priced, Tokens capacity) : priced_(priced), capacity_(capacity) {}

  Served serve(const std::vector<Arrival>& arrivals) {
    served_.ends.resize(arrivals.size());
    for (auto next = arrivals.begin(); next != arrivals.end() || !batch_.empty() || !waiting_.empty();) {
      if (batch_.empty() && waiting_.empty()) now_ = std::max(now_, next->time);
      for (; next != arrivals.end() && next->time <= now_; ++next) waiting_.push_back(next->request);
      iterate();
    }
    return served_;
  }

 private:
  struct Sequence {
    Request request;
    int position = 0;
    bool decodes = false;
  };

  [[nodiscard]] int shared(const Request& request) const {
    const auto same = [&](const Sequence& other) { return other.request.prefix.key == request.prefix.key; };
    return std::ranges::any_of(batch_, same) ? request.prefix.tokens : 0;
  }

  [[nodiscard]] Tokens free() const {
    Tokens used = 0;
    std::set<std::int64_t> prefixes;
    for (const auto& [request, position, decodes] : batch_)
      used += request.context - (prefixes.insert(request.prefix.key).second ? 0 : request.prefix.tokens);
    return capacity_ - used;
  }

  bool admit() {
    if (waiting_.empty() || std::ssize(batch_) >= priced_.serving.max_sequences) return false;
    const Request request = waiting_.front();
    const Tokens needed = request.context - shared(request) + std::ssize(batch_) + 1;
    if (!batch_.empty() && free() < needed) return false;
    batch_.push_back({request, shared(request)});
    waiting_.pop_front();
    return true;
  }

  Iteration schedule() {
    while (free() < std::ranges::count(batch_, true, &Sequence::decodes)) {
      const Sequence newest = batch_.back();
      batch_.pop_back();
      served_.preempted += newest.position - shared(newest.request);
      waiting_.push_front(newest.request);
    }
    Iteration iteration;
    for (std::size_t at = 0;
         at < batch_.size() ||
         (iteration.sequences + iteration.prefill_tokens < priced_.serving.max_batched_tokens && admit());
         ++at) {
      auto& [request, position, decodes] = batch_[at];
      const int budget = *priced_.serving.max_batched_tokens - iteration.sequences - iteration.prefill_tokens;
      iteration.sequences += decodes ? 1 : 0;
      iteration.context += decodes ? request.context : 0;
      if (decodes) continue;
      const int end = std::min(request.context, position + budget);
      iteration.prefill_tokens += std::max(1, end - position);
      ++iteration.prompts;
      served_.prefilled += end - position;
      while (position < end) iteration.prefill_pairs += ++position;
    }
    return iteration;
  }

  void iterate() {
    now_ += priced_.costs.pace_of(schedule()).time_of(1);
    for (auto& [request, position, decodes] : batch_) {
      if (decodes) position = ++request.context;
      if (decodes && --request.remaining == 0) served_.ends[request.id] = now_.value();
      decodes = position == request.context;
    }
    std::erase_if(batch_, [](const Sequence& sequence) { return sequence.request.remaining == 0; });
  }

  Priced& priced_;
  Tokens capacity_;
  Seconds now_;
  std::deque<Request> waiting_;
  std::vector<Sequence> batch_;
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
  for (int group = 0; group < 8; ++group) {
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
    RC_ASSERT(std::ranges::equal(batch.take_all(), plain, {}, id_of, id_of));
  }));
}

TEST_CASE("decoding in closed form equals decoding token by token") {
  double preempted = 0;
  CHECK(rc::check([&] {
    Priced priced({any_setting("rollout.enforce_eager", {"true", "false"}),
                   any_setting("rollout.max_sequences", {"3", "64"}),
                   any_setting("rollout.max_batched_tokens", {"128", "8192"}),
                   any_setting("model", {"qwen2.5-7b", "qwen3-30b-a3b"})});
    const Tokens capacity = any_of({1300, 4000, 100000});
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
                  .launches = Seconds(7),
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

TEST_CASE("parked sequences keep their place until it is needed, oldest first") {
  KvCache cache(1000);
  const Prefix prefix{7, 100};
  cache.hold(prefix, 400, 0);
  cache.hold(prefix, 400, 0);
  CHECK(cache.free() == 300);
  const KvCache::Ticket older = cache.park(prefix, 400);
  const KvCache::Ticket newer = cache.park(prefix, 400);
  CHECK(cache.has_room({8, 0}, 900, 0));
  cache.hold({8, 0}, 500, 0);
  CHECK(cache.cached(prefix, older) == 100);
  CHECK(cache.cached(prefix, newer) == 400);
  cache.hold(prefix, 450, newer);
  CHECK(cache.free() == 50);
  CHECK_THROWS_AS(cache.grow(51), SimulationError);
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
