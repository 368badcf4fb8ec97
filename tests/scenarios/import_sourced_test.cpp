#include "tests/support/imports.hpp"

namespace rehearse::test {
namespace {

constexpr const char* kSiteSettings = "TP=8; PP=4; GBS=1024; USE_FP8=1\n";

std::string with_defaults(const std::string& before) {
  return before + "\nif [ \"$USE_FP8\" = 1 ]; then EXTRA=\"--fp8-format hybrid\"; else EXTRA=\"\"; fi\n" +
         megatron_command(
             "--global-batch-size ${GBS:-128} --tensor-model-parallel-size ${TP:-1} "
             "--pipeline-model-parallel-size ${PP:-1} --use-distributed-optimizer $EXTRA",
             "torchrun --nproc_per_node 8 --nnodes 8");
}

std::string layout_after(const std::string& before, const Files& files = {{"env.sh", kSiteSettings}}) {
  return Imported(with_defaults(before), {}, files).training("tp pp global_batch precision");
}

TEST_CASE("a sourced file beside the script is read, however the script finds it") {
  for (const char* line : {
           "source ./env.sh",
           ". env.sh argument",
           R"sh(source "$(dirname "$0")/env.sh")sh",
           "source `dirname $0`/env.sh",
           "source ${0%/*}/env.sh",
           R"sh(D=$(cd -- "$(dirname -- "${BASH_SOURCE[0]}")" &> /dev/null && pwd); . "${D}/env.sh")sh",
           "source $(dirname $(readlink -f $0))/env.sh",
           "[ -f env.sh ] && source env.sh",
           "if [ ! -f env.sh ]; then exit 1; else source $PWD/env.sh; fi",
           "source ${SCRIPT_DIR}/env.sh",
           "source /no/such/folder/env.sh",
       })
    CHECK_MESSAGE(layout_after(line) == "8 4 1024 fp8", line);
}

TEST_CASE("sourced files may source others, also in a circle, and may return") {
  CHECK(layout_after("source sub/a.sh",
                     {{"sub/a.sh", "source $(dirname $BASH_SOURCE)/b.sh; source job; PP=2"},
                      {"sub/b.sh", "source sub/a.sh; TP=4; return 0; GBS=8"}}) == "4 2 128 bf16");
  CHECK(Imported("source all.sh\n", {}, {{"all.sh", megatron_command()}}).model("layers") == "24");
  CHECK(in(Imported("source env.sh\n" + verl_command("@rollout.n=${TP:-1}"), {}, {{"env.sh", kSiteSettings}}),
           "rl", "rollouts_per_prompt") == "8");
}

TEST_CASE("variables are set, and stay set, as a shell does it") {
  const Files files{{"env.sh", "TP=8"}, {"conf/env.sh", "TP=2"}, {".env", "# Site.\nTP=4"}};
  const auto script = [](const std::string& line) {
    return line + "\n" + megatron_command("--tensor-model-parallel-size ${TP:-1}");
  };
  for (const auto& [line, tp] :
       std::map<std::string, std::string>{{"cd conf; source env.sh", "2"},
                                          {"pushd conf; popd; . ./env.sh", "8"},
                                          {"D=$(dirname $0); cd conf; source $D/env.sh", "8"},
                                          {"source $ROOT/conf/env.sh", "2"},
                                          {"time source env.sh", "8"},
                                          {"export $(grep -v '^#' .env | xargs)", "4"},
                                          {"eval \"$(cat env.sh)\"", "8"},
                                          {"(source env.sh)", "1"},
                                          {"source env.sh | tee log", "1"},
                                          {"TP=2; TP=8 echo hi; TP=4 ls", "2"},
                                          {"TP=2; let TP=TP*4", "8"},
                                          {"printf -v TP %d 8", "8"},
                                          {"TP=1; (( TP *= 3 )); ((TP++))", "4"}})
    CHECK_MESSAGE(Imported(script(line), {}, files).training("tp") == tp, line);
  for (const char* line : {"TP=2; read -r TP < tp.txt", "printf -v TP %x 8", "eval $(python sizes.py)"})
    CHECK_MESSAGE(import_refusal(script(line)) == Containing{"--set training.tp="}, std::string(line));
}

TEST_CASE("the GPU that a script asks Slurm for is the scenario's") {
  for (const std::string request : {"--gres=gpu:a100:8", "--constraint=a100"}) {
    CHECK(Imported("#SBATCH " + request + "\n" + megatron_command()).scenario().cluster().pools[0].gpu.name ==
          "a100-sxm-80gb");
    CHECK(Imported("#SBATCH " + request + "\n" + verl_command("")).scenario().cluster().pools[0].gpu.name ==
          "a100-sxm-80gb");
  }
}

TEST_CASE("Hydra's deletion of a setting counts") {
  CHECK(in(Imported(verl_command("trainer.total_training_steps=3 ~trainer.total_training_steps")), "rl",
           "steps") == "10");
}

TEST_CASE("a default that a missing file may have replaced is asked for") {
  const std::string text = with_defaults("source ./env.sh");
  CHECK(import_refusal(text) == Containing{"what env.sh (not beside the script) makes of $TP"});
  Settings given;
  for (const std::string key : {"training.tp", "training.pp", "training.global_batch"}) {
    CHECK(import_refusal(text, given) == Containing{"--set " + key + "="});
    given.push_back(key + (key == "training.global_batch" ? "=128" : "=2"));
  }
  CHECK(import_refusal(text, given) == Containing{"--set training.precision="});
  CHECK(Imported(text, with(given, {"training.precision=fp8"})).training("tp precision") == "2 fp8");
  CHECK(import_refusal("source env.sh\n" + verl_command("@rollout.n=${N:=4}")) ==
        Containing{"--set rl.rollouts_per_prompt="});
}

TEST_CASE("a missing file may replace what was assigned before it, but not after it") {
  const std::string launch = megatron_command("--tensor-model-parallel-size $TP");
  CHECK(import_refusal("TP=2; source env.sh\n" + launch) == Containing{"--set training.tp="});
  const Imported later("source env.sh; TP=2\n" + launch);
  CHECK(later.training("tp") == "2");
  CHECK(later.unused == Notes{"env.sh (line 1): it is not beside the script, so it is not read."});
  CHECK(layout_after("eval \"$(conda shell.bash hook)\"; source ~/.bashrc; source "
                     "$CONDA/etc/profile.d/conda.sh; . venv/bin/activate") == "1 1 128 bf16");
}

TEST_CASE("a file outside the script's folder is not read") {
  Scratch elsewhere;
  const std::string text = with_defaults("source " + elsewhere.write("env.sh", kSiteSettings));
  CHECK(import_refusal(text, {}, {{"env.sh", "TP=2"}}) == Containing{"--set training.tp="});
}

}  // namespace
}  // namespace rehearse::test
