"""Uses the installed package: policies in workers, and an environment that Gymnasium accepts."""

import sys
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium.utils.env_checker import check_env

import rehearse
from rehearse.gym import GymEnv

assert Path(rehearse.__file__).is_relative_to(sys.prefix)
assert Path(rehearse.__file__).with_name("py.typed").exists()

short = {"rl.steps": 6}
frame = rehearse.sweep("async-reasoning", set=short, vary={"rl.reallocation": ["none", lambda view: 40]})
assert list(frame.reallocations.fillna(0)) == [0, 1]

env = GymEnv(
    "async-reasoning",
    "rl.reallocation",
    set=short,
    observation_space=gymnasium.spaces.Box(0, 1, (1,), np.float64),
    action_space=gymnasium.spaces.Discrete(3),
    observe=lambda view: np.array([view.history[-1].waiting_s / view.history[-1].step_s]),
    act=lambda view, action: 24 + 8 * action,
)
check_env(env, skip_render_check=True)
