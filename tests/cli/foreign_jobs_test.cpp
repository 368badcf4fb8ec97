#include <nlohmann/json.hpp>

#include "tests/support/imports.hpp"

// Commands that take another program's job in place of a scenario.
namespace rehearse::test {
namespace {

nlohmann::json answer_of(const Outcome& outcome) {
  REQUIRE_MESSAGE(outcome.exit_code == 0, outcome.err);
  return nlohmann::json::parse(outcome.out);
}

TEST_CASE_FIXTURE(Scratch, "a job runs as its imported scenario does") {
  write("job.sh", megatron_command("--tensor-model-parallel-size $TP --pipeline-model-parallel-size $1"));
  const nlohmann::json direct = answer_of(run("rehearse run job.sh --json --env TP=2 -- 4"));
  CHECK(direct.at("step_s") ==
        answer_of(run("rehearse import job.sh --env TP=2 -- 4 | rehearse run --json -- -")).at("step_s"));
  CHECK(direct.at("notes").dump() == Containing{"does not name the hardware"});
  CHECK(run("rehearse explain job.sh --env TP=2 -- 4").out == Containing{"tp 2, pp 4"});
  CHECK(run("rehearse run llama-3-70b -- 4").err == Containing{"are for another program's job"});
}

TEST_CASE_FIXTURE(Scratch, "the edits that a search prints turn the job into its winner") {
  for (const std::string& job : Settings{
           megatron_command(
               "--num-layers 70 --hidden-size 4096 --vocab-size 51200 --tensor-model-parallel-size 8 \"$@\""),
           "NPROC_PER_NODE=8 megatron sft --model Qwen/Qwen3-8B --tensor_model_parallel_size 8 "
           "--packing true --max_length 4096 \"$@\"\n",
           verl_command("@model.path=Qwen/Qwen3-0.6B trainer.total_training_steps=2 "
                        "data.max_response_length=256 @rollout.tensor_model_parallel_size=8 $*")}) {
    write("job.sh", job);
    const nlohmann::json best = answer_of(run("rehearse search job.sh --json")).at("best");
    std::string edits;
    for (const std::string line : best.at("edits")) edits += " " + line.substr(0, line.find("  #"));
    CAPTURE(edits);
    REQUIRE(!edits.empty());
    CHECK(answer_of(run("rehearse run job.sh --json --" + edits)).at("step_s") == best.at("step_s"));
  }
}

TEST_CASE_FIXTURE(Scratch,
                  "edits to a config name their files, and say if they change more than was searched") {
  write("ds.json", R"({"zero_optimization": {"stage": 3}})");
  write(
      "job.yaml",
      "model_name_or_path: Qwen/Qwen3-1.7B\nstage: sft\ncutoff_len: 1024\nbf16: true\ndeepspeed: ds.json\n");
  const std::string answer = run("rehearse search job.yaml").out;
  CHECK(answer == Containing{"  # ds.json, line 1\n"});
  CHECK(answer == Containing{"enable_liger_kernel: true\n"});
  CHECK(answer == Containing{"change more than the searched keys, so a step takes"});
}

}  // namespace
}  // namespace rehearse::test
