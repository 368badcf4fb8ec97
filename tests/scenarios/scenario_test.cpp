#include <fmt/format.h>

#include <sstream>

#include "scenarios/listings.hpp"
#include "scenarios/training/workload.hpp"
#include "tests/support/files.hpp"
#include "tests/support/scenarios.hpp"
#include "tests/support/support.hpp"

namespace rehearse::test {
namespace {

std::string refusal_of(const Settings& settings) {
  return refusal([&] { small(settings); });
}

std::string refusal_of_text(const std::string& text) {
  return refusal([&] { Scenario(parse_yaml(text, "s.yaml")); });
}

std::string small_notes_of(const Settings& settings) {
  return fmt::format("{}", fmt::join(run_small(settings).notes, "\n"));
}

}  // namespace

TEST_CASE("errors give the file, line and key, and the remedy") {
  const std::string text = kSmallScenario;
  CHECK(refusal_of_text(text + "  micro_bach: 2\n") ==
        "s.yaml:9: training.micro_bach: unknown key; did you mean 'micro_batch'?");
  CHECK(refusal_of_text(text + "  tp: 3\n") ==
        "s.yaml:9: training.tp: 3 does not divide the 16 GPUs; use 2 or 4");
  CHECK(refusal_of_text(text + "  zero: 2\n") ==
        "s.yaml:9: duplicate key 'zero', first given on line 8; keep one");
  CHECK(refusal_of_text(text + "  tp:\n") == Containing{"s.yaml:9: training.tp: got an empty value"});
  CHECK(refusal_of_text(text + "  tp: [1\n") == Containing{"s.yaml:10: this is not YAML"});
  CHECK(refusal_of_text(text + "---\nseed: 2\n") == Containing{"a second document"});
  CHECK(refusal_of_text("model: gpt2\n") == Containing{"the key 'cluster' is missing"});
}

TEST_CASE("bad values are refused, with the nearest that work") {
  const std::vector<std::pair<Settings, std::string>> cases{
      {{"model=llama-3-70"}, "did you mean 'llama-3-70b'?"},
      {{"model=missing/config.json"}, "cannot read 'missing/config.json'"},
      {{"cluster.pools.main.gpu=h100-sxm"}, "did you mean 'h100-sxm-80gb'?"},
      {{"cluster.pools.main.gpu=a100"}, "did you mean 'a100-pcie-80gb' or 'a100-sxm-80gb' or"},
      {{"framework=megatron-cor"}, "did you mean 'megatron-core'?"},
      {{"schedule=1F1B"}, "did you mean '1f1b'?"},
      {{"cluster.pools.mian.nodes=2"}, "did you mean 'main'?"},
      {{"cluster.pools.main.nic.rate=400"},
       "cluster.pools.main.nic.rate: got '400'; expected a bandwidth with its unit"},
      {{"cluster.pools.main.nic.rate=400 GiB"}, "such as 400 Gb/s"},
      {{"cluster.pools.main.nic.rate=0 Gb/s"}, "a positive bandwidth"},
      {{"cluster.pools.main.nodes=0"}, "a whole number from 1"},
      {{"cluster.pools.main.nodes=1000000"}, "the limit is 1048576"},
      {{"seq_len=-1"}, "got '-1'"},
      {{"tp=2.5"}, "got '2.5'"},
      {{"jitter=.nan"}, "a number from 0 to 1"},
      {{"sequence_parallel=maybe"}, "true or false"},
      {{"model=qwen2.5-7b", "tp=8"}, "8 does not divide the 28 heads; use 4"},
      {{"tp=4", "pp=3"}, "use 2 or 4"},
      {{"dp=8"}, "is 16; use that"},
      {{"global_batch=70"}, "use 64 or 80"},
      {{"micro_batch=3"}, "use 2 or 4"},
      {{"pp=16", "virtual_stages=4"}, "use at most 2"},
      {{"pp=2", "stage_layers=[16, 15]"}, "adds up to 31"},
      {{"ep=2"}, "the model has no experts"},
      {{"model=mixtral-8x7b", "ep=16"}, "use 8"},
      {{"gpus=17"}, "the cluster has 16"},
      {{"pool=other"}, "there is no pool 'other'"},
      {{"cluster.pools.main.gpu=a100-sxm-80gb", "precision=fp8"}, "has no fp8 rate"},
      {{"cluster.pools=[{nodes: 2, gpu: t4}]"}, "this pool has no network"},
      {{"cluster.fabric.oversubscription=2"}, "needs nodes_per_leaf"},
      {{"offload.parameters=1"}, "set zero: 3"},
      {{"lengths.mean=5000"}, "no sequence is longer than seq_len"},
      {{"stage_orders=[F0 B0]"}, "set schedule: custom"},
      {{"global_batch=16000000", "pp=16"}, "the limit is 4,000,000"},
      {{"profiles=[{gpus: {t4: {sustaned: 1}}}]"}, "did you mean 'sustained'?"},
      {{"profiles=[{format: 3}]"}, "upgrade Rehearse"},
  };
  for (const auto& [settings, message] : cases)
    CHECK(refusal([settings = settings] { small(settings); }) == Containing{message});
  CHECK(refusal_of({"tp"}) == Containing{"expected KEY=VALUE"});
}

TEST_CASE("nesting and aliases have limits") {
  CHECK(refusal_of_text(std::string(100, '[')) == Containing{"nested more than 32 deep"});
  std::string bomb = "a0: &a0 [x, x, x, x, x, x, x, x]\n";
  for (int level = 1; level < 12; ++level)
    bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}]\n", level, level - 1);
  CHECK(refusal_of_text(bomb) == Containing{"counting aliases"});
  CHECK(refusal_of_text("a: &a [*a]") == Containing{"an alias refers to the block that holds it"});
  CHECK(parse_yaml("a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}", "s").find("b")->children.size() == 2);
}

TEST_CASE("what has no effect, or no measurements, gets a note") {
  CHECK(small_notes_of({"sequence_parallel=true"}) ==
        Containing{"training.sequence_parallel has no effect, because tp is 1."});
  CHECK_FALSE(small_notes_of({"framework=megatron-core"}) == Containing{"no effect"});
  CHECK(small_notes_of({"schedule=dualpipe"}) ==
        Containing{"training.schedule has no effect, because pp is 1."});
  CHECK(run_small({"schedule=zbv", "virtual_stages=2"})["step_s"] == run_small()["step_s"]);
  CHECK(small_notes_of({"profiles=[{gpus: {h100: {sustained: 0.3}}}]"}) ==
        Containing{"entry gpus.h100 matches nothing"});
  CHECK(small_notes_of({"profiles=[{gpus: {t4: {sustained: 0.3}}}]"}) ==
        Containing{"The profile changes no constant"});
  CHECK(small_notes_of({"model=qwen3-vl-8b"}) == Containing{"only with training.images"});
  CHECK(small_notes_of({"cluster.pools.main.gpu=t4"}) == Containing{"simulated as fp16"});

  const Settings known{"framework=megatron-core"};
  const Settings datasheet = with(known, {"cluster.pools.main.gpu={fp16: 989 TFLOP/s, memory: 80 GiB, "
                                          "memory_bandwidth: 3 TB/s, nvlink: 450 GB/s}"});
  const auto width = [](const Settings& settings) {
    const Result result = run_small(settings);
    return result["step_high_s"] / result["step_low_s"];
  };
  CHECK(small_notes_of(datasheet) == Containing{"the GPU 'custom'"});
  CHECK(width(datasheet) > width(known));
  CHECK(width({}) > width(known));
  CHECK(width({"framework=nemo-rl-dtensor"}) > 1.01 * width({"framework=pytorch-fsdp"}));
  const auto on = [&](const std::string& gpu) { return with(known, {"cluster.pools.main.gpu=" + gpu}); };
  CHECK(small(on("a100-sxm-40gb")).as<TrainingWorkload>().job.constants.pools[0].gpu.sustained ==
        small(on("a100-sxm-80gb")).as<TrainingWorkload>().job.constants.pools[0].gpu.sustained);
  CHECK(width(on("a100-sxm-40gb")) > 1.01 * width(on("a100-sxm-80gb")));
  CHECK(width(with(known, {"method=dpo"})) > width(known));
}

TEST_CASE("every catalogue entry can be simulated") {
  for (const std::string& gpu : standard_catalogue().names(Shelf::gpus))
    CHECK(run_small({"cluster.pools.main.gpu=" + gpu})["mfu"] > 0.01);
  for (const std::string& node : standard_catalogue().names(Shelf::nodes))
    CHECK(run_small({"cluster.pools.main.node=" + node})["mfu"] > 0.01);
  for (const std::string& model : standard_catalogue().names(Shelf::models))
    CHECK(run_small({"model=" + model})["mfu"] > 0.001);
  for (const std::string& name : standard_catalogue().names(Shelf::frameworks))
    CHECK(run_small({"framework=" + name})["mfu"] > 0.01);
  for (const std::string& name : listing_names()) CHECK(listing(name).size() > 3);
}

TEST_CASE("paths are relative to the file that names them, and the resolved scenario needs none of them") {
  Scratch scratch;
  scratch.write("site/mine.yaml", R"(gpus: {big: {base: h100-sxm-80gb, memory: 200 GiB}}
nodes: {box: {base: dgx-h100, gpu: big}}
frameworks: {ours: {base: nemo, defaults: {zero: 3}}})");
  scratch.write("site/cluster.yaml", "pools: [{nodes: 1, node: box}]");
  scratch.write(
      "tiny/config.json",
      R"({"model_type": "gpt2", "n_layer": 2, "n_embd": 64, "n_head": 2, "vocab_size": 99, "n_positions": 64})");
  const std::string path = scratch.write("jobs/a.yaml", R"(catalogue: [../site/mine.yaml]
model: ../tiny
cluster: ../site/cluster.yaml
training: {framework: ours, seq_len: 64, global_batch: 32})");
  const Scenario scenario =
      Scenario(load_document(path)).with({"cluster.pools.main.nodes=2", "model.layers=3"});
  CHECK(scenario.as<TrainingWorkload>().job.cluster.pools[0].gpu.memory == 200 * kGiB);
  CHECK(scenario.as<TrainingWorkload>().job.model.name == "tiny");
  CHECK(scenario.as<TrainingWorkload>().job.model.layers == 3);
  CHECK(scenario.as<TrainingWorkload>().job.recipe.zero == 3);
  CHECK(simulate(Scenario(parse_yaml(to_yaml(scenario.resolved()), "copy")))["step_s"] ==
        simulate(scenario)["step_s"]);

  const std::string clash = scratch.write("clash.yaml", "gpus: {t4: {base: l4}}");
  CHECK(refusal_of({"catalogue=" + clash}) == Containing{"already has this name"});
  const std::string circle = scratch.write("circle.yaml", "models: {a: {base: b}, b: {base: a}}");
  CHECK(refusal_of({"catalogue=" + circle, "model=a"}) == Containing{"is its own base"});
}

TEST_CASE("advice on a misfit names the stage, and its settings do make it fit") {
  for (const Settings& settings : {Settings{"zero=0", "pp=2", "micro_batch=4"},
                                   {"model=llama-3-70b"},
                                   {"model=deepseek-v3", "cluster.pools.main.nodes=8"}}) {
    const Scenario scenario = small(settings);
    const std::string advice = simulate(scenario).misfit_reason();
    REQUIRE(advice == Containing{"Stage 0 needs"});
    REQUIRE(advice == Containing{"--set "});
    std::istringstream first_remedy(advice.substr(advice.find("--set ")));
    std::string line;
    std::getline(first_remedy, line);
    std::istringstream words(line);
    Settings remedy;
    for (std::string option, setting; words >> option >> setting && option == "--set";)
      remedy.push_back(setting);
    CHECK_MESSAGE(simulate(scenario.with(remedy)).fits(), advice);
  }
}

TEST_CASE("a setting changes one figure of a node's GPU") {
  const Gpu gpu =
      small({"cluster.pools.0.gpu.fp16=2 PFLOP/s"}).as<TrainingWorkload>().job.cluster.pools[0].gpu;
  CHECK(gpu.fp16 == 2000 * kTflops);
  CHECK(gpu.sms == 132);
}

TEST_CASE("a whole run is its steps, at the pool's price") {
  const Result result = run_small({"tokens=1e9", "cluster.pools.main.usd_per_gpu_hour=2.5"});
  CHECK(result["duration_s"] == near(3815 * result["step_s"]));
  CHECK(result["cost_usd"] == near(result["duration_s"] / 3600 * 16 * 2.5));
}

TEST_CASE("a setting that misses the items of --profile is refused") {
  Node document = small().document();
  add_profile(document, Node::scalar("p.yaml"));
  CHECK(refusal([&] { apply_setting(document, "profiles.last=q.yaml"); }) ==
        Containing{"has no item 'last'"});
}

}  // namespace rehearse::test
