"""Policies that decide at random, beside random features: no run stalls, and every total adds up."""

import os
import random
from pathlib import Path

import pytest

import rehearse

SPOT = {
    "cluster.pools": [
        {"name": "own", "nodes": 3, "node": "dgx-h100"},
        {"name": "spot", "nodes": 1, "node": "dgx-h100"},
    ]
}
FEATURES = [
    {"rl.partial_rollout": False},
    {"rl.in_flight_updates": True, "rl.partial_rollout": True},
    {
        "rl.mode": "one_step_off",
        "rl.staleness": None,
        "rl.partial_rollout": False,
        "rl.in_flight_updates": False,
    },
    {"rl.mode": "sync", "rl.staleness": None},
    {"rl.on_stale": "drop"},
    {"rl.weight_sync": "relay"},
    {"rl.weight_sync": "sharded"},
    {"rl.moves.rollouts": "drain"},
    {"rl.moves": {"engine_start": 0, "trainer_restart": 0}},
    {"rl.dispatch": "static"},
    {"rl.dispatch": "group-affine"},
    {"rl.budget": "dapo"},
    {"rl.algorithm": "ppo"},
    {"rl.mini_batch": 8},
    {"rl.validation": {"every": 3, "prompts": 8}},
    {
        "rl.agent": {
            "turns": 3,
            "tool_time": {"mean": "4 s", "sigma": 1},
            "tool_tokens": 50,
            "sandboxes": {"count": 200},
        }
    },
    {
        "rl.rollout": [
            {"name": "d", "gpus": 12, "tp": 2, "role": "decode"},
            {"name": "p", "gpus": 4, "role": "prefill"},
        ]
    },
    {"rl.rollout": {"gpus": 16, "tp": 2, "first_gpu": 0, "gpu_mem_util": 0.2}, "rl.train.first_gpu": 16},
    {"rl.train.pp": 2, "rl.train.zero": 1, "rl.idle_offload": {"optimizer": True}},
    {**SPOT, "reliability": {"spot": {"file": "spot.csv", "pool": "spot"}, "restart": "10 s", "seeds": 1}},
    {
        "reliability": {
            "faults": [{"at": "40 s", "node": 3}, {"at": "90 s", "node": 2}],
            "restart": "20 s",
            "seeds": 1,
        }
    },
]


class Erratic:
    def start(self, settings):
        self.random = random.Random(settings.seed)

    def reallocate(self, view):
        generators = self.random.choice([None, *view.options])
        return {"generators": generators, "trainers_generate": self.lends and self.random.random() < 0.5}

    def sync(self, view):
        return view.must or self.random.random() < 0.5

    def migrate(self, view):
        if self.random.random() > 0.02 or not (rollouts := view.rollouts()):
            return None
        first, second = self.random.choices(rollouts, k=2)
        opened = self.random.sample([at for at, is_open in enumerate(view.open) if is_open], sum(view.open))
        move = [] if first.group == second.group else [{"rollout": second.rollout, "replica": opened[0]}]
        return {"abort": [first.group], "move": move, "free": opened[1:2]}


@pytest.mark.parametrize("seed", range(int(os.environ.get("REHEARSE_RANDOM_RUNS", "40"))))
def test_a_run_with_erratic_policies_adds_up(small_rl, seed):
    Path("spot.csv").write_text("time_s,nodes\n0,1\n50,0\n120,1\n200,1\n")
    settings = {"seed": seed}
    for feature in random.Random(seed).sample(FEATURES, 3):
        settings.update(feature)
    mode = settings.get("rl.mode", "async")
    if not settings.get("rl.partial_rollout", True):
        settings.pop("rl.in_flight_updates", None)
    policy = Erratic()
    policy.lends = mode == "async"
    settings |= {"rl.reallocation": policy, "rl.migration": policy, "rl.trainers_generate": policy.lends}
    result = rehearse.run(small_rl, set=settings if mode == "sync" else {**settings, "rl.sync": policy})

    assert result["rollouts_trained"] == 9 * 32 * 4
    assert result["rollouts_started"] == sum(
        result[f"rollouts_{fate}"] for fate in ("trained", "dropped", "in_flight")
    )
    assert result["staleness_max"] <= 2 or mode == "sync"
    assert 0 <= result["wasted_tokens"] <= result["generated_tokens"]
    assert sum(result["gpu_seconds"].values()) == pytest.approx(32 * result.tables["steps"].step_s.sum())
    assert (result.tables["pools"] >= 0).all(axis=None)
