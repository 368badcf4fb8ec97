#include "tests/support/imports.hpp"

namespace rehearse::test {
namespace {

std::string config(const std::string& more, const std::string& flavor = "8B") {
  return "[model]\nname = 'llama3'\nflavor = '" + flavor + "'\n[training]\nseq_len = 4096\nsteps = 1_000\n" +
         more;
}

Settings nodes(int count) { return {"cluster.pools.main.nodes=" + std::to_string(count)}; }

TEST_CASE("torchtitan's global batch follows the GPUs") {
  const std::string text = config("local_batch_size = 2\n[parallelism]\ndata_parallel_shard_degree = -1\n");
  CHECK(Imported(text).training("dp micro_batch global_batch zero") == "8 2 16 3");
  CHECK(Imported(text).yaml == Containing{"so 8 are assumed"});
  CHECK(Imported(text, nodes(4)).training("global_batch tokens") == "64 262144000");
  CHECK(Imported(text, with(nodes(4), {"training.tp=2"})).training("global_batch") == "32");
  CHECK(Imported(text, {"cluster={pools: [{nodes: 3, node: dgx-a100}]}"}).training("global_batch") == "48");
  CHECK(Imported(text).training("recompute recompute_layers") == "full 16");
}

TEST_CASE("an assumed cluster grows until the job fits") {
  const Imported job(config("local_batch_size = 1\n[activation_checkpoint]\nmode = 'full'\n", "70B"));
  CHECK(job.pool("nodes") == "4");
}

TEST_CASE("torchtitan's newer layout") {
  const Imported job(config(R"(local_batch_size = 8
[parallelism]
data_parallel_replicate_degree = 2
data_parallel_shard_degree = 4
tensor_parallel_degree = 2
enable_async_tensor_parallel = true
pipeline_parallel_degree = 2
pipeline_parallel_schedule = "Interleaved1F1B"
pipeline_parallel_microbatch_size = 2
novelty = 3
[activation_checkpoint]
mode = "selective"
selective_ac_option = "op"
[compile]
enable = true
)"));
  CHECK(job.pool("nodes") == "4");
  CHECK(job.training("dp shard_size micro_batch global_batch") == "8 4 2 64");
  CHECK(job.training("schedule virtual_stages stage_layers") == "1f1b 2 8,9,8,7");
  CHECK(job.training("tp_overlap compile recompute selective") == "true true selective per-op");
  CHECK(job.unused == Notes{"parallelism.novelty (line 16): it is not recognised, or not simulated."});
}

TEST_CASE("torchtitan's older layout") {
  const Imported job(config(R"(batch_size = 8
tensor_parallel_degree = 4
compile = true
[experimental]
pipeline_parallel_degree = 2
pipeline_parallel_split_points = ["layers.20"]
[float8]
enable_float8_linear = true
)"),
                     nodes(2));
  CHECK(job.training("tp pp dp micro_batch global_batch stage_layers") == "4 2 2 4 16 20,12");
  CHECK(job.training("precision compile") == "fp8 true");
  CHECK(job.unused.empty());
}

TEST_CASE("torchtitan's experts may be reached by DeepEP") {
  const Imported job(
      "[model]\nname = 'deepseek_v3'\nflavor = '16B'\n[training.dataloader]\nnum_workers = 2\n"
      "[parallelism]\nexpert_parallel_degree = 8\nexpert_parallel_comm_backend = 'deepep'\n",
      nodes(2));
  CHECK(job.training("ep dispatch") == "8 deepep");
  CHECK(job.unused.empty());
}

constexpr const char* kConfigRegistry = R"py(from torchtitan.trainer import Trainer
import os; os.system("touch ran")

def _base(flavor, length=4096) -> Trainer.Config:
    return Trainer.Config(
        model_spec=model_registry(flavor),
        training=TrainingConfig(local_batch_size=2, seq_len=length, steps=100),  # A comment.
        activation_checkpoint=FullAC.Config(),
    )

def small() -> Trainer.Config:
    return _base("1B")

def large() -> Trainer.Config:
    """Two kinds of parallelism."""
    config = _base("8B", length=2 * 4096)
    config.parallelism.tensor_parallel_degree = 2
    config.parallelism.data_parallel_shard_degree = 8
    return config

def guessed() -> Trainer.Config:
    config = small()
    if os.environ.get("BIG"):
        config.parallelism.tensor_parallel_degree = 4
    return config
)py";

TEST_CASE("a function of torchtitan's Python configs is read, and not run") {
  const Files registry{{"torchtitan/models/llama3/config_registry.py", kConfigRegistry}};
  const Imported job("MODULE=llama3 CONFIG=large ./run_train.sh --training.steps 5\n", {}, registry);
  CHECK(job.model("layers") == "32");
  CHECK(job.training("seq_len tp dp micro_batch global_batch recompute") == "8192 2 8 2 16 full");
  CHECK(std::stod(job.training("tokens")) == 5 * 16 * 8192);
  CHECK(Imported("NGPU=4 MODULE=llama3 CONFIG=small ./run_train.sh\n", {}, registry).training("seq_len dp") ==
        "4096 4");
  CHECK(import_refusal("MODULE=llama3 CONFIG=guessed ./run_train.sh\n", {}, registry) ==
        Containing{"--set training.tp="});
  CHECK(import_refusal(kConfigRegistry) ==
        Containing{"`-- --config NAME`; choose from guessed, large, small"});
  CHECK(import_refusal("CONFIG_FILE=job.toml ./run_train.sh\n") ==
        Containing{"job.toml, which is not there"});
}

TEST_CASE("the config that torchtitan logs") {
  const Imported job(R"([rank0]:[titan] 2026-08-01 10:00:00 - root - INFO - Running with configs: {
[rank0]:  "model_spec": {"name": "qwen3", "flavor": "8B"},
[rank0]:  "parallelism": {"data_parallel_shard_degree": 8, "tensor_parallel_degree": 2},
[rank1]:a line of another process
[rank0]:  "training": {"max_context_length": 4096, "num_tokens_per_microbatch_per_dp_rank": 8192, "steps": 10}
[rank0]:}
[rank0]:step: 1
)");
  CHECK(job.model("layers") == "36");
  CHECK(job.training("seq_len tp dp micro_batch global_batch") == "4096 2 8 2 16");
}

TEST_CASE("mistakes in a torchtitan config") {
  CHECK(import_refusal(config("", "9B")) ==
        Containing{"job:3: model.flavor: the shape of 'llama3 9B' is not known"});
  CHECK(Imported(config("", "9B"), {"model=gpt2"}).model("layers") == "12");
  CHECK(import_refusal(config("local_batch_size = 0\n")) ==
        Containing{"job:7: training.global_batch: got '0'"});
  CHECK(import_refusal(config("steps 3\n")) == Containing{"job:7: this is not TOML"});
}

}  // namespace
}  // namespace rehearse::test
