#include "tests/support/imports.hpp"

namespace rehearse::test {
namespace {

constexpr const char* kLog = R"([default0]:------------------------ arguments ------------------------
[default0]:  accumulate_allreduce_grads_in_fp32 .............. False
[default0]:  attention_backend ............................... AttnBackend.flash
[default0]:  bias_gelu_fusion ................................ False
[default0]:  cp_comm_type .................................... ['a2a']
[default0]:  context_parallel_size ........................... 2
 0:   cross_entropy_loss_fusion ....................... True
 0:   ddp_bucket_size ................................. None
 0:   fp8 ............................................. None
 0:   global_batch_size ............................... 64
 0:   group_query_attention ........................... False
 0:   hidden_size ..................................... 2048
 0:   img_h ........................................... 224
 0:   micro_batch_size ................................ 1
 0:   num_attention_heads ............................. 16
 0:   num_experts ..................................... None
 0:   num_layers ...................................... 24
 0:   num_query_groups ................................ 1
 0:   padded_vocab_size ............................... None
 0:   params_dtype .................................... torch.bfloat16
 0:   pipeline_model_parallel_size .................... 2
 0:   seq_length ...................................... 4096
 0:   transformer_impl ................................ transformer_engine
 0:   virtual_pipeline_model_parallel_size ............ 3
 0:   world_size ...................................... 32
 0: -------------------- end of arguments ---------------------
 0:  > padded vocab (size: 50257) with 47 dummy tokens (new size: 50304)
)";

TEST_CASE("a plain Megatron command gets Megatron's defaults, not the catalogue's") {
  const Imported job(megatron_command("--tensor-model-parallel-size 2 --lr 1e-4 --train-iters 1000"));
  CHECK(job.model("layers hidden ffn_hidden vocab learned_positions") == "24 2048 8192 50432 2048");
  CHECK(job.model("gated_mlp tied_embeddings qkv_bias mlp_bias norm") == "false true true true layer");
  CHECK(job.training("tp dp zero sequence_parallel dp_overlap tp_overlap") == "2 8 0 false false false");
  CHECK(job.training("precision fp32_grad_accum recompute tokens") == "bf16 true none 131072000");
  CHECK(job.pool("name nodes gpus_per_node") == "main 2 8");
  CHECK(job.unused.empty());
  CHECK(job.yaml == Containing{"dgx-h100 nodes are assumed"});
}

TEST_CASE("Megatron's flags give the model's shape") {
  const Imported llama(
      megatron_command("--swiglu --group-query-attention --num-query-groups 4 --disable-bias-linear "
                       "--untie-embeddings-and-output-weights --position-embedding-type rope "
                       "--window-size 127,0 --window-attn-skip-freq 4"));
  CHECK(llama.model("ffn_hidden kv_heads tied_embeddings mlp_bias learned_positions") ==
        "5440 4 false false 0");
  CHECK(llama.model("sliding_window sliding_layers") == "128 18");

  const Imported moe(megatron_command(
      "--num-experts 16 --moe-ffn-hidden-size 512 --moe-layer-freq '([0]*3+[1]*21)' "
      "--moe-shared-expert-intermediate-size 1024 --multi-latent-attention --kv-lora-rank 256 "
      "--mtp-num-layers 1 --expert-model-parallel-size 8 --moe-token-dispatcher-type flex"));
  CHECK(moe.model("experts top_k dense_layers shared_experts mla") == "16 2 3 2 0,256,128,64,128");
  CHECK(moe.training("ep mtp dispatch") == "8 1 deepep");
}

TEST_CASE("Megatron's ways to split a pipeline") {
  const auto split = [](const std::string& flags) {
    return Imported(megatron_command("--pipeline-model-parallel-size 4 " + flags))
        .training("virtual_stages pp_overlap stage_layers");
  };
  CHECK(split("") == "1 false -");
  CHECK(split("--num-layers-per-virtual-pipeline-stage 2") == "3 true -");
  CHECK(split("--num-virtual-stages-per-pipeline-rank 2 --no-overlap-p2p-communication") == "2 false -");
  CHECK(split("--decoder-last-pipeline-num-layers 3") == "1 false 7,7,7,3");
  CHECK(split("--num-layers 23 --account-for-loss-in-pipeline-split") == "1 false 6,6,6,5");
  CHECK(split("--pipeline-model-parallel-layout 'Et*4|(ttt|)*6tt,L'") == "2 true 4,3,3,3,3,3,3,2");
}

TEST_CASE("Megatron's techniques") {
  CHECK(Imported(
            megatron_command(
                "--use-distributed-optimizer --overlap-grad-reduce --num-distributed-optimizer-instances 2"))
            .training("zero dp_overlap prefetch shard_size") == "1 true false 8");
  CHECK(Imported(megatron_command("--use-megatron-fsdp --data-parallel-sharding-strategy optim_grads"))
            .training("zero") == "2");
  CHECK(Imported(megatron_command(
                     "--recompute-granularity full --recompute-method block --recompute-num-layers 5"))
            .training("recompute recompute_layers") == "full 5");
  CHECK(Imported(megatron_command(
                     "--fp8-format hybrid --grad-reduce-in-bf16 --cuda-graph-impl local --optimizer muon"))
            .training("precision fp32_grad_accum cuda_graphs optimizer") == "fp8 false true muon");
}

TEST_CASE("Megatron's choice of attention, and Muon's shards") {
  const Imported engine(megatron_command("--use-flash-attn"));
  CHECK(engine.training("attention") == "cudnn");
  CHECK(engine.yaml == Containing{"Transformer Engine ignores it"});
  CHECK(Imported(megatron_command("--use-flash-attn --use-legacy-models")).training("attention") == "flash2");
  CHECK(Imported(megatron_command("--attention-backend flash --flash-attention-version 3"))
            .training("attention") == "flash3");
  CHECK(Imported(megatron_command("--optimizer dist_muon")).training("zero optimizer") == "1 muon");
  CHECK(Imported(megatron_command("--num-experts 8 --moe-router-topk-limited-devices 2"))
            .model("expert_node_limit") == "2");
  const Imported logged(
      std::string("  use_layer_wise_distributed_optimizer ... True\n  gtp_weight_remat_size ... 2\n") + kLog);
  CHECK(logged.training("zero") == "1");
  CHECK(logged.yaml == Containing{"gtp_weight_remat_size (line 2)"});
}

TEST_CASE("Megatron-DeepSpeed's experts are in every second layer, with one for a token, and not split") {
  const std::string moe = "--deepspeed --tensor-model-parallel-size 2 --moe-expert-parallel-size 4 ";
  const Imported usual(megatron_command(moe + "--num-experts 8"));
  CHECK(usual.model("experts top_k dense_layers shared_experts") == "8 1 12 0");
  CHECK(usual.training("framework ep etp") == "megatron-deepspeed 4 1");
  CHECK(usual.unused.empty());
  const Imported own(
      megatron_command(moe + "--num-experts 8 8 8 8 --expert-interval 6 --topk 2 --mlp-type residual "
                             "--enable-expert-tensor-parallelism"));
  CHECK(own.model("experts top_k dense_layers shared_experts") == "8 2 20 1");
  CHECK(own.training("etp") != "1");
  CHECK(import_refusal(megatron_command(moe + "--num-experts 8 16 --expert-interval 12")) ==
        Containing{"unlike numbers of experts"});
}

TEST_CASE("Megatron-DeepSpeed's techniques") {
  const auto fork = [](const std::string& flags) {
    return Imported(megatron_command("--deepspeed " + flags));
  };
  CHECK(fork("--no-pipeline-parallel --ds-sequence-parallel-size 4").training("cp cp_mode dp") ==
        "4 all-to-all 4");
  CHECK(fork("--pipeline-model-parallel-size 4 --enable-zbh1-pipeline").training("schedule") == "zb-1p");
  CHECK(fork("--use-flash-attn").training("attention") == "flash1");
  CHECK(fork("--use-flash-attn-triton").training("attention") == "flash2");
  CHECK(fork("--zero-stage 2").yaml == Containing{"is not read; 2 is assumed"});
  CHECK(Imported(megatron_command("--use-flash-attn-v2")).training("framework attention") ==
        "megatron-lm flash2");
}

TEST_CASE("Megatron-DeepSpeed accepts recomputation that it does not do") {
  const auto recompute = [](const std::string& flags) {
    return Imported(megatron_command("--deepspeed " + flags)).training("recompute recompute_layers");
  };
  const std::string block = "--recompute-granularity full --recompute-method block --recompute-num-layers 5";
  CHECK(recompute(block) == "none -");
  CHECK(recompute(block + " --no-pipeline-parallel") == "full 5");
  CHECK(recompute("--checkpoint-activations") == "full -");
  CHECK(recompute("--recompute-activations") == "selective -");
  CHECK(recompute("--recompute-activations --use-flash-attn-v2") == "none -");
}

TEST_CASE("a Megatron-DeepSpeed log has a list of experts, and DeepSpeed's stage after the dump") {
  const Imported job(R"(
  bf16 ....................... True
  deepspeed .................. True
  hidden_size ................ 2048
  micro_batch_size ........... 1
  num_attention_heads ........ 16
  num_experts ................ [8]
  num_layers ................. 24
  padded_vocab_size .......... 50304
  random_ltd ................. True
  seq_length ................. 2048
  world_size ................. 8
  zero_stage ................. 1.0
-------------------- end of arguments ---------------------
[INFO] [config.py:1013:print]   zero_optimization_stage ...... 2
)");
  CHECK(job.model("experts top_k") == "8 1");
  CHECK(job.training("zero") == "2");
  CHECK(job.unused == Notes{"random_ltd (line 10): every sequence is simulated at its full length."});
}

TEST_CASE("a script is followed without being run") {
  const Imported job(R"sh(#!/bin/bash
#SBATCH --nodes=4
#SBATCH --gres=gpu:a100:4
SIZE=${1:-small}; TP=${TP:-2}  # it's a comment
case $SIZE in
  big|huge) LAYERS=80 ;;
  small) LAYERS=$((3 * (TP + 2))) ;;
esac
cat > notes.txt <<EOF
don't --num-layers 99
EOF
MODEL=(--num-layers $LAYERS  # --swiglu
       "--hidden-size 1024" --num-attention-heads 8)
ARGS="--seq-length 1024 \
      --micro-batch-size 1 --tokenizer-model $HOME/Llama-2-7b-hf/tokenizer.model --fp16"
if [[ $TP -gt 1 && -z "$PLAIN" ]]; then MODEL+=(--sequence-parallel); else ARGS="$ARGS --swiglu"; fi
[ -d old ] && ARGS="$ARGS --load old"
main() {
  srun bash -c "torchrun --nnodes $SLURM_NNODES pretrain_gpt.py ${MODEL[*]} $ARGS \
    --tensor-model-parallel-size $TP --save $(pwd)" 2>&1 | tee log
}
main "$@"
)sh");
  CHECK(job.model("layers hidden vocab gated_mlp") == "12 1024 32000 false");
  CHECK(job.training("tp sequence_parallel precision global_batch") == "2 true fp16 8");
  CHECK(job.pool("nodes gpus_per_node") == "4 4");
  CHECK(job.unused.empty());
}

TEST_CASE("Slurm counts the tasks of all nodes, and a range of nodes gives its most") {
  const Imported job("#SBATCH -N1-2\n#SBATCH --ntasks-per-node=8\n" +
                     megatron_command("--global-batch-size $((2 * SLURM_NTASKS))", "srun"));
  CHECK(job.training("dp global_batch") == "16 32");
}

TEST_CASE("Slurm's ways to ask for GPUs") {
  const auto size = [](const std::string& options) {
    return Imported("#SBATCH " + options + "\n" + megatron_command("--global-batch-size 416", "srun"))
        .pool("nodes gpus_per_node");
  };
  CHECK(size("-N2 --gres=gpu:4,scratch:100") == "2 4");
  CHECK(size("-N2 --gres=scratch:100,gpu:a100") == "2 1");
  CHECK(size("-N2 --gpus-per-node=volta:3,kepler:1") == "2 4");
  CHECK(size("-N2 --gpus=8") == "2 4");
  CHECK(size("-N2 --ntasks=8") == "2 4");
  CHECK(size("-N2 --ntasks-per-node=1 --gpus-per-task=4") == "2 4");
  CHECK(size("--ntasks=2 --gpus-per-task=8") == "2 8");
  CHECK(size("--nodes=1-15:4") == "13 8");
}

TEST_CASE("Slurm reads no directive after the first command") {
  const Imported job("#!/bin/sh\n\n#SBATCH -N2\nset -e\n#SBATCH -N4\n" + megatron_command("", "srun"));
  CHECK(job.pool("nodes") == "2");
  CHECK(job.unused == Notes{"#SBATCH (line 5): the batch system reads none after the first command."});
}

TEST_CASE("what a script does not settle is refused where it matters, unless --set gives it") {
  const std::string unset = megatron_command("--tensor-model-parallel-size $TP");
  CHECK(import_refusal(unset) == Containing{"job:3: --tensor-model-parallel-size: depends on $TP"});
  CHECK(Imported(unset, {"training.tp=4"}).training("tp") == "4");
  CHECK(import_refusal("if [ -f x ]; then MORE=--swiglu; fi\n" + megatron_command("$MORE")) ==
        Containing{"--swiglu: depends on the condition or loop on line 1"});
  CHECK(import_refusal(megatron_command("", "torchrun --nnodes $N")) ==
        Containing{"--set cluster.pools.main.nodes="});
  CHECK(import_refusal(megatron_command("--tensor-model-parallel-size 3")) ==
        Containing{"job:3: training.tp: 3 does not"});
  CHECK(import_refusal(megatron_command("--tensor-model-parallel-size 8 --pipeline-model-parallel-size 8")) ==
        Containing{"--set cluster.pools.main.nodes=8"});
  CHECK(import_refusal("hello\n") == Containing{"cannot tell what this file is"});
}

TEST_CASE("a value in doubt stays joined to its flag") {
  const std::string text = "[ -f x ] && TP=2\n" + megatron_command("--tensor-model-parallel-size=$TP");
  CHECK(import_refusal(text) == Containing{"depends on the condition or loop on line 1"});
}

TEST_CASE("scripts that would expand without end are refused") {
  std::string doubling = "A=xxxxxxxx\n";
  for (int line = 0; line < 60; ++line) doubling += "A=$A$A\n";
  CHECK(import_refusal(doubling + megatron_command()) == Containing{"more than 16 MB"});
  CHECK(import_refusal("f() { f; }; f\n" + megatron_command()) == Containing{"nests too deeply"});
  CHECK(import_refusal(megatron_command("--num-experts 8 --moe-layer-freq '([1]*9999)*9999'")) ==
        Containing{"a pattern"});
}

TEST_CASE("settings that were not used are listed, as inert comments") {
  const Imported job(megatron_command("--use-sharp --frobnicate 'a\nseed: 7' --log-interval 1 $EXTRA_ARGS"));
  CHECK(job.unused == Notes{"$EXTRA_ARGS (line 1): the file does not settle it, so flags in it are missed.",
                            "--use-sharp (line 3): this tuning of communication is not modelled.",
                            "--frobnicate (line 3): it is not recognised, or not simulated."});
  CHECK(job.resolved.find("seed")->text == "1");
}

TEST_CASE("a command pasted from a page or a terminal") {
  const std::string pasted =
      "```bash\n" +
      megatron_command(
          "--swiglu\xC2\xA0\\  \n \x1b[1m--sequence-parallel\x1b[0m --tensor-model-parallel-size 2") +
      "```\n";
  CHECK(Imported(pasted).model("gated_mlp") == "true");
  CHECK(Imported(pasted).training("tp sequence_parallel") == "2 true");
}

TEST_CASE("a Megatron log") {
  const Imported job(kLog);
  CHECK(job.model("layers kv_heads vocab") == "24 - 50304");
  CHECK(job.training("pp virtual_stages cp cp_mode dp") == "2 3 2 all-to-all 8");
  CHECK(job.training("attention precision fp32_grad_accum") == "flash2 bf16 false");
  CHECK(job.unused == Notes{"cross_entropy_loss_fusion (line 7): this choice of kernel is not modelled."});
}

TEST_CASE("--set completes the hardware") {
  CHECK(Imported(kLog, {"cluster.pools.main.gpu=a100-sxm-80gb"}).yaml == Containing{"node: dgx-a100"});
  CHECK(Imported(megatron_command(), {"cluster.pools.main.node=gb200-nvl72"}).pool("nodes gpus_per_node") ==
        "4 4");
  CHECK(Imported(kLog, {"cluster.pools.main.nodes=8"}).training("dp gpus") == "16 -");
  CHECK(Imported(kLog, {"cluster={pools: [{nodes: 8, node: dgx-a100}]}"}).training("dp gpus") == "8 32");
  CHECK(Imported(kLog, {"model=llama-3-8b"}).model("layers") == "32");
}

TEST_CASE("run accepts what import prints") {
  Scratch scratch;
  scratch.write("train.sh", megatron_command("--use-sharp"));
  const Outcome imported = scratch.run("rehearse import train.sh > job.yaml");
  CHECK(imported.exit_code == 0);
  CHECK(imported.err == Containing{"dgx-h100 nodes are assumed"});
  CHECK(imported.err == Containing{"--use-sharp"});
  CHECK(scratch.run("rehearse run job.yaml").exit_code == 0);
  CHECK(scratch.run("rehearse import train.sh --set training.tq=2").exit_code == 2);
}

}  // namespace
}  // namespace rehearse::test
