#include "scenarios/rl/workload.hpp"
#include "tests/support/imports.hpp"

namespace rehearse::test {
namespace {

/// Small, so that all of its steps are quick to simulate too.
std::string short_verl_job(const std::string& more) {
  return verl_command("data.train_batch_size=16 data.max_response_length=256 " + more);
}

TEST_CASE("an imported job keeps its real length") {
  const auto steps = [](const std::string& text, const Settings& settings = {}) {
    return in(Imported(text, settings), "rl", "steps");
  };
  CHECK(steps(verl_command("trainer.total_training_steps=1000")) == "1000");
  CHECK(steps(verl_command("trainer.total_epochs=3 data.train_max_samples=6500")) == "303");
  CHECK(steps(verl_command("trainer.total_epochs=3"), {"rl.dataset_prompts=640"}) == "30");
  CHECK(steps("+ " + verl_command("") + "Total training steps: 435\n") == "435");
  const std::string nemo = "policy: {model_name: qwen3-8b}\ngrpo: {max_num_epochs: 2, max_num_steps: ";
  CHECK(steps(nemo + "5000}") == "5000");
  CHECK(steps(nemo + "1000000}", {"rl.dataset_prompts=3200"}) == "200");
  CHECK(Imported(nemo + "1000000}").yaml == Containing{"THE LENGTH OF THE RUN IS UNKNOWN"});
  CHECK(Imported(megatron_command("--train-tokens 1000000000 --train-iters 10")).training("tokens") ==
        "1310720");
  CHECK(Imported("[model]\nflavor = '8B'\n", {"training.global_batch=64"}).training("tokens") ==
        "1310720000");
}

TEST_CASE("a run of 1,000 steps reports the time and cost of 1,000") {
  const Result result = simulate(Imported(short_verl_job("trainer.total_training_steps=1000")).scenario());
  CHECK(result["step_count"] == 1000);
  CHECK(result["rollouts_trained"] == 1000 * 16 * 8);
  CHECK(result["duration_s"] == near(1000 * result["step_s"]));
  CHECK(result["gpu_hours"] == near(8 * result["duration_s"] / 3600));
  CHECK(fmt::format("{}", fmt::join(result.notes, " ")) == Containing{"50 of the 1000 steps were simulated"});
}

TEST_CASE("sampled steps give the totals of simulating every step") {
  const Imported job(short_verl_job("trainer.total_training_steps=150"));
  const Settings apart{"rl.placement=disaggregated", "rl.rollout.gpus=4", "rl.train.gpus=4"};
  for (const Settings& settings : std::vector<Settings>{
           {},
           {"rl.validation={every: 60, prompts: 4000}"},
           {"rl.response_tokens.final_mean=200"},
           {"rl.budget=dapo"},
           with(apart, {"rl.mode=one_step_off"}),
           with(apart, {"rl.mode=async", "rl.staleness=2", "rl.validation={every: 7, prompts: 64}"}),
       }) {
    const Result sampled = simulate(job.scenario(with(settings, {"rl.sampled_steps=30"})));
    const Result whole = simulate(job.scenario(with(settings, {"rl.sampled_steps=null"})));
    for (const char* name :
         {"duration_s", "step_s", "cost_usd", "energy_kwh", "flops.rollout", "flops.update",
          "generated_tokens", "rollouts_generated", "gpu_seconds.rollout", "utilization"})
      CHECK_MESSAGE(sampled[name] == near(whole[name], 0.05), name, " with ",
                    fmt::format("{}", fmt::join(settings, " ")));
    CHECK(sampled["rollouts_trained"] == whole["rollouts_trained"]);
    CHECK(sampled["gpus"] == 8);
    CHECK(sampled["rollouts_started"] ==
          sampled["rollouts_trained"] + sampled["rollouts_dropped"] + sampled["rollouts_in_flight"]);
  }
}

TEST_CASE("steps that depend on those before them are all simulated") {
  const Imported job(short_verl_job("trainer.total_training_steps=150"));
  CHECK(job.scenario().as<RlWorkload>().job.recipe.simulated_steps() == 50);
  CHECK(job.scenario({"rl.learning=true", "rl.dataset_prompts=99"})
            .as<RlWorkload>()
            .job.recipe.simulated_steps() == 150);
  CHECK(job.scenario({"rl.placement=disaggregated", "rl.rollout.gpus=4",
                      "reliability.failures_per_1000_node_days=5"})
            .as<RlWorkload>()
            .job.recipe.simulated_steps() == 150);
}

TEST_CASE("a guess is noted until its key is changed") {
  const Imported job(short_verl_job(""));
  const auto notes = [&](const Settings& settings) {
    return fmt::format("{}", fmt::join(job.scenario(settings).notes(), " "));
  };
  for (const auto& [guess, change] : {std::pair("LENGTHS ARE A GUESS", "rl.response_tokens.mean=99"),
                                      {"LENGTHS ARE A GUESS", "rl.response_tokens=99"},
                                      {"RUN IS UNKNOWN", "rl.steps=99"},
                                      {"dgx-h100 nodes are assumed", "cluster.pools.main.node=dgx-a100"},
                                      {"the shape of qwen2.5-7b", "model=qwen3-8b"}}) {
    CHECK(notes({"seed=2"}) == Containing{guess});
    CHECK(notes({change}).find(guess) == std::string::npos);
  }
  CHECK(Scenario(job.resolved).notes().front() == Containing{"LENGTHS ARE A GUESS"});
}

TEST_CASE_FIXTURE(Scratch, "guesses reach the notes of every kind of result") {
  write("job.sh", short_verl_job("trainer.total_training_steps=2"));
  REQUIRE(run("rehearse import job.sh > job.yaml").exit_code == 0);
  for (const std::string command : {
           "run job.yaml --json",
           "explain job.yaml --json",
           "search job.yaml --free rollout.tp --json",
           "compare job.yaml --vary rl.rollout.tp=1,2 --seeds 2 --json",
           "sweep job.yaml --vary seed=1,2 --out r.h5 >log && rehearse report r.h5 --out page && cat page",
       })
    CHECK_MESSAGE(run("rehearse " + command).out.find("LENGTHS ARE A GUESS") != std::string::npos, command);
}

}  // namespace
}  // namespace rehearse::test
