# The turn at scale: FSDP slows down as GPUs are added, until tensor parallelism wins.
#
# Each GPU keeps two sequences. An all-gather waits for one hop for each rank of its ring, so at some size
# the layers no longer hide it. Compare tokens/s per GPU as written with those at 2,048 GPUs:
#   --set cluster.pools.main.nodes=256 --set training.global_batch=4096
# and then also with
#   --set training.tp=2 --set training.micro_batch=4
model: llama-2-7b
cluster:
  pools:
    - {name: main, nodes: 16, node: dgx-h100}
training:
  framework: pytorch-fsdp
  seq_len: 4096
  global_batch: 256
  micro_batch: 2
  attention: flash3
  compile: true
