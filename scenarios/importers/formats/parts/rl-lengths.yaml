# A command or a config has only limits: of a prompt, of a response, and of both together.
defaults:
  $prompt_limit: null
  $total_limit: null
  $response_limit: null
  $usual_prompt: = min(first($prompt_limit, $total_limit, 1024), $total_limit)
  $left: = $total_limit - round(key.rl.prompt_tokens.mean, 0)
rules:
  - rl.prompt_tokens.mean: = max(1, min($usual_prompt // 4, 256))
    assume: Prompts are guessed to have {key.rl.prompt_tokens.mean} tokens. Change that with --set rl.prompt_tokens.mean=N.
  - if: = not given('rl.response_tokens.cap') and $left < 1
    refuse:
      "": the limit of {$total_limit} tokens leaves nothing after the prompt; lower rl.prompt_tokens
  - rl.response_tokens.cap: = need(min($response_limit, $left), 'a limit on the length of responses')
  - if: = not given('rl.response_tokens.mean rl.response_tokens.file rl.agent.file')
    rl.response_tokens.mean: = max(1, key.rl.response_tokens.cap // 4)
    warn: >-
      RESPONSE LENGTHS ARE A GUESS, AND THEY DECIDE THE RESULT: a mean of {key.rl.response_tokens.mean} tokens, a quarter of
      the
      cap. Give yours with --set rl.response_tokens.mean=N or --set rl.response_tokens.file=PATH.
