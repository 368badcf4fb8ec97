# AReaL's supervised, reward and DPO training.
work: training
spelling: = $name
rename: {model.*: actor.*}
defaults:
  $seq_len: = first(train_dataset.max_length, actor.mb_spec.max_tokens_per_mb)
  $global_batch: = train_dataset.batch_size
  $samples_are: filled
  $pass_tokens: = first(actor.mb_spec.max_tokens_per_mb, key.training.seq_len) / key.training.cp
  $per_sample: = 2 if like(train_dataset.type, 'dpo rw') else 1
  $method: = 'dpo' if train_dataset.type == 'dpo' else 'next-token'
  $head: = train_dataset.type == 'rw'
  $steps: = total_train_steps
  $epochs: = first(total_train_epochs, 1)
rules:
  - use: areal-trainer
  - $dp: = place_job(gpus=$train_size, per_node=cluster.n_gpus_per_node)
  - use: fine-tune
  - harmless: ref.* actor.beta actor.is_critic actor.loss_type
