#include "tests/support/imports.hpp"

// The stacks that fine-tune. Expected batches follow each one's source.
namespace rehearse::test {
namespace {

const Files& trainer_configs() {
  static const Files files{
      {"z3.json", R"({"zero_optimization": {"stage": 3, "offload_optimizer": {"device": "cpu"}},
                      "train_micro_batch_size_per_gpu": "auto"})"},
      {"fsdp.yaml",
       "distributed_type: FSDP\nnum_machines: 2\nnum_processes: 16\nmixed_precision: bf16\n"
       "fsdp_config: {fsdp_sharding_strategy: SHARD_GRAD_OP}\n"}};
  return files;
}

constexpr const char* kBatchKeys = "seq_len micro_batch dp global_batch";

TEST_CASE("TRL under DeepSpeed, with LoRA") {
  const Imported job(
      "deepspeed --num_gpus 4 sft.py --model_name_or_path Qwen/Qwen3-8B --deepspeed z3.json "
      "--per_device_train_batch_size 2 --gradient_accumulation_steps 4 --use_peft --lora_r 32 "
      "--lora_target_modules q_proj o_proj --max_length 2048 --packing --max_steps 10\n",
      {}, trainer_configs());
  CHECK(job.training(kBatchKeys) == "2048 2 4 32");
  CHECK(job.training("framework zero recompute lora_rank lora_targets lengths") ==
        "deepspeed 3 full 32 q_proj,o_proj -");
  CHECK(in(job, "training.offload", "optimizer parameters") == "1 0");
  CHECK(std::stod(job.training("tokens")) == 10 * 32 * 2048);
}

TEST_CASE("accelerate's config gives the GPUs and FSDP, and DPO's batches count both of a pair") {
  const Imported job(
      "accelerate launch --config_file fsdp.yaml dpo.py --model_name_or_path Qwen/Qwen3-8B "
      "--per_device_train_batch_size 2\n",
      {}, trainer_configs());
  CHECK(job.pool("nodes") == "2");
  CHECK(job.training(kBatchKeys) == "1024 4 16 64");
  CHECK(job.training("method zero") == "dpo 2");
}

TEST_CASE("LLaMA-Factory's config, alone and with overrides on its command") {
  const std::string config =
      "model_name_or_path: Qwen/Qwen3-8B\nstage: sft\ncutoff_len: 1024\nbf16: true\n"
      "per_device_train_batch_size: 2\ngradient_accumulation_steps: 8\n";
  const Imported alone(config);
  CHECK(alone.training(kBatchKeys) == "1024 2 8 128");
  CHECK(alone.training("lora_rank recompute") == "8 full");
  const Imported launched(
      "NNODES=2 NPROC_PER_NODE=8 llamafactory-cli train a.yaml finetuning_type=full deepspeed=z3.json\n", {},
      {{"a.yaml", config}, *trainer_configs().find("z3.json")});
  CHECK(launched.training("dp global_batch lora_rank zero") == "16 256 0 3");
}

TEST_CASE("axolotl's QLoRA, whose last value of a repeated key wins") {
  const Imported job(
      "base_model: meta-llama/Llama-3.1-8B\nadapter: qlora\nload_in_4bit: true\nlora_r: 8\nlora_r: 32\n"
      "sequence_len: 4096\nsample_packing: true\nmicro_batch_size: 2\ngradient_accumulation_steps: 4\n",
      {"cluster.pools.main.nodes=1"});
  CHECK(job.training(kBatchKeys) == "4096 2 8 64");
  CHECK(job.training("lora_rank recompute") == "32 none");
  CHECK(in(job, "training.dtypes", "frozen") == "nf4");
}

TEST_CASE("ms-swift accumulates up to a batch of 16, and has presets for DeepSpeed") {
  const Imported job(
      "NPROC_PER_NODE=4 swift sft --model Qwen/Qwen3-8B --tuner_type full --deepspeed zero2 --max_length "
      "8191 "
      "--sequence_parallel_size 1\n");
  CHECK(job.training(kBatchKeys) == "8191 1 4 16");
  CHECK(job.training("framework zero lora_rank") == "deepspeed 2 0");
  CHECK(Imported(
            "NPROC_PER_NODE=4 swift sft --model Qwen/Qwen3-8B --max_length 8191 --sequence_parallel_size 2\n")
            .training("seq_len cp dp") == "8192 2 2");
}

TEST_CASE("ms-swift's Megatron") {
  const Imported job(
      "NNODES=2 NPROC_PER_NODE=8 megatron sft --model Qwen/Qwen3-30B-A3B --tensor_model_parallel_size 2 "
      "--expert_model_parallel_size 8 --sequence_parallel true --global_batch_size 32 --max_length 8192 "
      "--packing true\n");
  CHECK(job.training(kBatchKeys) == "8192 1 8 32");
  CHECK(job.training("tp ep etp sequence_parallel zero recompute") == "2 8 1 true 1 selective");
}

TEST_CASE("a pack of ms-swift holds both sequences of its pairs") {
  const std::string command =
      "NPROC_PER_NODE=8 swift rlhf --rlhf_type dpo --model Qwen/Qwen3-8B --max_length 4096 ";
  CHECK(Imported(command).training("micro_batch global_batch") == "2 32");
  CHECK(Imported(command + "--packing true").training("micro_batch global_batch") == "1 16");
}

TEST_CASE("a schedule of Megatron's batch gives its last size") {
  CHECK(Imported("python pretrain_gpt.py --num-layers 2 --hidden-size 64 --num-attention-heads 2 "
                 "--seq-length 64 --vocab-size 128 "
                 "--micro-batch-size 1 --step-batch-size-schedule '0:384 200B:768'\n")
            .training("global_batch") == "768");
}

TEST_CASE("NeMo RL's SFT and DPO") {
  const std::string policy =
      "policy: {model_name: qwen3-8b, train_global_batch_size: 64, train_micro_batch_size: 2,\n"
      "  max_total_sequence_length: 2048}\ncluster: {num_nodes: 1, gpus_per_node: 8}\n";
  CHECK(Imported("sft: {max_num_steps: 5}\n" + policy).training("method micro_batch global_batch") ==
        "next-token 2 64");
  CHECK(Imported("dpo: {max_num_steps: 5}\n" + policy).training("method micro_batch global_batch") ==
        "dpo 4 128");
}

TEST_CASE("the supervised trainers of OpenRLHF, AReaL, slime and verl") {
  for (const char* text :
       {"deepspeed --num_gpus 8 --module openrlhf.cli.train_sft --model.model_name_or_path Qwen/Qwen3-8B "
        "--train.batch_size 64 --data.max_len 4096\n",
        "actor: {path: Qwen/Qwen3-8B, backend: 'fsdp:d8'}\ntrain_dataset: {batch_size: 64, max_length: "
        "4096}\n",
        "python3 train.py --loss-type sft_loss --hf-checkpoint /m/Qwen3-8B --rollout-batch-size 64 "
        "--use-dynamic-batch-size --max-tokens-per-gpu 4096\n",
        "torchrun --nproc_per_node 8 -m verl.trainer.sft_trainer model.path=Qwen/Qwen3-8B "
        "data.train_batch_size=64 data.max_length=4096\n"})
    CHECK_MESSAGE(Imported(text).training("seq_len dp global_batch") == "4096 8 64", std::string(text));
}

TEST_CASE("Megatron's recipe and Megatron Bridge's dump equal the command") {
  const Settings nodes{"cluster.pools.main.nodes=2"};
  const std::string keys = "seq_len micro_batch global_batch tp dp zero precision";
  const Imported command(megatron_command("--tensor-model-parallel-size 2 --use-distributed-optimizer"));
  const Imported recipe(
      "MODEL_ARGS:\n  --num-layers: 24\n  --hidden-size: 2048\n  --num-attention-heads: 16\n  --seq-length: "
      "2048\n"
      "  --micro-batch-size: 2\n  --global-batch-size: 64\n  --vocab-size: 50257\n  --bf16: true\n"
      "  --tensor-model-parallel-size: 2\n  --use-distributed-optimizer: true\n",
      nodes);
  const Imported dump(
      "_target_: megatron.bridge.training.config.ConfigContainer\n"
      "model: {num_layers: 24, hidden_size: 2048, num_attention_heads: 16, seq_length: 2048, vocab_size: "
      "50432,\n"
      "  bf16: true, tensor_model_parallel_size: 2}\noptimizer: {use_distributed_optimizer: true}\n"
      "train: {micro_batch_size: 2, global_batch_size: 64}\n",
      nodes);
  CHECK(command.training(keys) == "2048 2 64 2 8 1 bf16");
  for (const Imported* job : {&recipe, &dump}) {
    CHECK(job->training(keys) == command.training(keys));
    CHECK(job->model("layers hidden ffn_hidden vocab") == command.model("layers hidden ffn_hidden vocab"));
  }
}

TEST_CASE("a stack that is not read is refused by its name") {
  for (const auto& [text, stack] : std::map<std::string, std::string>{
           {"tune run --nproc_per_node 4 full_finetune_distributed --config llama3/8B_full\n", "torchtune"},
           {"python3 -m verl.trainer.main worker.actor.model.model_path=Qwen/Qwen3-8B\n", "EasyR1"},
           {"python train_rl.py --num-layers 2 --hidden-size 64 --perform-rl-step\n", "Megatron-RL"},
           {"pipe_parallel_size: 1\nnum_layers: 12\nhidden_size: 768\n", "GPT-NeoX"}})
    CHECK(import_refusal(text) == Containing{" of " + stack + ", which is not read"});
}

TEST_CASE("DeepSpeed's config may have comments, but no unknown device; YAML may have no tabs") {
  const std::string command =
      "deepspeed sft.py --model_name_or_path Qwen/Qwen3-8B --max_steps 9 --deepspeed ";
  CHECK(Imported(command + "a.json", {},
                 {{"a.json", "// Mine.\n{\"zero_optimization\": {\"stage\": 2} // Two.\n}"}})
            .training("zero") == "2");
  CHECK(
      import_refusal(
          command + "a.json", {},
          {{"a.json", R"({"zero_optimization": {"stage": 2, "offload_optimizer": {"device": "cpus"}}})"}}) ==
      Containing{"got 'cpus'"});
  CHECK(import_refusal(command + "a.yaml", {}, {{"a.yaml", "zero_optimization:\n\tstage: 2\n"}}) ==
        Containing{"a.yaml:2: YAML cannot be indented with tabs"});
}

TEST_CASE("an unknown model's message says how to give its config") {
  CHECK(import_refusal("base_model: ourlab/mine-7b\nsequence_len: 512\n") ==
        Containing{"config.json`, and add --set model=PATH"});
}

TEST_CASE("a scenario leaves out what its framework has anyway") {
  const Imported job(megatron_command(
      "--use-distributed-optimizer --tensor-model-parallel-size 1 --pipeline-model-parallel-size 2"));
  CHECK(job.training("zero tp pp precision") == "1 1 2 bf16");
  CHECK(job.yaml == Containing{"pp: 2"});
  for (const char* key : {"zero:", " tp:", "precision:"})
    CHECK_MESSAGE(job.yaml.find(key) == std::string::npos, job.yaml);
}

}  // namespace
}  // namespace rehearse::test
