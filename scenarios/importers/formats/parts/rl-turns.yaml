# Episodes with tools, where a file has only their limits.
defaults:
  $turns: null
  $tool_tokens: null
rules:
  - if: = not given('rl.agent.file') and $turns > 1
    then:
      - rl.agent.turns.mean: = min(($turns + 1) / 2, 4096)
        rl.agent.turns.cap: = min($turns, 4096)
        rl.agent.turns.sigma: 0.5
        rl.agent.tool_tokens: = min($tool_tokens, key.rl.response_tokens.cap // (4 * $turns))
        assume: >-
          Episodes are guessed to have {key.rl.agent.turns.mean} turns, half way to their limit, and tools to return
          {key.rl.agent.tool_tokens} tokens. Change that with --set rl.agent.turns.mean=N and --set rl.agent.tool_tokens=N.
      - rl.agent.tool_time: 1 s
        warn: THE TOOLS' TIME IS A GUESS, of 1 s for a call. Give yours with --set rl.agent.tool_time=TIME, or import a log.
