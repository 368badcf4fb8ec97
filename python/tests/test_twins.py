"""For each kind, a short Python policy gives just the result of a built-in one, and another does not."""

import inspect

import pytest
from conftest import ROOT
from twins import jobs, rl, serving, training, whole_run

import rehearse

QUEUE = {
    "cluster": {
        "pools": [
            {"name": "old", "nodes": 3, "node": "dgx-a100", "usd_per_gpu_hour": 2},
            {"name": "new", "nodes": 3, "node": "dgx-h100", "usd_per_gpu_hour": 3},
        ]
    },
    "jobs": {
        "generate": {"count": 300, "load": 0.9, "sizes": dict.fromkeys((1, 2, 4, 12, 16), 1)},
        "speeds": {"new": 2},
        "classes": [{"name": "urgent", "match": {"min_gpus": 12}, "priority": 5}],
    },
}
TRAINING = {"framework": "pytorch-fsdp", "seq_len": 4096, "global_batch": 64, "recompute": "full"}
ELASTIC = {
    "model": "llama-3.1-8b",
    "cluster": {"pools": [{"nodes": 4, "node": "dgx-h100"}]},
    "jobs": {
        "list": [
            {
                "name": "a",
                "gpus": 8,
                "steps": 3000,
                "elastic": {"min_gpus": 8, "max_gpus": 32},
                "training": TRAINING,
            },
            {"name": "b", "gpus": 16, "submit": "10 min", "duration": "20 min"},
        ]
    },
}
SHORT = {"rl.steps": 4}
TAILS = {"rl.steps": 2, "rl.migrate_below": 16}
BUSY = {"serving.requests.count": 2000, "serving.requests.per_s": 400}
FRAGILE = {"training.tokens": 2e10, "reliability.seeds": 3, "reliability.failures_per_1000_node_days": 20}

# The scenario and its settings; the key; the twin, the built-in policy, and one that differs.
CASES = [
    ("h100-and-a100", {}, "training.allocation", training.fastest_pool, "fastest-pool", "even"),
    (
        "llama-3-70b",
        {"training.virtual_stages": 1},
        "training.schedule",
        training.one_forward_one_backward,
        "1f1b",
        "zb-1p",
    ),
    ("mixed-rl", SHORT, "rl.allocation", rl.halves, "even", "fastest-pool"),
    ("growing-responses", {"rl.steps": 36}, "rl.reallocation", rl.by_estimate, "by-estimate", "none"),
    ("mixed-rl", {"rl.steps": 2}, "rl.dispatch", rl.by_speed, "by-speed", "static"),
    ("async-reasoning", {"rl.steps": 6}, "rl.sync", rl.periodic, "periodic", "every-step"),
    ("grpo-colocated", TAILS, "rl.migration", rl.consolidate, "consolidate", "none"),
    ("several-agents", {"rl.steps": 2}, "rl.sharing.policy", rl.rebalance, "rebalance", "turns"),
    ("borrowed-tails", {"rl.steps": 2}, "rl.sharing.policy", rl.borrow_tails, "borrow", "turns"),
    ("budget-policies", SHORT, "rl.budget.policy", rl.Dapo(), "dapo", "uniform"),
    ("chat-service", BUSY, "serving.admission", serving.early_reject, "early-reject", "all"),
    ("chat-service", BUSY, "serving.routing", serving.RoundRobin(), "round-robin", "least-loaded"),
    ("daily-load", {}, "serving.autoscaling.policy", serving.by_load, "by-load", "forecast"),
    (QUEUE, {}, "jobs.order", jobs.shortest_first, "sjf", "fifo"),
    (QUEUE, {}, "jobs.backfill", jobs.first_fit, "first-fit", "none"),
    (QUEUE, {}, "jobs.placement", jobs.best_fit, "best-fit", "spread"),
    (QUEUE, {}, "jobs.pool_choice", jobs.cheapest, "cheapest", "by-placement"),
    (QUEUE, {}, "jobs.preemption", jobs.by_priority, "priority", "none"),
    (ELASTIC, {}, "jobs.resizing", jobs.by_gain, "by-gain", "none"),
    (
        "whole-run",
        {**FRAGILE, "reliability.checkpoint.interval": "15 min"},
        "reliability.checkpoint.policy",
        whole_run.every,
        "periodic",
        "adaptive",
    ),
    (
        "whole-run",
        {**FRAGILE, "reliability.spares": None},
        "reliability.recovery",
        whole_run.shrink_if_it_can,
        "shrink",
        "wait",
    ),
]


def numbers(value):
    """Without the sentences, which name the policy, and the range, which is wider for a new feature."""
    if isinstance(value, list):
        return [numbers(item) for item in value if not isinstance(item, str)]
    if not hasattr(value, "items"):
        return value
    return {
        name: numbers(item)
        for name, item in value.items()
        if not isinstance(item, str) and not is_range(name)
    }


def is_range(name):
    return name.endswith(("_low_s", "_high_s"))


@pytest.mark.parametrize("case", CASES, ids=[f"{case[2]}={case[4]}" for case in CASES])
def test_a_twin_gives_the_built_in_result(case):
    scenario, settings, key, twin, built_in, other = case

    def result_of(policy):
        return numbers(rehearse.run(scenario, set={**settings, key: policy}))

    expected = result_of(built_in)
    assert result_of(twin) == expected
    assert result_of(other) != expected
    assert len(inspect.getsource(twin if inspect.isfunction(twin) else type(twin)).splitlines()) < 40


def test_every_kind_has_a_twin():
    page = (ROOT / "docs/decisions.md").read_text().splitlines()
    kinds = [line.strip("#` ").split(", ") for line in page if line.startswith("## ")]
    assert len(kinds) == 19
    for keys in kinds:
        assert any(key.startswith(case[2]) for key in keys for case in CASES), keys
