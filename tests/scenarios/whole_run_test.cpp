#include "platforms/prices.hpp"
#include "scenarios/readers/availability.hpp"
#include "tests/support/files.hpp"
#include "tests/support/rl.hpp"
#include "tests/support/runs.hpp"
#include "tests/support/support.hpp"

namespace rehearse::test {
namespace {

double sum_of(const Result& result, const std::string& split) {
  double sum = 0;
  for (const Metric& part :
       std::ranges::find(result.splits, split, [](const Split& each) { return each.info.name; })->parts)
    sum += part.value;
  return sum;
}

std::string notes_of(const Result& result) { return fmt::format("{}", fmt::join(result.notes, "\n")); }

}  // namespace

TEST_CASE("a whole run's parts sum to its totals, and its percentiles are those of its seeds") {
  const Settings settings{"failures_per_1000_node_days=20000", "detection=diagnosis", "seeds=3"};
  const Result result = run_long(settings);
  CHECK(result["failures"] > 0);
  CHECK(sum_of(result, "run_s") == near(result["duration_s"]));
  CHECK(sum_of(result, "costs_usd") == near(result["cost_usd"]));
  CHECK(sum_of(result, "energies_kwh") == near(result["energy_kwh"]));
  CHECK(result["goodput"] == near(10000 * result["step_s"] / result["duration_s"]));
  CHECK(result["gpu_hours"] == near(16 * result["duration_s"] / 3600));
  CHECK(result["mean_power_kw"] < result["peak_power_kw"]);
  std::array durations{result["duration_s"], run_long(settings, {"seed=2"})["duration_s"],
                       run_long(settings, {"seed=3"})["duration_s"]};
  std::ranges::sort(durations);
  CHECK(result["duration_p50_s"] == near(durations[1]));
  CHECK(notes_of(result) == Containing{"replaced at once"});
  CHECK(notes_of(result) == Containing{"placeholder of 3.9 USD"});
  CHECK(simulate(Scenario(long_run(settings).resolved()))["duration_s"] == near(result["duration_s"]));
}

TEST_CASE("a checkpoint is 14 bytes a parameter, and each mode stalls for what it must") {
  const auto saving = [](const std::string& mode, const Settings& more = {}) {
    return run_long({"checkpoint.mode=" + mode, "checkpoint.overhead=0", "seeds=1"},
                    with({"cluster.storage={write: 4 GB/s, read: 8 GB/s}"}, more));
  };
  const Result blocking = saving("blocking");
  const double bytes = blocking["checkpoint_gib"] * kGiB.value();
  const double copy = bytes / 2 / 200e9 / 0.8;  // A host's memory limits its eight GPUs.
  CHECK(bytes == near(14 * blocking["parameters"], 1e-3));
  CHECK(blocking["checkpoint_stall_s"] == near(copy + bytes / 4e9, 1e-4));
  CHECK(blocking["restart_s"] == near(300 + bytes / 8e9, 1e-4));
  const Result async = saving("async");
  CHECK(async["checkpoint_stall_s"] == near(copy, 0.1));
  CHECK(async["checkpoint_lag_s"] == near(bytes / 4e9, 0.02));
  CHECK(saving("lazy")["checkpoint_stall_s"] < 0.1 * copy);
  const Result exposed = saving("lazy", {"cluster.pools.main.host.memory_bandwidth=10 GB/s"});
  CHECK(exposed["checkpoint_stall_s"] == near(20 * copy - exposed["step_s"], 0.03));
  CHECK(saving("blocking", {"training.tp=2", "training.pp=2", "training.zero=0"})["checkpoint_gib"] ==
        near(blocking["checkpoint_gib"], 1e-3));
}

TEST_CASE("a flush slows the steps whose network it shares") {
  const Settings slow{"cluster.pools.main.nic={count: 1, rate: 100 Gb/s}", "cluster.storage.write=100 GB/s",
                      "training.zero=3"};
  const Result shared = run_long({"checkpoint={mode: async, overhead: 0}", "seeds=1"}, slow);
  const Result apart = run_long({"checkpoint={mode: async, overhead: 0}", "seeds=1"},
                                with(slow, {"cluster.pools.main.ethernet=100 Gb/s"}));
  CHECK(shared["checkpoint_stall_s"] > 2 * apart["checkpoint_stall_s"]);
}

TEST_CASE("a shrunk job runs at the simulated pace of fewer replicas") {
  const Result result =
      run_long({"faults=[{at: 0 s, node: 1, repair: 100 days}]", "recovery=shrink", "restart=0", "seeds=1"});
  const double half = run_small({"gpus=8"})["step_s"];
  CHECK(result["run_s.degraded"] == near(10000 * (half - result["step_s"])));
}

TEST_CASE("an owned H100 costs 1.61 dollars an hour, as in Epoch's model") {
  const Settings owned{"cluster.pools.main.purchase.usd_per_gpu=33750",
                       "cluster.facility={pue: 1.1, usd_per_kwh: 0.0771, kg_co2_per_kwh: 0.4}"};
  const HourlyPrice price = *price_of(long_run({}, owned).cluster().pools.front());
  CHECK(price.hardware == near(1.24113, 1e-5));
  CHECK(price.interconnect == near(0.29113, 1e-5));
  const Result result = run_long({}, owned);
  MESSAGE(result["gpu_hour_usd"]);
  CHECK(result["gpu_hour_usd"] == near(1.61335, 0.01));
  CHECK(result["carbon_kg"] == near(0.4 * result["energy_kwh"]));
  CHECK(notes_of(result).find("placeholder") == std::string::npos);
}

TEST_CASE("a power cap trades time for energy, and slowing stages that have slack is nearly free") {
  const Result full = run_long({});
  const Result capped = run_long({}, {"cluster.pools.main.gpu.power_cap=500 W"});
  CHECK(capped["step_s"] > 1.05 * full["step_s"]);
  CHECK(capped["energies_kwh.gpus"] < 0.95 * full["energies_kwh.gpus"]);
  CHECK(capped["peak_power_kw"] == near(16 * (0.5 + 0.42) * 1.25));
  const Settings uneven{"training.pp=2", "training.stage_layers=[15, 17]", "training.global_batch=256"};
  const Result before = run_long({}, uneven);
  const Result after = run_long({}, with(uneven, {"training.stage_clocks=slack"}));
  // The fill and drain grow by one pass's slack, which is less than half of one of the 32 micro-batches.
  CHECK(after["step_s"] - before["step_s"] < before["step_s"] / 32 / 2);
  CHECK(after["energies_kwh.gpus"] < 0.95 * before["energies_kwh.gpus"]);
}

TEST_CASE("a facility's limit throttles the lowest priority first") {
  const auto limited = [](const std::string& limit) {
    return small({"cluster.pools=[{name: a, nodes: 2, node: dgx-h100}, {name: b, nodes: 2, node: dgx-h100, "
                  "priority: 1}]",
                  "cluster.facility={pue: 1, power_limit: " + limit + "}"})
        .cluster()
        .pools;
  };
  CHECK(limited("33 kW")[0].gpu.power_cap->value() == near(33000.0 / 16 - 2 * 420 - 686));
  CHECK(!limited("33 kW")[1].gpu.power_cap);
  CHECK(limited("26 kW")[1].gpu.power_cap->value() > limited("26 kW")[0].gpu.power_cap->value());
  CHECK(refusal([&] { limited("10 kW"); }) == Containing{"even at their lowest clocks"});
}

TEST_CASE("losing a generator loses its requests and does not stop the trainer; losing the trainer does") {
  const auto struck = [](int node) {
    return simulate(
        small_rl(asynchronous())
            .with({fmt::format("reliability={{faults: [{{at: 25 s, node: {}}}], restart: 30 s, seeds: 1}}",
                               node),
                   "cluster.pools.main.nodes=3", "rl.rollout.gpus=16"}));
  };
  const Result generator = struck(2);
  CHECK(generator["generator_failures"] == 1);
  CHECK(generator["lost_tokens"] > 0);
  CHECK(generator["failures"] + generator["run_s.restart"] + generator["run_s.lost"] == 0);
  CHECK(generator["rollouts_trained"] == 8 * 32 * 8);
  const Result trainer = struck(0);
  CHECK(trainer["generator_failures"] == 0);
  CHECK(trainer["run_s.restart"] == near(30));
}

TEST_CASE("RL finishes in every mode while generators keep failing") {
  for (const Settings& mode :
       {split(), split({"migrate_below=4"}), asynchronous({"partial_rollout=true"}), agent(asynchronous())}) {
    const Result result = simulate(small_rl(mode).with(
        {"reliability={failures_per_1000_node_days: 1e6, restart: 9 s, detection: 3 s, seeds: 1, "
         "checkpoint: {save: 1 s}}",
         "cluster.pools.main.nodes=3", "rl.rollout.gpus=16"}));
    CHECK(result["generator_failures"] > 0);
    CHECK(result["rollouts_trained"] == result["step_count"] * 32 * 8);
  }
}

TEST_CASE("a run that can never finish says why, gives no duration, and exits 3") {
  Scratch scratch;
  scratch.write("s.yaml", kSmallScenario);
  scratch.write("spot.csv", "time,nodes\n0 s,1\n1 h,0\n");
  const std::string run = "rehearse run s.yaml --json --set training.tokens=1e10 --set reliability.";
  for (const auto& [setting, why] :
       {std::pair("failures_per_1000_node_days=5e6", "in one piece"), {"spot=spot.csv", "at most 1"}}) {
    const Outcome outcome = scratch.run(run + setting);
    CHECK(outcome.exit_code == 3);
    CHECK(outcome.err == Containing{why});
    CHECK(outcome.out.find("duration_s") == std::string::npos);
  }
  const Outcome compared = scratch.run(
      "rehearse compare s.yaml --set training.tokens=1e10 --seeds 2 --vary "
      "reliability.failures_per_1000_node_days=5e6,5");
  CHECK(compared.out == Containing{"can finish"});
}

TEST_CASE("settings of a whole run that contradict each other are refused, and moot ones noted") {
  CHECK(refusal([] { static_cast<void>(small().with({"reliability.restart=1 min"})); }) ==
        Containing{"add training.tokens"});
  CHECK(refusal([] { long_run({"recovery=spares"}); }) == Containing{"reliability.spares"});
  CHECK(refusal([] { long_run({"checkpoint={save: 1 s, mode: lazy}"}); }) ==
        Containing{"a given save blocks"});
  CHECK(refusal([] { long_run({"faults=[{at: 1 h, node: 2}]"}); }) == Containing{"there are 2 nodes"});
  CHECK(refusal([] { long_run({"checkpoint.interval=900"}); }) == Containing{"optimal, or never"});
  CHECK(notes_of(run_long({"failures_per_1000_node_days=1", "repair=1 h"})) ==
        Containing{"reliability.repair has no effect"});
  CHECK(notes_of(run_small({"cluster.facility.pue=1.1"})) ==
        Containing{"cluster.facility.pue has no effect"});
}

TEST_CASE_FIXTURE(Scratch, "a table of faults whose ends are under another heading says that it lacks them") {
  const auto notes_with = [&](const std::string& heading) {
    write("faults.csv", "node,start," + heading + "\na,1,2\nb,3,4\n");
    return notes_of(run_long({"trace={nodes: 4, file: " + path("faults.csv").string() + "}"}));
  };
  CHECK(notes_with("back") == Containing{"2 of the trace's faults have no end"});
  CHECK(notes_with("end").find("have no end") == std::string::npos);
}

TEST_CASE("the public traces of faults and spot capacity read as they are documented") {
  const auto folder = shared_path("public");
  if (!folder) return;
  const auto path = [&](const char* name) { return Node::scalar((*folder / name).string()); };
  const RecordedFaults faults = read_fault_trace(path("faults/infinitehbd_fault_trace.json"));
  CHECK(faults.count == 584);
  CHECK(faults.by_node.size() == 231);
  CHECK(faults.span / kDay == near(348, 0.005));
  const RecordedCapacity sky = read_spot_trace(path("spot/skypilot_16node_us-west-2a.json"));
  CHECK(sky.span.value() == 4736 * 300);
  int drops = 0;
  for (std::size_t at = 1; at < sky.changes.size(); ++at)
    drops += sky.changes[at].nodes < sky.changes[at - 1].nodes ? 1 : 0;
  CHECK(drops == 145);
  const RecordedCapacity bamboo = read_spot_trace(path("spot/bamboo_p3.csv"));
  CHECK(std::ranges::max(bamboo.changes, {}, &CapacityChange::nodes).nodes == 32);
  CHECK(bamboo.changes.back().nodes == 177 - 167);
  const Result traced =
      run_long({"trace={nodes: 400, file: " + path("faults/infinitehbd_fault_trace.json").text + "}"},
               {"cluster.pools.main.nodes=128", "training.global_batch=1024", "training.tokens=2e13"});
  CHECK(traced["mean_failures"] == near(4.2e-3 * 128 * traced["duration_p50_s"] / 86400, 0.1));
}

}  // namespace rehearse::test
