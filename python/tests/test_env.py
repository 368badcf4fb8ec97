"""The step-by-step form."""

import numpy as np
import pytest

import rehearse


def play(env, policy, seed):
    observation, _ = env.reset(seed=seed)
    rewards, ended = [], False
    while not ended:
        observation, reward, ended, truncated, info = env.step(policy(observation))
        assert not truncated
        rewards.append(reward)
    return rewards, info["result"]


def test_an_episode_is_the_run_of_the_same_policy(small_rl):
    def policy(view):
        return min(view.options, key=lambda generators: view.estimate(generators).step_s)

    others = {"rl.dispatch": lambda view: view.least_loaded}
    rewards, result = play(rehearse.Env(small_rl, "rl.reallocation", set=others), policy, 7)
    expected = rehearse.run(
        small_rl, set={**others, "rl.reallocation": rehearse.Policy(policy, "agent"), "seed": 7}
    )
    assert result == expected
    assert sum(rewards) == rewards[-1] == -expected["duration_s"]


def test_observations_actions_and_rewards_can_be_translated(small_rl):
    env = rehearse.Env(
        small_rl,
        "rl.reallocation",
        metric="tokens_per_s",
        maximize=True,
        observe=lambda view: np.array([view.step]),
        act=lambda view, action: view.options[action],
        reward=lambda before, after: after.step - before.step,
    )
    rewards, result = play(env, lambda observation: 0, 1)
    assert rewards[0] >= 1
    assert rewards[-1] == result["tokens_per_s"]
    assert result.tables["steps"].generator_gpus.iloc[-1] == 8


def test_an_episode_can_be_left_and_refused(small_rl):
    env = rehearse.Env(small_rl, "rl.reallocation")
    first, second = env.reset()[0], env.reset()[0]
    assert first.now_s != second.now_s
    assert env.reset(seed=1)[0] == first
    with pytest.raises(rehearse.InputError, match="'agent' is refused"):
        env.step(99)
    with pytest.raises(RuntimeError, match="call reset"):
        env.step(None)
    with pytest.raises(rehearse.InputError, match="never asks"):
        env.reset(options={"rl.steps": 1})
