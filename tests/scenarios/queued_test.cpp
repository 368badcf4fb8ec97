// Jobs with a model in a queue: alone there, and beside neighbours.

#include <deque>

#include "scenarios/jobs/job_scenario.hpp"
#include "scenarios/jobs/workload.hpp"
#include "scenarios/whole_run/stepped_workload.hpp"
#include "tests/support/files.hpp"
#include "tests/support/jobs.hpp"
#include "tests/support/random_scenarios.hpp"
#include "tests/support/support.hpp"

namespace rehearse::test {
namespace {

/// The scenario's work as the only job of a queue.
Node as_only_job(Node document) {
  Node job = parse_yaml("{name: only}", "job");
  if (document.find("training") != nullptr && find_path(document, "training.tokens") == nullptr)
    put_number(job, "steps", 7);
  for (const char* key : {"training", "rl", "reliability"}) {
    if (const Node* block = document.find(key)) job.put(key, *block);
    document.erase(key);
  }
  Node jobs = parse_yaml("{list: []}", "jobs");
  jobs.find("list")->children.push_back(std::move(job));
  document.put("jobs", std::move(jobs));
  return document;
}

/// A queue books a job's spares with it, keeps it in one pool if it can, and packs it into the fewest nodes,
/// of which a spot market then has to give fewer.
bool is_placed_otherwise(const Scenario& alone) {
  const Cluster& cluster = alone.cluster();
  const std::vector<int> gpus = alone.workload().gpus();
  const std::optional<Reliability>& reliability = alone.reliability();
  if (reliability &&
      (reliability->spares > 0 || (reliability->spot && std::ranges::max(gpus) >= std::ssize(gpus))))
    return true;
  const bool names_pools = to_yaml(alone.document()).find("pool:") != std::string::npos;
  return !names_pools && pools_of(cluster, gpus).size() > 1 &&
         std::ranges::any_of(cluster.pools,
                             [&](const Pool& pool) { return pool.gpus() >= std::ssize(gpus); });
}

Scenario queued(const Settings& settings) {
  return Scenario(with_settings(load_document(source_path("tests/validation/cases/queued.yaml")), settings));
}

const Result& own_result(const Result& queue, std::size_t job = 0) {
  return table_of(queue, "jobs").results.at(job);
}

/// Eight nodes, two under each leaf, with thin uplinks.
Scenario on_thin_uplinks(const std::vector<std::string>& jobs) {
  return Scenario(parse_yaml(fmt::format(R"(model: llama-3.1-8b
cluster:
  pools: [{{nodes: 8, node: dgx-h100}}]
  fabric: {{nodes_per_leaf: 2, oversubscription: 64}}
jobs: {{list: [{}]}})",
                                         fmt::join(jobs, ", ")),
                             "thin.yaml"));
}

std::string trainer(const char* name, const char* nodes, int steps, int batch = 32, double submit = 0) {
  return fmt::format(
      "{{name: {}, node_ids: [{}], steps: {}, submit: {} s, training: {{seq_len: 4096, global_batch: {}, "
      "zero: 3}}}}",
      name, nodes, steps, submit, batch);
}

/// Its trainer is on the first of the nodes, and its generators on the second.
std::string learner(const char* name, const char* nodes, double submit = 0) {
  return fmt::format(
      "{{name: {}, node_ids: [{}], submit: {} s, rl: {{steps: 6, prompts_per_step: 16, rollouts_per_prompt: "
      "4, "
      "prompt_tokens: 200, response_tokens: 300, train: {{gpus: 8, zero: 3}}, rollout: {{gpus: 8}}}}}}",
      name, nodes, submit);
}

/// When each job ends, if every one of its steps is simulated. None may have to wait.
std::vector<double> ends_without_skipping(const Scenario& scenario) {
  return isolated([&] {
    const std::vector<ListedJob>& jobs = scenario.as<QueueWorkload>().recipe.list;
    ClusterState cluster;
    std::deque<Scenario> scenarios;
    std::vector<std::unique_ptr<StepRun>> runs;
    std::vector<double> ends(jobs.size());
    std::vector<double> steps(jobs.size());
    const std::function<void(std::size_t)> go_on = [&](std::size_t job) {
      ends[job] = cluster.engine.now().value();
      if (steps[job] < jobs[job].steps)
        runs[job]->start([&, job] { ++steps[job]; }, [&, job] { go_on(job); });
    };
    for (const ListedJob& job : jobs) {
      const JobScenario own{job, job.reliability, "", scenario.document(), scenario.catalogue()};
      scenarios.push_back(own.on({first_gpus(scenario.cluster(), job.gpus_by_pool, job.node_ids)}));
      cluster.engine.at(job.submit, [&, index = runs.size()] { go_on(index); });
      runs.push_back(scenarios.back().as<SteppedWorkload>().run_on(cluster, {.every_step = true}));
    }
    cluster.engine.run();
    return ends;
  });
}

}  // namespace

TEST_CASE("the only job of a queue equals the scenario alone") {
  int compared = 0;
  for (std::uint32_t seed = 0; seed < 160; ++seed) {
    Chooser chooser(seed);
    const Node document = random_scenario(seed % 2 == 0 ? WorkBlock::training : WorkBlock::rl, chooser);
    const std::string text = to_yaml(document);
    INFO("seed ", seed, "\n", text);
    const Scenario scenario(document);
    Result alone;
    if (refusal([&] { alone = simulate(scenario, {.advice = false}); }) != "(accepted)" || !alone.fits())
      continue;
    if (is_placed_otherwise(scenario)) continue;
    const Result queue = simulate(Scenario(as_only_job(document)), {.advice = false});
    REQUIRE_MESSAGE(queue.fits(), queue.misfit_reason());
    const double duration =
        scenario.as<SteppedWorkload>().steps() ? alone["duration_s"] : 7 * alone["step_s"];
    CHECK(queue["makespan_s"] == near(duration, 0.01));
    for (const char* name : {"step_s", "peak_memory_gib", "gpus"})
      CHECK(own_result(queue)[name] == near(alone[name], 0.01));
    ++compared;
  }
  CHECK(compared > 100);
}

TEST_CASE("a queued RL job feels slow GPUs, a power limit and measured bandwidths") {
  const double plain = simulate(queued({}))["makespan_s"];
  const std::string slow_row = "[1, 1, 1, 1, 1, 1, 1, 1]";
  for (const std::string& setting :
       {std::string("cluster.slow=[{speed: 0.3}]"), std::string("cluster.facility.power_limit=50 kW"),
        fmt::format("cluster.bandwidth_matrix={{unit: GB/s, rows: [{}]}}",
                    fmt::join(std::vector(8, slow_row), ", "))}) {
    INFO(setting);
    Node alone = queued({setting}).document();
    alone.put("rl", *find_path(alone, "jobs.list.r.rl"));
    alone.erase("jobs");
    const double makespan = simulate(queued({setting}))["makespan_s"];
    CHECK(makespan == near(simulate(Scenario(alone))["duration_s"]));
    CHECK(makespan > 1.01 * plain);
  }
}

TEST_CASE("a job has roles in several pools, and waits until all of them have room") {
  const Settings two_pools{"jobs.list.r.rl.rollout.pool=h20", "jobs.list.r.rl.train.pool=h800"};
  const Result result = simulate(queued(two_pools));
  CHECK(table_of(own_result(result), "pools").row_names ==
        std::vector<std::string>{"h800: train, reference", "h20: rollout"});
  CHECK(simulate(queued(with(two_pools, {"jobs.list.r.gpus=null"})))["makespan_s"] == result["makespan_s"]);
  for (const char* backfill : {"none", "first-fit", "easy", "conservative"}) {
    INFO(backfill);
    Node document =
        queued(with(two_pools, {fmt::format("jobs.backfill={}", backfill), "jobs.list.r.submit=1 s"}))
            .document();
    std::vector<Node>& list = document.find("jobs")->find("list")->children;
    list.push_back(parse_yaml("{name: first, gpus: 24, pools: [h20], duration: 100 s}", "first"));
    list.push_back(parse_yaml("{name: long, gpus: 24, pools: [h800], submit: 2 s, duration: 1 h}", "long"));
    const std::vector<double> starts = column_of(simulate(Scenario(document)), "start_s", "jobs");
    CHECK(starts[0] == near(backfill == std::string("first-fit") ? 3602 : 100));
  }
  CHECK(refusal([&] { queued(with(two_pools, {"jobs.list.r.gpus=48"})); }) ==
        Containing{"its layout has 32"});
}

TEST_CASE("a fault on a queued job's generator restarts only its replicas") {
  const auto with_fault = [](int node) {
    return simulate(
        queued({fmt::format("reliability={{faults: [{{at: 300 s, node: {}}}], restart: 10 min, "
                            "checkpoint: {{interval: never, save: 1 s}}}}",
                            node)}));
  };
  const double plain = simulate(queued({}))["makespan_s"];
  const Result generator = with_fault(3);
  CHECK(generator["failures"] == 0);
  CHECK(own_result(generator)["generator_failures"] == 1);
  CHECK(generator["makespan_s"] == near(own_result(generator)["duration_s"], 0.001));
  const Result trainer = with_fault(0);
  CHECK(trainer["failures"] == 1);
  CHECK(trainer["makespan_s"] == near(plain + 300 + 600, 0.01));
  CHECK(generator["makespan_s"] < trainer["makespan_s"] - 300);
}

TEST_CASE("a job's own spares are booked with it") {
  const Result result = replayed(
      {"list=[{name: a, gpus: 8, steps: 10, model: llama-3.1-8b, training: {seq_len: 1024, global_batch: 8, "
       "zero: 3}, "
       "reliability: {spares: 1, failures_per_1000_node_days: 1}}, {name: b, gpus: 1, duration: 1 s}]"});
  CHECK(column_of(result, "start_s")[1] == near(own_result(result)["duration_s"]));
}

TEST_CASE("a weight sync is slowed by neighbours on its uplinks, and by no others") {
  const auto sync_beside = [](const std::vector<std::string>& jobs) {
    return own_result(simulate(on_thin_uplinks(jobs)))["phases_s.weight_sync"];
  };
  const double alone = sync_beside({learner("a", "0, 2")});
  CHECK(sync_beside({learner("a", "0, 2"), trainer("b", "1, 3", 1000)}) > 1.2 * alone);
  CHECK(sync_beside({learner("a", "0, 2"), learner("b", "1, 3")}) > 1.2 * alone);
  CHECK(sync_beside({learner("a", "0, 2"), trainer("b", "4, 6", 1000)}) == alone);
  CHECK(sync_beside({learner("a", "0, 2"), learner("b", "4, 6")}) == alone);
}

TEST_CASE("skipping ahead agrees with simulating every step") {
  for (std::uint32_t seed = 0; seed < 24; ++seed) {
    Chooser chooser(seed);
    std::vector<std::string> jobs;
    for (const char* nodes : {"0, 2", "1, 4", "3, 5"}) {
      const auto submit = static_cast<double>(chooser.below(600)) / 7;
      const int steps = seed % 8 < 6 ? 10 + static_cast<int>(chooser.below(60)) : 600;
      const std::string name = fmt::format("j{}", jobs.size());
      jobs.push_back(seed % 2 == 1 && jobs.empty()
                         ? learner(name.c_str(), nodes, submit)
                         : trainer(name.c_str(), nodes, steps, 32 << chooser.below(4), submit));
    }
    INFO("seed ", seed);
    const Scenario scenario = on_thin_uplinks(jobs);
    const Result result = simulate(scenario);
    const std::vector<double> starts = column_of(result, "start_s", "jobs");
    const std::vector<double> ends = column_of(result, "end_s", "jobs");
    const std::vector<double> every_step = ends_without_skipping(scenario);
    for (std::size_t job = 0; job < jobs.size(); ++job) {
      CHECK(ends[job] - starts[job] == near(every_step[job] - starts[job], 0.02));
    }
  }
}

}  // namespace rehearse::test
