#include "tests/support/imports.hpp"

namespace rehearse::test {
namespace {

constexpr const char* kSinfo = R"(NODELIST|GRES|MEMORY|AVAIL_FEATURES|PARTITION|STATE
gpu[01-08]|gpu:h100:8(S:0-1)|2064000|ib|train*|idle
gpu09|gpu:h100:8(S:0-1)|2064000|ib|train*|drained
old[1-2]-n[1-2]|gpu:4|512000|a100,80gb|old|mixed
login|(null)|64000|(null)|cpu|idle
)";

constexpr const char* kScontrol = R"(NodeName=gpu01 Arch=x86_64 CoresPerSocket=56
   AvailableFeatures=h200
   Gres=gpu:8
   RealMemory=2064000 AllocMem=0
   State=IDLE

NodeName=gpu02 Arch=x86_64
   AvailableFeatures=h200
   Gres=gpu:8
   State=ALLOCATED
)";

constexpr const char* kNvidiaSmi =
    "\tGPU0\tGPU1\tNIC0\tCPU Affinity\nGPU0\t X \tPHB\tPIX\t0-15\nGPU1\tPHB\t X "
    "\tPHB\t0-15\nNIC0\tPIX\tPHB\t X \n";

constexpr const char* kNvidiaQuery = R"(==============NVSMI LOG==============
Attached GPUs                             : 2
GPU 00000000:17:00.0
    Product Name                          : NVIDIA L40S
    GPU Power Readings
        Current Power Limit               : 300.00 W
        Default Power Limit               : 350.00 W
)";

std::string kubernetes_node(const std::string& name, const std::string& ready) {
  return R"({"metadata": {"name": ")" + name +
         R"(", "labels": {"nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB"}},
             "status": {"nodeInfo": {}, "capacity": {"nvidia.com/gpu": "8"}, "conditions": [{"type": "Ready", "status": ")" +
         ready + "\"}]}}";
}

Import nodes_in(const std::vector<std::string>& texts, const Settings& settings = {}) {
  ImportRequest request{.settings = settings};
  for (const std::string& text : texts) request.files.push_back({"/nowhere/file", text});
  return import_job(request);
}

std::string pool_at(const Import& imported, const std::string& name, const std::string& keys) {
  return Imported::values(*find_path(imported.document, "cluster.pools")->find(name), keys);
}

TEST_CASE("sinfo gives a pool for each kind of node that is up, and topology.conf the leaves") {
  const Import site = nodes_in(
      {kSinfo,
       "SwitchName=l1 Nodes=gpu[01-04]\nSwitchName=l2 Nodes=gpu[05-09]\nSwitchName=top Switches=l[1-2]\n"});
  CHECK(pool_at(site, "h100", "nodes gpu gpus_per_node") == "8 h100-sxm-80gb 8");
  CHECK(pool_at(site, "a100", "nodes gpu gpus_per_node") == "4 a100-sxm-80gb 4");
  CHECK(Imported::values(*find_path(site.document, "cluster.fabric"), "kind nodes_per_leaf") == "fat-tree 4");
  CHECK(to_yaml(site) == Containing{"are left out: 1."});
}

TEST_CASE("scontrol, nvidia-smi and kubectl give pools") {
  CHECK(pool_at(nodes_in({kScontrol}), "main", "nodes gpu") == "2 h200-sxm-141gb");
  CHECK(pool_at(nodes_in({kNvidiaSmi, kNvidiaQuery}), "main", "nodes gpu gpus_per_node") == "1 l40s,300 W 2");
  const std::string list =
      R"({"items": [)" + kubernetes_node("a", "True") + "," + kubernetes_node("b", "False") + "]}";
  CHECK(pool_at(nodes_in({list}), "main", "nodes gpu gpus_per_node") == "1 a100-sxm-40gb 8");
}

TEST_CASE("the links between GPUs tell the chip's variant") {
  const auto gpu_with = [](const std::string& link) {
    return pool_at(
        nodes_in({"\tGPU0\tGPU1\tCPU Affinity\nGPU0\t X \t" + link + "\t0\nGPU1\t" + link + "\t X \t0\n",
                  "NodeName=a Gres=gpu:a100:2\n"}),
        "main", "gpu");
  };
  CHECK(gpu_with("NV12") == "a100-sxm-80gb");
  CHECK(gpu_with("SYS") == "a100-pcie-80gb");
}

TEST_CASE("a job is placed on the nodes that come with it") {
  const Node job =
      Scenario(nodes_in({megatron_command("", "torchrun --nnodes 1 --nproc_per_node 8"), kScontrol}).document)
          .resolved();
  CHECK(find_path(job, "cluster.pools.0.nodes")->text == "2");
  CHECK(find_path(job, "training.dp")->text == "8");
}

TEST_CASE("a description of nodes that lacks something says what to add") {
  CHECK(refusal([] { nodes_in({"PARTITION AVAIL NODES NODELIST\ngpu up 4 n[1-4]\n"}); }) ==
        Containing{"sinfo -N -o"});
  CHECK(refusal([] { nodes_in({"NodeName=n[1-4] Gres=gpu:8\n"}); }) ==
        Containing{"--set cluster.pools.main.node=NAME"});
  CHECK(pool_at(nodes_in({"NodeName=n[1-4] Gres=gpu:8\n"}, {"cluster.pools.main.node=dgx-a100"}), "main",
                "nodes") == "4");
  std::string repeated;
  for (int line = 0; line < 2000; ++line) repeated += "NodeName=n[1-9000] Gres=gpu:h100:8\n";
  CHECK(refusal([&] { nodes_in({repeated}); }) == Containing{"too many nodes"});
  CHECK(refusal([] { nodes_in({"NodeName=n[1-999999999] Gres=gpu:h100:8\n"}); }) ==
        Containing{"over 200,000 nodes"});
}

}  // namespace
}  // namespace rehearse::test
