#include "scenarios/importers/tables/table.hpp"
#include "tests/support/imports.hpp"

namespace rehearse::test {
namespace {

TEST_CASE("a script takes arguments and variables") {
  const std::string script =
      "while [ $# -gt 0 ]; do case $1 in --tp) TP=$2; shift 2;; *) REST+=($1); shift;; esac; done\n" +
      megatron_command(
          "--tensor-model-parallel-size $TP --pipeline-model-parallel-size ${PP:-1} \"${REST[@]}\"");
  CHECK(Imported(script, {}, {}, {{"--tp", "4", "--global-batch-size", "128"}, {{"PP", "2"}}})
            .training("tp pp global_batch") == "4 2 128");
  CHECK(import_refusal(script) == Containing{"--env TP=VALUE"});
  CHECK(import_refusal(megatron_command("--tensor-model-parallel-size $1")) ==
        Containing{"arguments after --"});
}

TEST_CASE("here-documents write configs and submit jobs") {
  const Imported written("STAGE=2\ncat > ds.json <<EOF\n{\"zero_optimization\": {\"stage\": $STAGE}}\nEOF\n" +
                         megatron_command("--deepspeed --deepspeed_config ds.json"));
  CHECK(written.training("zero") == "2");
  CHECK(Imported("FLAGS=$(cat <<EOF\n--tensor-model-parallel-size 2 --note it's\nEOF\n)\n" +
                 megatron_command("$FLAGS"))
            .training("tp") == "2");
  const std::string submitted =
      "sbatch <<EOF\n#!/bin/bash\n#SBATCH --nodes=$N\n#SBATCH --gres=gpu:8\nsrun bash -x -c \"" +
      megatron_command("", "python") + "\"\nEOF\n";
  CHECK(Imported("N=4\n" + submitted).pool("nodes") == "4");
  CHECK(import_refusal("N=yours\n" + submitted) == Containing{"--set cluster.pools.main.nodes="});
  CHECK(Imported("N=yours\n" + submitted, {"cluster.pools.main.nodes=2"}).training("dp") == "16");
}

TEST_CASE("sed fills in a template, and a config that another program writes is unknown") {
  const std::string launch = megatron_command("--deepspeed --zero-stage 1 --deepspeed_config ds.json");
  const Files beside{{"template.json", R"({"zero_optimization": {"stage": STAGE}})"}};
  CHECK(Imported("sed s/STAGE/2/ template.json | sed s/OTHER/1/ > ds.json\n" + launch, {}, beside)
            .training("zero") == "2");
  const Imported unknown("python make.py > ds.json\n" + launch, {}, beside);
  CHECK(unknown.training("zero") == "1");
  CHECK(Imported("sed -i s/3/1/ ds.json\n" + launch, {},
                 {{"ds.json", R"({"zero_optimization": {"stage": 3}})"}})
            .training("zero") == "1");
  CHECK(unknown.yaml == Containing{"DeepSpeed's config sets the stage of ZeRO, and is not read"});
  CHECK(import_refusal("source $1/params.sh\npython pretrain_gpt.py --seq-length 64 $PARAMS\n") ==
        Containing{"give its arguments after --"});
}

TEST_CASE("PBS and Grid Engine give the nodes") {
  for (const char* start : {"#PBS -l select=4:ncpus=64:ngpus=8\nN=$(sort -u $PBS_NODEFILE | wc -l)\n",
                            "#PBS -l nodes=4:ppn=8\nN=$PBS_NUM_NODES\n", "#$ -l node_f=4\nN=$NHOSTS\n"})
    CHECK_MESSAGE(
        Imported(start + megatron_command("", "torchrun --nnodes $N --nproc_per_node 8")).training("dp") ==
            "32",
        std::string(start));
}

TEST_CASE("a job may start another script") {
  const Imported job(
      "#SBATCH -N 2\nexport TP=2\nHIDDEN=1\nsrun bash inner.sh 4\n", {},
      {{"inner.sh", megatron_command("--tensor-model-parallel-size $TP --pipeline-model-parallel-size $1 "
                                     "--context-parallel-size ${HIDDEN:-2}",
                                     "torchrun --nnodes $SLURM_NNODES --nproc_per_node 8")}});
  CHECK(job.training("tp pp cp dp") == "2 4 2 1");
}

TEST_CASE_FIXTURE(Scratch, "nothing in a script is executed") {
  write("job.sh",
        "touch a; B=$(touch b); echo x > c; eval 'touch d'; bash -c 'touch e'\n" + megatron_command());
  REQUIRE(run("rehearse import job.sh").exit_code == 0);
  CHECK(run("ls a b c d e").out.empty());
}

TEST_CASE("every table of a format loads") {
  const Node index = table_file("index");
  for (const Node& format : index.find("formats")->children) {
    if (const Node* table = format.find("table"))
      CHECK_MESSAGE(!FormatTable(table->text).rules.children.empty(), table->text);
  }
}

TEST_CASE("the shared jobs of other stacks") {
  const auto folder = shared_path("cases/import");
  if (!folder) return;
  const auto resolved = [&folder](const char* name) {
    return Scenario(import_file(*folder / name).document).resolved();
  };
  CHECK(find_path(resolved("slime.sh"), "rl.train.tp")->text == "2");
  CHECK(find_path(resolved("slime.sh"), "cluster.pools.0.nodes")->text == "2");
  CHECK(find_path(resolved("small-qwen.sh"), "model.hidden")->text == "1024");
  CHECK(find_path(resolved("nul-bytes.log"), "rl.response_tokens.mean")->text == "300");
  CHECK(find_path(resolved("padded-vocabulary.sh"), "model.vocab")->text == "64000");
  for (const char* name : {"long-substitution.sh", "here-document.sh", "unknown-iterations.sh", "trl.sh",
                           "llama-factory.yaml", "axolotl.yml"})
    CHECK_MESSAGE(find_path(resolved(name), "training.global_batch")->text == "64", std::string(name));
}

}  // namespace
}  // namespace rehearse::test
