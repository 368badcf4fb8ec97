# The GPUs that launchers and batch systems are asked for, and the environment. A stack that has its own way to say so
# gives $own_nodes, $own_per_node or $own_gpus.
defaults:
  $visible: = known(len(items(environ.CUDA_VISIBLE_DEVICES)))
  $included: = len(items(capture(launch.include, '^[^@]*:([0-9,]+)$')))
  $on_each_node: = settled(launch.per_node, $own_per_node, $included)
  $ranks: = settled($own_gpus, launch.ranks)
  $starts_ranks: = has('launch.per_node') or $on_each_node != None
  $nodes: >-
    = settled(launch.nodes, $own_nodes, queue.nodes,
    first(queue.tasks, launch.ranks, 1) if $starts_ranks else 1 if $ranks == None and $visible else None)
  # Tasks that share a node have a GPU each.
  $tasks_per_node: = settled(queue.tasks_per_node, divide_up(queue.tasks, $nodes) if has('queue.tasks') else None)
  $per_node: >-
    = settled($on_each_node, queue.gpus_per_node, divide_up(queue.gpus, $nodes) if has('queue.gpus') else None,
    $tasks_per_node * queue.gpus_per_task, $tasks_per_node if $tasks_per_node > 1 else None,
    $visible if $ranks == None else divide_up($ranks, $nodes) if $nodes > 1 else None)
  $gpus: >-
    = None if $starts_ranks else settled($ranks, None if has('launch.nodes queue.nodes')
    else first(queue.gpus, queue.tasks * first(queue.gpus_per_task, 1), queue.slots))
  $all_gpus: = settled($gpus, $nodes * first($per_node, 8))
rules:
  - if: = has('launch.missing') and not has('config_name cn')
    refuse:
      launch.missing: >-
        the command names the config {launch.missing}, which is not there; import the script in its own folder, or give
        that config as a further file
  - moot: environ.*DEBUG* environ.*TIMEOUT* environ.*LOG* environ.*ERROR*
    unmodelled:
      the environment is not simulated: >-
        environ.NCCL_*=unset environ.TORCH_NCCL_*=unset environ.NVTE_*=unset environ.UB_*=unset environ.VLLM_*=unset
        environ.SGLANG_*=unset environ.CUDA_DEVICE_MAX_CONNECTIONS environ.CUDA_LAUNCH_BLOCKING
    harmless: environ.* launch.* queue.* local_rank node_rank master_* rdzv_* config config_file
