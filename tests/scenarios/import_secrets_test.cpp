#include <boost/algorithm/string/predicate.hpp>

#include "tests/support/imports.hpp"

// Every value that the import does not use holds the word `canary`.
namespace rehearse::test {
namespace {

constexpr const char* kSecretPreamble = R"sh(#!/bin/bash
#SBATCH --comment=canary --mail-user canary@example.org -Acanary
# canary
export HF_TOKEN=hf_canary NCCL_IB_HCA=canary
KEY=$(curl -H "Authorization: canary" https://user:canary@example.org/canary)
source ./tokens.sh
source /canary/bin/activate
echo canary | login --password canary
)sh";

const Files& secret_files() {
  static const Files files{{"tokens.sh", "export WANDB_API_KEY=canary; MORE='--more canary'\n"}};
  return files;
}

std::string megatron_with_secrets(const std::string& more = "") {
  return kSecretPreamble +
         megatron_command(
             "--hf-token $HF_TOKEN --a=canary --b -canary --c=--canary --d:canary --e 'x --canary' $MORE "
             "--f $WANDB_API_KEY canary --hook https://user:canary@example.org/?k=canary "
             "--spec canary --cuda-graph-impl local --optimizer canary --lr canary $(cat canary) "
             "${KEY/canary/canary} $((canary ? 1 : 2)) `echo canary` " +
                 more,
             "TOKEN=canary docker run -ecanary --env X=canary torchrun --nproc_per_node 8 --id canary");
}

std::string verl_with_secrets(const std::string& more = "") {
  return kSecretPreamble +
         std::string(R"(ray job submit --runtime-env-json '{"k": "canary"}' --key canary.a=b -- )") +
         verl_command(
             "@model.path=https://example.org/canary/Qwen2.5-7B?token=canary +a.token=$HF_TOKEN "
             "+ray_kwargs.env_vars.KEY=$WANDB_API_KEY +b='{c: canary, d: [canary]}' +e='{canary}' canary "
             "reward_model.sandbox_fusion.url=https://canary '+f.g=${oc.env:KEY,canary}' canary.canary== "
             "--config-name canary --token canary.b=c @rollout.name=canary $(cat canary) plain=canary " +
             more);
}

constexpr const char* kTomlWithSecrets = R"(# canary
[model]
flavor = "8B"
hf_assets_path = "/canary"
converters = ["canary"]
[optimizer]
name = "canary"
[mine]
keys = ["canary", {a = "canary"}]
)";

constexpr const char* kYamlWithSecrets = R"(defaults: https://user:canary@example.org/canary/base.yaml
grpo: {max_num_steps: 2, mine: canary}
logger: {wandb: {key: canary}}
policy:
  model_name: https://user:canary@example.org/Qwen3-8B
  keys: [canary, {a: canary}]
  other: ${oc.env:KEY,canary}
  generation: {backend: canary}
)";

constexpr const char* kMegatronLogWithSecrets = R"(using token canary ... done
  hidden_size ........ 2048
  micro_batch_size ... 1
  num_attention_heads ... 16
  num_layers ......... 24
  seq_length ......... 2048
  spec ............... canary
  tokenizer_model .... /canary/llama-2/tokenizer.model
  wandb_api_key ...... canary
)";

constexpr const char* kVerlLogWithSecrets =
    R"(+ python3 -m verl.trainer.main_ppo actor_rollout_ref.rollout.n=2 +a.token=canary
{'actor_rollout_ref': {'model': {'path': '/canary/Qwen2.5-7B'}},
 'custom_reward_function': {'path': 'canary'},
 'ray_kwargs': {'env_vars': {'HF_TOKEN': 'canary'}}}
)";

void check_no_secret(const std::string& shown) { CHECK_MESSAGE(!boost::icontains(shown, "canary"), shown); }

TEST_CASE("no value that an import does not use is in its output") {
  for (const std::string& text : Settings{megatron_with_secrets(), verl_with_secrets(), kTomlWithSecrets,
                                          kYamlWithSecrets, kMegatronLogWithSecrets, kVerlLogWithSecrets})
    check_no_secret(Imported(text, {}, secret_files()).yaml);
}

TEST_CASE("no such value is in a refusal") {
  const std::string toml = kTomlWithSecrets;
  const std::string yaml = kYamlWithSecrets;
  for (const std::string& text : Settings{
           megatron_with_secrets("--num-layers 24 canary"),
           megatron_with_secrets("--swiglu canary"),
           megatron_with_secrets("--normalization RMSNorm canary"),
           megatron_with_secrets("--num-layers $KEY"),
           megatron_with_secrets("--num-layers ${HF_TOKEN/canary/1}"),
           megatron_with_secrets("--num-experts 8 --moe-layer-freq [1]*24 canary"),
           megatron_with_secrets("--x 'canary"),
           "python /canary/pretrain_bert.py --num-layers 2",
           "source /canary/$(echo canary).sh; source canary\n" +
               megatron_command("--num-layers ${N:-canary}"),
           "policy: {model_name: 'https://user:canary@example.org'}",
           "K=canary; source gone.sh; eval \"" + megatron_command("--num-layers $K") + "\"",
           verl_with_secrets("@model.path=/canary/mine?token=canary"),
           verl_with_secrets("'@rollout.n=${secret:canary}'"),
           toml + "token = tcanary\n",
           toml + "token = 0canary\n",
           yaml + "token: *canary\n",
           yaml + "token: \"\\Ucanary\"\n",
           yaml + "cluster: {num_nodes: '${secret:canary}'}\n",
       }) {
    const std::string message = import_refusal(text, {}, secret_files());
    CHECK_MESSAGE(message == Containing{"job"}, text);
    check_no_secret(message);
  }
  const std::string broken = import_refusal(megatron_with_secrets(), {}, {{"tokens.sh", "A='canary"}});
  CHECK(broken == Containing{"job:6: tokens.sh cannot be read"});
  check_no_secret(broken);
}

TEST_CASE("a key that stands where a name should, or is glued to a value, is not shown") {
  const std::string key = "hf_QWcanary7Zx2Lm9";
  check_no_secret(Imported(megatron_command("--api-key --" + key)).yaml);
  check_no_secret(Imported(verl_command("'+a.keys={" + key + ": admin}'")).yaml);
  check_no_secret(Imported(verl_command("@model.path=/m/Qwen2.5-7B:" + key)).yaml);
  const Imported glued(megatron_command("--tensor-model-parallel-size 2\\\n--token=" + key));
  CHECK(glued.training("tp") == "2");
  check_no_secret(glued.yaml);
}

TEST_CASE_FIXTURE(Scratch, "no such value reaches the terminal, a result file or a page") {
  write("tokens.sh", secret_files().at("tokens.sh"));
  write("job.sh", verl_with_secrets("trainer.total_training_steps=2"));
  const Outcome outcome =
      run("rehearse import job.sh > job.yaml && rehearse run job.yaml --out r.h5 && rehearse export r.h5 && "
          "rehearse report r.h5 --out r.html");
  REQUIRE(outcome.exit_code == 0);
  CHECK(outcome.err == Containing{"a.token (line 11)"});
  check_no_secret(outcome.out + outcome.err);
  CHECK(run("grep -il canary job.yaml r.h5 r.html").out.empty());
}

}  // namespace
}  // namespace rehearse::test
