# The batches of supervised and preference training. Samples have a limit, and lengths of their own unless they are packed.
defaults:
  # `packed`, `padded` to the longest of a pass, `joined` without padding, `filled` up to $pass_tokens, or all of the `limit`.
  $samples_are: padded
  $method: next-token
  $teacher: null
  $per_sample: 1
  $global_batch: null
  $most_samples: null
  # A search keeps sequences in pairs only for DPO.
  $free_micro_batch: = $samples_are != 'filled' and ($per_sample == 2) == (key.training.method == 'dpo') and $per_sample < 3
rules:
  # A sequence is padded to be split evenly.
  - $pieces: = first(key.training.tp, 1) * (2 * key.training.cp if key.training.cp > 1 else 1)
    training.seq_len: = $pieces * divide_up(first($seq_len, 4096), $pieces)
    training.method: = $method
  - if: = not given('training.seq_len') and $seq_len == None
    about: training.seq_len
    warn: THE FILE DOES NOT LIMIT A SAMPLE'S LENGTH, so 4096 tokens are assumed. Change that with --set training.seq_len=N.
  - if: = $teacher != None
    training.teacher: = model($teacher)
  - training.micro_batch: >-
      = max(1, $pass_tokens * first(key.training.cp, 1) // key.training.seq_len // $per_sample) * $per_sample
      if $samples_are == 'filled' else $micro_batch * $per_sample
    training.global_batch: >-
      = first($global_batch * $per_sample, key.training.micro_batch * $dp * first($accumulation, 1) if $global_batch == None
      else None)
  - if: = not like($samples_are, 'packed limit') or given('training.lengths.mean training.lengths.file')
    training.lengths.packing: {by: = $samples_are, padded limit: none, joined: by-count, else: in-order}
    then:
      - if: = not given('training.lengths.file')
        training.lengths.mean: = max(1, key.training.seq_len // 4)
        warn: >-
          THE SAMPLES' LENGTHS ARE A GUESS, AND THEY DECIDE THE TIME. They have a mean of {key.training.lengths.mean} tokens,
          a
          quarter of their limit. Give yours with --set training.lengths.mean=N or --set training.lengths.file=PATH.
  - if: = known($steps) > 0 and not given('training.tokens training.dataset.samples')
    training.dataset.samples: = divide_up($steps * key.training.global_batch, 2 if key.training.method == 'dpo' else 1)
    else:
      - if: >-
          = given('training.dataset.samples') or ($most_samples < 1e7 and $samples_are != 'packed' and not
          given('training.tokens'))
        training.dataset.samples: = $most_samples
        training.dataset.epochs: = $epochs
        assume: >-
          The data set is taken to reach its limit of {key.training.dataset.samples} samples. Change that with --set
          training.dataset.samples=N.
      - if: = key.training.dataset == None and not given('training.tokens')
        about: training.dataset
        assume: >-
          The data set's size is unknown, so only a step is simulated. For the run, import with --set
          training.dataset.samples=N.
  - if: = $head
    about: ""
    assume: The model is simulated with the head of a language model, which costs more than the one that this job trains.
  - if: = $trains_part
    about: ""
    warn: >-
      THE JOB TRAINS ONLY SOME WEIGHTS, OR IN A WAY THAT IS NOT MODELLED. It is simulated as
      {'LoRA' if key.training.lora_rank > 0 else 'full training'}, so its memory and time may differ much.
