# OpenRLHF's supervised, reward and preference training.
work: training
defaults:
  $trainer: = first(capture(launch.program, 'train_([a-z]+)'), 'sft')
  $seq_len: = first(data.max_len, 2048 if $trainer == 'sft' else 512)
  $micro_batch: = first(train.micro_batch_size, micro_train_batch_size, 1 if $trainer == 'rm' else 8)
  $global_batch: = train.batch_size
  $per_sample: = 2 if like($trainer, 'dpo rm kto') else 1
  $method: {by: = $trainer, sft rm prm: next-token, dpo kto: dpo, kd: distillation}
  $teacher: = teacher_model
  $head: = like($trainer, 'rm prm')
  $samples_are: = 'joined' if ds.packing_samples else 'padded'
  $epochs: = first(train.max_epochs, 2 if $trainer == 'sft' else 1)
  $most_samples: = data.max_samples
  $steps: null
rules:
  - training.framework: openrlhf
  - use: openrlhf-trainer
  - $dp: = place_job(gpus=$gpus, nodes=$nodes, per_node=$per_node)
  - use: fine-tune
  - if: = $free_micro_batch
    search: training.micro_batch
    write:
      train.micro_batch_size: = None if has('pretrain') else key.training.micro_batch / $per_sample
      micro_train_batch_size: = key.training.micro_batch / $per_sample if has('pretrain') else None
